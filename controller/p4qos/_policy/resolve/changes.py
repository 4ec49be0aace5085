"""A scenario's `changes` to the whole policy that is in force after each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from p4qos._errors import InputError
from p4qos._policy.formats.policy import PolicySection
from p4qos._policy.formats.scenario import ChangeSection, ScenarioSection
from p4qos._policy.model import Policy
from p4qos._policy.reading.overrides import key_of, set_value
from p4qos._policy.reading.tree import Budget, Map, Place, adopt, fold, plain, quote
from p4qos._policy.reading.units import show_time
from p4qos._policy.scenario import Change

MAX_NAMES = 255  # of classes in one run: a packet's record has a byte for its class

_SOURCES = "give sources a `start` and a `stop`: one that stops as another starts is a change of traffic"
_FIXES = {"traffic": _SOURCES, "load": _SOURCES}


def resolve_changes(
    section: ScenarioSection,
    traced: Sequence[ChangeSection],
    first: Policy,
    resolve: Callable[[PolicySection], Policy],
) -> Iterator[tuple[Change, Place]]:
    """In order of time. Those of one instant are one change, and only the policy after all is checked."""
    tree, names = section.policy.source, set(_names(first))
    in_order = sorted((*traced, *(section.changes or ())), key=lambda each: each.at)
    for at_s, group in groupby(in_order, lambda each: each.at):
        entries = list(group)
        place = entries[-1].place()
        before, (tree, settings) = tree, _apply(tree, entries)
        try:
            policy = resolve(PolicySection.read(tree, place))
        except InputError as error:
            if any(entries[-1] is each for each in traced):
                raise _at_the_trace(error, at_s, settings, place) from None
            raise _at_the_change(error, at_s, entries) from None
        if _tolerances(policy) != _tolerances(first):
            raise place.error(
                "`tolerance` cannot change during a run, since a guarantee is judged over all of it",
                "set it in the policy",
            )
        names.update(_names(policy))
        if len(names) > MAX_NAMES:
            cause = f"the run has more than the limit of {MAX_NAMES} names of classes"
            raise place.error(cause, "use a name again")
        yield Change(at_s, policy, _but_for_links(before) == _but_for_links(tree), settings), place


def _apply(policy: Map, entries: Sequence[ChangeSection]) -> tuple[Map, dict[str, Any]]:
    root = Map(policy.place)
    root.put("policy", adopt(policy, policy.place, Budget()), policy.place)
    settings: dict[str, Any] = {}
    earlier: dict[tuple[str, ...], tuple[Any, Place]] = {}
    for entry in entries:
        for key, value in entry.set.items():
            place = entry.set.places[key]
            _check_key(key, value, place)
            other, other_place = earlier.setdefault(key_of(key), (value, place))
            if other != value:
                cause = f"is also set to another value at {show_time(entry.at)} ({other_place})"
                raise place.error(cause, "keep one of the two, or give them different times")
            if other_place is place:
                set_value(root, key, value, place)
                settings[key] = plain(value)
    return root["policy"], settings


def _check_key(key: str, value: Any, place: Place) -> None:
    head, *rest = key_of(key)
    if head != "policy":
        if head in map(fold, PolicySection.key_names()):
            raise place.error("is a key of the policy", f"did you mean {quote(f'policy.{key}')}?")
        if head in map(fold, ScenarioSection.key_names()):
            fix = _FIXES.get(head, "set it at the top of the scenario; only the policy can change")
            raise place.error("cannot change during a run", fix)
        raise place.error("is no key of the policy", "write it like policy.link.rate")
    if not all(rest):
        raise place.error("has an empty step", "write it like policy.link.rate")
    if not rest and not (isinstance(value, Map) and value.find("link") and value.find("classes")):
        raise place.error(
            "replaces the whole policy, so it needs `link` and `classes`",
            "to change one value, join its keys by dots: {policy.link.rate: 10Mbit}",
        )


def _at_the_change(error: InputError, at_s: float, entries: Sequence[ChangeSection]) -> InputError:
    """What a change makes wrong may be written far from it."""
    if error.cause.startswith("changes.") or error.file.startswith("--set changes"):
        return error
    place = entries[-1].place()
    elsewhere = Place(error.file, error.line)
    where = f"{elsewhere}: " if error.file and elsewhere[:2] != place[:2] else ""
    return place.error(
        f"the policy from {show_time(at_s)} on cannot be used: {where}{error.cause}",
        f"{error.fix}; one change can set several keys",
    )


def _at_the_trace(error: InputError, at_s: float, settings: dict[str, Any], place: Place) -> InputError:
    rates = " and ".join(settings.values())
    return place._replace(path="trace").error(
        f"at {show_time(at_s)} the link has {rates}, which the policy cannot do with: {error.cause}",
        "raise the trace's `min_rate`, or give floors as percentages and the buffer in packets or bytes",
    )


def _everywhere(policy: Policy) -> list[Policy]:
    return [policy, *(local for _, local in policy.ports)]


def _names(policy: Policy) -> Iterator[str]:
    return (name for local in _everywhere(policy) for name in local.names)


def _tolerances(policy: Policy) -> object:
    own = {port: local.tolerance for port, local in policy.ports if local.tolerance != policy.tolerance}
    return policy.tolerance, own


def _but_for_links(keys: Any) -> list[tuple[str, Any]]:
    """A policy's keys without any link's rate and buffer. Lists keep the classes' order."""
    found: list[tuple[str, Any]] = []
    for key, value in keys.items():
        rest: Any = value
        if fold(key) == "link" and value:
            rest = {name: each for name, each in value.items() if fold(name) not in ("rate", "buffer")}
        elif fold(key) == "ports" and value:
            rest = {port: own for port, each in value.items() if (own := _but_for_links(each))}
        elif fold(key) == "classes" and value:
            rest = list(value.items())
        if rest not in ({}, None):
            found.append((fold(key), rest))
    return sorted(found, key=lambda pair: pair[0])
