"""Estimates of what each class offers, admits, sends and loses, per second."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p4qos._laws.base import TINY, Flags, Floats, Sample
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_RECENT_S, _RECENT_INTERVALS = 0.05, 4  # the recent average spans the longer of the two
_STEADY_PER_RECENT = 16
STEP_SIGMAS = 5.0


class PerSecond(NamedTuple):
    """The fields of a `Sample` with these names, each as a rate."""

    offered_packets: Floats
    offered_bytes: Floats
    admitted_bytes: Floats
    sent_packets: Floats
    dropped_packets: Floats


_counts_of = attrgetter(*PerSecond._fields)
_SUMMED = (
    *("offered_packets", "offered_bytes", "sent_packets", "sent_bytes"),
    *("dropped_packets", "weight_drops", "overflow_drops", "host_drops", "delay_sum_s"),
)
_summed_of = attrgetter(*_SUMMED)


class Load:
    """Two averages of each figure: `recent`, and `steady`, which starts afresh when the load steps."""

    def __init__(self, policy: Policy, shape: tuple[int, ...]) -> None:
        self.recent_s = max(_RECENT_S, _RECENT_INTERVALS * policy.interval_s)
        # One array holds both, recent first, so that one operation updates every figure in place.
        self._averages = np.zeros((2, len(PerSecond._fields), *shape))
        self.recent, self.steady = map(PerSecond._make, self._averages)
        self._spans_s = np.zeros((2, 1, *shape[:-1], 1))
        longest_s = [self.recent_s, self.recent_s * _STEADY_PER_RECENT]
        self._longest_s = np.reshape(longest_s, (2, 1) + (1,) * len(shape))

    def update(self, sample: Sample) -> None:
        """Each average is a plain mean until it spans its longest time, and decays from then on."""
        spans_s = self._spans_s + sample.interval_s
        self._averages += (np.array(_counts_of(sample)) - self._averages * sample.interval_s) / spans_s
        np.minimum(spans_s, self._longest_s, out=self._spans_s)

    def notice_steps(self) -> bool:
        """The load has stepped when a class's two averages differ by more than Poisson arrivals would."""
        recent, steady = self.recent.offered_packets, self.steady.offered_packets
        variance = self.chance_variance(steady)
        stepped = ((recent - steady) ** 2 > STEP_SIGMAS**2 * variance).any(axis=-1, keepdims=True)
        if stepped.any():
            np.copyto(self._averages[1], self._averages[0], where=stepped)
            np.copyto(self._spans_s[1], self._spans_s[0], where=stepped)
        return bool(stepped.any())

    def chance_variance(self, offered_packets: Floats) -> Floats:
        """That of the recent average, if Poisson arrivals came at this rate or the recent one."""
        rate = np.maximum(self.recent.offered_packets, offered_packets)
        return (rate + 1 / self.recent_s) / (2 * self.recent_s)

    def frame_bytes(self) -> Floats:
        """Each class's mean frame size; that of a full frame while it is silent."""
        return (self.steady.offered_bytes + FULL_FRAME_BYTES * TINY) / (self.steady.offered_packets + TINY)


class Tally:
    """Some fields of the samples since the last review: summed, or the largest."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.elapsed_s = 0.0
        self._sums = np.zeros((len(_SUMMED), *shape))
        self.offered_packets, self.offered_bytes, self.sent_packets, self.sent_bytes = self._sums[:4]
        self.dropped_packets, self.weight_drops, self.overflow_drops, self.host_drops = self._sums[4:8]
        self.delay_sum_s = self._sums[8]
        self.tcp_packets = np.zeros(shape)
        self._largest = np.zeros((3, *shape))
        #: Within an interval a class held no more than it sent and has left.
        self.delay_max_s, self.most_packets, self.most_bytes = self._largest

    def add(self, sample: Sample) -> None:
        held = sample.backlog_packets + sample.sent_packets, sample.backlog_bytes + sample.sent_bytes
        self._take(sample.interval_s, _summed_of(sample), sample._tcp_packets, (sample.delay_max_s, *held))

    def absorb(self, other: Tally) -> None:
        self._take(other.elapsed_s, other._sums, other.tcp_packets, other._largest)

    def clear(self) -> None:
        self.elapsed_s = self._sums[...] = self._largest[...] = self.tcp_packets[...] = 0.0

    def _take(self, elapsed_s: float, sums: ArrayLike, tcp_packets: ArrayLike, largest: ArrayLike) -> None:
        self.elapsed_s += elapsed_s
        np.add(self._sums, sums, out=self._sums)
        np.add(self.tcp_packets, tcp_packets, out=self.tcp_packets)
        np.maximum(self._largest, largest, out=self._largest)


def total(values: Floats | Flags) -> Floats:
    """The sum over the classes of each port."""
    summed: Floats = np.add.reduce(values, axis=-1, keepdims=True)
    return summed
