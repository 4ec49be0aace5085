"""PIE's periodic update, and the exceptions that follow from its state (RFC 8033, appendices A and B)."""

from __future__ import annotations

from bisect import bisect_right
from typing import Self

from p4qos._laws.base import Aqm, PieAqm, Sample
from p4qos._laws.periodic import Periodic
from p4qos._policy.model import Policy
from p4qos._services.pie import settings

_ALPHA, _BETA = 0.125, 1.25  # per second
# A small probability moves in smaller steps.
_LEVELS, _DIVISORS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1), (2048, 512, 128, 32, 8, 2, 1)
_HEAVY, _MOST_HEAVY_RISE = 0.1, 0.02
_IDLE_DECAY = 0.98
_BURST_S = 0.15
_MOST_MARKED = 0.1
_MOST_SPARED = 0.2  # up to this probability, a queue under half the target loses nothing
_SPARED_FRAMES = 2


class Pie(Periodic):
    def __init__(self, policy: Policy) -> None:
        self._settings: settings.Pie = policy.settings("pie")
        super().__init__(policy, self._settings.update_s)
        self._burst_s = _BURST_S
        self._wait_s = 0.0
        self.standing = self._decide()

    def take_over(self, old: Self) -> None:
        self._burst_s, self._wait_s = old._burst_s, old._wait_s
        super().take_over(old)

    def _observe(self, sample: Sample) -> None:
        """The wait of the packets that left last."""
        if sent := float(sample.sent_packets.sum()):
            self._wait_s = float(sample.delay_sum_s.sum()) / sent if sample.backlog_packets.any() else 0.0

    def _measure(self, sample: Sample) -> float:
        return self._wait_s

    def _update(self, delay_s: float) -> None:
        target_s = self._settings.target_s
        change = _ALPHA * (delay_s - target_s) + _BETA * (delay_s - self.delay_s)
        change /= _DIVISORS[bisect_right(_LEVELS, self.probability)]
        if self.probability >= _HEAVY:
            change = min(change, _MOST_HEAVY_RISE)
        decay = _IDLE_DECAY if delay_s == self.delay_s == 0 else 1.0
        self.probability = min(max((self.probability + change) * decay, 0.0), 1.0)
        is_calm = not self.probability and max(delay_s, self.delay_s) < target_s / 2
        self._burst_s = _BURST_S if is_calm else max(self._burst_s - self._settings.update_s, 0.0)

    def _in_switch(self) -> tuple[Aqm, float]:
        link = self.policy.link
        spared_bytes: float = _SPARED_FRAMES * link.full_frame_bytes
        if self.probability < _MOST_SPARED:
            spared_bytes = max(spared_bytes, self._settings.target_s / 2 * link.rate_bps / 8)
        probability = 0.0 if self._burst_s > 1e-9 else self.probability
        takes_marks = self._settings.ecn and probability < _MOST_MARKED
        return PieAqm(probability, spared_bytes, takes_marks), probability
