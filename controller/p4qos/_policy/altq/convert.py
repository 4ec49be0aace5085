"""One JoBS interface to the text of a policy, with a list of what was lost on the way."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from p4qos._errors import InputError
from p4qos._policy.altq.ordering import arrange
from p4qos._policy.altq.syntax import Configuration, Interface, JobsClass, read_configuration
from p4qos._policy.describe import match_keys
from p4qos._policy.load import load_policy
from p4qos._policy.model import MAX_CLASSES, Match
from p4qos._policy.reading.tree import Place, quote, shorten, suggest
from p4qos._policy.reading.units import show_rate, show_time

_Losses = list[tuple[Place, str]]


@dataclass(frozen=True)
class Imported:
    text: str
    losses: tuple[str, ...]  # each "file:line: text"
    fault: InputError | None  # why the policy does not pass `check` as it stands


def import_altq(path: Path, interface_name: str | None = None) -> Imported:
    configuration = read_configuration(path)
    interface = _choose(configuration, interface_name, path)
    losses = configuration.losses + interface.losses
    for other in configuration.interfaces.values():
        if other is not interface:
            reason = "import it with --interface" if other.is_jobs else "it does not use JoBS"
            losses.append((other.place, f"interface {quote(other.name)}: {reason}"))
    link = {"rate": _compact(show_rate(interface.rate_bps)), "buffer": f"{interface.limit_packets} packets"}
    document = {"link": _inline(link), "classes": _classes(interface, losses)}
    losses.sort(key=lambda loss: loss[0].line or 0)

    text = io.StringIO()
    text.write(f"# From {shorten(path.name)}, interface {shorten(interface.name)}.\n")
    text.writelines(f"# Not carried over, line {place.line}: {loss}\n" for place, loss in losses)
    writer = YAML()
    writer.width = 1000
    writer.indent(sequence=4, offset=2)
    writer.dump(document, text)
    return Imported(
        text.getvalue(), tuple(place.note(loss) for place, loss in losses), _fault(document, interface)
    )


def _choose(configuration: Configuration, name: str | None, path: Path) -> Interface:
    jobs = {each.name: each for each in configuration.interfaces.values() if each.is_jobs}
    if not jobs:
        fix = "only JoBS can be imported, as in `interface fxp0 bandwidth 100M jobs`"
        raise InputError("no interface uses the jobs discipline", fix=fix, file=str(path))
    if name is not None and name not in jobs:
        raise InputError(f"there is no jobs interface {quote(name)}", fix=suggest(name, jobs), file=str(path))
    interface = jobs[name or next(iter(jobs))]
    if not interface.classes:
        raise interface.place.error("the interface has no classes", "add `class jobs` lines below it")
    return interface


def _classes(interface: Interface, losses: _Losses) -> dict[str, Any]:
    ranked = sorted(interface.classes.values(), key=lambda each: each.priority)
    for first, second in pairwise(ranked):
        if first.priority == second.priority:
            losses.append(
                (second.place, f"{second.name!r} has the priority of {first.name!r}, and is put after it")
            )
    filtered = {each.class_name for each in interface.filters}
    used = [each for each in ranked if each.default or each.name in filtered]
    room = MAX_CLASSES - 1  # one is the default, whether named here or added later
    names = [each.name for each in used if not each.default][:room]
    kept = [each.name for each in used if each.default or each.name in names]
    filters = [each for each in interface.filters if each.class_name in kept]
    arrangement = arrange(kept, filters)
    losses += arrangement.losses
    losses += [(each.place, each.unheeded) for each in filters if each.unheeded]
    if strict := [each for each in filters if each.tests_ecn]:
        losses.append(
            (strict[0].place, "a tos or tclass mask over the ECN bits: ECN-capable packets match too")
        )

    classes: dict[str, Any] = {}
    for name, matches in arrangement.matches.items():
        each = interface.classes[name]
        if matches or each.default:
            classes[name] = _class(each, matches, losses)
    for each in ranked:
        if each.name not in classes:
            crowded = each in used and each.name not in kept
            reason = (
                f"a port has at most {MAX_CLASSES} classes" if crowded else "no filter is left to reach it"
            )
            losses.append((each.place, f"class {each.name!r}: {reason}"))
    for keyword, key in (("rdc", "delay"), ("rlc", "loss")):
        for name, factor, of in _ratios(ranked, keyword, list(classes), losses):
            classes[name][key] = f"{factor.normalize():f}x {of}"
    if not any(each.default for each in ranked):
        classes[next(name for name in ("default", "unmatched", "_") if name not in classes)] = {
            "default": True
        }
        losses.append((interface.place, "no class is the default, so one without guarantees was added"))
    return classes


def _class(each: JobsClass, matches: Sequence[Match], losses: _Losses) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if written := [_match(match) for match in _join_versions(matches)]:
        keys["match"] = written if len(written) > 1 else written[0]
    if each.default:
        keys["default"] = True
    if each.guarantees.get("adc") == 0:
        losses.append((each.place, "adc 0: no queue can promise that"))
    if delay_us := each.guarantees.get("adc"):
        keys["max_delay"] = _compact(show_time(float(delay_us) / 1e6))
    if "alc" in each.guarantees:
        keys["max_loss"] = f"{(each.guarantees['alc'] * 100).normalize():f}%"
    if rate_bps := each.guarantees.get("arc"):
        keys["min_rate"] = _compact(show_rate(float(rate_bps)))
    return keys


def _join_versions(matches: Sequence[Match]) -> list[Match]:
    """A `filter` and a `filter6` that differ only in their IP version become one match."""

    def unaddressed(match: Match) -> Match | None:
        everywhere = not match.src and match_keys(match)["dst"] in (["0.0.0.0/0"], ["::/0"])
        return replace(match, dst=()) if everywhere and replace(match, dst=()) != Match() else None

    versions: dict[Match | None, set[int]] = {}
    for match in matches:
        if bare := unaddressed(match):
            versions.setdefault(bare, set()).add(match.dst[0].version)
    joined = (
        bare if (bare := unaddressed(match)) and len(versions[bare]) == 2 else match for match in matches
    )
    return list(dict.fromkeys(joined))


def _ratios(
    ranked: Sequence[JobsClass], keyword: str, kept: Sequence[str], losses: _Losses
) -> Iterator[tuple[str, Decimal, str]]:
    """A chain is a run of classes that all have the keyword. The value of its last class is a dummy."""
    anchor, factor = None, Decimal(1)
    for index, each in enumerate(ranked):
        if not each.guarantees.get(keyword):
            anchor = None
            continue
        neighbours = [*ranked[max(index - 1, 0) : index], *ranked[index + 1 : index + 2]]
        if not any(other.guarantees.get(keyword) for other in neighbours):
            losses.append(
                (each.place, f"{keyword} of {each.name!r}: the next priority has none, so it ties nothing")
            )
        if each.name in kept:
            if anchor:
                yield each.name, factor, anchor
            anchor, factor = each.name, Decimal(1)
        factor *= each.guarantees[keyword]


def _match(match: Match) -> CommentedMap:
    keys = {}
    for name, found in match_keys(match).items():
        # Not every YAML reader takes a bare IPv6 address.
        safe = [DoubleQuotedScalarString(str(each)) if ":" in str(each) else each for each in found]
        keys[name] = safe if len(safe) > 1 else safe[0]
    return _inline(keys)


def _inline(keys: dict[str, Any]) -> CommentedMap:
    mapping = CommentedMap(keys)
    mapping.fa.set_flow_style()
    return mapping


def _compact(quantity: str) -> str:
    return quantity.replace(" ", "").removesuffix("/s")


def _fault(document: dict[str, Any], interface: Interface) -> InputError | None:
    try:
        load_policy(document)
    except InputError as error:
        return interface.place.error(f"the imported policy needs a change: {error.cause}", error.fix)
    return None
