"""Follows each promise through a run's changes of policy, and judges it over the time that it stood."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._laws.base import Flags
from p4qos._policy.model import Policy, TrafficClass
from p4qos._promises import kinds
from p4qos._promises.kind import Finding, Promise
from p4qos._promises.measurements import Measurements
from p4qos._promises.steps import Steps

_WORST_FIRST = ("fail", "pass", "unavailable", "not_exercised")


@dataclass
class Term:
    """One promise as it was written. Its value varies only where it is a part of a link's rate."""

    name: str
    kind: str
    of: str | None
    values: dict[int, float] = field(default_factory=dict)  # by turn

    def steps(self, in_force: InForce) -> Steps:
        """NaN while it did not stand."""
        values = np.full(len(in_force.policies), np.nan)
        values[list(self.values)] = list(self.values.values())
        return Steps(in_force.edges_s, values)


class Judged(NamedTuple):
    """`promise` and `seen` are those that decided the finding, and number the classes in their own way."""

    term: Term
    promised: float  # the mean over all the time that was judged
    finding: Finding
    promise: Promise
    seen: Measurements


def terms_of(in_force: InForce) -> list[Term]:
    """Class by class, then by kind, then in order of time."""
    found: dict[tuple[str, str, str | None], list[Term]] = {}
    for turn, policy in enumerate(in_force.policies):
        for kind, promise in ((name, p) for name, each in kinds().items() for p in each.promises(policy)):
            key = policy.names[promise.to], kind, None if promise.of is None else policy.names[promise.of]
            terms = found.setdefault(key, [])
            if not (terms and _goes_on(terms[-1], promise.value, turn, in_force)):
                terms.append(Term(*key))
            terms[-1].values[turn] = promise.value
    order = list(kinds())
    joined = (term for terms in found.values() for term in _with_returns_joined(terms))
    return sorted(joined, key=lambda t: (in_force.names.index(t.name), order.index(t.kind), min(t.values)))


def _goes_on(term: Term, value: float, turn: int, in_force: InForce) -> bool:
    if (before := term.values.get(turn - 1)) is None:
        return False
    if value == before or in_force.stages[turn] == in_force.stages[turn - 1]:
        return True
    old_bps, new_bps = in_force.link.values[turn - 1 : turn + 1]
    return kinds()[term.kind].unit == "bps" and math.isclose(value / new_bps, before / old_bps)


def _with_returns_joined(terms: list[Term]) -> Iterator[Term]:
    """A promise that is made again with the same value is the same promise."""
    constant: dict[float, Term] = {}
    for term in terms:
        value, *others = set(term.values.values())
        if others or constant.setdefault(value, term) is term:
            yield term
        else:
            constant[value].values |= term.values


def judge_terms(in_force: InForce, seen: Measurements) -> Iterator[Judged]:
    """`seen` has all the classes of the run. What stood only in the warm-up is not judged."""
    windows = seen.windows
    stages = in_force.stage_at(windows.start_s + windows.seconds / 2)
    for term in terms_of(in_force):
        kind, steps = kinds()[term.kind], term.steps(in_force)
        turns = [turn for turn in term.values if in_force.stages[turn] >= stages[0]]
        parts = []
        for piece in [turns] if kind.stands_alone and turns else _pieces(turns, in_force):
            chosen = np.isin(stages, [in_force.stages[turn] for turn in piece])
            part = _part(seen, chosen, piece, in_force)
            value, names = steps.mean(part.windows.start_s, part.windows.seconds), part.policy.names
            promise = Promise(
                names.index(term.name),
                value,
                None if term.of is None else names.index(term.of),
                steps if len(set(term.values.values())) > 1 else None,
            )
            parts.append((kind.judge(promise, part), promise, part))
        if not parts:
            continue
        finding, promise, part = min(parts, key=lambda p: (_WORST_FIRST.index(p[0].verdict), -p[2].seconds))
        if len(parts) > 1:
            start_s, end_s = part.windows.start_s[0], part.windows.start_s[-1] + part.windows.seconds[-1]
            finding = finding.saying(
                f"judged in {len(parts)} stretches between changes; this is {start_s:g}–{end_s:g} s"
            )
        judged = windows[np.isin(stages, [in_force.stages[turn] for turn in turns])]
        yield Judged(term, steps.mean(judged.start_s, judged.seconds), finding, promise, part)


def _pieces(turns: list[int], in_force: InForce) -> list[list[int]]:
    """Runs of turns between which nothing changes at this port but its link's rate and buffer."""
    policies, stages = in_force.policies, in_force.stages
    is_new = [
        turn != before + 1 or (stages[turn] != stages[before] and policies[turn] != policies[before])
        for before, turn in zip([-2, *turns], turns, strict=False)
    ]
    numbered = zip(np.cumsum(is_new).tolist(), turns, strict=True)
    return [[turn for _, turn in piece] for _, piece in groupby(numbered, lambda pair: pair[0])]


def _part(seen: Measurements, chosen: Flags, turns: list[int], in_force: InForce) -> Measurements:
    """Under the last of those policies, with the mean of each rate, and the others' classes at its end."""
    if len(in_force.policies) == 1:
        return seen
    windows, last = seen.windows[chosen], in_force.policies[turns[-1]]
    stage = [turn for turn in turns if in_force.stages[turn] == in_force.stages[turns[-1]]]
    in_stage = windows[windows.start_s + windows.seconds / 2 > in_force.edges_s[stage[0]]]

    def steps(position: int, name: str) -> Steps:
        values = np.array([getattr(in_force.policies[turn].classes[position], name) for turn in stage])
        return Steps(in_force.edges_s[stage[0] : stage[-1] + 2], values)

    rates = [each.name for each in fields(TrafficClass) if each.name.endswith("_bps")]
    class_rates = {
        (each.name, name): steps(position, name)
        for position, each in enumerate(last.classes)
        for name in rates
        if getattr(each, name)
    }
    classes = list(last.classes)
    for (owner, name), rate in class_rates.items():
        at = last.names.index(owner)
        classes[at] = replace(classes[at], **{name: rate.mean(in_stage.start_s, in_stage.seconds)})  # type: ignore[arg-type]
    names = dict.fromkeys(name for turn in (turns[-1], *turns) for name in in_force.policies[turn].names)
    policy: Policy = replace(
        last,
        link=replace(last.link, rate_bps=in_force.link.mean(windows.start_s, windows.seconds)),
        classes=(*classes, *map(TrafficClass, list(names)[len(classes) :])),
        tolerance=seen.policy.tolerance,
    )
    return replace(seen.part(chosen, policy), class_rates=class_rates)
