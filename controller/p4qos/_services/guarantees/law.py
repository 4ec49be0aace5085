"""The `guarantees` service.

Bounds are standing configuration, which the switch keeps by itself. Each step sets the service rates that
hold the delay ratios. Less often, a review sets what changes with the load: drop weights, the rates in a
rate ratio, and the division of the buffer.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from p4qos._laws.base import MOST_LATENCY, TINY, Decision, Floats, Law, Sample, clamp
from p4qos._policy.model import Policy
from p4qos._services.guarantees.buffer import Buffer
from p4qos._services.guarantees.delay import DelayLaw
from p4qos._services.guarantees.load import Load, total
from p4qos._services.guarantees.loss import LossLaw
from p4qos._services.guarantees.loss_bounds import LossBounds
from p4qos._services.guarantees.plan import Plan
from p4qos._services.guarantees.rate import RateLaw
from p4qos._services.guarantees.relaxations import Relaxations

_REVIEW_S = 0.039  # 40 ms, less rounding; or every step, if those are further apart
_LEAST_SHARE = 1e-3  # of the link
_WORTH_A_WRITE = 0.06  # each change of a class's treatment is a table write
# With drop precedences, weights are kept near the loss that is needed, so that the candidates
# can all be found among the worst protected packets.
_PRECEDENCE_GAIN, _LEAST_PRECEDENCE_WEIGHT, _MOST_PRECEDENCE_WEIGHT = 1.15, 0.1, 0.95


class Guarantees(Law):
    batched = True

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        plan = self._plan = Plan(policy)
        self._buffer = Buffer(plan)
        self._has_rate_ratios = bool(plan.rate.tied.any())
        self._has_delay_bounds = any(traffic_class.max_delay_s for traffic_class in policy.classes)
        self._has_loss_bounds = bool(plan.has_loss_bound.any())

        # The shortest bound is served first: no other fixed order meets more of them.
        count = len(policy.classes)
        order = np.argsort(np.argsort(np.where(plan.urgent, plan.max_delay_s, np.inf), kind="stable"))
        self._priority = np.where(plan.urgent, order, plan.urgent.sum())
        # [i, j] is 1 where i is served before the urgent class j.
        self._ahead = ((self._priority[:, None] < self._priority) & plan.urgent).astype(np.float64)
        self._unreviewed_s = 0.0
        self._start((count,))
        weights = np.where(plan.rate.tied, plan.rate.factor, 1 / self._delay.factor)
        self._in_force = self._treatment(latency_s=0.0)
        self._decision = self.standing = replace(
            self.standing,
            queue=np.arange(count),
            priority=self._priority,
            share_bps=self._shares(weights * plan.capacity / weights.sum()),
            assured_bps=self._rate.assured() * 8,
            precedence_limits=False,
            **self._in_force,
        )

    def step(self, sample: Sample) -> Decision:
        if sample.offered_packets.shape != self._shape:
            self._start(sample.offered_packets.shape)
        self._load.update(sample)
        self._loss.count(sample)
        if self._has_loss_bounds:
            self._loss_bounds.count(sample)
        if self._has_delay_bounds:
            self._relaxations.count(sample)
        if self._has_rate_ratios:
            self._rate.count(sample)
        self._delay.count(sample)

        self._unreviewed_s += sample.interval_s
        if self._unreviewed_s >= _REVIEW_S:
            self._review(sample)
            self._unreviewed_s = 0.0

        rates = self._delay.rates(sample, self._load, self._rate.floor)
        if self._has_rate_ratios:
            rates = np.where(self._plan.rate.tied, self._rate.held - self._rate.floor, rates)
        return replace(self._decision, share_bps=self._shares(rates))

    def _start(self, shape: tuple[int, ...]) -> None:
        """The number of ports shows only in the first sample. Until then the state is that of one."""
        plan = self._plan
        self._shape = shape
        self._load = Load(self.policy, shape)
        self._delay = DelayLaw(plan, shape)
        self._loss = LossLaw(plan, shape)
        self._loss_bounds = LossBounds(plan, shape)
        self._rate = RateLaw(plan, shape)
        self._relaxations = Relaxations(plan, self._load, self._delay, self._loss, self._rate)
        self._spare_bps = self._rate.spare() * 8

    def _review(self, sample: Sample) -> None:
        load = self._load
        load.notice_steps()
        self._delay.review(sample, load, self._unreviewed_s)
        self._loss.review(load, self._unreviewed_s)
        if self._has_loss_bounds:
            self._loss_bounds.review(sample, load, self._unreviewed_s)
            self._rate.make_room_for_loss_bounds(load, self._unreviewed_s)
            self._spare_bps = self._rate.spare() * 8
            self._decision = replace(self._decision, assured_bps=self._rate.assured() * 8)
        if self._has_rate_ratios:
            self._rate.hold_ratios(load, self._loss.weights * self._gate_duty())
        wanted = self._treatment(sample.latency_s)
        self._in_force = {name: _unless_slight(wanted[name], old) for name, old in self._in_force.items()}
        changes: dict[str, Any] = self._in_force | {
            "gate": self._buffer.lowered(self._in_force["gate"], self._loss.sooner_frames)
        }
        self._decision = replace(self._decision, relaxations=self._relaxations.review(), **changes)

    def _treatment(self, latency_s: float) -> dict[str, Any]:
        """The fields of a decision that say what is admitted."""
        plan, rate, bounds, buffer = self._plan, self._rate, self._loss_bounds, self._buffer
        admitted, frame_bytes = self._load.steady.admitted_bytes, self._load.frame_bytes()
        deadline_s = np.maximum(plan.max_delay_s - latency_s, plan.max_delay_s * (1 - MOST_LATENCY))
        served = np.where(plan.urgent, rate.floor + rate.spare() - admitted @ self._ahead, plan.capacity)
        # A target runs high while some class has nothing to hold back. A reserve that followed it would
        # fill the buffer, and keep that class out for good.
        delay_s = np.minimum(
            self._delay.target_s, buffer.delay_at_gate_s(admitted, frame_bytes, self._delay.factor)
        )
        return {
            "drop_weight": self._drop_weights(),
            "gate": buffer.gate(bounds.headroom, admitted, frame_bytes, self._delay.factor),
            "limit": buffer.limit(bounds.headroom),
            "reserve": buffer.reserve(rate.floor, rate.held, delay_s, frame_bytes),
            "cap_bytes": buffer.cap_bytes(np.maximum(served, plan.capacity * _LEAST_SHARE), deadline_s),
            "deadline_s": deadline_s,
            "loss_allowance": np.where(plan.drops_to_be_on_time | rate.hopeless, 1.0, bounds.allowance()),
        }

    def _drop_weights(self) -> Floats:
        plan, steady = self._plan, self._load.steady
        # A class with a bound pays for the overload only once it takes more than an equal share.
        modest = steady.offered_bytes <= plan.capacity / len(plan.floor)
        spared = (plan.has_loss_bound | plan.urgent) & ~plan.loss.tied & modest
        weights = self._loss_bounds.shift_loss_away(self._load, self._loss.weights * ~spared)
        if plan.has_precedences:
            duty = steady.dropped_packets / (steady.offered_packets * self._loss.weights + 1)
            needed = duty.max(axis=-1, keepdims=True) * _PRECEDENCE_GAIN + _LEAST_PRECEDENCE_WEIGHT
            weights = weights * np.minimum(needed, _MOST_PRECEDENCE_WEIGHT)
        # Without an allowance, nothing would keep a weight within the loss bound.
        unguarded = plan.drops_to_be_on_time & plan.has_loss_bound
        return np.where(plan.rate.tied, 1.0, weights * ~unguarded)

    def _gate_duty(self) -> Floats:
        """The fraction of the time that the gate must be open for the weights to remove the overload."""
        offered = self._load.steady.offered_bytes
        droppable = total(offered * self._loss.weights * ~self._plan.has_loss_bound)
        return clamp((total(offered) - self._plan.capacity) / (droppable + TINY), 0.0, 1.0)

    def _shares(self, rates: Floats) -> Floats:
        """Scaled to what the floors leave of the link."""
        rates = np.maximum(rates, self._plan.capacity * _LEAST_SHARE)
        return rates * (self._spare_bps / total(rates))


def _unless_slight(new: Floats, old: Floats) -> Floats:
    """Gives `old` itself if nothing changes, which lets the control loop skip it."""
    changed = (new > old * (1 + _WORTH_A_WRITE)) | (new < old * (1 - _WORTH_A_WRITE))
    return np.where(changed, new, old) if np.count_nonzero(changed) else old
