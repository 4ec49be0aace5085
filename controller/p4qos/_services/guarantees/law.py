"""The `guarantees` service.

Bounds are standing configuration, which the switch keeps by itself. Each step sets the service rates that
hold the delay ratios. Less often, a review sets what changes with the load: drop weights, the rates in a
rate ratio, and the division of the buffer.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import TINY, Decision, Floats, Sample, clamp
from p4qos._laws.memory import Remembering, copy_parts
from p4qos._policy.model import Policy
from p4qos._services.guarantees.ceilings import Ceilings
from p4qos._services.guarantees.delay import DelayLaw
from p4qos._services.guarantees.handover import Surplus, overtaken_s, remembered
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.loss import LossLaw
from p4qos._services.guarantees.loss_bounds import LossBounds
from p4qos._services.guarantees.plan import Plan
from p4qos._services.guarantees.rate import RateLaw
from p4qos._services.guarantees.relaxations import Relaxations
from p4qos._services.guarantees.treatment import Treatment
from p4qos._services.guarantees.weights import Weights

_REVIEW_S = 0.039  # 40 ms, less rounding; or every step, if those are further apart
_LEAST_SHARE = 1e-3  # of the link


class Guarantees(Remembering):
    batched = True

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        plan = self._plan = Plan(policy)
        self._has_rate_ratios = bool(plan.rate.tied.any())
        self._has_loss_ratios = bool(plan.loss.tied.any())
        self._has_loss_bounds = bool(plan.has_loss_bound.any())
        self._has_order = bool(plan.ahead.any())

        self._surplus: Surplus | None = None
        self._is_fresh = False  # it has taken over, and has yet to review what it was handed

        count = len(policy.classes)
        self._start((count,))
        weights = np.where(plan.rate.tied, plan.rate.factor, 1 / self._delay.factor)
        self._rates = weights * plan.capacity / weights.sum()
        self.standing = replace(self.standing, queue=np.arange(count), share_bps=self._shares(self._rates))
        self._decision = self.standing = self._treatment.decide(self.standing, 0.0, measured=False)

    def step(self, sample: Sample) -> Decision:
        if sample.offered_packets.shape != self._shape:
            self._start(sample.offered_packets.shape)
            self._decision = self._treatment.decide(self.standing, 0.0, measured=False)
        if self._plan.has_ceilings:
            sample = self._ceilings.without_excess(sample)
        self._load.update(sample)
        self._tally.add(sample)
        delay = self._delay
        delay.curves.extend(sample.interval_s, sample.admitted_bytes)
        if self._tally.elapsed_s >= _REVIEW_S or self._is_fresh:
            self._review(sample)

        rates = delay.rates(sample, self._load, self._rate.floor)
        if self._has_rate_ratios:
            rates = np.where(self._plan.rate.tied, self._rate.held - self._rate.floor, rates)
        guard = self._decision._guard
        if guard and self._has_order:
            held = self._treatment.urgent.by_deadline(sample, self._load, delay.curves, delay.horizon_s)
            if held:
                guard = replace(guard, first_bps=held[0] * 8, burst_bytes=held[1])
        self._rates = rates
        decision = replace(self._decision, share_bps=self._shares(rates), _guard=guard)
        if self._surplus:
            self._surplus.follow(sample, decision)
            return self._surplus.with_room(decision, self._treatment.demand.modest())
        return decision

    def take_over(self, old: Guarantees) -> None:
        if known := list(remembered(old._plan, self._plan)):
            self._start(old._shape)
            copy_parts(old, self, known)
            self._rates, self._is_fresh = old._rates * (self._plan.capacity / old._plan.capacity), True
            self._treatment.hurry(overtaken_s(old._plan, self._plan, old._delay.target_s))
            decision = replace(self.standing, share_bps=self._shares(self._rates))
            self._decision = self.standing = self._treatment.again(decision)

    def allow_for(self, old: Guarantees) -> None:
        self._surplus = Surplus(old.policy, old._surplus, self._plan, self._shape)
        if self._surplus:
            self.standing = self._surplus.with_room(self.standing, self._treatment.demand.modest())

    def _rebound(self, policy: Policy) -> bool:
        self.policy = policy
        self._plan.rebound(policy)
        for part in (self._delay, self._loss_bounds, self._relaxations, self._treatment.urgent):
            part.read_bounds()
        self._decision = self.standing = self._treatment.again(self._decision)
        return True

    def _start(self, shape: tuple[int, ...]) -> None:
        """The number of ports shows only in the first sample. Until then the state is that of one."""
        plan = self._plan
        self._shape = shape
        self._load = Load(self.policy, shape)
        self._tally = Tally(shape)
        self._delay = DelayLaw(plan, shape)
        self._loss = LossLaw(plan, shape)
        self._loss_bounds = LossBounds(plan, shape)
        self._rate = RateLaw(plan, shape)
        self._relaxations = Relaxations(plan, self._load, self._delay, self._loss, self._rate)
        self._spare_bps = self._rate.spare(self._rate.floor) * 8
        self._ceilings = Ceilings(plan, shape)
        self._weights = Weights(plan, plan.pools, shape) if plan.pools else None
        parts = self._load, self._delay, self._loss, self._loss_bounds, self._rate
        self._treatment = Treatment(plan, *parts, self._ceilings, self._weights)

    def _review(self, sample: Sample) -> None:
        load, tally, demand = self._load, self._tally, self._treatment.demand
        stepped, self._is_fresh = load.notice_steps() or self._is_fresh, False
        self._delay.review(sample, load, tally, self._decision.priority == self._plan.priority)
        if self._has_loss_ratios:
            self._loss.review(load, tally)
        if self._has_loss_bounds:
            self._loss_bounds.review(load, tally, demand.is_tcp)
            self._rate.make_room_for_loss_bounds(
                load, tally.elapsed_s, demand.is_tcp, self._loss_bounds.is_overdrawn
            )
            self._spare_bps = self._rate.spare(self._rate.floor) * 8
        if self._weights:
            self._weights.review(sample, load, tally, self._rate.floor, self._rate.needed)
        if self._has_rate_ratios:
            loss = self._weights.loss(load) if self._weights else self._loss.weights * self._gate_duty()
            self._rate.hold_ratios(load, tally.sent_bytes, loss)
        decision = self._treatment.review(self._decision, sample, tally, stepped=stepped)
        self._decision = replace(decision, relaxations=self._relaxations.review(tally))
        tally.clear()

    def _gate_duty(self) -> Floats:
        """The fraction of the time that the gate must be open for the weights to remove the overload."""
        offered = self._load.steady.offered_bytes
        droppable = total(offered * self._loss.weights * ~self._plan.has_loss_bound)
        return clamp((total(offered) - self._plan.capacity) / (droppable + TINY), 0.0, 1.0)

    def _shares(self, rates: Floats) -> Floats:
        """Scaled to what the floors leave of the link."""
        rates = np.maximum(rates, self._plan.capacity * _LEAST_SHARE)
        if self._weights:
            rates = self._weights.rates(rates)
        return rates * (self._spare_bps / total(rates))
