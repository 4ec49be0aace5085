"""The policies that govern one port in the course of a run, and one numbering for all their classes."""

from __future__ import annotations

from dataclasses import fields, replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from p4qos._laws.base import Decision, Floats, Ints, Sample
from p4qos._policy.model import Policy, TrafficClass
from p4qos._policy.scenario import End, Scenario
from p4qos._promises.steps import Steps

_Arrays = TypeVar("_Arrays", Sample, Decision)


class InForce:
    """A policy's *turn* is its position in `Scenario.policies`.

    A *stage* is a run of turns between which only the rates and buffers of links change. All ports have the
    same turns and stages.
    """

    def __init__(self, scenario: Scenario, end: End) -> None:
        self.policies = [policy.at(end.node, end.port) for policy in scenario.policies]
        #: Where each turn begins, and where the last one ends.
        self.edges_s = np.array([0.0, *(change.at_s for change in scenario.changes), scenario.duration_s])
        #: By turn.
        self.stages = list(accumulate((not change.links_only for change in scenario.changes), initial=0))
        self.first_turns = [self.stages.index(stage) for stage in range(self.stages[-1] + 1)]
        self.stage_starts_s = self.edges_s[self.first_turns]
        #: In order of their first appearance. A witness is given a class as its position here.
        self.names = tuple(
            dict.fromkeys(name for turn in self.first_turns for name in self.policies[turn].names)
        )
        self._columns = [
            [self.names.index(n) for n in self.policies[turn].names] for turn in self.first_turns
        ]
        self.link = Steps(self.edges_s, np.array([policy.link.rate_bps for policy in self.policies]))
        self.is_framed = any(policy.link.framing for policy in self.policies)

    @property
    def widened(self) -> Policy:
        """The first policy, with a class that has no match and no promise for each that comes later."""
        first = self.policies[0]
        later = map(TrafficClass, self.names[len(first.classes) :])
        return replace(first, classes=(*first.classes, *later))

    def columns(self, turn: int) -> list[int]:
        """The position in `names` of each class of that policy."""
        return self._columns[self.stages[turn]]

    def turn_at(self, time_s: ArrayLike) -> Ints:
        return np.asarray(np.searchsorted(self.edges_s[1:-1], time_s, side="right"))

    def stage_at(self, time_s: ArrayLike) -> Ints:
        return np.asarray(np.searchsorted(self.stage_starts_s[1:], time_s, side="right"))

    def charged(self, frame_bytes: Floats, arrival_s: Floats) -> Floats:
        """Each frame by the framing that was in force when it came."""
        if not self.is_framed:
            return frame_bytes
        turns, charged = self.turn_at(arrival_s), frame_bytes.copy()
        for turn in np.unique(turns):
            charged[turns == turn] = self.policies[turn].link.charged(frame_bytes[turns == turn])
        return charged

    def delay_bounds_s(self) -> Any:
        """By stage and position in `names`; inf for none."""
        bounds_s = np.full((len(self.first_turns), len(self.names)), np.inf)
        for stage, turn in enumerate(self.first_turns):
            bounds_s[stage, self.columns(turn)] = [
                each or np.inf for each in self.policies[turn].delay_bounds_s
            ]
        return bounds_s

    def spread(self, turn: int, sample: Sample, decision: Decision) -> tuple[Sample, Decision]:
        """By position in `names`. For a class that the policy lacks, nothing is counted and NaN decided."""
        columns = self.columns(turn)
        if columns == list(range(len(self.names))):
            return sample, decision
        return self._spread(sample, columns, 0.0), self._spread(
            replace(decision, _guard=None), columns, np.nan
        )

    def _spread(self, value: _Arrays, columns: list[int], absent: float) -> _Arrays:
        wide: dict[str, Any] = {}
        for field in fields(value):
            own = getattr(value, field.name)
            if isinstance(own, np.ndarray | list):
                wide[field.name] = np.full(len(self.names), absent)
                wide[field.name][columns] = own
        return replace(value, **wide)
