"""Turns one port's decisions into commands. Those are worked out again only when a value changes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from p4qos._control.commands import Commands, QueueSetting
from p4qos._errors import RunError
from p4qos._laws.base import Decision
from p4qos._pipeline import tables
from p4qos._pipeline.entities import TableEntry
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_TREATMENT_FIELDS = tables.Treatment._fields[:-1]  # the last, mark_ecn, is not an array
_treatment_arrays = attrgetter(*_TREATMENT_FIELDS)
_service_arrays = attrgetter("queue", "priority", "assured_bps", "share_bps")

# A queue must be able to catch up on its assured rate, after it ran empty or waited behind a higher priority.
_ASSURED_BURST_FRAMES = 24


class Actuator:
    def __init__(self, policy: Policy, port: int, row: int, slots: Sequence[int]) -> None:
        self._policy = policy
        self._port = port
        self._row = row
        self._slots = slots
        self._buffer: float = policy.link.buffer  # in the unit of the limits
        self._catch_up_s = max((c.max_delay_s or 0.0 for c in policy.classes), default=0.0)
        self._contents: dict[str, object] = {}
        self._treatments: list[tuple[float, ...]] = [()] * len(slots)
        self._profiles: list[list[TableEntry]] = [[] for _ in slots]
        self._queues: tuple[QueueSetting, ...] = ()
        self._flow_rules: list[TableEntry] = []

    def carry_out(self, decision: Decision, commands: Commands) -> None:
        if self._is_new("service", _service_arrays(decision)):
            self._set_queues(decision, commands)
        if self._is_new(
            "treatment", _treatment_arrays(decision), decision.mark_ecn, decision.precedence_limits
        ):
            self._set_profiles(decision, commands)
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

    def _set_queues(self, decision: Decision, commands: Commands) -> None:
        queues: dict[int, QueueSetting] = {}
        for queue, priority, assured, share in self._by_class(_service_arrays(decision)):
            if queue in queues:
                continue
            if not (0 <= queue < len(self._slots) and 0 <= assured < math.inf and 0 <= share < math.inf):
                raise self._refusal(f"queue {queue}, assured_bps {assured} and share_bps {share}")
            burst = _ASSURED_BURST_FRAMES * FULL_FRAME_BYTES + assured / 8 * self._catch_up_s
            queues[int(queue)] = QueueSetting(self._slots[int(queue)], int(priority), assured, burst, share)
        commands.queues[self._port] = self._queues = tuple(queues.values())

    def _set_profiles(self, decision: Decision, commands: Commands) -> None:
        flags = (decision.mark_ecn, decision.precedence_limits)
        for index, values in enumerate(self._by_class(_treatment_arrays(decision))):
            if values + flags == self._treatments[index]:
                continue
            self._treatments[index] = values + flags
            treatment = tables.Treatment._make((*values, decision.mark_ecn))
            if not all(value >= 0 for value in values):  # NaN fails this too
                raise self._refusal(repr(treatment).removeprefix("Treatment"))
            self._profiles[index] = self._entries(index, treatment, decision.precedence_limits)
            commands.writes += self._profiles[index]

    def _entries(self, index: int, treatment: tables.Treatment, precedence_limits: bool) -> list[TableEntry]:
        traffic_class = self._policy.classes[index]
        thresholds = [level.threshold for level in traffic_class.precedences] or [math.inf]
        queue = self._slots[int(treatment.queue)]
        entries = []
        for precedence, threshold in enumerate(thresholds):
            limit = min(treatment.limit, threshold * self._buffer if precedence_limits else math.inf)
            entries.append(
                tables.profile(
                    self._row,
                    self._slots[index],
                    tables.Treatment(limit, queue, *treatment[2:]),
                    precedence=precedence,
                    precedences=len(thresholds),
                    set_dscp=traffic_class.set_dscp,
                )
            )
        return entries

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
