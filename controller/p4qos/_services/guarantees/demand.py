"""Says which classes keep within their due, by what each is sending and not by what it was promised."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, clamp
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.plan import Plan

_FAIR_BURST_S = 0.5  # a class may run this long at twice its fair share
_WEIGHTED_BURST_S = 0.15  # less where that share is a promise to the others
_LEAST_BURST_FRAMES = 16
_MEAN_S = 1.0
_SENDING = 1e-4  # of the link
_LOSING = 1e-4
_MOST_ELASTIC_LOSS = 0.1  # senders that back off do not overload a port by more


class Envelope:
    """A queue that is served at a given rate. A class is beyond it while that queue is too long."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._level = np.zeros(shape)
        self.exceeded: Flags = np.zeros(shape, dtype=np.bool_)

    def follow(self, excess_bytes: Floats, burst_bytes: Floats) -> None:
        self._level = clamp(self._level + excess_bytes, 0.0, 1.5 * burst_bytes)
        self.exceeded = self._level > burst_bytes


class Demand:
    """Rates are in bytes per second."""

    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._span_s = 0.0
        #: What each class offers, over a time that is longer than its bursts.
        self.mean = np.zeros(shape)
        self.sending: Flags = np.ones(shape, dtype=np.bool_)
        #: Bounded classes that are mostly TCP.
        self.is_tcp: Flags = np.zeros(shape, dtype=np.bool_)
        #: The max-min fair share among the classes that are sending, by weight if they have any.
        self.fair: Floats = np.full(shape, plan.capacity / shape[-1])
        #: Of the link, what the floors of the classes that are not urgent are using.
        self.floors_use: Floats = np.zeros((*shape[:-1], 1))
        #: The fair share among the urgent classes, of what that leaves.
        self.urgent_fair = self.fair
        self.over_floor, self.over_fair, self.over_urgent_fair = (Envelope(shape) for _ in range(3))

    def review(self, load: Load, tally: Tally, by_weight: Floats | None) -> None:
        plan, steady, offered_bytes, elapsed_s = self._plan, load.steady, tally.offered_bytes, tally.elapsed_s
        self.is_tcp = np.where(
            tally.offered_packets > 0, 2 * tally.tcp_packets > tally.offered_packets, self.is_tcp
        )
        self._span_s = min(self._span_s + elapsed_s, max(_MEAN_S, elapsed_s))
        self.mean += (offered_bytes - self.mean * elapsed_s) / self._span_s
        self.sending = self.mean > plan.capacity * _SENDING

        # TCP offers what it gets. A class that loses a little would take more if it could.
        backs_off = total(steady.dropped_packets) < total(steady.offered_packets) * _MOST_ELASTIC_LOSS
        elastic = backs_off & (steady.dropped_packets > steady.offered_packets * _LOSING)
        wanted = np.where(elastic, plan.most, steady.offered_bytes)
        self.fair = np.maximum(
            _fair_level(wanted, plan.capacity) if by_weight is None else by_weight, plan.floor
        )
        self.floors_use = total(np.minimum(plan.floor, steady.offered_bytes) * ~plan.urgent)
        level = _fair_level(steady.offered_bytes * plan.urgent, plan.capacity - self.floors_use)
        self.urgent_fair = np.maximum(level, plan.floor)

        part_bytes = np.maximum(
            plan.floor / plan.capacity * plan.policy.link.buffer_bytes, 2 * plan.full_frame_bytes
        )
        self.over_floor.follow(offered_bytes - plan.floor * elapsed_s, part_bytes)
        burst_s = _FAIR_BURST_S if by_weight is None else _WEIGHTED_BURST_S
        for envelope, rate in ((self.over_fair, self.fair), (self.over_urgent_fair, self.urgent_fair)):
            burst_bytes = rate * burst_s + _LEAST_BURST_FRAMES * plan.full_frame_bytes
            envelope.follow(offered_bytes - rate * elapsed_s, burst_bytes)

    def under_floor(self) -> Flags:
        return (self._plan.floor > 0) & ~self.over_floor.exceeded

    def modest(self) -> Flags:
        """The urgent classes that keep within their fair share."""
        return self._plan.urgent & ~self.over_fair.exceeded

    def slight(self) -> Flags:
        """Bounded classes that ask so little that a frame or two of theirs should always get in."""
        plan = self._plan
        bounded = (plan.urgent | plan.has_loss_bound) & ~plan.loss.tied
        return (
            bounded
            & self.sending
            & (2 * self.mean < self.fair)
            & ~self.over_fair.exceeded
            & (self._span_s > 0)
        )

    def excess(self, load: Load) -> Floats:
        """The fraction of each class's traffic that is beyond its fair share."""
        return np.maximum(1 - self.fair / (load.steady.offered_bytes + TINY), 0.0)


def _fair_level(wanted: Floats, capacity: Floats | float) -> Floats:
    """The level at which the demands, each cut to it, add up to the capacity."""
    ordered = np.sort(wanted, axis=-1)
    levels = (capacity - np.cumsum(ordered, axis=-1) + ordered) / np.arange(wanted.shape[-1], 0, -1)
    level: Floats = np.maximum(levels.max(axis=-1, keepdims=True), 0.0)
    return level
