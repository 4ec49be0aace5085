"""Keeps the flow lists of one switch: digests and samples in, commands out."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from p4qos._control.commands import Commands
from p4qos._control.flows.flow import Flow, Totals
from p4qos._control.flows.hitters import History, Hitter, Row
from p4qos._control.flows.port import WatchedPort, is_watched
from p4qos._control.flows.table import FlowTable
from p4qos._laws.base import Decision, Sample
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.flows import FILTER_BUCKETS, HEAVY, WORD, FlowEvent, FlowKey, NewFlow
from p4qos._pipeline.wire import SLOTS_PER_ROW
from p4qos._policy.model import Policy

# A flow that has left both lists keeps its cell for this long, unless another needs it. Its estimates
# are then ready when it goes on after a pause, and a lost report costs it nothing.
_LINGER_S = 5.0


class Estimate(NamedTuple):
    time_s: float
    key: FlowKey
    window_packets: float
    rtt_s: float


def notes(watches: Iterable[FlowWatch], start_s: float = 0.0) -> dict[str, object]:
    """What the switches add to the summary of a run whose traffic began at that time."""
    active = [watch for watch in watches if watch.ports]
    if not active:
        return {}
    rounds: dict[str, list[tuple[float, ...]]] = {}
    for time_s, key, window_packets, rtt_s in list(active[0].estimates or ()):
        rounds.setdefault(key.name, []).append((time_s - start_s, window_packets, rtt_s))
    return {
        **({"rounds": rounds} if rounds else {}),
        "heavy_hitters": [row for watch in active for row in watch.history()],
        "flow_tracking": {watch.switch: watch.counts() for watch in active},
    }


class FlowWatch:
    def __init__(self, switch: str, buckets: int = FILTER_BUCKETS, *, refined: bool = True) -> None:
        """`buckets` is the size of each of the filter's stages. Tofino's filter is not `refined`."""
        self.table = FlowTable()
        self.ports: dict[int, WatchedPort] = {}  # by row
        #: Periods that end by then are left out of `history`.
        self.warm_s = -math.inf
        #: Set this to a list, and it gets the estimate of every round.
        self.estimates: list[Estimate] | None = None
        self.switch = switch
        self._buckets, self._refined = buckets, refined
        self._history = History()
        self._latest: dict[int, list[Hitter]] = {}  # by row, those of the last period
        self._counts = dict.fromkeys(("reports", "table_overflow", "evictions"), 0)
        self._serial: int | None = None
        self._lost_digests = 0

    def adopt(self, rows: Mapping[int, tuple[int, Policy, Sequence[int]]]) -> None:
        """Takes each row's port, policy and slots. A port that is still watched keeps its flows."""
        watched = {row: place for row, place in rows.items() if is_watched(place[1])}
        share = self._buckets >> max(len(watched) - 1, 0).bit_length()
        ports = {}
        for position, (row, (number, policy, slots)) in enumerate(sorted(watched.items())):
            buckets, old = range(position * share, (position + 1) * share), self.ports.get(row)
            if old is not None and (old.policy, old.slots, old.buckets) == (policy, tuple(slots), buckets):
                ports[row] = old
            else:
                ports[row] = WatchedPort(policy, slots, number, buckets, 0 if old is None else old.period + 1)

        for row, old in self.ports.items():
            if row not in ports:
                self._latest.pop(row, None)
                for flow in list(old.flows.values()):
                    self._remove(old, flow, Commands())
            elif ports[row] is not old:
                ports[row].flows, ports[row].marks = old.flows, old.marks
        self.ports = ports

    def entities(self) -> list[TableEntry]:
        return [*(port.entry(refined=self._refined) for port in self.ports.values()), *self.table.entities()]

    def on_digest(self, digest: NewFlow | FlowEvent, now_s: float) -> Commands:
        commands = Commands()
        self._count(digest.serial)
        port = self.ports.get(digest.slot // SLOTS_PER_ROW)
        if port is None:
            return commands
        if isinstance(digest, NewFlow):
            self._counts["reports"] += 1
            self._on_new_flow(port, digest, now_s, commands)
        elif (flow := port.flows.get(digest.cell)) is not None:
            self._on_event(port, flow, digest, now_s, commands)
        return commands

    def step(self, row: int, sample: Sample, decision: Decision, commands: Commands) -> None:
        if (port := self.ports.get(row)) is None:
            return
        port.step(sample, decision, commands)
        if not port.period_is_over(sample):
            return
        self._latest[row] = self._hitters(port)
        if sample.time_s - sample.interval_s > self.warm_s:
            for hitter in self._hitters(port):
                self._history.add(hitter)
        port.begin_period(sample.time_s)
        commands.writes.append(port.entry(refined=self._refined))
        self.table.begin_period()
        for flow in list(port.flows.values()):
            if flow.totals.span_s:
                flow.rate = flow.bytes_in(port.settings.period_s) / port.settings.period_s
            flow.totals, flow.is_heavy = Totals(), False
            if not flow.in_l2 and sample.time_s - flow.reported_s > _LINGER_S:
                self._remove(port, flow, commands)

    def heavy_hitters(self) -> list[Row]:
        """Those of each port's last whole period."""
        return [hitter.row() for hitters in list(self._latest.values()) for hitter in hitters]

    def history(self) -> list[Row]:
        return self._history.rows([hitter for port in self.ports.values() for hitter in self._hitters(port)])

    def counts(self) -> dict[str, int]:
        marks = sum(port.marks for port in self.ports.values())
        return {**self._counts, "lost_digests": max(self._lost_digests, 0), "flows_armed": marks}

    def _count(self, serial: int) -> None:
        """Digests of different kinds overtake each other, so one that was counted as lost may yet come."""
        ahead = 1 if self._serial is None else (serial - self._serial) % WORD
        if 0 < ahead < WORD // 2:
            self._serial = serial
            self._lost_digests += ahead - 1
        elif ahead:
            self._lost_digests -= 1

    def _on_new_flow(self, port: WatchedPort, report: NewFlow, now_s: float, commands: Commands) -> None:
        if (
            flow := self.table.by_key.get(report.key)
        ) is not None:  # its entry is under way, or at another port
            if flow.port == port.number:
                self._note_report(port, flow, now_s)
            return
        elapsed_s = max(now_s - (port.period_start_s or 0.0), port.policy.interval_s)
        rate = port.settings.threshold_bytes / min(elapsed_s, port.settings.period_s)
        while not self.table.has_room_for(report.key):
            if (weaker := self.table.weaker_than(math.inf if port.follows_all else rate)) is None:
                self._counts["table_overflow"] += 1
                return
            self._counts["evictions"] += 1
            self._remove(next(p for p in self.ports.values() if p.number == weaker.port), weaker, commands)
        flow = Flow(report.key, port.number, report.slot, now_s, port.settings)
        flow.rate = 1.0 if port.follows_all else rate
        self.table.add(flow, commands)
        port.flows[flow.cell] = flow
        self._note_report(port, flow, now_s)

    def _on_event(
        self, port: WatchedPort, flow: Flow, event: FlowEvent, now_s: float, commands: Commands
    ) -> None:
        if event.events & HEAVY:
            self._counts["reports"] += 1
            self._note_report(port, flow, now_s)
        if flow.update(event, now_s) and self.estimates is not None:
            self.estimates.append(Estimate(now_s, flow.key, *flow.rounds.seen))
        if flow.has_lost_its_rounds(now_s):
            self.table.restart_echo(flow, commands)
        if flow.needs_another_gap():
            self.table.rewrite(flow, commands)
        port.refresh(flow)

    def _note_report(self, port: WatchedPort, flow: Flow, now_s: float) -> None:
        flow.in_l1, flow.reported_s = True, now_s
        flow.is_heavy = not port.follows_all

    def _remove(self, port: WatchedPort, flow: Flow, commands: Commands) -> None:
        self.table.remove(flow, commands)
        del port.flows[flow.cell]
        port.refresh(flow)

    def _hitters(self, port: WatchedPort) -> list[Hitter]:
        """Of the present period. Where every flow is reported, the exact count decides."""
        name, threshold, names = (
            f"{self.switch}:{port.number}",
            port.settings.threshold_bytes,
            port.policy.names,
        )
        return [
            Hitter(name, flow.key, None if index is None else names[index], threshold, copy(flow.totals))
            for flow in list(port.flows.values())
            if flow.is_heavy or flow.totals.size_bytes >= threshold
            for index in [port.class_of(flow.slot)]
        ]
