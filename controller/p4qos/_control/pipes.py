"""Divides a port's admission among the pipes by which its traffic enters.

Each pipe has a virtual queue and meters of its own, and sees only its own arrivals. So it is told

- its drain: what the others leave of the link, if each admits what one queue would have admitted of it;
- what waits `elsewhere`, which it adds to its own level, so that all pipes go by the port's backlog;
- how much of each meter's rate it may pass.

What was measured can be out of date, and then all three err towards admitting. A pipe that is idle gets the
whole link and whole meters, since the queues' own limits and the scheduler keep the classes apart.

Rates are in bytes per second. The pipe is the first axis, and a port's figure has a class axis of length 1.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from p4qos._control.overload import Admission, Outcome, settle, total
from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp

_MEMORY_PACKETS, _MEMORY_INTERVALS = 400, 6  # the load is averaged over the longer of these
_SURPRISE = 8.0  # times the usual deviation: beyond it the load has shifted, and the average is cut short
_LEAST_DEVIATION, _DEVIATION_GAIN = 4.0, 0.05  # the first is that of Poisson arrivals
_DIVISIONS_PER_MEMORY = 3  # and one at each shift
_IDLE, _ACTIVE = 0.002, 0.005  # of the load: a pipe is idle from under the first to over the second
_LEAST_OF_PART = 0.5  # what levelling leaves of a pipe's drain
_WORTH_A_PART = 0.06
_NEAR_FLOOR = 1.05
_WEIGHT_MARGIN, _LEAST_WEIGHT, _WORTH_A_WEIGHT = 1.2, 0.05, 0.04


class Pipes:
    def __init__(self, count: int, shape: tuple[int, ...], capacity: float, settling_s: float) -> None:
        self._capacity = capacity
        self._settling_s = settling_s
        port = (*shape[:-1], 1)
        self._counted: NDArray[np.uint32] | None = None
        self._offered = np.zeros((count, *shape))
        self._span_s = np.zeros(port)
        self._deviation = np.full(port, _LEAST_DEVIATION)
        self._share = self._surplus = np.zeros((count, *port))
        self._weight_scale = np.ones(1)
        self._parts = np.full((count, *port), capacity)
        self._until_division_s = 0.0
        #: Of each meter's rate.
        self.meter_part = np.ones(1)
        self._outcome = Outcome(*np.zeros((3, *shape)))
        self._dropped = np.zeros(shape)  # like `_offered`
        self._is_hasty: Flags = np.zeros(port, dtype=np.bool_)
        self._fewer = np.arange(count, 0, -1).reshape(-1, 1, *[1] * len(shape))
        self.is_active: Flags = np.zeros((count, *port), dtype=np.bool_)
        #: In bytes. It is negative where the pipe's level is above the real backlog.
        self.elsewhere = np.zeros((count, *port))

    def count(self, counted: NDArray[np.uint32], sample: Sample, frame_bytes: Floats) -> None:
        """Takes the running totals of offered bytes.

        They are not read at the sample's instant, so they tell only how its bytes were divided.
        """
        before, self._counted = self._counted, counted
        if before is None:
            return
        arrived = (counted - before).astype(np.float64)  # modulo 2^32
        arrived *= total(sample.offered_bytes) / (total(arrived).sum(axis=0) + TINY)
        interval_s = sample.interval_s

        expected = self._offered * interval_s
        deviation = (arrived - expected) ** 2 / ((expected + frame_bytes) * frame_bytes)
        deviation = deviation.max(axis=(0, -1))[..., None]
        bearable = _SURPRISE * self._deviation
        usual = clamp(deviation, _LEAST_DEVIATION, bearable)
        self._deviation += (usual - self._deviation) * _DEVIATION_GAIN
        longest_s = np.maximum(_MEMORY_PACKETS * frame_bytes / self._capacity, _MEMORY_INTERVALS * interval_s)
        kept_s = np.where(deviation > bearable, interval_s * bearable / (deviation + TINY), longest_s)
        self._span_s = np.minimum(self._span_s, kept_s) + interval_s
        self._offered += (arrived - expected) / self._span_s
        dropped = sample.offered_bytes * sample.dropped_packets / np.maximum(sample.offered_packets, 1)
        self._dropped += (dropped - self._dropped * interval_s) / longest_s

        by_pipe = total(self._offered)
        least = np.where(self.is_active, _IDLE, _ACTIVE) * np.maximum(by_pipe.sum(axis=0), self._capacity)
        was_active, self.is_active = self.is_active, by_pipe > least
        self._until_division_s = (
            min(self._until_division_s, longest_s.min() / _DIVISIONS_PER_MEMORY) - interval_s
        )
        if np.count_nonzero((self._span_s < longest_s / 2) | (self.is_active != was_active)):
            self._until_division_s = 0.0

    def compare(self, levels: Floats, backlog_bytes: Floats, buffer_bytes: Floats, interval_s: float) -> None:
        """Takes each pipe's level and the port's real backlog.

        While an interval is short beside the buffer, a pipe can be told the backlog as it is. With a long
        one, all pipes would make up the same difference at once, and each level is a thing of the past.
        """
        self._surplus = levels - self._share * levels.sum(axis=0)
        haste = np.minimum(interval_s * self._capacity / buffer_bytes, 1.0)
        wanted = backlog_bytes - levels + self._surplus * haste
        others = np.maximum(self.is_active.sum(axis=0) - 1, 0)
        self._is_hasty = (haste == 1) & (others > 0)
        gain = 1 / (1 + (2 * others + 1) * np.minimum(2 * haste, 1.0))
        # A controller that dies leaves this behind, so an empty pipe must still have room.
        most = buffer_bytes * (1 - self._share / 4) * (self.is_active & (others > 0))
        self.elsewhere = clamp(self.elsewhere + (wanted - self.elsewhere) * gain, -most, most)

    @property
    def is_due(self) -> bool:
        """Whether the load has shifted, or been measured anew, since `divide`."""
        return self._until_division_s <= TINY

    def divide(self, how: Admission, floors: Flags, tick_bytes: Floats) -> None:
        self._until_division_s = np.inf
        self._divide_meters(np.array((how.cap_rate, how.reserve_rate)), floors)
        offered = self._offered.sum(axis=0)
        self._outcome = settle(offered, how, self._capacity, tick_bytes)
        own = total(self._offered * (self._outcome.admitted / (offered + TINY)))
        used = own.sum(axis=0)
        self._share = own / (used + TINY)
        self._parts = self._share * np.minimum(used, self._capacity) + np.maximum(self._capacity - used, 0.0)

    def drains(self) -> Floats:
        """Chance would take the levels apart without end, and one at zero cannot follow the port's."""
        part = self._parts
        levelled = clamp(part + self._surplus / self._settling_s, part * _LEAST_OF_PART, self._capacity)
        return np.where(self.is_active, np.maximum(levelled, _IDLE * self._capacity), self._capacity)

    def leniency(self, weight: Floats) -> tuple[Floats, Flags]:
        """The drop weights, and the classes that may pass the limit, for the load that `divide` has seen.

        Where an interval outlasts the buffer, a pipe whose part is too small would empty the link before the
        next sample. So no pipe may drop much more of a class than the whole port has to.
        """
        if not np.count_nonzero(self._is_hasty):
            return weight, self._is_hasty
        seen = total(self._dropped) / (total(self._offered.sum(axis=0) * weight) + TINY)
        wanted = np.maximum(self._outcome.gated, seen) * _WEIGHT_MARGIN + _LEAST_WEIGHT
        wanted = np.where(self._is_hasty, np.minimum(wanted, 1.0), 1.0)
        is_near = (np.abs(wanted - self._weight_scale) <= wanted * _WORTH_A_WEIGHT) & (wanted < 1)
        self._weight_scale = np.where(is_near, self._weight_scale, wanted)
        return weight * self._weight_scale, self._is_hasty & (self._outcome.limited == 0)

    def _divide_meters(self, rates: Floats, floors: Flags) -> None:
        """The part of its rate at which a meter, the same in every pipe, passes that rate in all.

        So a class that enters by one pipe has the whole rate in each. So has one that is within its floor.
        """
        ordered = np.sort(self._offered, axis=0)[:, None]
        below = np.cumsum(ordered, axis=0) - ordered
        part = ((1 - below / (rates + TINY)) / self._fewer).max(axis=0)
        part[1] = np.where(floors & (ordered.sum(axis=(0, 1)) <= rates[1] * _NEAR_FLOOR), 1.0, part[1])
        is_near = (np.abs(part - self.meter_part) <= part * _WORTH_A_PART) & (part < 1)
        self.meter_part = np.where(is_near, self.meter_part, part)
