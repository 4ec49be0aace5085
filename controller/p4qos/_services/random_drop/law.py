"""Drops from the queues that are furthest over their thresholds.

The paper draws a queue at each arrival and may push a packet out of it. Here each queue loses as many
packets, but as they arrive. Lengths are in the buffer's unit.
"""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import numpy as np

from p4qos._laws.base import TINY, Decision, Floats, Law, Sample, backlog_of, clamp
from p4qos._policy.model import Policy
from p4qos._services.random_drop.settings import DEFAULT_THRESHOLDS

LENGTH_WEIGHT = 1 / 16  # of one arrival in the average lengths
_RATE_WEIGHT = 1 / 128  # and in the average rates
_FREE_AT_FULL_SIZE = 0.3  # with less of the buffer free, all thresholds shrink in proportion
_GUARD = (0.75, 0.95)  # of a queue's limit: here its drop weight rises to 1
_SPARED_FRAMES = 2
_SPARED_OF_LOW = 0.25  # a queue that early drops empty would lose its share
_NARROWEST_RAMP_FRAMES = 2
_WORTH_A_WRITE = 0.05
_SHARE_MARGIN = 1.25  # times what a class gets, so that the shares are seldom written again


def selection(lengths: Floats) -> Floats:
    """The chance of each queue to be drawn (Eq. 1 to 3)."""
    sums = lengths.cumsum() * (lengths > 0)
    chances: Floats = sums / max(sums.sum(), TINY)
    return chances


class VirtualFifo:
    """What one FIFO would hold of each class: as much as the real port, but of the latest arrivals."""

    def __init__(self, classes: int) -> None:
        self._batches: deque[tuple[float, Floats]] = deque()
        self._held = np.zeros(classes)
        self._total = 0.0

    def lengths(self, admitted: Floats, backlog: float) -> Floats:
        if size := float(admitted.sum()):
            self._batches.append((size, admitted))
            self._held = self._held + admitted
            self._total += size
        while self._batches and self._total - self._batches[0][0] >= backlog:
            size, served = self._batches.popleft()
            self._held = self._held - served
            self._total -= size
        if self._total <= backlog or not self._batches:
            return self._held
        size, oldest = self._batches[0]
        return self._held - oldest * ((self._total - backlog) / size)


class RandomDrop(Law):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        link, count = policy.link, len(policy.classes)
        self._scheduler = policy.random_drop.scheduler
        self._is_published = policy.random_drop.steering == "published"
        self._marks = policy.random_drop.flow_thresholds == "mark"
        self._flow_thresholds = [
            [level.threshold * link.buffer for level in each.precedences] for each in policy.classes
        ]
        low, high = np.array([each.thresholds or DEFAULT_THRESHOLDS for each in policy.classes]).T
        weights = np.array([each.weight for each in policy.classes])
        self._shares = weights / weights.sum()

        narrowest = _NARROWEST_RAMP_FRAMES * link.full_frame
        self._low = low * link.buffer
        self._width = np.maximum((high - low) * link.buffer, narrowest)
        self._guard_from = np.maximum(_GUARD[0] * high, low) * link.buffer
        self._guard_width = np.maximum(_GUARD[1] * high * link.buffer - self._guard_from, narrowest)

        self._virtual = VirtualFifo(count)
        self._average = np.zeros(count)
        self._offered, self._sent = np.zeros(count), np.zeros(count)
        self._share_scale = 1.0
        spared = np.minimum(self._low, _SPARED_FRAMES * link.full_frame)
        self._decision = self.standing = replace(
            self.standing,
            queue=self.standing.queue if self._scheduler == "fcfs" else np.arange(count),
            share_bps=self._shares * link.rate_bps,
            gate=spared,
            reserve=np.maximum(spared, self._low * _SPARED_OF_LOW),
            cap_bytes=np.where(high < 1, high * link.buffer_bytes, np.inf),
            precedence_limits=policy.random_drop.flow_thresholds == "drop",
        )

    def step(self, sample: Sample) -> Decision:
        real = backlog_of(sample, self.policy.link)
        total = float(real.sum())
        drawn_by = tested = real
        if self._scheduler == "virtual":
            drawn_by = self._virtual.lengths(self._admitted(sample), total)
            # By its virtual length alone a queue never learns that it is empty, or full.
            tested = drawn_by if self._is_published else (drawn_by + real) / 2

        arrivals = float(sample.offered_packets.sum())
        kept = (1 - LENGTH_WEIGHT) ** arrivals if total else 0.0
        self._average = tested + kept * (self._average - tested)
        kept = (1 - _RATE_WEIGHT) ** arrivals
        self._offered = self._offered * kept + sample.offered_packets
        self._sent = self._sent * kept + sample.sent_bytes
        self._scale_shares()
        if self._marks:
            self._mark(total)

        free = 1 - total / self.policy.link.buffer
        scale = 1.0 if self._is_published else min(max(free / _FREE_AT_FULL_SIZE, TINY), 1.0)
        ramp = (self._average / scale - self._low) / self._width
        # A queue is drawn at every arrival to the port, and its weight acts only on its own arrivals.
        weight = selection(drawn_by) * ramp * (self._offered.sum() / np.maximum(self._offered, 1.0))
        if self._is_published:
            return self._decide(clamp(weight, 0.0, 1.0))
        if self._scheduler == "fcfs":  # in one FIFO, a class's part of the backlog is its part of the link
            weight *= real > self._shares * total
        guard = (real - self._guard_from) / self._guard_width
        return self._decide(clamp(np.maximum(weight, guard), 0.0, 1.0))

    def _mark(self, held: float) -> None:
        """A packet that comes while the buffer holds more than its flow's threshold is marked."""
        marked = tuple(sum(held > threshold for threshold in own) for own in self._flow_thresholds)
        if marked != self._decision._marked:
            self._decision = replace(self._decision, _marked=marked)

    def _admitted(self, sample: Sample) -> Floats:
        if not self.policy.link.in_packets:
            return sample.admitted_bytes
        return sample.offered_packets - sample.weight_drops - sample.cap_drops - sample.overflow_drops

    def _scale_shares(self) -> None:
        """The scheduler heeds only their proportions. Tofino also meters each cap at its class's share,
        so that must not be less than the class gets out of spare capacity."""
        needed = float((self._sent / self._shares).max() / max(self._sent.sum(), 1.0))
        if needed and not needed <= self._share_scale <= needed * _SHARE_MARGIN**2:
            self._share_scale = needed * _SHARE_MARGIN
            self._decision = replace(self._decision, share_bps=self.standing.share_bps * self._share_scale)

    def _decide(self, weight: Floats) -> Decision:
        """Each weight that changes costs a table write for each of its class's precedences."""
        last = self._decision.drop_weight
        changed = np.abs(weight - last) > _WORTH_A_WRITE * weight
        if changed.any():
            self._decision = replace(self._decision, drop_weight=np.where(changed, weight, last))
        return self._decision
