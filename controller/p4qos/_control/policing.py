"""Holds a class to its rate on a switch with a virtual queue, however much it offers.

This is for a class with a cap and a deadline, at a port that counts flows. Its cap's meter cannot do that
alone: the first packet of a tick is never refused, and under an overload those would fill its queue until all
were late. So the scheduler serves the class at once, and the meter gets the rate less what they take.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Decision, Flags, Floats, Sample

_REVIEW_S = 0.4  # writing a meter fills its bucket, so it must be rare
_MOST_FIRST = 0.9  # of the packets: if all were the first of a tick, no drop would tell of them
_LEAST_RATE = 0.05  # of the assured one
_BURST = 0.7  # of what the link carries within the deadline


def policed(decision: Decision) -> Flags:
    limited: Flags = np.isfinite(decision.cap_bytes) & np.isfinite(decision.deadline_s)
    return limited & (np.asarray(decision.assured_bps) > 0)


class Policing:
    def __init__(self, link_bps: float, shape: tuple[int, ...]) -> None:
        self._link_bps = link_bps
        self._unrefused = np.zeros(shape)  # bytes per second
        self._unreviewed_s, self._unreviewed = 0.0, np.zeros(shape)

    def observe(self, sample: Sample, ticks_per_s: Floats) -> None:
        packets = sample.offered_packets
        first = sample.interval_s * ticks_per_s / np.maximum(packets.sum(axis=-1, keepdims=True), 1)
        first = np.minimum(first, _MOST_FIRST)
        refused_bytes = sample.offered_bytes * sample.cap_drops / np.maximum(packets, 1)
        self._unreviewed += refused_bytes * first / (1 - first)
        self._unreviewed_s += sample.interval_s
        if self._unreviewed_s >= _REVIEW_S:
            self._unrefused = self._unreviewed / self._unreviewed_s
            self._unreviewed_s, self._unreviewed = 0.0, np.zeros_like(self._unrefused)

    def meter(self, decision: Decision) -> tuple[Floats, Floats]:
        """The cap's bytes per second, and its burst."""
        assured = np.asarray(decision.assured_bps) / 8
        burst = _BURST * self._link_bps / 8 * np.asarray(decision.deadline_s)
        rate = np.maximum(assured - self._unrefused, _LEAST_RATE * assured)
        return rate, np.maximum(burst, decision.cap_bytes)
