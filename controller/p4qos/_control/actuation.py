"""Turns one port's decisions into commands. Those are worked out again only when a value changes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from p4qos._control.ceilings import shapers
from p4qos._control.commands import NO_CEILING, Commands, QueueSetting
from p4qos._errors import RunError
from p4qos._laws.base import Decision
from p4qos._pipeline import tables
from p4qos._pipeline.entities import TableEntry
from p4qos._policy.model import Policy

_TREATMENT_FIELDS = tables.Treatment._fields[:-1]  # the last, mark_ecn, is not an array
_treatment_arrays = attrgetter(*_TREATMENT_FIELDS)
_guarding_arrays = attrgetter("cap_bytes", "worst_part", *tables.Guarding._fields)

# A queue must be able to catch up on its assured rate, after it ran empty or waited behind a higher priority.
_ASSURED_BURST_FRAMES = 24
_DEFERRALS = 64  # for each better precedence: enough for chance, while the worse ones have a tenth to spare


class Actuator:
    def __init__(self, policy: Policy, port: int, row: int, slots: Sequence[int]) -> None:
        self._policy = policy
        self._port = port
        self._row = row
        self._slots = slots
        self.buffer: float = policy.link.buffer  # in the unit of the limits
        self._catch_up_s = max((c.max_delay_s or 0.0 for c in policy.classes), default=0.0)
        self._shapers = shapers(policy)
        self._steered = not policy.is_weighted or any(each.delay for each in policy.classes)
        self._contents: dict[str, object] = {}
        self._treatments: list[tuple[float, ...]] = [()] * len(slots)
        self._profiles: list[list[TableEntry]] = [[] for _ in slots]
        self._queues: tuple[QueueSetting, ...] = ()
        self._flow_rules: list[TableEntry] = []

    def carry_out(self, decision: Decision, commands: Commands) -> None:
        guard = decision._guard
        first = (guard.first_bps, guard.burst_bytes) if guard else (decision.assured_bps,)
        service = (decision.queue, decision.priority, decision.share_bps, *first)
        if self._is_new("service", service):
            self._set_queues(service, commands)
        treatment = _treatment_arrays(decision) + (_guarding_arrays(guard) if guard else ())
        if self._is_new("treatment", treatment, decision.mark_ecn, decision.precedence_limits):
            self._set_profiles(treatment, (decision.mark_ecn, decision.precedence_limits), commands)
        limits = decision.flow_limit_bps
        if (limits is not None or self._flow_rules) and self._is_new("flows", (decision.queue, limits)):
            self._set_flow_rules(decision, commands)

    def restate(self, commands: Commands) -> None:
        """Adds all that is in force."""
        commands.queues[self._port] = self._queues
        commands.writes.extend(entry for entries in self._profiles for entry in entries)
        commands.writes += self._flow_rules

    def _is_new(self, part: str, arrays: tuple[Any, ...], *flags: bool) -> bool:
        """By a copy of the contents, since a law may alter an array in place."""
        try:
            contents: object = [array.tobytes() for array in arrays], flags
        except AttributeError:  # not all are arrays, so they count as new
            contents = object()
        is_new, self._contents[part] = self._contents.get(part) != contents, contents
        return is_new

    def _set_flow_rules(self, decision: Decision, commands: Commands) -> None:
        """The classes in the first one's queue have one timestamp vector, and all others the second."""
        limits = decision.flow_limit_bps
        values = self._by_class((decision.queue, [math.inf] * len(self._slots) if limits is None else limits))
        if not all(limit >= 0 for _, limit in values):
            raise self._refusal(f"flow_limit_bps {limits}")
        self._flow_rules = [
            tables.flow_rule(self._row, slot, int(queue != values[0][0]), limit)
            for slot, (queue, limit) in zip(self._slots, values, strict=True)
        ]
        commands.writes += self._flow_rules

    def _set_queues(self, arrays: tuple[object, ...], commands: Commands) -> None:
        queues: dict[int, QueueSetting] = {}
        for ceiling, (queue, priority, share, assured, *given) in zip(
            self._shapers, self._by_class(arrays), strict=True
        ):
            if queue in queues:
                if queues[int(queue)].ceiling != NO_CEILING:  # it would hold back the other class too
                    queues[int(queue)] = replace(queues[int(queue)], ceiling=NO_CEILING)
                continue
            if not (0 <= queue < len(self._slots) and 0 <= assured < math.inf and 0 <= share < math.inf):
                raise self._refusal(f"queue {queue}, assured_bps {assured} and share_bps {share}")
            burst = (
                given[0]
                if given
                else _ASSURED_BURST_FRAMES * self._policy.link.full_frame_bytes
                + assured / 8 * self._catch_up_s
            )
            queues[int(queue)] = QueueSetting(
                self._slots[int(queue)], int(priority), assured, burst, share, ceiling, self._steered
            )
        commands.queues[self._port] = self._queues = tuple(queues.values())

    def _set_profiles(self, arrays: tuple[object, ...], flags: tuple[bool, bool], commands: Commands) -> None:
        mark_ecn, precedence_limits = flags
        for index, values in enumerate(self._by_class(arrays)):
            if values + flags == self._treatments[index]:
                continue
            self._treatments[index] = values + flags
            treatment = tables.Treatment._make((*values[: len(_TREATMENT_FIELDS)], mark_ecn))
            if not all(value >= 0 for value in values):  # NaN fails this too
                raise self._refusal(repr(treatment).removeprefix("Treatment"))
            treatment = treatment._replace(queue=self._slots[int(treatment.queue)])
            if guarding := values[len(_TREATMENT_FIELDS) :]:
                self._profiles[index] = list(self._guarded_entries(index, treatment, *guarding))
            else:
                self._profiles[index] = list(self._entries(index, treatment, precedence_limits))
            commands.writes += self._profiles[index]

    def _entries(
        self, index: int, treatment: tables.Treatment, precedence_limits: bool
    ) -> Iterator[TableEntry]:
        traffic_class = self._policy.classes[index]
        thresholds = [level.threshold for level in traffic_class.precedences] or [math.inf]
        for precedence, threshold in enumerate(thresholds):
            limit = min(treatment.limit, threshold * self.buffer if precedence_limits else math.inf)
            yield tables.profile(
                self._row,
                self._slots[index],
                treatment._replace(limit=limit),
                precedence=precedence,
                precedences=len(thresholds),
                set_dscp=traffic_class.set_dscp,
            )

    def _guarded_entries(
        self, index: int, treatment: tables.Treatment, cap_bytes: float, worst_part: float, *guarding: float
    ) -> Iterator[TableEntry]:
        """The weight picks among all precedences alike, and the guard passes the drops down."""
        traffic_class, slot = self._policy.classes[index], self._slots[index]
        worst = max(len(traffic_class.precedences) - 1, 0)
        for precedence in range(worst + 1):
            part = 1 - (1 - worst_part) * precedence / max(worst, 1)
            own = treatment._replace(cap_bytes=cap_bytes * part)
            yield tables.profile(
                self._row,
                slot,
                own,
                precedence=precedence,
                precedences=precedence + 1,
                set_dscp=traffic_class.set_dscp,
            )
            deferrals = (worst - precedence) * _DEFERRALS if worst else None
            yield tables.guard(
                self._row,
                slot,
                tables.Guarding(*guarding),
                precedence=precedence,
                deferrals=deferrals,
                part=part,
            )

    def _by_class(self, arrays: tuple[object, ...]) -> list[tuple[float, ...]]:
        try:
            values = list(zip(*[np.asarray(array).tolist() for array in arrays], strict=True))
        except (TypeError, ValueError):
            values = []
        if len(values) != len(self._slots):
            raise self._refusal(f"an array that does not have {len(self._slots)} values")
        return values

    def _refusal(self, what: str) -> RunError:
        return RunError(
            f"the law decided on {what} at port {self._port}",
            fix="give each field of a Decision one number per class, not negative and not NaN",
        )
