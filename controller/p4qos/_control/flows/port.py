"""One watched port: its filter's periods, its two lists of flows, and the marking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p4qos._control.commands import Commands
from p4qos._control.flows.flow import Flow
from p4qos._errors import InputError
from p4qos._laws.base import Decision, Sample
from p4qos._laws.marking.forecast import Flows
from p4qos._laws.marking.marker import Marker
from p4qos._pipeline.entities import RegisterWrite, TableEntry
from p4qos._pipeline.flows import CONNECTIONS, watch
from p4qos._pipeline.wire import SLOTS_PER_ROW
from p4qos._policy.model import HeavyHitters, Policy

_MOST_CORRECTION = 4.0  # beyond it, the listed flows say little about the others


def is_watched(policy: Policy) -> bool:
    return policy.heavy_hitters is not None or policy.marking != "off"


class WatchedPort:
    def __init__(
        self, policy: Policy, slots: Sequence[int], number: int, buckets: range, period: int
    ) -> None:
        """`buckets` is the port's part of each stage, and `period` the number of its first period."""
        self.policy, self.slots, self.number, self.buckets = policy, tuple(slots), number, buckets
        self.settings = policy.heavy_hitters or HeavyHitters()
        if self.settings.buckets > len(buckets):
            raise InputError(
                f"heavy_hitters at port {number} has {self.settings.buckets} buckets, and the switch has "
                f"{len(buckets)} for each of its watched ports",
                fix="use fewer buckets, or watch fewer ports",
            )
        self.follows_all = policy.marking == "reference"
        self.period = period
        self.period_start_s: float | None = None
        self.flows: dict[int, Flow] = {}  # by cell
        #: The paper's rho: all the bytes of the last period, over those of the flows in L2.
        self.correction = 1.0
        self.marks = 0
        self._offered_bytes = 0.0
        self._marker = None if policy.marking == "off" else Marker(policy)
        self._estimates = np.zeros((2 * CONNECTIONS * (self._marker is not None), len(Flows._fields)))
        self._in_forecast: set[int] = set()
        self._cells: np.ndarray | None = None

    def entry(self, *, refined: bool) -> TableEntry:
        settings = replace(self.settings, stages=1, threshold_bytes=1) if self.follows_all else self.settings
        marks = self._marker is not None
        return watch(
            self.number, settings, self.period, first_bucket=self.buckets.start, marks=marks, refined=refined
        )

    def class_of(self, slot: int) -> int | None:
        """None for a class that a change of policy has taken away."""
        return self.slots.index(slot % SLOTS_PER_ROW) if slot % SLOTS_PER_ROW in self.slots else None

    def refresh(self, flow: Flow) -> None:
        """Brings the forecast's view of a flow up to date. Flows of either list are in it."""
        if self._marker is None:
            return
        rounds, size, index = flow.rounds, flow.packet_bytes, self.class_of(flow.slot)
        listed = flow.cell in self.flows and (flow.in_l1 or flow.in_l2)
        wanted = listed and index is not None and rounds.rtt_s is not None
        if wanted:
            self._estimates[flow.cell] = (
                *(index, rounds.start_s, rounds.rtt_s, rounds.window * size, size, rounds.growth * size),
                *(rounds.signal_s, rounds.cut * size, flow.takes_marks and rounds.heeds_marks),
            )
        if wanted != (flow.cell in self._in_forecast):
            self._in_forecast ^= {flow.cell}
            self._cells = None

    def step(self, sample: Sample, decision: Decision, commands: Commands) -> None:
        self._offered_bytes += float(sample.offered_bytes.sum())
        if self._marker is None:
            return
        if self._cells is None:
            self._cells = np.array(sorted(self._in_forecast), dtype=np.int64)
        cells = self._cells
        correction = None if self.follows_all else self.correction
        for position in self._marker.step(sample, decision, Flows(*self._estimates[cells].T), correction):
            flow = self.flows[int(cells[position])]
            flow.rounds.signal(sample.time_s, is_mark=True)
            self.refresh(flow)
            commands.registers.append(RegisterWrite("flow_armed", flow.cell, 1))
            self.marks += 1

    def period_is_over(self, sample: Sample) -> bool:
        """A period ends with the sample that is nearest to its end."""
        if self.period_start_s is None:
            self.period_start_s = sample.time_s - sample.interval_s
        return sample.time_s + sample.interval_s / 2 > self.period_start_s + self.settings.period_s

    def begin_period(self, now_s: float) -> None:
        """L1 becomes L2, and the next entry starts the filter again."""
        listed_bytes = sum(
            flow.bytes_in(self.settings.period_s) for flow in self.flows.values() if flow.in_l1
        )
        if listed_bytes:
            self.correction = min(max(self._offered_bytes / listed_bytes, 1.0), _MOST_CORRECTION)
        for flow in self.flows.values():
            flow.in_l1, flow.in_l2 = False, flow.in_l1
            flow.rounds.forgive()
            self.refresh(flow)
        self.period += 1
        self.period_start_s, self._offered_bytes = now_s, 0.0
