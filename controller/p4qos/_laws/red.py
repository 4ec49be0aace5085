"""Early drops from one FIFO, and RED. Several services build on them."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from p4qos._laws.base import Decision, Sample, backlog_of
from p4qos._laws.memory import Remembering
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_SPARED_FRAMES = 2  # so that a weight which the controller has left behind cannot idle the link
_WORTH_A_WRITE = 0.03


class EarlyDropping(Remembering):
    """One FIFO, with the same drop weight for every class."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        gate = _SPARED_FRAMES * policy.link.full_frame
        self._decision = self.standing = replace(self.standing, gate=np.minimum(self.standing.gate, gate))
        self._packets = self._bytes = 0.0

    def take_over(self, old: Self) -> None:
        self._packets, self._bytes = old._packets, old._bytes
        self.standing = self._decide(float(old._decision.drop_weight[0]), mark_ecn=old._decision.mark_ecn)

    def _backlog(self, sample: Sample) -> float:
        """In the buffer's unit."""
        return float(backlog_of(sample, self.policy.link).sum())

    def _frame_bytes(self, sample: Sample) -> float:
        """The mean over about the last second of traffic."""
        if packets := float(sample.offered_packets.sum()):
            kept = 1 / (1 + sample.interval_s)
            self._packets = self._packets * kept + packets
            self._bytes = self._bytes * kept + float(sample.offered_bytes.sum())
        return self._bytes / self._packets if self._bytes else FULL_FRAME_BYTES

    def _decide(self, probability: float, *, mark_ecn: bool) -> Decision:
        last = self._decision
        slight = abs(probability - last.drop_weight[0]) <= _WORTH_A_WRITE * probability
        if not slight or mark_ecn != last.mark_ecn:
            self._decision = replace(
                last, drop_weight=np.full_like(last.drop_weight, probability), mark_ecn=mark_ecn
            )
        return self._decision


class Red(EarlyDropping):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        #: The average backlog, as a fraction of the buffer.
        self.average = 0.0

    def take_over(self, old: Self) -> None:
        super().take_over(old)
        self.average = old.average * old.policy.link.buffer_bytes / self.policy.link.buffer_bytes

    def step(self, sample: Sample) -> Decision:
        settings, link = self.policy.red, self.policy.link
        # RED averages once for each arrival, and while idle once for each frame that could have been sent.
        frame_times = link.rate_bps / 8 * sample.interval_s / self._frame_bytes(sample)
        backlog = self._backlog(sample) / link.buffer
        updates = float(sample.offered_packets.sum())
        kept = (1 - settings.weight) ** (updates if backlog else max(updates, frame_times))
        self.average = kept * self.average + (1 - kept) * backlog

        low, high = settings.thresholds
        if self.average >= high and not settings.gentle:
            probability = 1.0
        elif self.average >= high:
            probability = min(settings.max_p + (1 - settings.max_p) * (self.average / high - 1), 1.0)
        elif self.average > low:
            probability = settings.max_p * (self.average - low) / (high - low)
        else:
            probability = 0.0
        # Over the upper threshold marks have not been enough, and RFC 3168 (section 7) asks for drops.
        return self._decide(probability, mark_ecn=settings.ecn and self.average < high)
