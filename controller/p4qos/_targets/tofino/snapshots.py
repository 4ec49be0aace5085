"""Reads the switch's counters into snapshots.

The reads are not of one instant, so nothing here subtracts one counter from another. A class's backlog
is the traffic manager's own count of cells.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from p4qos._control.commands import Snapshot
from p4qos._laws.base import Floats, Ints
from p4qos._pipeline.flows import WORD
from p4qos._pipeline.probes import CLASS_COLUMNS, Histogram
from p4qos._pipeline.wire import CLOCK_WRAP_US, DELAY_BIN_EDGES_S, SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._targets.tofino.bfrt import BfRuntime
from p4qos._targets.tofino.chip import CLOCK_UNIT_US, WIRE_OVERHEAD_BYTES
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.switch import Switch

_FATES = 4  # cells for each slot in `dropped` and `departures`; see types.p4
_DROPS = {"weight_drops": 1, "cap_drops": 2, "overflow_drops": 3}
_DEPARTURES = {"sent": 0, "marked": 1, "deadline_drops": 2}
_BINS = len(DELAY_BIN_EDGES_S) + 1
_COUNT = ("$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES")


class Snapshots:
    """Arrays have a value for each slot: of the switch if they are kept, else of those that are read."""

    def __init__(self, connection: BfRuntime, site: Site, switch: Switch) -> None:
        self._connection = connection
        self._counts_flows = connection.has("flow_time_us")
        self._chip = site.chip
        self._ports = [managed.port for managed in site.layout.managed]
        self._switch = switch
        size = len(self._ports) * SLOTS_PER_ROW
        self._last = {name: np.zeros(size, np.int64) for name in ("packets", "bytes", "sent")}
        self._last |= {name: np.zeros(size, np.int64) for name in ("delay_sum", "delays", "flow_time")}
        self._last["queue_drops"] = np.full(size, np.iinfo(np.int64).max)  # the first reading adds none
        self._frame_bytes = np.full(size, float(FULL_FRAME_BYTES))
        self._mean_delay_us, self._delay_sum_us, self._flow_time_us, self._queue_drops = np.zeros((4, size))

    @property
    def frame_bytes(self) -> dict[int, list[float]]:
        """Each port's mean sizes, by slot."""
        return dict(zip(self._ports, self._frame_bytes.reshape(-1, SLOTS_PER_ROW).tolist(), strict=True))

    def take(self, asked: Mapping[int, int]) -> Snapshot:
        """Reads so many slots of each row. More ports take no more requests, but for one for each pipe."""
        rows = np.array(list(asked))
        is_read = np.arange(SLOTS_PER_ROW) < np.array(list(asked.values()))[:, None]
        slots = (rows[:, None] * SLOTS_PER_ROW + np.arange(SLOTS_PER_ROW))[is_read]
        for counter in ("admitted", "dropped", "departures"):
            self._connection.sync(counter)
        time_us = time.monotonic_ns() // 1000 % CLOCK_WRAP_US
        levels = self._registers("virtual_backlog", rows).sum(axis=(1, 2))

        counts = {"admitted": self._counters("admitted", slots).T}
        for counter, fates in (("dropped", _DROPS), ("departures", _DEPARTURES)):
            read = self._counters(counter, slots[:, None] * _FATES + list(fates.values()))
            counts |= zip(fates, read.transpose(1, 2, 0), strict=True)
        arrivals = self._note_arrivals(slots, *counts["admitted"])
        counts["backlog"] = self._backlog(slots, arrivals)
        # What a queue dropped has departed without being sent, as a packet that a host loses has.
        counts["departed"] = np.sum([counts[name] for name in _DEPARTURES], axis=0)
        counts["departed"][0] += self._queue_drops[slots].astype(np.int64)
        columns = {name: _tally(*count) for name, count in counts.items()}
        times = self._times_us(slots, counts["sent"][0] + counts["marked"][0])
        columns |= {name: each.round().astype(np.uint64) for name, each in times.items()}
        classes = np.zeros((*is_read.shape, len(CLASS_COLUMNS)), np.uint64)
        classes[is_read] = np.column_stack([columns[name] for name in CLASS_COLUMNS])

        # The virtual queue counts each frame's overhead on the wire, and a backlog does not.
        row_of = is_read.nonzero()[0]
        frames = np.bincount(row_of, arrivals * self._frame_bytes[slots], len(rows))
        wire = frames + np.bincount(row_of, arrivals, len(rows)) * WIRE_OVERHEAD_BYTES
        part = np.divide(frames, wire, out=np.ones(len(rows)), where=wire > 0)
        return Snapshot(tuple(asked), time_us, classes, (levels * part).round().astype(int).tolist())

    def histograms(self, slots: Sequence[int]) -> list[Histogram]:
        if not slots:
            return []
        self._connection.sync("delay_histogram")
        cells = np.array(slots)[:, None] * _BINS + np.arange(_BINS)
        packets = self._counters("delay_histogram", cells, _COUNT[:1])[..., 0] % WORD
        return [Histogram(slot, tuple(bins)) for slot, bins in zip(slots, packets.tolist(), strict=True)]

    def _note_arrivals(self, slots: Ints, packets: Ints, size_bytes: Ints) -> Ints:
        """The packets admitted since the snapshot before."""
        arrivals = np.maximum(self._growth("packets", slots, packets), 0)
        arrived_bytes = self._growth("bytes", slots, size_bytes)
        seen = (arrivals > 0) & (arrived_bytes > 0)
        self._frame_bytes[slots[seen]] = arrived_bytes[seen] / arrivals[seen]
        return arrivals

    def _backlog(self, slots: Ints, arrivals: Ints) -> Ints:
        """Packets and bytes. Classes in one queue share its cells and drops as they do its arrivals."""
        own = [self._switch.queue_of_slot.get(slot, slot % SLOTS_PER_ROW) for slot in slots.tolist()]
        queues, queue_of = np.unique(slots - slots % SLOTS_PER_ROW + own, return_inverse=True)
        cells, dropped = self._queues(queues).T
        drops = np.maximum(self._growth("queue_drops", queues, dropped), 0)

        def in_queue(values: Floats | Ints) -> Floats:
            return np.asarray(np.bincount(queue_of, values)[queue_of], float)

        weights = np.where(in_queue(arrivals) > 0, arrivals, self._last["packets"][slots] + 1)
        self._queue_drops[slots] += drops[queue_of] * weights / in_queue(weights)
        sizes = self._frame_bytes[slots]
        frame_cells = np.array([self._chip.frame_cells(size) for size in sizes.tolist()])
        packets = cells[queue_of] * weights / in_queue(weights * frame_cells)
        return np.array([packets, packets * sizes]).round().astype(np.int64)

    def _times_us(self, slots: Ints, sent: Ints) -> dict[str, Floats]:
        """The registers are modulo 2^32. That of the delays has its own count, for a mean of one instant."""
        total, count = self._registers("delays", slots, ("sum_us", "packets")).sum(axis=2).T
        total = self._growth("delay_sum", slots, total) % WORD
        count = self._growth("delays", slots, count) % WORD
        seen = count > 0
        self._mean_delay_us[slots[seen]] = total[seen] * CLOCK_UNIT_US / count[seen]
        departures = np.maximum(self._growth("sent", slots, sent), 0)
        self._delay_sum_us[slots] += self._mean_delay_us[slots] * departures

        longest = self._registers("delay_max_us", slots).max(axis=(1, 2))
        used = slots[longest > 0].tolist()
        self._connection.modify([Entry("delay_max_us", {"$REGISTER_INDEX": at}, {"f1": 0}) for at in used])
        if self._counts_flows:
            flow_time = self._registers("flow_time_us", slots).sum(axis=(1, 2))
            self._flow_time_us[slots] += self._growth("flow_time", slots, flow_time) % WORD * CLOCK_UNIT_US
        return {
            "delay_sum_us": self._delay_sum_us[slots],
            "flow_time_us": self._flow_time_us[slots],
            "tcp_packets": np.zeros_like(longest),
            "delay_max_us": longest * CLOCK_UNIT_US,
        }

    def _growth(self, name: str, slots: Ints, reading: Ints) -> Ints:
        growth: Ints = reading - self._last[name][slots]
        self._last[name][slots] = reading
        return growth

    def _queues(self, queues: Ints) -> Ints:
        """The cells in use, and the packets dropped."""
        places = (divmod(queue, SLOTS_PER_ROW) for queue in queues.tolist())
        asked = [self._switch.traffic_manager.queue("counter.queue", self._ports[r], q) for r, q in places]
        order = np.argsort([entry.pipe for entry in asked], kind="stable")
        found = self._read([asked[at] for at in order], ("usage_cells", "drop_count_packets"), from_hw=True)
        return found[order.argsort()]

    def _counters(self, name: str, cells: Ints, fields: Sequence[str] = _COUNT) -> Ints:
        """In the shape of `cells`, with a last axis for the fields."""
        asked = [Entry(name, {"$COUNTER_INDEX": cell}) for cell in cells.ravel().tolist()]
        return self._read(asked, fields, from_hw=False).reshape(*cells.shape, -1)

    def _registers(self, name: str, cells: Ints, fields: Sequence[str] = ("f1",)) -> Ints:
        """By cell, field and pipe."""
        return self._read([Entry(name, {"$REGISTER_INDEX": c}) for c in cells.tolist()], fields, from_hw=True)

    def _read(self, asked: Sequence[Entry], fields: Sequence[str], *, from_hw: bool) -> Ints:
        found = self._connection.read(asked, from_hw=from_hw)
        return np.array([[entry.data[field] for field in fields] for entry in found], np.int64)


def _tally(packets: Ints, size_bytes: Ints) -> NDArray[np.uint64]:
    return ((size_bytes << 32) + packets).astype(np.uint64)
