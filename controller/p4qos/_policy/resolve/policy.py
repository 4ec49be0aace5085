"""A policy's keys to a Policy, with one whole policy for each port that has overrides."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from p4qos._policy import model, registry, rules
from p4qos._policy.conflicts import find_conflict
from p4qos._policy.doubts import find_doubts
from p4qos._policy.formats import values
from p4qos._policy.formats.policy import ClassSection, LinkSection, PolicySection
from p4qos._policy.formats.service import refer
from p4qos._policy.framing import PRESETS, Framing
from p4qos._policy.ignored import find_ignored
from p4qos._policy.reading.parser import doubled
from p4qos._policy.reading.tree import Map, Place, Problem, nearest, overlay
from p4qos._policy.reading.units import show_size
from p4qos._policy.resolve.ceilings import with_ceilings
from p4qos._policy.resolve.match import resolve_match, tos_mix_ups
from p4qos._policy.shadows import find_shadows

MAX_BUFFER_BYTES = 2_000_000_000  # a backlog is a signed 32-bit register
MAX_CLASSIFIERS = 64  # different sets of matches under `ports`
MAX_RULES_OF_ALL_PORTS = 16_384  # what each table holds in all

_FULL_COUNTS = (8, model.MAX_CLASSES)  # with so many classes, no default is added: eight fill a Tofino port
_NOT_BY_PORT = ("interval", "ports")
_Classes = tuple[tuple[model.TrafficClass, ...], tuple[str, ...]]


def resolve_policy(section: PolicySection) -> model.Policy:
    if section.untrusted:
        raise section.place("untrusted").error(
            "is a setting of one port", "write `ports: {s1:1: {untrusted: true}}`"
        )
    resolver = _Resolver()
    base = resolver.policy(section)
    sections = _port_sections(section)
    ports = {name: resolver.policy(port) for name, port in sections.items()}
    for name, local in ports.items():
        _check_path_budgets(base, local, sections[name])
    notes = dict.fromkeys(note for policy in (base, *ports.values()) for note in policy.notes)
    return replace(base, ports=tuple(ports.items()), notes=tuple(notes))


def _check_path_budgets(base: model.Policy, local: model.Policy, section: PolicySection) -> None:
    stated = dict(zip(base.names, base.classes, strict=True))
    for each in local.classes:
        whole = stated.get(each.name, model.TrafficClass(each.name))
        for key, name in (("max_path_delay", "max_path_delay_s"), ("max_path_loss", "max_path_loss")):
            if getattr(each, name) != getattr(whole, name):
                fix = f"set it at the top of the policy; `{key.replace('_path', '')}` bounds one port"
                raise _class_place(section, local, each.name, key).error("cannot differ by port", fix)


def _port_sections(section: PolicySection) -> dict[str, PolicySection]:
    """The keys in force at each named port. `SWITCH:PORT` builds on `PORT`, where both are given."""
    changes: dict[str, Map] = {}
    for written, change in (section.ports or {}).items():
        place = section.place("ports", written)
        found = re.fullmatch(r"(?:([^:\s]+) ?: ?)?([0-9]{1,3})", written)
        if not found or int(found[2]) > 511:
            raise place.error("this does not name a port", "write `s2:3` for one switch, or `3` for all")
        name = f"{found[1]}:{int(found[2])}" if found[1] else str(int(found[2]))
        if name in changes:
            raise doubled(changes[name].place, place)
        if not isinstance(change, Map):
            raise place.error("takes the keys that differ", "write it like {link: {rate: 10Mbit}}")
        for shared in filter(None, map(change.find, _NOT_BY_PORT)):
            raise change.places[shared].error("cannot differ by port", "set it at the top of the policy")
        changes[name] = change
    sections = {}
    for name, change in changes.items():
        general = changes.get(name.partition(":")[2])
        below = section.source if general is None else overlay(section.source, general)
        sections[name] = PolicySection.read(overlay(below, change), change.place)
    return sections


class _Resolver:
    """Does the work on the matches once, however many ports share them."""

    def __init__(self) -> None:
        self._matches: dict[int, tuple[model.Match, ...]] = {}
        self._classifiers: dict[tuple[Any, ...], tuple[str, ...]] = {}
        self._rules: Counter[int] = Counter()

    def policy(self, section: PolicySection) -> model.Policy:
        link = _link(section.link)
        classes, notes = self._classes(section, link)
        names = [each.name for each in classes]
        written = {name: getattr(section, name) for name in map(registry.identifier, model.CONFIGURED)}
        law = {name: value for name, value in (section.law or {}).items() if value is not None}
        policy = model.Policy(
            link=link,
            classes=classes,
            interval_s=section.interval,
            service=section.service,
            relax=section.relax,
            marking=section.marking,
            tolerance=model.Tolerance(**dict(section.tolerance or {})),
            heavy_hitters=section.heavy_hitters.settings() if section.heavy_hitters else None,
            marker=section.marker.settings() if section.marker else model.MarkerSettings(),
            untrusted=section.untrusted,
            _law=tuple((name, json.dumps(value, ensure_ascii=False)) for name, value in law.items()),
            _law_places=tuple(section.place("law", name) for name in law),
            **{name: keys.settings(names) for name, keys in written.items() if keys},
        )
        _check_service(policy, section)
        _check_conflicts(policy, section)
        doubts = tuple(_class_place(section, policy, name).note(text) for name, text in find_doubts(policy))
        ignored = find_ignored(policy, section)
        return replace(policy, notes=(*notes, *self._check_classifier(policy, section), *doubts, *ignored))

    def _check_classifier(self, policy: model.Policy, section: PolicySection) -> tuple[str, ...]:
        identity = tuple((id(each.matches), each.default, each.precedences) for each in policy.classes)
        if identity not in self._classifiers:
            if len(self._classifiers) >= MAX_CLASSIFIERS:
                cause = f"the ports have more than the limit of {MAX_CLASSIFIERS} different sets of matches"
                raise section.place().error(cause, "let ports share their matches")
            self._rules.update(rule.family for rule in rules.expand(policy))
            if max(self._rules.values()) > MAX_RULES_OF_ALL_PORTS:
                cause = f"all ports together need more than the limit of {MAX_RULES_OF_ALL_PORTS:,} rules"
                raise section.place().error(cause, "let ports share their matches")
            shadows = (_class_place(section, policy, name).note(text) for name, text in find_shadows(policy))
            self._classifiers[identity] = (*shadows, *tos_mix_ups(section))
        return self._classifiers[identity]

    def _classes(self, section: PolicySection, link: model.Link) -> _Classes:
        names: list[str] = []
        for written in section.classes:
            place = section.place("classes", written)
            try:
                name = values.name(written)
            except Problem as problem:
                raise place.error(problem.cause, problem.fix) from None
            if name.casefold() in (other.casefold() for other in names):
                raise place.error("two classes have this name, letter case aside", "rename one of them")
            names.append(name)
        sections = list(section.classes.values())
        classes = [self._class(name, each, names, link) for name, each in zip(names, sections, strict=True)]
        complete, notes = _with_default(classes, [each.place() for each in sections])
        return with_ceilings(complete, sections, link), notes

    def _class(
        self, name: str, section: ClassSection, names: Sequence[str], link: model.Link
    ) -> model.TrafficClass:
        def ratio(kind: str) -> model.Ratio | None:
            written: model.Ratio | None = getattr(section, kind)
            return written and replace(written, of=refer(written.of, names, section.place(kind)))

        # The tree outlives this resolver, so the identity of a node is not used twice.
        node = id(section.source.get("match"))
        if node not in self._matches:
            self._matches[node] = tuple(resolve_match(each) for each in section.match or ())
        return model.TrafficClass(
            name=name,
            matches=self._matches[node],
            default=section.default,
            max_delay_s=section.max_delay,
            max_loss=section.max_loss,
            max_path_delay_s=section.max_path_delay,
            max_path_loss=section.max_path_loss,
            min_rate_bps=(section.min_rate and section.min_rate.on(link.rate_bps)) or None,
            delay=ratio("delay"),
            loss=ratio("loss"),
            rate=ratio("rate"),
            weight=section.weight,
            states_weight="weight" in section.model_fields_set,
            thresholds=section.thresholds,
            precedences=section.precedences or (),
            set_dscp=section.set_dscp,
            origin=str(section.place()),
        )


def _with_default(classes: list[model.TrafficClass], places: Sequence[Place]) -> _Classes:
    """Makes sure of exactly one default class, and says so if the policy named none."""
    defaults = [index for index, each in enumerate(classes) if each.default]
    unmatched = [index for index, each in enumerate(classes) if not each.matches and not each.default]
    if len(defaults) > 1:
        cause = f"{classes[defaults[0]].name!r} is the default class already"
        raise places[defaults[1]].error(
            cause, "keep `default: true` on one class, and give the other a `match`"
        )
    if unmatched and (defaults or len(unmatched) > 1):
        others = [each.name for each in classes if each.matches or each.default]
        close = nearest(classes[unmatched[-1] if defaults else unmatched[0]].name, others)
        fix = "give it a `match`, like {dscp: af21}" + (f"; or did you mean {close!r}?" if close else "")
        raise places[unmatched[-1] if defaults else unmatched[0]].error(
            "has no `match` and is not the default class, so it would get no packets", fix
        )
    if defaults:
        return tuple(classes), ()
    taken = [each.name.casefold() for each in classes]
    if unmatched or "default" in taken or len(classes) in _FULL_COUNTS:
        index = (
            unmatched[0] if unmatched else taken.index("default") if "default" in taken else len(classes) - 1
        )
        classes[index] = replace(classes[index], default=True)
        outcome = f"class {classes[index].name!r}"
    else:
        index = len(classes) - 1
        classes.append(model.TrafficClass("default", default=True, origin=str(places[index])))
        outcome = "an added class 'default', which has no guarantees"
    note = f"no class has `default: true`, so what matches no class goes to {outcome}"
    return tuple(classes), (places[index].note(note),)


def _link(section: LinkSection) -> model.Link:
    amount, unit = section.buffer
    size = round(amount * section.rate / 8 if unit == "seconds" else amount)
    link = model.Link(section.rate, size, "packets" if unit == "packets" else "bytes", _framing(section))
    if link.buffer_bytes < link.full_frame_bytes:
        cause = f"a buffer of {show_size(link.buffer_bytes)} cannot hold one full frame"
        raise section.place("buffer").error(cause, f"make it {link.full_frame_bytes} B or more")
    if link.buffer_bytes > MAX_BUFFER_BYTES:
        cause = f"{show_size(link.buffer_bytes)} is more than the limit of {show_size(MAX_BUFFER_BYTES)}"
        raise section.place("buffer").error(cause, "make the buffer smaller")
    return link


def _framing(section: LinkSection) -> Framing:
    preset = PRESETS[section.framing] if section.framing else Framing()
    return Framing(
        preset.overhead_bytes if section.overhead is None else section.overhead,
        preset.min_frame_bytes if section.min_frame is None else section.min_frame,
        section.cells or preset.cells,
    )


def _check_service(policy: model.Policy, section: PolicySection) -> None:
    if policy.service in registry.having("checks"):
        try:
            registry.load(policy.service, "checks").check(policy)
        except Problem as problem:
            raise section.place("service").error(problem.cause, problem.fix) from None


def _class_place(section: PolicySection, policy: model.Policy, name: str, *steps: str) -> Place:
    written = dict(zip(policy.names, section.classes, strict=False))
    return section.place("classes", written.get(name, ""), *steps)


def _check_conflicts(policy: model.Policy, section: PolicySection) -> None:
    conflict = find_conflict(policy)
    if conflict is None:
        return
    places = [
        section.place(kind, "max_delay")
        if kind == policy.service
        else _class_place(section, policy, name, kind)
        for name, kind, _ in conflict.guarantees
    ]
    listing = "".join(
        f"\n    {name}: {text}" + (f"  ({place})" if place.file else "")
        for (name, _, text), place in zip(conflict.guarantees, places, strict=True)
    )
    subject = "this guarantee can never hold" if len(places) == 1 else "these guarantees conflict"
    where = places[-1]._replace(path=section.place().path)
    raise where.error(f"{subject}: {conflict.cause}{listing}", conflict.fix)
