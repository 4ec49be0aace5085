"""The PI controller whose output is squared for C, and coupled to L (RFC 9332, appendix A)."""

from __future__ import annotations

from typing import Self

from p4qos._laws.base import Aqm, DualAqm, Sample
from p4qos._laws.periodic import Periodic
from p4qos._policy.model import Policy
from p4qos._services.dualpi2 import settings

# As in Linux. It also keeps a probability that the controller has left behind from idling the link.
_SPARED_FRAMES = 2
_ENOUGH_PACKETS = 4  # in one sample, to count on one from each busy queue


class Dualpi2(Periodic):
    def __init__(self, policy: Policy) -> None:
        self._settings: settings.Dualpi2 = policy.settings("dualpi2")
        super().__init__(policy, self._settings.update_s)
        self._alpha = 0.1 * self._settings.update_s / self._settings.rtt_s**2
        self._beta = 0.3 / self._settings.rtt_s
        self._longest_s = 0.0
        self.standing = self._decide()

    def take_over(self, old: Self) -> None:
        self._longest_s = old._longest_s
        super().take_over(old)

    def _observe(self, sample: Sample) -> None:
        earlier_s = self._longest_s if sample.sent_packets.sum() < _ENOUGH_PACKETS else 0.0
        self._longest_s = max(earlier_s, float(sample.delay_max_s.max()))

    def _measure(self, sample: Sample) -> float:
        """In place of the age of the older head packet, which P4 cannot see.

        It is the longest wait of those that left last. On a slow link that may be none from the longer queue,
        so it is at least the time that the backlog needs.
        """
        longest_s, self._longest_s = self._longest_s, 0.0
        backlog_s = float(sample.backlog_bytes.sum()) * 8 / self.policy.link.rate_bps
        return max(longest_s, backlog_s) if backlog_s else 0.0

    def _update(self, delay_s: float) -> None:
        change = self._alpha * (delay_s - self._settings.target_s) + self._beta * (delay_s - self.delay_s)
        self.probability = min(max(self.probability + change, 0.0), 1.0)

    def _in_switch(self) -> tuple[Aqm, float]:
        own = self._settings
        aqm = DualAqm(
            classic=self.probability**2,
            coupled=min(own.coupling * self.probability, 1.0),
            spared_bytes=_SPARED_FRAMES * self.policy.link.full_frame_bytes,
            ramp_s=(own.threshold_s, own.threshold_s + own.ramp_s),
            classic_share=own.classic_share,
            any_ect=own.any_ect,
        )
        return aqm, aqm.classic
