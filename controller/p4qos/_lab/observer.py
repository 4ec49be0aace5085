"""Reads what p4qos-observer saw: classifies each packet, and keeps the sums that judge the run."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from p4qos._control.in_force import InForce
from p4qos._control.witness import DROPPED, MARKED, SENT, Packets
from p4qos._laws.base import Ints
from p4qos._packets.frames import FIELDS, flow_of, unpack_headers
from p4qos._policy.classify import Headers, edges
from p4qos._policy.scenario import End, Scenario
from p4qos._targets.layout import class_at

# As Stage and Record in softswitch/lab/port_log.h.
ARRIVED, QUEUED, RETURNED, LEFT = range(4)
RECORD = np.dtype(
    [
        ("times_ns", "i8", 4),
        ("journey", "u8"),
        ("bytes", "u4"),
        ("managed", "u2"),
        ("stage", "u1"),
        ("marked", "?"),
        ("fields", f"V{FIELDS.size}"),
        ("moved", "?"),
        ("padding", "V3"),
    ]
)
_KEY = np.dtype([("fields", RECORD["fields"]), ("length", ">u4")])

#: The two passes through a switch take about 0.1 ms. Longer than this, and the machine had stalled.
STALL_S = 0.002

_MOST_FLOWS = 200_000
_BIN_S, _BINS = 10e-6, 100_000


class FlowSums(NamedTuple):
    """One flow at one port, after the warm-up."""

    offered: float
    sent: float
    sent_bytes: float
    delay_s: float


def _on_its_way(headers: Headers) -> Headers:
    """What a flow has at every port. A switch may change its DSCP, and a user's router its MAC addresses."""
    return replace(flow_of(headers), dscp=None, port=None, smac=None, dmac=None)


class PortRecords:
    """One managed port. Arrays have a value for each class."""

    def __init__(self, scenario: Scenario, end: End) -> None:
        self.name = end.name
        self.in_force = in_force = InForce(scenario, end)
        self.policy = in_force.widened
        count = len(self.policy.classes)
        #: Packets by the last place where they were seen and by class, over the whole run.
        self.stages = np.zeros((LEFT + 1, count), np.int64)
        self.marked = np.zeros(count, np.int64)
        #: After the warm-up: packets sent, those over their class's bound, and those only because of a stall.
        self.sent = np.zeros(count, np.int64)
        self.late = np.zeros(count, np.int64)
        self.late_by_stall = np.zeros(count, np.int64)
        self.first_s = np.full(count, np.inf)  # the arrival of the first of those sent
        #: After the warm-up: packets that did not leave, wherever they went missing.
        self.dropped = np.zeros(count, np.int64)
        #: For how long the queues held a packet, and how long the link would need for what they served.
        self.busy_s = 0.0
        self.work_s = 0.0

        self._scenario, self._end = scenario, end
        # These three are by stage and class.
        self._bounds_s = in_force.delay_bounds_s()
        self._takes_excess = np.zeros(self._bounds_s.shape, np.uint8)
        self._is_shaped = np.zeros(self._bounds_s.shape, np.bool_)
        for stage, turn in enumerate(in_force.first_turns):
            policy = in_force.policies[turn]
            for at, each in zip(in_force.columns(turn), policy.classes, strict=True):
                self._takes_excess[stage, at] = in_force.names.index(each.exceed or each.name)
                self._is_shaped[stage, at] = each.is_shaped and policy.keeps_ceilings
        self._passes = np.zeros(_BINS, np.int64)
        self._busy_until_s = 0.0
        #: By stage: 256 times the row in `_flow_sums`, plus the class.
        self._codes: list[dict[bytes, int]] = [{} for _ in in_force.first_turns]
        ports = (policy.at(end.node, end.port) for policy in scenario.policies)
        self._length_edges = np.array([0, *edges(ports, "length")], np.uint32)
        self._flow_rows: dict[Headers, int] = {}
        self._flow_sums = np.zeros((4, 1))

    def add(self, records: NDArray[np.void]) -> Packets:
        """Gives those that came while the traffic ran. Later ones count only in the accounts."""
        era = self.in_force.stage_at(records["times_ns"][:, ARRIVED] / 1e9)
        keys = zip(era.tolist(), self._keys(records), strict=True)
        codes = np.array([self._codes[at].get(fields) or self._learn(at, fields) for at, fields in keys])
        matched, moved = (codes & 0xFF).astype(np.uint8), records["moved"]
        classes = self.queued_in(matched, moved, era)
        times_s, stage, size = records["times_ns"] / 1e9, records["stage"], records["bytes"]
        arrival_s, sent = times_s[:, ARRIVED], stage == LEFT
        delay_s = np.where(sent, times_s[:, LEFT] - arrival_s, np.nan)
        np.add.at(self.stages, (stage, classes), 1)
        np.add.at(self.marked, classes[records["marked"]], 1)
        served = stage >= RETURNED
        self._add_service(times_s[served], size[served], self._is_shaped[era, classes][served], era[served])

        in_run = arrival_s < self._scenario.duration_s
        judged = in_run & (arrival_s >= self._scenario.warmup_s)
        self._add_delays(times_s[judged & sent], classes[judged & sent])
        np.add.at(self.dropped, classes[judged & ~sent], 1)
        columns = (np.ones(len(records)), sent, size * sent, np.nan_to_num(delay_s))
        if self._flow_sums.shape[1] < len(self._flow_rows) + 2:
            self._flow_sums = np.pad(self._flow_sums, ((0, 0), (0, len(self._flow_rows) + 2)))
        for sums, column in zip(self._flow_sums, columns, strict=True):
            np.add.at(sums, codes[judged] >> 8, column[judged].astype(float))

        fate = np.where(sent, np.where(records["marked"], MARKED, SENT), DROPPED).astype(np.uint8)
        seen = (matched, size, arrival_s, delay_s, fate, moved, records["journey"])
        return Packets(*(each[in_run] for each in seen))

    def queued_in(self, matched: NDArray[np.uint8], moved: NDArray[np.bool_], era: Ints) -> NDArray[np.uint8]:
        """The classes that the switch counted packets under. `era` is the stage of their arrival."""
        return np.where(moved, self._takes_excess[era, matched], matched)

    def flow(self, headers: Headers) -> FlowSums:
        row = self._flow_rows.get(_on_its_way(headers), 0)
        return FlowSums(*self._flow_sums[:, row].tolist())

    def passes_s(self, quantile: float) -> float:
        """The time that sent packets spent in the switch itself, outside the queues."""
        running = self._passes.cumsum()
        return round(float(running.searchsorted(quantile * running[-1]) + 1) * _BIN_S, 6)

    def passes_over(self, limit_s: float) -> int:
        """How many of the sent packets spent longer than this there."""
        return int(self._passes[round(limit_s / _BIN_S) :].sum())

    def _keys(self, records: NDArray[np.void]) -> list[bytes]:
        """Each packet's fields, and the least length that no rule tells from its own."""
        keys = np.empty(len(records), _KEY)
        keys["fields"] = records["fields"]
        keys["length"] = self._length_edges[self._length_edges.searchsorted(records["bytes"], "right") - 1]
        return list(keys.view(f"V{_KEY.itemsize}").tolist())

    def _learn(self, stage: int, fields: bytes) -> int:
        headers = unpack_headers(fields[: FIELDS.size], int.from_bytes(fields[FIELDS.size :]))
        turn = self.in_force.first_turns[stage]
        index = self.in_force.columns(turn)[class_at(self._scenario.policies[turn], self._end, headers)]
        if len(self._codes[stage]) == _MOST_FLOWS:
            return 1 << 8 | index  # row 0 stays empty, and row 1 takes the flows that there is no room for
        row = self._flow_rows.setdefault(_on_its_way(headers), len(self._flow_rows) + 2)
        return self._codes[stage].setdefault(fields, row << 8 | index)

    def _add_service(
        self, times_s: NDArray[np.float64], size: NDArray[np.uint32], is_shaped: NDArray[np.bool_], era: Ints
    ) -> None:
        """A shaped packet may wait while the link is idle."""
        until_s = np.maximum.accumulate(np.append(self._busy_until_s, times_s[~is_shaped, RETURNED]))
        self.busy_s += np.maximum(
            until_s[1:] - np.maximum(until_s[:-1], times_s[~is_shaped, QUEUED]), 0
        ).sum()
        in_force = self.in_force
        rates_bps = in_force.link.values[in_force.turn_at(times_s[:, RETURNED])]
        for stage in np.unique(era).tolist():
            link, own = in_force.policies[in_force.first_turns[stage]].link, era == stage
            self.work_s += float((8 * link.charged(size[own].astype(np.int64)) / rates_bps[own]).sum())
        self._busy_until_s = until_s[-1]

    def _add_delays(self, times_s: NDArray[np.float64], classes: NDArray[np.uint8]) -> None:
        delay_s = times_s[:, LEFT] - times_s[:, ARRIVED]
        passes_s = delay_s - (times_s[:, RETURNED] - times_s[:, QUEUED])
        np.add.at(self._passes, np.minimum(passes_s / _BIN_S, _BINS - 1).astype(np.int64), 1)
        np.minimum.at(self.first_s, classes, times_s[:, ARRIVED])
        bounds_s = self._bounds_s[self.in_force.stage_at(times_s[:, ARRIVED]), classes]
        late = delay_s > bounds_s
        stalled = late & (passes_s > STALL_S) & (delay_s - passes_s <= bounds_s)
        for counts, chosen in (
            (self.sent, classes),
            (self.late, classes[late]),
            (self.late_by_stall, classes[stalled]),
        ):
            np.add.at(counts, chosen, 1)
