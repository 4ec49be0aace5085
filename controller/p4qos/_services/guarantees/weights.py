"""Holds shares by weight.

The scheduler does the dividing, so what a class leaves is taken up at once. It adds a share to a floor, where
the promise is the larger of the two, so each review finds the common level and gives it the difference.
Admission only has to keep a backlog in every class that wants more: each may hold its share of the buffer.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp
from p4qos._laws.pools import Pools
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.plan import Plan

_LOSING, _BACKLOG_PACKETS = 1e-4, 4
_ROOM_TO_GROW = 1.25  # TCP offers what it gets, so a class that is held back wants more than it offers
_REPAY_S, _REPAY_FRAMES = 0.3, 8  # bytes that a pool is owed are repaid over this long, and over this many
_MOST_LEAN, _MOST_SAVED = 0.5, 0.3
_URGENT_SLOWER = 2.0  # with no queue to smooth it, TCP swings far and long
_LEAST_SHARE = 1e-3  # of a pool's share by weight, where its floor is all that it is due
_LEAST_OF_DUE = 0.2  # of what a pool is due beyond its floor, however much it owes
_GATE, _CONTENT_GATE = 0.8, 0.95  # of the limit; the rest is for the bursts of those within their shares
_RESERVES, _LOW_GATE = 0.9, 0.15  # of the gate
_LEAST_RESERVE_FRAMES = 8
_DRAIN_S = 0.1  # in which a pool's backlog is brought back to its part


class Weights:
    """Rates are in bytes per second, and a pool's figure stands at each of its classes."""

    def __init__(self, plan: Plan, pools: Pools, shape: tuple[int, ...]) -> None:
        self._plan, self._pools = plan, pools
        #: A delay or loss ratio needs its classes to fill the buffer together, up to a common gate.
        self._gated: Flags = (plan.delay.tied | plan.loss.tied) @ pools.together > 0
        self._is_alone_ahead: Flags = plan.urgent & (pools.size == 1)
        self._debt = np.zeros(shape)
        self._backlog_bytes = np.zeros(shape)
        self._divide(np.broadcast_to(plan.most, shape), plan.floor, plan.floor)

    def review(self, sample: Sample, load: Load, tally: Tally, floor: Floats, needed: Floats) -> None:
        """`needed` is what the loss bounds need, which outranks the weights."""
        plan, pools, steady = self._plan, self._pools, load.steady
        self._backlog_bytes = sample.backlog_bytes @ pools.together

        # An account of bytes takes out what the scheduler's turns, and a pool's empty queues, add.
        is_ready = self._wants_more & (self._backlog_bytes > 0) & ~self._is_alone_ahead
        busy_s = np.maximum(
            total(tally.sent_bytes) / plan.capacity, tally.elapsed_s
        )  # frames cross its edges
        most = np.where(is_ready, plan.most * busy_s, tally.sent_bytes)
        least = np.minimum(self._least * busy_s, most)
        owed = pools.shares(least, most, total(tally.sent_bytes)) - tally.sent_bytes @ pools.together
        saved = self.share * tally.elapsed_s - tally.sent_bytes  # for its next burst
        debt = (self._debt + owed) * self._wants_more
        # What a class at its floor gets too much cannot be repaid, and would fill all the other accounts.
        movable = np.maximum(self.share - self._least @ pools.together, 0.0) * self._wants_more
        movable *= ~self._is_alone_ahead
        debt -= total(debt * (movable > 0) / pools.size) * movable / (total(movable / pools.size) + TINY)
        self._debt = np.where(self._is_alone_ahead, self._debt + saved, debt)

        is_held = steady.dropped_packets > steady.offered_packets * _LOSING
        is_held |= sample.backlog_packets > _BACKLOG_PACKETS
        wanted = steady.offered_bytes * np.where(is_held, _ROOM_TO_GROW, 1.0)
        self._divide(np.minimum(wanted, plan.most), floor, np.maximum(floor, needed))

    def _divide(self, wanted: Floats, floor: Floats, least: Floats) -> None:
        plan, pools = self._plan, self._pools
        self._least = np.minimum(least, wanted)
        by_weight = pools.weight * pools.level(self._least, wanted, plan.capacity)
        due = np.maximum(by_weight, self._least @ pools.together)
        #: What each pool gets, or would if it wanted to.
        self.share = np.minimum(due, plan.capacity)
        self._wants_more: Flags = wanted @ pools.together > due
        self._used = (wanted + TINY) / ((wanted + TINY) @ pools.together)

        scale = self.share * _REPAY_S + _REPAY_FRAMES * plan.policy.link.full_frame_bytes
        scale = scale * np.where(self._is_alone_ahead, _URGENT_SLOWER, 1.0)
        self._debt = clamp(
            self._debt, -scale * _MOST_LEAN, scale * np.where(plan.urgent, _MOST_SAVED, _MOST_LEAN)
        )
        #: An urgent class that has had more than its share, and has no loss bound to excuse that.
        self.is_overdrawn: Flags = self._is_alone_ahead & ~plan.has_loss_bound & (self._debt < 0)
        self._aim = due * (1 + self._debt / scale)
        ahead = np.where(plan.urgent, wanted, np.minimum(floor, wanted)) @ pools.together
        least = np.maximum((due - ahead) * _LEAST_OF_DUE, by_weight * _LEAST_SHARE + TINY)
        self._beyond_floors = np.maximum(self._aim - ahead, least)

    def fair(self) -> Floats:
        """By class."""
        return self.share * self._used

    def loss(self, load: Load) -> Floats:
        """The fraction of what each pool offers that is beyond its share."""
        return np.maximum(1 - self._aim / (load.steady.offered_bytes @ self._pools.together + TINY), 0.0)

    def rates(self, within: Floats) -> Floats:
        """For the scheduler. A pool's is divided as `within`, which is what its ratios ask for."""
        within = within * ~self._plan.urgent + TINY
        return self._beyond_floors * within / (within @ self._pools.together)

    def admission(self, gate: Floats, limit: Floats, frame: Floats) -> tuple[Floats, Floats]:
        """The gate and the reserve, in the buffer's unit as the arguments are.

        An urgent class holds no backlog, so its weight takes out its excess while the others hold any.
        """
        plan, pools = self._plan, self._pools
        common = np.minimum(gate, limit * _GATE)
        wanting = total(self.share * self._wants_more / pools.size)
        self._part = common * _RESERVES * self.share / np.maximum(wanting, self.share + TINY)
        least = np.minimum(_LEAST_RESERVE_FRAMES * frame, limit * (1 - _GATE))
        own = np.maximum(self._part * plan.rate.factor / (plan.rate.factor @ pools.together), least)
        pooled = np.where(self._wants_more | (gate < limit * _GATE), common, limit * _CONTENT_GATE)
        low = common * np.where(plan.urgent, _LOW_GATE / 2, _LOW_GATE)
        return np.ceil(np.where(self._gated, pooled, low)), np.ceil(own) * ~(self._gated | plan.urgent)

    def drop_weights(self, weights: Floats, load: Load, unit_bytes: Floats) -> Floats:
        """Pools that share the gate have weights that take out their excesses at one duty of it."""
        together, offered = self._pools.together, load.steady.offered_bytes
        beyond = (self._backlog_bytes - self._part * (unit_bytes * self._used) @ together) / _DRAIN_S
        excess = np.maximum(offered @ together - self._aim + beyond, 0.0) * self._gated * self._wants_more
        duty = excess / ((offered * weights) @ together + TINY)
        longest = duty.max(axis=-1, keepdims=True)
        scale = np.where((longest > 0) & self._gated & self._wants_more, duty / (longest + TINY), 1.0)
        is_held_by_drops = self._is_alone_ahead & ~self._plan.has_loss_bound
        return np.where(is_held_by_drops, self.loss(load), weights * scale)
