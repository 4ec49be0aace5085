"""Steers the drop probability so that the queue stays at its target."""

from __future__ import annotations

import math
from typing import Self

from p4qos._laws.base import Decision, Sample
from p4qos._laws.red import EarlyDropping
from p4qos._policy.model import Policy


def coefficients(flows: int, rtt_s: float, capacity_pps: float, interval_s: float) -> tuple[float, float]:
    """The a and b of p += a * error - b * last_error, for an error in packets.

    The controller's zero cancels the pole of TCP's window, and the loop's gain is 1 at that frequency.
    """
    crossover = 2 * flows / (rtt_s**2 * capacity_pps)
    proportional = math.hypot(1, crossover * rtt_s) * (2 * flows) ** 2 / (rtt_s * capacity_pps) ** 3
    half_integral = proportional * crossover * interval_s / 2
    return proportional + half_integral, proportional - half_integral


class Pi(EarlyDropping):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._probability = 0.0
        self._error = -policy.pi.target * policy.link.buffer

    def take_over(self, old: Self) -> None:
        super().take_over(old)
        self._probability = old._probability
        if old.policy.link.in_packets == self.policy.link.in_packets:
            self._error = old._error

    def step(self, sample: Sample) -> Decision:
        settings, link = self.policy.pi, self.policy.link
        frame_bytes = self._frame_bytes(sample)
        a, b = coefficients(
            settings.flows, settings.rtt_s, link.rate_bps / 8 / frame_bytes, sample.interval_s
        )
        last, self._error = self._error, self._backlog(sample) - settings.target * link.buffer
        change = (a * self._error - b * last) / (1 if link.in_packets else frame_bytes)
        self._probability = min(max(self._probability + change, 0.0), 1.0)
        return self._decide(self._probability, mark_ecn=settings.ecn)
