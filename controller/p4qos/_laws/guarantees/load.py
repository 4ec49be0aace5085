"""Estimates of what each class offers, admits, sends and loses, per second."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Floats, Sample
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

TINY = 1e-9  # keeps a divisor from being zero

_RECENT_S = 0.05
_RECENT_INTERVALS = 4
_STEADY_PER_RECENT = 16
_CHANGE_SIGMAS = 5.0


class Load:
    """Two averages of each figure: a recent one, and a steady one that starts afresh when the load steps."""

    def __init__(self, policy: Policy, shape: tuple[int, ...]) -> None:
        self.recent_s = max(_RECENT_S, _RECENT_INTERVALS * policy.interval_s)
        self._averages = np.zeros((2, 5, *shape))
        self._recent, self._steady = self._averages
        self._spans_s = np.zeros((2, 1, *shape[:-1], 1))
        longest_s = [self.recent_s, self.recent_s * _STEADY_PER_RECENT]
        self._longest_s = np.reshape(longest_s, (2, 1) + (1,) * len(shape))
        self.offered_packets, self.offered_bytes, self.admitted_bytes, _, self.dropped_packets = self._recent
        self.steady_packets, self.steady_bytes, self.steady_admitted = self._steady[:3]
        self.steady_sent, self.steady_dropped = self._steady[3:]

    def update(self, sample: Sample) -> None:
        counts = np.array(
            (
                sample.offered_packets,
                sample.offered_bytes,
                sample.admitted_bytes,
                sample.sent_packets,
                sample.dropped_packets,
            )
        )
        # Each average is a plain mean until it spans its longest time, and decays from then on.
        spans_s = self._spans_s + sample.interval_s
        self._averages += (counts - self._averages * sample.interval_s) / spans_s
        np.minimum(spans_s, self._longest_s, out=self._spans_s)

    def notice_steps(self) -> None:
        """A class has stepped when its two averages differ by more than Poisson arrivals would."""
        variance = (np.maximum(self.offered_packets, self.steady_packets) + 1 / self.recent_s) / (
            2 * self.recent_s
        )
        stepped = ((self.offered_packets - self.steady_packets) ** 2 > _CHANGE_SIGMAS**2 * variance).any(
            axis=-1
        )
        if stepped.any():
            np.copyto(self._steady, self._recent, where=stepped[..., None])
            np.copyto(self._spans_s[1], self._spans_s[0], where=stepped[..., None])

    def frame_bytes(self) -> Floats:
        """Each class's mean frame size; that of a full frame while it is silent."""
        mean: Floats = (self.steady_bytes + FULL_FRAME_BYTES * TINY) / (self.steady_packets + TINY)
        return mean


def total(values: Floats) -> Floats:
    """The sum over the classes of each port."""
    summed: Floats = np.add.reduce(values, axis=-1, keepdims=True)
    return summed
