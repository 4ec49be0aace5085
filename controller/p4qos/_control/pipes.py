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

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp

_MEMORY_PACKETS, _MEMORY_INTERVALS = 400, 6  # the load is averaged over the longer of these
_SURPRISE = 8.0  # times the usual deviation: beyond it the load has shifted, and the average is cut short
_LEAST_DEVIATION, _DEVIATION_GAIN = 4.0, 0.05  # the first is that of Poisson arrivals
_IDLE, _ACTIVE = 0.002, 0.005  # of the load: a pipe is idle from under the first to over the second
_LEAST_OF_PART = 0.5  # what levelling leaves of a pipe's drain
_WORTH_A_PART = 0.06
_NEAR_FLOOR = 1.05


class Admission(NamedTuple):
    """How a class is admitted, with the thresholds in bytes."""

    weight: Floats
    gate: Floats
    limit: Floats
    allowance: Floats
    cap_rate: Floats
    reserve_rate: Floats
    kept_rate: Floats  # what passes the limit


def total(values: Floats | Flags) -> Floats:
    """The sum over the classes of each port."""
    summed: Floats = np.add.reduce(values, axis=-1, keepdims=True)
    return summed


def admitted(offered: Floats, how: Admission, capacity: float, tick_bytes: Floats) -> Floats:
    """What one virtual queue would admit of each class, at the level at which it stops rising.

    The level swings by a tick, so over that much a threshold goes from refusing nothing to all that it can.
    """
    may_lose = offered * how.allowance
    capped = clamp(offered - how.cap_rate, 0.0, may_lose)
    passed = offered - capped
    excess = total(passed) - capacity
    if not np.count_nonzero(excess > 0):
        return passed
    weighed = clamp(how.weight * (passed - how.reserve_rate), 0.0, may_lose - capped)
    overflowing = np.maximum(passed - weighed - how.kept_rate, 0.0)

    amounts = np.concatenate((weighed, overflowing), axis=-1)
    starts = np.concatenate(np.broadcast_arrays(how.gate, how.limit), axis=-1) / tick_bytes
    corners = np.concatenate((starts, starts + 1), axis=-1)
    refused = (clamp(corners[..., None] - starts[..., None, :], 0.0, 1.0) @ amounts[..., None])[..., 0]
    # Between the last corner that refuses too little and the next one, all is linear.
    is_short = refused <= np.maximum(excess, 0.0)
    both = np.array((corners, refused))
    low = np.where(is_short, both, 0.0).max(axis=-1, keepdims=True)
    high = np.where(is_short, both.max(axis=-1, keepdims=True), both).min(axis=-1, keepdims=True)
    level = low[0] + (high[0] - low[0]) * clamp((excess - low[1]) / (high[1] - low[1] + TINY), 0.0, 1.0)
    lost = amounts * clamp(level - starts, 0.0, 1.0)
    classes = offered.shape[-1]
    remaining: Floats = passed - lost[..., :classes] - lost[..., classes:]
    return remaining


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
        self._part = np.ones(1)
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

        by_pipe = total(self._offered)
        least = np.where(self.is_active, _IDLE, _ACTIVE) * np.maximum(by_pipe.sum(axis=0), self._capacity)
        self.is_active = by_pipe > least

    def compare(self, levels: Floats, backlog_bytes: Floats, buffer_bytes: Floats, interval_s: float) -> None:
        """Takes each pipe's level and the port's real backlog.

        While an interval is short beside the buffer, a pipe can be told the backlog as it is. With a long
        one, all pipes would make up the same difference at once, and each level is a thing of the past.
        """
        self._surplus = levels - self._share * levels.sum(axis=0)
        haste = np.minimum(interval_s * self._capacity / buffer_bytes, 1.0)
        wanted = backlog_bytes - levels + self._surplus * haste
        others = np.maximum(self.is_active.sum(axis=0) - 1, 0)
        gain = 1 / (1 + (2 * others + 1) * np.minimum(2 * haste, 1.0))
        # A controller that dies leaves this behind, so an empty pipe must still have room.
        most = buffer_bytes * (1 - self._share / 4) * (self.is_active & (others > 0))
        self.elsewhere = clamp(self.elsewhere + (wanted - self.elsewhere) * gain, -most, most)

    def drains(self, how: Admission, tick_bytes: Floats) -> Floats:
        offered = self._offered.sum(axis=0)
        own = total(self._offered * (admitted(offered, how, self._capacity, tick_bytes) / (offered + TINY)))
        used = own.sum(axis=0)
        self._share = own / (used + TINY)
        part = self._share * np.minimum(used, self._capacity) + np.maximum(self._capacity - used, 0.0)
        # Chance would take the levels apart without end, and one at zero cannot follow the port's.
        levelled = clamp(part + self._surplus / self._settling_s, part * _LEAST_OF_PART, self._capacity)
        return np.where(self.is_active, np.maximum(levelled, _IDLE * self._capacity), self._capacity)

    def meter_parts(self, rates: Floats, floors: Flags) -> Floats:
        """The part of its rate at which a meter, the same in every pipe, passes that rate in all.

        So a class that enters by one pipe has the whole rate in each. So has one that is within its floor.
        """
        ordered = np.sort(self._offered, axis=0)[:, None]
        below = np.cumsum(ordered, axis=0) - ordered
        part = ((1 - below / (rates + TINY)) / self._fewer).max(axis=0)
        part[1] = np.where(floors & (ordered.sum(axis=(0, 1)) <= rates[1] * _NEAR_FLOOR), 1.0, part[1])
        is_near = (np.abs(part - self._part) <= part * _WORTH_A_PART) & (part < 1)
        self._part = np.where(is_near, self._part, part)
        return self._part
