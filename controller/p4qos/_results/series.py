"""What the controller read and decided at one port, as rows of series.csv."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._laws.base import DROP_REASONS, Decision, Floats, Sample, in_frames
from p4qos._promises.measurements import quotient

_MOST_ROWS = 12_000  # for each class; in a longer run a row covers several steps

_COUNTS = ("offered_packets", "sent_packets", "dropped_packets", "marked_packets")
_AMOUNTS = ("offered_bytes", "sent_bytes", "delay_sum_s", "flow_time_s")
_SUMS = (*_COUNTS, *(f"{why}_drops" for why in DROP_REASONS), *_AMOUNTS)
_BACKLOG = ("backlog_packets", "backlog_bytes")
_SAMPLED = (*_SUMS, "delay_max_s", *_BACKLOG)
_DECIDED = ("priority", "assured_bps", "share_bps", "drop_weight", "cap_bytes", "deadline_s")
_PARTS = ("path_delay_s", "path_loss")
_FIELDS = (*_SAMPLED, *_DECIDED, *_PARTS)
_sampled, _decided = attrgetter(*_SAMPLED), attrgetter(*_DECIDED)
_parts = attrgetter(*(f"_{name}" for name in _PARTS))


class Series:
    """A step costs one copy. The arithmetic is done for many steps at once, in `take`."""

    def __init__(self, in_force: InForce) -> None:
        self._count = len(in_force.names)
        steps = np.diff(in_force.edges_s) @ [1 / policy.interval_s for policy in in_force.policies]
        self._steps_a_row = max(1, math.ceil(steps / _MOST_ROWS - 1e-9))
        self._no_parts = (np.full(len(_PARTS) * self._count, np.nan),)
        self._times: list[tuple[float, float]] = []
        self._values: list[Floats] = []
        #: What the registers counted over the whole run, and the last backlog. Empty until a step is taken.
        self.totals: dict[str, Floats] = {}

    def add(self, sample: Sample, decision: Decision) -> None:
        parts = self._no_parts if decision._path_loss is None else _parts(decision)
        self._values.append(np.concatenate(_sampled(in_frames(sample)) + _decided(decision) + parts))
        self._times.append((sample.time_s, sample.interval_s))

    @staticmethod
    def add_rows(several: Sequence[Series], sample: Sample, decision: Decision) -> None:
        """A row of the arrays for each. A field without a port axis holds for every port."""
        parts = (np.nan,) * len(_PARTS) if decision._path_loss is None else _parts(decision)
        values = np.empty((len(several), len(_FIELDS), several[0]._count))
        for position, field in enumerate(_sampled(in_frames(sample)) + _decided(decision) + parts):
            values[:, position] = field
        times = sample.time_s, sample.interval_s
        for series, row in zip(several, values.reshape(len(several), -1), strict=True):
            series._values.append(row)
            series._times.append(times)

    def take(self, *, final: bool) -> dict[str, Floats] | None:
        """The numeric columns of the rows that are ready, with the classes in turn."""
        steps = len(self._times) - (0 if final else len(self._times) % self._steps_a_row)
        if not steps:
            return None
        times = np.array(self._times[:steps])
        values = np.array(self._values[:steps]).reshape(steps, len(_FIELDS), self._count)
        del self._times[:steps], self._values[:steps]
        fields = dict(zip(_FIELDS, values.swapaxes(0, 1), strict=True))
        for name in _SUMS:
            self.totals[name] = self.totals.get(name, 0) + fields[name].sum(axis=0)
        self.totals["backlog_packets"] = fields["backlog_packets"][-1]

        starts = np.arange(0, steps, self._steps_a_row)
        ends = np.append(starts[1:], steps) - 1
        sums = {name: np.add.reduceat(fields[name], starts).ravel() for name in _SUMS}
        interval_s = np.add.reduceat(times[:, 1], starts).repeat(self._count)
        delay_max_s = np.maximum.reduceat(fields["delay_max_s"], starts).ravel()
        return {
            "time_s": times[ends, 0].repeat(self._count),
            "interval_s": interval_s,
            **{name: sums[name] for name in _COUNTS},
            "offered_bps": quotient(sums["offered_bytes"] * 8, interval_s),
            "throughput_bps": quotient(sums["sent_bytes"] * 8, interval_s),
            "delay_mean_s": quotient(sums["delay_sum_s"], sums["sent_packets"]),
            "delay_max_s": np.where(sums["sent_packets"] > 0, delay_max_s, np.nan),
            **{name: fields[name][ends].ravel() for name in (*_BACKLOG, *_DECIDED)},
            "flow_time_s": sums["flow_time_s"],
            **{name: fields[name][ends].ravel() for name in _PARTS},
        }
