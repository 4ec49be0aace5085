"""Turns the counters of successive snapshots into the samples that a law sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from p4qos._control.commands import Snapshot
from p4qos._laws.base import Flags, Floats, Sample
from p4qos._pipeline.probes import CLASS_COLUMNS
from p4qos._pipeline.wire import CLOCK_WRAP_US
from p4qos._policy.model import MAX_CLASSES

_FIELDS = tuple(field.name for field in fields(Sample) if field.type == "Floats")
_COUNTERS = CLASS_COLUMNS.index("backlog")  # the columns from here on are levels, not running totals
_SURCHARGES = CLASS_COLUMNS.index("surcharges")
_TALLY_WRAP_BYTES = 1 << 32
_ZERO = np.array(0.0)
_MOST_LOAD = 2.0  # of the link, when judging whether a tally could have wrapped twice
_NEGATIVE_PACKETS = np.array(1 << 31, np.uint64)
_WHOLE, _HALF = np.dtype("<u8"), np.dtype("<u4")


def _combinations() -> Floats:
    """Each field of a sample as a weighted sum of the 32-bit halves of the columns."""

    def half(upper: int, *columns: str) -> Floats:
        weights = np.zeros(2 * len(CLASS_COLUMNS))
        weights[[2 * CLASS_COLUMNS.index(column) + upper for column in columns]] = 1
        return weights

    def packets(*columns: str) -> Floats:
        return half(0, *columns)

    def octets(*columns: str) -> Floats:
        return half(1, *columns)

    def seconds(column: str) -> Floats:
        return (half(0, column) + half(1, column) * 2**32) * 1e-6

    refused = ("weight_drops", "cap_drops", "overflow_drops", "policed_drops")
    sums = {name: packets(name) for name in (*refused, "deadline_drops")} | {
        "offered_packets": packets("admitted", *refused),
        "offered_bytes": octets("admitted", *refused),
        "admitted_bytes": octets("admitted"),
        "host_drops": packets("departed") - packets("sent", "marked", "deadline_drops"),
        "dropped_packets": packets("departed", *refused) - packets("sent", "marked"),
        "marked_packets": packets("marked"),
        "sent_packets": packets("sent", "marked"),
        "sent_bytes": octets("sent", "marked"),
        "delay_sum_s": seconds("delay_sum_us"),
        "delay_max_s": seconds("delay_max_us"),
        "flow_time_s": seconds("flow_time_us"),
        "backlog_packets": packets("backlog"),
        "backlog_bytes": octets("backlog"),
    }
    return np.array(
        [sums[name] for name in _FIELDS]
        + [packets("tcp_packets"), sums["policed_drops"], octets("policed_drops")]
    )


class Sampler:
    """Serves several ports of one policy at once. With one port, a sample's arrays have no port axis."""

    def __init__(self, ports: int, slots: Sequence[int], link_bps: float) -> None:
        self._slots = slice(len(slots)) if list(slots) == list(range(len(slots))) else np.array(slots)
        self._shape = (-1, len(slots)) if ports == 1 else (-1, ports, len(slots))
        self._longest_s = _TALLY_WRAP_BYTES * 8 / (link_bps * _MOST_LOAD)
        self._combinations = _combinations()
        self._time_us: int | None = None
        self._latest: Snapshot | None = None
        self._unread: Flags | None = None  # the lines whose counters the first snapshot will only set
        #: The latest snapshot: a line for each class of each port, with CLASS_COLUMNS across.
        self.counters = np.zeros((ports * len(slots), len(CLASS_COLUMNS)), dtype=_WHOLE)

    def go_on_from(self, old: Sampler, rows: tuple[int, ...]) -> None:
        """So that no interval goes uncounted at a change of policy. `old` has been reading all these rows."""
        if (latest := old._latest) is None:
            return
        self._latest = latest.of(rows)
        read, slots = self._latest.classes, np.arange(MAX_CLASSES)[self._slots]
        stored = read[:, np.minimum(slots, read.shape[1] - 1)]
        self.counters, self._time_us = stored.astype(_WHOLE).reshape(self.counters.shape), latest.time_us
        self._unread = np.tile(slots >= read.shape[1], len(rows))

    def take(self, snapshot: Snapshot, now_s: float, latency_s: float) -> Sample | None:
        """None when there is no earlier snapshot that this one can safely be compared with."""
        stored = snapshot.classes[:, self._slots]
        before, self.counters = self.counters, stored.astype(_WHOLE).reshape(self.counters.shape)
        then_us, self._time_us, self._latest = self._time_us, snapshot.time_us, snapshot
        if self._unread is not None:
            before[self._unread], self._unread = self.counters[self._unread], None
        if then_us is None:
            return None
        interval_s = (snapshot.time_us - then_us) % CLOCK_WRAP_US * 1e-6
        if not 0 < interval_s < self._longest_s:
            return None

        before[:, _COUNTERS:] = 0
        change = self.counters - before  # modulo 2^64
        if np.count_nonzero(change[:, 0] & _NEGATIVE_PACKETS):
            return None  # the counters went backwards: the switch has started again
        values = np.dot(self._combinations, change.view(_HALF).T)
        np.maximum(values, _ZERO, out=values)  # a packet that was written off may yet come through
        arrays = tuple(values.reshape(self._shape))
        ordered: tuple[Any, ...] = (*arrays[: len(_FIELDS)], latency_s, *arrays[len(_FIELDS) :])
        sample = Sample(now_s, interval_s, *ordered)
        if not np.count_nonzero(surcharges := change[:, _SURCHARGES]):
            return sample
        sent = surcharges.astype(np.int32)
        offered = (surcharges.astype(np.int64) - sent) >> 32
        offered_bytes, sent_bytes = np.array([offered, sent], np.float64).reshape(self._shape)
        return replace(sample, _offered_surcharge_bytes=offered_bytes, _sent_surcharge_bytes=sent_bytes)
