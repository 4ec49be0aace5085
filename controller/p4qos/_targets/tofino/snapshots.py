"""Answers the control loop's probes from the switch's counters, as the v1model program would itself.

The reads are not of one instant, so nothing here subtracts one counter from another. A class's backlog
is the traffic manager's own count of cells.
"""

from __future__ import annotations

import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from p4qos._pipeline import probes
from p4qos._pipeline.wire import CLOCK_WRAP_US, DELAY_BIN_EDGES_S, SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._targets.tofino.bfrt import BfRuntime
from p4qos._targets.tofino.chip import CLOCK_UNIT_US, WIRE_OVERHEAD_BYTES
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.traffic_manager import TrafficManager

_FATES = 4  # cells for each slot in `dropped` and `departures`; see types.p4
_DROPS = {"weight_drops": 1, "cap_drops": 2, "overflow_drops": 3}
_DEPARTURES = {"sent": 0, "marked": 1, "deadline_drops": 2}
_BINS = len(DELAY_BIN_EDGES_S) + 1
_WORD = 1 << 32

Readings = dict[int, Mapping[str, Any]]


@dataclass
class _Class:
    """What has to be kept from one snapshot to the next."""

    admitted: tuple[int, int] = (0, 0)  # packets and bytes
    arrivals: int = 0  # the packets admitted since the snapshot before
    frame_bytes: float = FULL_FRAME_BYTES
    sent: int = 0
    delays: tuple[int, int] = (0, 0)  # the register: a sum and a count, both modulo 2^32
    mean_delay_us: float = 0.0
    delay_sum_us: float = 0.0
    queue_drops: float = 0.0
    flow_time: int = 0  # the register, modulo 2^32
    flow_time_us: float = 0.0

    def note_arrivals(self, packets: int, size_bytes: int) -> None:
        self.arrivals = max(packets - self.admitted[0], 0)
        if self.arrivals and size_bytes > self.admitted[1]:
            self.frame_bytes = (size_bytes - self.admitted[1]) / self.arrivals
        self.admitted = (packets, size_bytes)

    def note_flow_time(self, register: int) -> None:
        self.flow_time_us += (register - self.flow_time) % _WORD * CLOCK_UNIT_US
        self.flow_time = register

    def note_departures(self, sent: int, delays: tuple[int, int]) -> None:
        units, packets = ((now - before) % _WORD for now, before in zip(delays, self.delays, strict=True))
        if packets:
            self.mean_delay_us = units * CLOCK_UNIT_US / packets
        self.delay_sum_us += self.mean_delay_us * max(sent - self.sent, 0)
        self.sent, self.delays = sent, delays


class Snapshots:
    def __init__(self, connection: BfRuntime, site: Site, traffic_manager: TrafficManager) -> None:
        self._connection = connection
        self._counts_flows = connection.has("flow_time_us")
        self._chip = site.chip
        self._ports = [managed.port for managed in site.layout.managed]
        self._traffic_manager = traffic_manager
        self._classes: dict[int, _Class] = defaultdict(_Class)
        self._queue_drops: dict[int, int] = {}

    @property
    def frame_bytes(self) -> dict[tuple[int, int], float]:
        """The mean size by port and slot."""
        return {
            (self._ports[slot // SLOTS_PER_ROW], slot % SLOTS_PER_ROW): kept.frame_bytes
            for slot, kept in self._classes.items()
        }

    def answer(self, asked: Sequence[bytes], queue_of_slot: Mapping[int, int]) -> list[bytes]:
        """The number of requests does not grow with the number of ports, but for one for each pipe."""
        fields = [probes.read_probe(probe) for probe in asked]
        rows = [(row, count, serial) for kind, count, row, serial in fields if kind == probes.SNAPSHOT]
        slots = [slot for kind, _, slot, _ in fields if kind == probes.HISTOGRAM]
        snapshots = self._snapshots(rows, queue_of_slot) if rows else []
        return [*map(probes.report_payload, snapshots), *map(probes.report_payload, self._histograms(slots))]

    def _snapshots(
        self, rows: list[tuple[int, int, int]], queue_of_slot: Mapping[int, int]
    ) -> list[probes.Snapshot]:
        slots = [slot for row, count, _ in rows for slot in _slots(row, count)]
        for counter in ("admitted", "dropped", "departures"):
            self._connection.sync(counter)
        time_us = time.monotonic_ns() // 1000 % CLOCK_WRAP_US
        levels = self._registers("virtual_backlog", [row for row, _, _ in rows])
        sharers = defaultdict(list)
        for slot in slots:
            sharers[slot - slot % SLOTS_PER_ROW + queue_of_slot.get(slot, slot % SLOTS_PER_ROW)].append(slot)
        queues = self._queues(sharers)

        columns = self._counted(slots)
        for queue, members in sharers.items():
            self._share_out(queue, queues[queue], {slot: columns[slot] for slot in members})
        malformed = self._counters("malformed", [0], from_hw=True)[0]["$COUNTER_SPEC_PKTS"]

        reports = []
        for row, count, serial in rows:
            values = [
                columns[slot][name] % _WORD**2 for slot in _slots(row, count) for name in probes.CLASS_COLUMNS
            ]
            backlog = sum(columns[slot]["backlog"] for slot in _slots(row, count))
            level = self._without_overhead(sum(levels[row]["f1"]), _slots(row, count))
            switch = probes.SwitchReport(
                time_us, malformed=malformed, port_backlog=backlog, virtual_backlog=level
            )
            reports.append(probes.Snapshot(row, serial, switch, struct.pack(f"!{len(values)}Q", *values)))
        return reports

    def _counted(self, slots: list[int]) -> dict[int, dict[str, int]]:
        """Each slot's columns that the program counts. A register has one value for each pipe."""
        delays = self._registers("delays", slots)
        longest = {slot: max(data["f1"]) for slot, data in self._registers("delay_max_us", slots).items()}
        cleared = [
            Entry("delay_max_us", {"$REGISTER_INDEX": slot}, {"f1": 0}) for slot in slots if longest[slot]
        ]
        self._connection.modify(cleared)
        if self._counts_flows:
            for slot, data in self._registers("flow_time_us", slots).items():
                self._classes[slot].note_flow_time(sum(data["f1"]))
        admitted = self._counters("admitted", slots)
        dropped = self._counters("dropped", _cells(slots, _DROPS))
        departures = self._counters("departures", _cells(slots, _DEPARTURES))

        columns = {}
        for slot in slots:
            counts = {name: _count(dropped[slot * _FATES + fate]) for name, fate in _DROPS.items()}
            counts |= {name: _count(departures[slot * _FATES + fate]) for name, fate in _DEPARTURES.items()}
            counts["admitted"] = _count(admitted[slot])
            kept = self._classes[slot]
            kept.note_arrivals(*counts["admitted"])
            totals = (sum(delays[slot]["sum_us"]), sum(delays[slot]["packets"]))
            kept.note_departures(counts["sent"][0] + counts["marked"][0], totals)
            columns[slot] = {name: _tally(*count) for name, count in counts.items()} | {
                "delay_sum_us": round(kept.delay_sum_us),
                "flow_time_us": round(kept.flow_time_us),
                "delay_max_us": round(longest[slot] * CLOCK_UNIT_US),
            }
        return columns

    def _share_out(
        self, queue: int, reading: Mapping[str, Any], columns: Mapping[int, dict[str, int]]
    ) -> None:
        """Classes in one queue have its cells and its drops in the proportion of their arrivals.

        What the queue dropped has departed without being sent, as a packet that a host loses has.
        """
        drops = max(
            reading["drop_count_packets"] - self._queue_drops.get(queue, reading["drop_count_packets"]), 0
        )
        self._queue_drops[queue] = reading["drop_count_packets"]
        members = [self._classes[slot] for slot in columns]
        weights = [kept.arrivals for kept in members]
        if not any(weights):
            weights = [kept.admitted[0] + 1 for kept in members]
        cells = sum(
            w * self._chip.frame_cells(kept.frame_bytes) for w, kept in zip(weights, members, strict=True)
        )
        for weight, kept, own in zip(weights, members, columns.values(), strict=True):
            packets = reading["usage_cells"] * weight / cells
            kept.queue_drops += drops * weight / sum(weights)
            own["backlog"] = _tally(round(packets), round(packets * kept.frame_bytes))
            own["departed"] = sum(own[name] for name in _DEPARTURES) + int(kept.queue_drops)

    def _without_overhead(self, wire_bytes: int, slots: range) -> int:
        members = [self._classes[slot] for slot in slots]
        frames = sum(kept.arrivals * kept.frame_bytes for kept in members)
        overhead = sum(kept.arrivals * WIRE_OVERHEAD_BYTES for kept in members)
        return round(wire_bytes * frames / (frames + overhead)) if frames else wire_bytes

    def _histograms(self, slots: list[int]) -> list[probes.Histogram]:
        if not slots:
            return []
        self._connection.sync("delay_histogram")
        cells = {slot: range(slot * _BINS, (slot + 1) * _BINS) for slot in slots}
        counts = self._counters("delay_histogram", [cell for slot in slots for cell in cells[slot]])
        return [
            probes.Histogram(slot, tuple(counts[cell]["$COUNTER_SPEC_PKTS"] % _WORD for cell in cells[slot]))
            for slot in slots
        ]

    def _queues(self, queues: Iterable[int]) -> Readings:
        asked = {
            queue: self._traffic_manager.queue(
                "counter.queue", self._ports[queue // SLOTS_PER_ROW], queue % SLOTS_PER_ROW
            )
            for queue in queues
        }
        return self._read(dict(sorted(asked.items(), key=lambda item: item[1].pipe)), from_hw=True)

    def _counters(self, name: str, cells: list[int], *, from_hw: bool = False) -> Readings:
        return self._read({cell: Entry(name, {"$COUNTER_INDEX": cell}) for cell in cells}, from_hw=from_hw)

    def _registers(self, name: str, cells: list[int]) -> Readings:
        return self._read({cell: Entry(name, {"$REGISTER_INDEX": cell}) for cell in cells}, from_hw=True)

    def _read(self, asked: Mapping[int, Entry], *, from_hw: bool) -> Readings:
        found = self._connection.read(list(asked.values()), from_hw=from_hw)
        return {number: entry.data for number, entry in zip(asked, found, strict=True)}


def _slots(row: int, count: int) -> range:
    return range(row * SLOTS_PER_ROW, row * SLOTS_PER_ROW + count)


def _cells(slots: list[int], fates: Mapping[str, int]) -> list[int]:
    return [slot * _FATES + fate for slot in slots for fate in fates.values()]


def _count(data: Mapping[str, Any]) -> tuple[int, int]:
    return data["$COUNTER_SPEC_PKTS"], data["$COUNTER_SPEC_BYTES"]


def _tally(packets: int, size_bytes: int) -> int:
    return size_bytes * _WORD + packets
