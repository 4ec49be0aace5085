"""Reads the switch's counters into snapshots.

The reads are not of one instant, so nothing here subtracts one counter from another. A class's backlog
is the traffic manager's own count of cells.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from p4qos._control.commands import PipeCounts, Snapshot
from p4qos._laws.base import Flags, Floats, Ints
from p4qos._pipeline.flows import WORD
from p4qos._pipeline.probes import CLASS_COLUMNS, Histogram
from p4qos._pipeline.wire import CLOCK_WRAP_US, DELAY_BIN_EDGES_S, ROWS, SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._targets.tofino.chip import CLOCK_UNIT_US, QUEUE_DROPS_REFRESH_S, WIRE_OVERHEAD_BYTES
from p4qos._targets.tofino.entries import Cells, Entry
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.switch import Switch

if TYPE_CHECKING:
    from p4qos._targets.tofino.bfrt import BfRuntime

FATES = 4  # cells for each slot in `dropped` and `departures`; see types.p4
DROPS = {"weight_drops": 1, "cap_drops": 2, "overflow_drops": 3}
DEPARTURES = {"sent": 0, "marked": 1, "deadline_drops": 2}
_BINS = len(DELAY_BIN_EDGES_S) + 1
_COUNT = ("$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES")
_LONGEST = "delay_max_us"

_Reader = Callable[[], dict[str, Ints]]


class _Plan(NamedTuple):
    """What a snapshot of some slots asks of the switch."""

    is_read: Flags  # by row and slot
    slots: Ints
    queues: Ints  # each by the slot with its number
    queue_of: Ints  # each slot's place among those
    tables: list[str]  # to be fetched from the chip
    read_longest: _Reader
    read_rest: _Reader


class Snapshots:
    """Arrays have a value for each slot: of the switch if they are kept, else of those that are read."""

    def __init__(self, connection: BfRuntime, site: Site, switch: Switch) -> None:
        #: The managed ports, by row.
        self.ports = [managed.port for managed in site.layout.managed]
        #: The last snapshot's tables as they were read: by cell, field and pipe. The server adds up the
        #: pipes of a counter, so only a register has more than one.
        self.readings: dict[str, Ints] = {}
        self._connection = connection
        self._counts_flows = connection.has("flow_time_us")
        self._chip = site.chip
        self._pipes = site.pipes
        self._switch = switch
        self._planned: tuple[object, _Plan] | None = None
        self._histogram_reader = lru_cache(ROWS * SLOTS_PER_ROW)(self._new_histogram_reader)
        size = len(self.ports) * SLOTS_PER_ROW
        self._last = {name: np.zeros(size, np.int64) for name in ("packets", "bytes", "sent")}
        self._last |= {name: np.zeros(size, np.int64) for name in ("delay_sum", "delays", "flow_time")}
        self._last["queue_drops"] = np.full(size, np.iinfo(np.int64).max)  # the first reading adds none
        self._frame_bytes = np.full(size, float(FULL_FRAME_BYTES))
        self._mean_delay_us, self._delay_sum_us, self._flow_time_us = np.zeros((3, size))
        self._queue_drops, self._untold_drops, self._told_by_s, self._told_s = np.zeros((4, size))
        self._generation = switch.traffic_manager.generation

    @property
    def frame_bytes(self) -> dict[int, list[float]]:
        """Each port's mean sizes, by slot."""
        return dict(zip(self.ports, self._frame_bytes.reshape(-1, SLOTS_PER_ROW).tolist(), strict=True))

    def take(self, asked: Mapping[int, int]) -> Snapshot:
        """Reads so many slots of each row, in at most four requests."""
        plan = self._plan(asked)
        is_read, slots, rows = plan.is_read, plan.slots, len(asked)
        self._connection.sync(*plan.tables)
        now_ns = time.monotonic_ns()
        read = plan.read_longest()
        self._clear_longest(slots[read[_LONGEST].any(axis=(1, 2))], is_whole=rows == len(self.ports))
        self.readings = read = read | plan.read_rest()

        counts = {"admitted": read["admitted"][..., 0].T}
        for counter, fates in (("dropped", DROPS), ("departures", DEPARTURES)):
            counts |= zip(fates, read[counter].reshape(len(slots), -1, 2).transpose(1, 2, 0), strict=True)
        arrivals = self._note_arrivals(slots, *counts["admitted"])
        counts["backlog"] = self._backlog(plan, arrivals, now_ns * 1e-9)
        # What a queue dropped has departed without being sent, as a packet that a host loses has.
        counts["departed"] = np.sum([counts[name] for name in DEPARTURES], axis=0)
        counts["departed"][0] += self._queue_drops[slots].round().astype(np.int64)
        columns = {name: _tally(*count) for name, count in counts.items()}
        times = self._times_us(slots, counts["sent"][0] + counts["marked"][0])
        columns |= {name: each.round().astype(np.uint64) for name, each in times.items()}
        classes = np.zeros((*is_read.shape, len(CLASS_COLUMNS)), np.uint64)
        absent = np.zeros(len(slots), np.uint64)  # what only the v1model program counts
        classes[is_read] = np.column_stack([columns.get(name, absent) for name in CLASS_COLUMNS])

        # The virtual queue counts each frame's overhead on the wire, and a backlog does not.
        row_of = is_read.nonzero()[0]
        frames = np.bincount(row_of, arrivals * self._frame_bytes[slots], rows)
        wire = frames + np.bincount(row_of, arrivals, rows) * WIRE_OVERHEAD_BYTES
        part = np.divide(frames, wire, out=np.ones(rows), where=wire > 0)
        levels, pipes = read["virtual_backlog"][:, 0, self._pipes] * part[:, None], None
        if "offered_bytes" in read:
            offered = np.zeros((*is_read.shape, len(self._pipes)), np.uint32)
            offered[is_read] = read["offered_bytes"][:, 0, self._pipes]
            pipes = PipeCounts(levels, offered.swapaxes(1, 2))
        whole = levels.sum(axis=1).round().astype(int).tolist()
        return Snapshot(tuple(asked), now_ns // 1000 % CLOCK_WRAP_US, classes, whole, pipes)

    def histograms(self, slots: Sequence[int]) -> list[Histogram]:
        if not slots:
            return []
        self._connection.sync("delay_histogram")
        packets = self._histogram_reader(tuple(slots))()["bins"].reshape(-1, _BINS) % WORD
        return [Histogram(slot, tuple(bins)) for slot, bins in zip(slots, packets.tolist(), strict=True)]

    def _plan(self, asked: Mapping[int, int]) -> _Plan:
        generation, queue_of_slot = self._switch.traffic_manager.generation, self._switch.queue_of_slot
        if self._planned is None or self._planned[0] != (list(asked.items()), queue_of_slot, generation):
            self._planned = (list(asked.items()), dict(queue_of_slot), generation), self._new_plan(asked)
        if generation != self._generation:  # other queues have other counts
            self._generation = generation
            self._last["queue_drops"][:] = np.iinfo(np.int64).max
        return self._planned[1]

    def _new_plan(self, asked: Mapping[int, int]) -> _Plan:
        rows = np.array(list(asked))
        is_read = np.arange(SLOTS_PER_ROW) < np.array(list(asked.values()))[:, None]
        slots = (rows[:, None] * SLOTS_PER_ROW + np.arange(SLOTS_PER_ROW))[is_read]
        own = [self._switch.queue_of_slot.get(slot, slot % SLOTS_PER_ROW) for slot in slots.tolist()]
        queues, queue_of = np.unique(slots - slots % SLOTS_PER_ROW + own, return_inverse=True)
        places = (divmod(queue, SLOTS_PER_ROW) for queue in queues.tolist())
        counters = [self._switch.traffic_manager.queue("counter.queue", self.ports[r], q) for r, q in places]

        fetched = {
            "virtual_backlog": _register("virtual_backlog", rows),
            "admitted": _counter("admitted", slots),
            "dropped": _counter("dropped", slots[:, None] * FATES + list(DROPS.values())),
            "departures": _counter("departures", slots[:, None] * FATES + list(DEPARTURES.values())),
            "delays": _register("delays", slots, ("sum_us", "packets")),
        }
        if len(self._pipes) > 1:
            fetched["offered_bytes"] = _register("offered_bytes", slots)
        if self._counts_flows:
            fetched["flow_time_us"] = _register("flow_time_us", slots)
        # The queues are read from the chip itself, and so go first: nearest in time to the rest.
        rest = {"queues": Cells(counters, ("usage_cells", "drop_count_packets")), **fetched}
        longest = self._connection.reader({_LONGEST: _register(_LONGEST, slots)})
        tables = [*fetched, _LONGEST]
        return _Plan(is_read, slots, queues, queue_of, tables, longest, self._connection.reader(rest))

    def _new_histogram_reader(self, slots: tuple[int, ...]) -> _Reader:
        cells = np.array(slots)[:, None] * _BINS + np.arange(_BINS)
        return self._connection.reader({"bins": _counter("delay_histogram", cells, _COUNT[:1])})

    def _clear_longest(self, used: Ints, *, is_whole: bool) -> None:
        """At once, since a wait that ends between the fetching and this is in no snapshot's maximum."""
        if is_whole and len(used):
            self._connection.clear(_LONGEST)
        else:
            cells = _register(_LONGEST, used).entries
            self._connection.modify([Entry(_LONGEST, cell.key, {"f1": 0}) for cell in cells])

    def _note_arrivals(self, slots: Ints, packets: Ints, size_bytes: Ints) -> Ints:
        """The packets admitted since the snapshot before."""
        arrivals = np.maximum(self._growth("packets", slots, packets), 0)
        arrived_bytes = self._growth("bytes", slots, size_bytes)
        seen = (arrivals > 0) & (arrived_bytes > 0)
        self._frame_bytes[slots[seen]] = arrived_bytes[seen] / arrivals[seen]
        return arrivals

    def _backlog(self, plan: _Plan, arrivals: Ints, now_s: float) -> Ints:
        """Packets and bytes. Classes in one queue share its cells and drops as they do its arrivals."""
        slots, queue_of = plan.slots, plan.queue_of
        cells, dropped = self.readings["queues"][..., 0].T
        drops = np.maximum(self._growth("queue_drops", plan.queues, dropped), 0)

        def in_queue(values: Floats | Ints) -> Floats:
            return np.asarray(np.bincount(queue_of, values)[queue_of], float)

        weights = np.where(in_queue(arrivals) > 0, arrivals, self._last["packets"][slots] + 1)
        self._spread_drops(slots, drops[queue_of] * weights / in_queue(weights), now_s)
        sizes = self._frame_bytes[slots]
        packets = cells[queue_of] * weights / in_queue(weights * self._chip.frame_cells(sizes))
        return np.array([packets, packets * sizes]).round().astype(np.int64)

    def _spread_drops(self, slots: Ints, drops: Floats, now_s: float) -> None:
        """The server learns of a queue's drops once a second. In one sample they would look like a burst of
        a hundred times the loss, so they are told evenly over the next second."""
        told_s, untold = self._told_s[slots], self._untold_drops[slots] + drops
        told_by_s = np.where(drops > 0, told_s + QUEUE_DROPS_REFRESH_S, self._told_by_s[slots])
        told = untold * np.minimum((now_s - told_s) / np.maximum(told_by_s - told_s, 1e-9), 1)
        self._queue_drops[slots] += told
        self._untold_drops[slots], self._told_by_s[slots], self._told_s[slots] = (
            untold - told,
            told_by_s,
            now_s,
        )

    def _times_us(self, slots: Ints, sent: Ints) -> dict[str, Floats]:
        """The registers are modulo 2^32. That of the delays has its own count, for a mean of one instant."""
        total, count = self.readings["delays"].sum(axis=2).T
        total = self._growth("delay_sum", slots, total) % WORD
        count = self._growth("delays", slots, count) % WORD
        seen = count > 0
        self._mean_delay_us[slots[seen]] = total[seen] * CLOCK_UNIT_US / count[seen]
        departures = np.maximum(self._growth("sent", slots, sent), 0)
        self._delay_sum_us[slots] += self._mean_delay_us[slots] * departures
        if self._counts_flows:
            flow_time = self.readings["flow_time_us"].sum(axis=(1, 2))
            self._flow_time_us[slots] += self._growth("flow_time", slots, flow_time) % WORD * CLOCK_UNIT_US
        return {
            "delay_sum_us": self._delay_sum_us[slots],
            "flow_time_us": self._flow_time_us[slots],
            "tcp_packets": np.zeros(len(slots)),
            "delay_max_us": self.readings[_LONGEST].max(axis=(1, 2)) * CLOCK_UNIT_US,
        }

    def _growth(self, name: str, slots: Ints, reading: Ints) -> Ints:
        growth: Ints = reading - self._last[name][slots]
        self._last[name][slots] = reading
        return growth


def _counter(name: str, cells: Ints, fields: Sequence[str] = _COUNT) -> Cells:
    return Cells([Entry(name, {"$COUNTER_INDEX": cell}) for cell in cells.ravel().tolist()], fields)


def _register(name: str, cells: Ints, fields: Sequence[str] = ("f1",)) -> Cells:
    return Cells([Entry(name, {"$REGISTER_INDEX": cell}) for cell in cells.tolist()], fields)


def _tally(packets: Ints, size_bytes: Ints) -> NDArray[np.uint64]:
    return ((size_bytes << 32) + packets).astype(np.uint64)
