"""The `guarantees` service.

Bounds are standing configuration, which the switch keeps by itself. Each step sets the service rates that
hold the delay ratios. Less often, a review sets what changes with the load: drop weights, the rates in a
rate ratio, and the division of the buffer.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import (
    MOST_LATENCY,
    TINY,
    Decision,
    Flags,
    Floats,
    Guard,
    Law,
    Sample,
    clamp,
)
from p4qos._policy.model import Policy
from p4qos._services.guarantees.buffer import Buffer
from p4qos._services.guarantees.congestion import Congestion
from p4qos._services.guarantees.delay import DelayLaw
from p4qos._services.guarantees.demand import Demand
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.loss import LossLaw
from p4qos._services.guarantees.loss_bounds import LossBounds
from p4qos._services.guarantees.plan import Plan
from p4qos._services.guarantees.rate import RateLaw
from p4qos._services.guarantees.relaxations import Relaxations
from p4qos._services.guarantees.urgent import Urgent

_REVIEW_S = 0.039  # 40 ms, less rounding; or every step, if those are further apart
_LEAST_SHARE = 1e-3  # of the link
_WORTH_A_WRITE = 0.06  # each change of a class's treatment is a table write
_OF_FIFO_LOSS = 0.9  # the most that a class with a floor loses within its fair share
_WORST_PRECEDENCE_PART = 0.5  # of the cap, in a class that is losing
_TESTED_FRAME_TIMES = (
    1.5,
    3.0,
)  # the wait down to which a delay ratio is held, and from which; it is judged from 5
_LOSING = 0.002


class Guarantees(Law):
    batched = True

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        plan = self._plan = Plan(policy)
        self._buffer = Buffer(plan)
        self._has_rate_ratios = bool(plan.rate.tied.any())
        self._has_loss_ratios = bool(plan.loss.tied.any())
        self._has_loss_bounds = bool(plan.has_loss_bound.any())
        self._has_order = bool(plan.ahead.any())
        # An urgent class is served ahead of the floors anyway, so they need not shrink to make room for it.
        self._floors_shrink = bool((plan.has_loss_bound & ~plan.urgent).any())

        count = len(policy.classes)
        self._start((count,))
        weights = np.where(plan.rate.tied, plan.rate.factor, 1 / self._delay.factor)
        self._decision = replace(
            self.standing,
            queue=np.arange(count),
            share_bps=self._shares(weights * plan.capacity / weights.sum()),
        )
        self._decide(latency_s=0.0, measured=False)
        self.standing = self._decision

    def step(self, sample: Sample) -> Decision:
        if sample.offered_packets.shape != self._shape:
            self._start(sample.offered_packets.shape)
            self._decide(latency_s=0.0, measured=False)
        self._load.update(sample)
        self._tally.add(sample)
        self._congestion.count(sample)
        delay = self._delay
        delay.curves.extend(sample.interval_s, sample.admitted_bytes)
        if self._tally.elapsed_s >= _REVIEW_S:
            self._review(sample)

        rates = delay.rates(sample, self._load, self._rate.floor)
        if self._has_rate_ratios:
            rates = np.where(self._plan.rate.tied, self._rate.held - self._rate.floor, rates)
        guard = self._guard
        if self._has_order and (
            held := self._urgent.by_deadline(sample, self._load, delay.curves, delay.horizon_s)
        ):
            guard = replace(guard, first_bps=held[0] * 8, burst_bytes=held[1])
        return replace(self._decision, share_bps=self._shares(rates), _guard=guard)

    def _start(self, shape: tuple[int, ...]) -> None:
        """The number of ports shows only in the first sample. Until then the state is that of one."""
        plan = self._plan
        self._shape = shape
        self._load = Load(self.policy, shape)
        self._tally = Tally(shape)
        self._demand = Demand(plan, shape)
        self._congestion = Congestion(plan, shape)
        self._urgent = Urgent(plan, shape)
        self._delay = DelayLaw(plan, shape)
        self._loss = LossLaw(plan, shape)
        self._loss_bounds = LossBounds(plan, shape)
        self._rate = RateLaw(plan, shape)
        self._relaxations = Relaxations(plan, self._load, self._delay, self._loss, self._rate)
        self._spare_bps = self._rate.spare(self._rate.floor) * 8
        self._waits: Flags = np.zeros(shape, dtype=np.bool_)
        self._in_force: dict[str, Floats] = {}

    def _review(self, sample: Sample) -> None:
        load, tally, demand = self._load, self._tally, self._demand
        load.notice_steps()
        demand.review(load, tally)
        self._congestion.review(sample, load, tally, demand, self._decision.gate)
        self._delay.review(sample, load, tally)
        if self._has_loss_ratios:
            self._loss.review(load, tally)
        if self._has_loss_bounds:
            self._loss_bounds.review(load, tally, demand.is_tcp)
            self._rate.make_room_for_loss_bounds(
                load, tally.elapsed_s, demand.is_tcp, self._loss_bounds.is_overdrawn
            )
            self._spare_bps = self._rate.spare(self._rate.floor) * 8
        if self._has_rate_ratios:
            self._rate.hold_ratios(load, tally.sent_bytes, self._loss.weights * self._gate_duty())
        self._decide(sample.latency_s, measured=True)
        self._decision = replace(self._decision, relaxations=self._relaxations.review(tally))
        tally.clear()

    def _decide(self, latency_s: float, *, measured: bool) -> None:
        """All but the shares. Before anything is `measured`, every promise counts as used in full."""
        plan, rate, buffer, demand = self._plan, self._rate, self._buffer, self._demand
        congestion, urgent, steady = self._congestion, self._urgent, self._load.steady
        admitted, frame_bytes = steady.admitted_bytes, self._load.frame_bytes()
        settled = self._unless_slight

        assured = rate.assured(rate.floor)
        watched = assured if self._floors_shrink else rate.assured(plan.floor)
        out_of_turn = self._out_of_turn(frame_bytes) & measured
        first, burst_bytes = urgent.at_rest(watched, rate.needed, out_of_turn, self._load, demand)
        own = settled("own", urgent.own_rate(watched, rate.needed), plan.urgent)

        deadline_s = np.maximum(plan.max_delay_s - latency_s, plan.max_delay_s * (1 - MOST_LATENCY))
        unused = total(np.maximum(rate.floor - steady.offered_bytes, 0.0) * ~plan.urgent) * measured
        served = rate.floor + rate.spare(rate.floor) + unused - admitted @ plan.ahead
        served = np.maximum(np.where(plan.urgent, served, plan.capacity), plan.capacity * _LEAST_SHARE)
        safe_cap, cap = urgent.caps(settled("served", served), deadline_s)

        # A target runs high while some class has nothing to hold back. A reserve that followed it would
        # fill the buffer, and keep that class out for good.
        delay_s = np.minimum(
            self._delay.target_s, buffer.delay_at_gate_s(admitted, frame_bytes, self._delay.factor)
        )
        under = demand.under_floor()
        reserve = settled("reserve", buffer.reserve(rate.floor, rate.held, under, delay_s, frame_bytes))
        patience_s = urgent.patience_s(demand, buffer.in_bytes(reserve, frame_bytes), measured=measured)

        gate, limit = buffer.gate_and_limit(congestion.headroom, demand.sending)
        fits = buffer.gate_for_bounds(
            plan.delay.among(demand.sending), admitted, frame_bytes, self._delay.factor
        )
        gate = np.minimum(gate, settled("gate", fits))
        gate = buffer.lowered(gate, self._loss.sooner_frames, self._loss.sooner_part)
        modest = self._demand.modest() & ~plan.loss.among(demand.sending)
        weights = settled("weight", self._drop_weights(modest))
        allowance = settled("allowance", self._loss_bounds.allowance(self._load))
        inner = buffer.part(1 - congestion.inner_room)
        limit, full_gate = self._limits(limit, inner)
        losing = (steady.dropped_packets > steady.offered_packets * _LOSING) | (not measured)
        self._guard = Guard(
            onset=buffer.part(
                np.where(congestion.is_on, 0.0, 1 - congestion.last_room) * np.ones(self._shape)
            ),
            full_gate=full_gate,
            cap_bytes=cap,
            worst_part=np.where(losing, _WORST_PRECEDENCE_PART, 1.0),
            first_bps=first * 8,
            burst_bytes=burst_bytes,
            own_bps=own * 8,
            borrows=plan.urgent & (rate.needed > watched),
            own_bytes=urgent.own_bytes(own),
            patience_s=settled("patience", patience_s[0]),
            congested_patience_s=settled("congested patience", patience_s[1]),
        )
        self._decision = replace(
            self._decision,
            priority=np.where(out_of_turn, plan.rank, plan.priority),
            assured_bps=assured * 8,
            drop_weight=weights,
            gate=np.where(modest, inner, gate),
            limit=limit,
            reserve=reserve,
            cap_bytes=safe_cap,
            deadline_s=deadline_s,
            loss_allowance=np.where(plan.drops_to_be_on_time | rate.hopeless, 1.0, allowance),
            precedence_limits=False,
            _guard=self._guard,
        )

    def _limits(self, shared: Floats, inner: Floats) -> tuple[Floats, Floats]:
        """Overflow comes in three steps: at the `shared` limit, the `inner` one, and the buffer's end.

        A class with a floor meets its step as a full gate, which spares its reserve.
        """
        plan, demand, buffer = self._plan, self._demand, self.policy.link.buffer
        bounded = (
            plan.has_loss_bound
            & ~self._rate.hopeless
            & ~(plan.can_lose_more & self._congestion.can_bear_more)
        )
        if plan.gives_way("loss", to="rate") and plan.floor.any():
            bounded &= ~demand.over_fair.exceeded
        bounded &= ~(demand.is_tcp & demand.over_fair.exceeded)  # more room would not lessen its loss
        step = np.where(bounded | self._demand.modest(), np.maximum(inner, shared), shared)
        step = np.where(
            bounded & ~demand.is_tcp & (~plan.can_lose_more | self._loss_bounds.is_overdrawn), buffer, step
        )
        spared = (plan.floor > 0) & (~plan.can_lose_more | demand.is_tcp) | demand.under_floor()
        return np.where(spared, buffer, step), np.where(spared, step, np.inf)

    def _out_of_turn(self, frame_bytes: Floats) -> Flags:
        """The classes with a delay bound in a ratio that is moot: no partner sends, or none waits."""
        plan, sending = self._plan, self._demand.sending
        if not plan.waits_its_turn.any():
            return plan.waits_its_turn
        frame_s = total(self._demand.mean) / (total(self._demand.mean / frame_bytes) + TINY) / plan.capacity
        self._waits = self._delay.shortest_s() > np.where(self._waits, *_TESTED_FRAME_TIMES) * frame_s
        tested = plan.delay.among(sending) & self._waits | plan.rate.among(sending) & self._congestion.is_on
        return plan.waits_its_turn & ~tested & ~self._demand.over_fair.exceeded

    def _drop_weights(self, modest: Flags) -> Floats:
        """A class with a bound pays for an overload only with what it offers beyond its fair share.

        A `modest` one has a gate of its own, near the end of the buffer.
        """
        plan, demand, offered = self._plan, self._demand, self._load.steady.offered_bytes
        within = ~demand.over_fair.exceeded
        own = np.where(plan.has_loss_bound, ~within, np.where(plan.urgent, demand.excess(self._load), 1.0))
        weights = self._loss_bounds.shift_loss_away(
            self._load, np.where(plan.loss.tied, self._loss.weights, own)
        )

        # What the spared classes do not lose falls on the others, but not on those with a floor.
        floored = (offered <= demand.fair) & demand.over_floor.exceeded & (plan.floor > 0)
        floored &= ~(plan.urgent | plan.has_loss_bound | plan.loss.tied)
        rest = total(offered * weights * ~(floored | modest))
        unspared = total(offered) - _OF_FIFO_LOSS * total(offered * floored)
        weights = np.where(floored & (rest > 0), _OF_FIFO_LOSS * rest / (unspared + TINY), weights)

        # Without an allowance, nothing would keep a weight within the loss bound.
        unguarded = plan.drops_to_be_on_time & plan.has_loss_bound
        weights = np.where(modest, ~plan.has_loss_bound, weights * ~unguarded)
        return np.where(plan.rate.tied, 1.0, np.minimum(weights, 1.0))

    def _gate_duty(self) -> Floats:
        """The fraction of the time that the gate must be open for the weights to remove the overload."""
        offered = self._load.steady.offered_bytes
        droppable = total(offered * self._loss.weights * ~self._plan.has_loss_bound)
        return clamp((total(offered) - self._plan.capacity) / (droppable + TINY), 0.0, 1.0)

    def _shares(self, rates: Floats) -> Floats:
        """Scaled to what the floors leave of the link."""
        rates = np.maximum(rates, self._plan.capacity * _LEAST_SHARE)
        return rates * (self._spare_bps / total(rates))

    def _unless_slight(self, name: str, new: Floats, may_lag: Flags | bool = True) -> Floats:
        """The value that is in force under this name, unless the new one is worth a write."""
        old = self._in_force.get(name, new)
        near = (new <= old * (1 + _WORTH_A_WRITE)) & (new >= old * (1 - _WORTH_A_WRITE)) & may_lag
        self._in_force[name] = settled = np.where(near, old, new)
        return settled
