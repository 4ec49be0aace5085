"""Warnings about settings that the chosen service does not act on. Each service says what it reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import get_args

from p4qos._policy import registry
from p4qos._policy.formats.policy import PolicySection
from p4qos._policy.model import CONFIGURED, GuaranteeKind, Policy
from p4qos._policy.reading.overrides import OPTION
from p4qos._policy.reading.tree import Map, Place


class Ignored(str):
    """Such a warning. It says nothing about a law of the user's own, which may read any key."""


class NoLaw(Ignored):
    """That nothing reads `law`. It does not apply to a service that is compared with a law."""


def under_own_law(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(note for note in notes if not isinstance(note, Ignored))


def find_ignored(policy: Policy, section: PolicySection) -> Iterator[Ignored]:
    name, services = policy.service, registry.services()
    chosen = services[name]
    keys = dict.fromkeys(key for each in services.values() for key in each.reads if key not in CONFIGURED)
    for key in (key for key in keys if key not in chosen.reads):
        is_promise = key in get_args(GuaranteeKind)
        if is_promise and chosen.baseline:  # it is there to be judged by them
            continue
        readers = " or ".join(other for other, each in services.items() if key in each.reads)
        outcome = ("it is judged all the same, and " if is_promise else "") + f"only {readers} acts on it"
        places = {
            owner: each.place(key)
            for owner, each in zip(policy.names, section.classes.values(), strict=False)
            if each.source.get(key) is not None and key not in chosen.reads_in_class(policy, owner)
        }
        if places:
            text = f"service {name} ignores `{key}` of {', '.join(map(repr, places))}; {outcome}"
            yield Ignored(next(iter(places.values())).note(text))
        elif section.source.get(key) is not None:
            yield Ignored(section.place(key).note(f"service {name} ignores `{key}`; {outcome}"))
    if section.marker and section.source.get("marking") is None:
        yield Ignored(section.place("marker").note("`marker` does nothing without `marking`"))
    if chosen.qdiscs and policy.marking != "off":
        yield Ignored(section.place("marking").note(f"service {name} ignores `marking`; only Linux marks"))
    if policy._law:
        yield NoLaw(section.place("law").note("`law` does nothing without a law of your own; see --law"))
    yield from _other_services(policy, section)


def _other_services(policy: Policy, section: PolicySection) -> Iterator[Ignored]:
    """A file may hold several services' settings. But it may also have forgotten to choose one."""
    name = policy.service
    chosen = registry.services()[name]
    for other in (each for each in CONFIGURED if each != name and each not in chosen.reads):
        if not isinstance(keys := section.source.get(other), Map):
            continue
        text = f"service {name} ignores the settings under `{other}`"
        if section.source.get("service") is None:
            fix = f"write `service: {other}`, or `service: {name}` to keep the default"
            yield Ignored(section.place(other).note(f"{text}; {fix}"))
        elif not chosen.baseline or registry.services()[other].baseline:  # or else they are its promises
            yield from (Ignored(place.note(text)) for place in keys.places.values() if _is_an_option(place))


def _is_an_option(place: Place) -> bool:
    return place.file.startswith(f"{OPTION} ")
