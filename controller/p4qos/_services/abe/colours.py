"""A port's traffic as green and blue. Every pair of values is in that order."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from p4qos._laws.base import Floats, Sample

GREEN, BLUE = 0, 1
Pair = list[float]

_STEADY_S, _RECENT_S = 5.0, 0.25  # in which a sum fades to 1/e
_MANY_LOSSES, _LONGEST_S = 20, 30.0


class Counts(NamedTuple):
    offered_packets: Pair
    offered_bytes: Pair
    admitted_bytes: Pair
    lost_packets: Pair  # dropped or marked
    overflow_drops: Pair
    sent_packets: Pair
    delay_sum_s: Pair
    flow_time_s: Pair


class Colours:
    """`latest` is what the last sample counted. `recent` and `steady` are sums that fade with time."""

    def __init__(self, names: tuple[str, ...], green: str) -> None:
        self.is_green = np.array([name == green for name in names])
        self._members = np.array([self.is_green, ~self.is_green], dtype=float).T
        self._recent = self._steady = np.zeros((len(Counts._fields), 2))
        #: The arrivals of the time in which many were lost. Those just before a loss are mostly blue's peak.
        self.over_many_losses = [0.0, 0.0]
        self.latest = self.recent = self.steady = Counts._make(self._steady.tolist())

    def update(self, sample: Sample) -> None:
        by_class = (
            sample.offered_packets,
            sample.offered_bytes,
            sample.admitted_bytes,
            sample.dropped_packets + sample.marked_packets,
            sample.overflow_drops,
            sample.sent_packets,
            sample.delay_sum_s,
            sample.flow_time_s,
        )
        latest = np.array(by_class) @ self._members
        self._recent = self._recent * math.exp(-sample.interval_s / _RECENT_S) + latest
        self._steady = self._steady * math.exp(-sample.interval_s / _STEADY_S) + latest
        self.latest = Counts._make(latest.tolist())
        self.recent = Counts._make(self._recent.tolist())
        self.steady = Counts._make(self._steady.tolist())
        fading = min(max(self.losses_per_s / _MANY_LOSSES, 1 / _LONGEST_S), 1 / _RECENT_S)
        kept = math.exp(-sample.interval_s * fading)
        pairs = zip(self.over_many_losses, self.latest.offered_packets, strict=True)
        self.over_many_losses = [old * kept + new for old, new in pairs]

    @property
    def green_part(self) -> float:
        """Of the recent arrivals."""
        green, blue = self.recent.offered_packets
        return green / (green + blue or 1)

    @property
    def losses_per_s(self) -> float:
        return sum(self.steady.lost_packets) / _STEADY_S

    def by_colour(self, by_class: Floats) -> Pair:
        pair: Pair = (by_class @ self._members).tolist()
        return pair

    def by_class(self, green: float, blue: float) -> Floats:
        return np.where(self.is_green, green, blue)
