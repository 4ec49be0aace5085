"""Holds a class to its rate on a switch with a virtual queue, however much it offers.

This is for a class with a cap and a deadline, at a port that counts flows. Its cap's meter cannot do that
alone: the first packet of a tick is never refused, and under an overload those would fill its queue until all
were late. So the scheduler serves the class at once, and the meter gets the rate less what they take.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import Decision, Sample
from p4qos._policy.model import Policy

_REVIEW_S = 0.4  # writing a meter fills its bucket, so it must be rare
_MOST_FIRST = 0.9  # of the packets: if all were the first of a tick, no drop would tell of them
_LEAST_RATE = 0.05  # of the assured one
_BURST = 0.7  # of what the link carries within the deadline


class Policing:
    def __init__(self, policy: Policy) -> None:
        self._link_bps = policy.link.rate_bps
        self._unrefused = np.zeros(len(policy.classes))  # bytes per second
        self._unreviewed_s, self._unreviewed = 0.0, np.zeros(len(policy.classes))
        self.classes: list[int] = []  # those that the last decision polices

    def observe(self, sample: Sample, tick_s: float) -> None:
        if not self.classes:
            return
        packets = sample.offered_packets
        first = min(sample.interval_s / tick_s / max(packets.sum(), 1), _MOST_FIRST)
        refused_bytes = sample.offered_bytes * sample.cap_drops / np.maximum(packets, 1)
        self._unreviewed += refused_bytes * first / (1 - first)
        self._unreviewed_s += sample.interval_s
        if self._unreviewed_s >= _REVIEW_S:
            self._unrefused = self._unreviewed / self._unreviewed_s
            self._unreviewed_s, self._unreviewed = 0.0, np.zeros_like(self._unrefused)

    def served(self, decision: Decision, converted: Decision) -> Decision:
        """`converted`, with the scheduler's part for the classes that `decision` polices."""
        self.classes = []
        if decision.flow_limit_bps is None:
            return converted
        policed = np.isfinite(decision.cap_bytes) & np.isfinite(decision.deadline_s)
        policed &= np.asarray(decision.assured_bps) > 0
        self.classes = np.flatnonzero(policed).tolist()
        return replace(converted, assured_bps=np.where(policed, self._link_bps, decision.assured_bps))

    def meter(self, decision: Decision, position: int) -> tuple[float, float]:
        """The cap's bytes per second, and its burst."""
        assured = decision.assured_bps[position] / 8
        burst = _BURST * self._link_bps / 8 * decision.deadline_s[position]
        rate = max(assured - self._unrefused[position], _LEAST_RATE * assured)
        return rate, max(burst, decision.cap_bytes[position])
