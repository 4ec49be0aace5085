"""Works out how each class is admitted and what is served first: all of a decision but its shares."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import MOST_LATENCY, TINY, Decision, Flags, Floats, Guard, Sample
from p4qos._services.guarantees.buffer import Buffer
from p4qos._services.guarantees.ceilings import Ceilings
from p4qos._services.guarantees.congestion import Congestion
from p4qos._services.guarantees.delay import DelayLaw
from p4qos._services.guarantees.demand import Demand
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.loss import LossLaw
from p4qos._services.guarantees.loss_bounds import LossBounds
from p4qos._services.guarantees.plan import Plan
from p4qos._services.guarantees.rate import RateLaw
from p4qos._services.guarantees.urgent import Urgent
from p4qos._services.guarantees.weights import Weights

_CALM_REVIEW_S, _FIRST_S = 0.19, 0.5  # while nothing stirs, once the first measurements are in
_LEAST_SERVED = 1e-3  # of the link
_WORTH_A_WRITE = 0.06  # each change of a class's treatment is a table write
_OF_FIFO_LOSS = 0.9  # the most that a class with a floor loses within its fair share
_WORST_PRECEDENCE_PART = 0.5  # of the cap, in a class that is losing
#: The wait down to which a delay ratio is held, and from which. It is judged from 5.
_TESTED_FRAME_TIMES = 1.5, 3.0
_EARLY = 0.2  # of the room between the shared limit and the inner one
_LATE_MEMORY_S = 10.0
_LOSING = 0.002


class Treatment:
    def __init__(
        self,
        plan: Plan,
        load: Load,
        delay: DelayLaw,
        loss: LossLaw,
        loss_bounds: LossBounds,
        rate: RateLaw,
        ceilings: Ceilings,
        weights: Weights | None,
    ) -> None:
        shape = rate.floor.shape
        self._plan, self._shape, self._load = plan, shape, load
        self._delay, self._loss, self._loss_bounds, self._rate = delay, loss, loss_bounds, rate
        self._ceilings, self._weights = ceilings, weights
        self._buffer = Buffer(plan)
        self._congestion = Congestion(plan, shape)
        self.demand = Demand(plan, shape)
        self.urgent = Urgent(plan, shape)
        self._tally = Tally(shape)
        self._age_s = 0.0
        self._late_s = np.zeros(shape)
        self._hurrying_s = 0.0
        # An urgent class is served ahead of the floors anyway, so they need not shrink to make room for it.
        self._floors_shrink = bool((plan.has_loss_bound & ~plan.urgent).any())
        self._waits: Flags = np.zeros(shape, dtype=np.bool_)
        self._in_force: dict[str, Floats] = {}
        self._latency_s, self._measured = 0.0, False

    def review(self, decision: Decision, sample: Sample, tally: Tally, *, stepped: bool) -> Decision:
        """Most of a treatment changes only with the load, and costs more to work out than all else."""
        plan, congestion = self._plan, self._congestion
        self._age_s += tally.elapsed_s
        self._tally.absorb(tally)
        late = plan.waits_its_turn & (tally.delay_max_s > plan.max_delay_s)
        self._late_s = np.where(late, _LATE_MEMORY_S, self._late_s - tally.elapsed_s)
        # A loss bound or an urgent class is under pressure, or a calm port has begun to drop.
        rate, watched = self._rate, plan.urgent | ~congestion.is_on
        pressed = (rate.floor < plan.floor) | (rate.needed * 8 > decision.assured_bps) & plan.urgent
        pressed |= tally.overflow_drops * plan.protected + tally.dropped_packets * watched > 0
        pressed |= late | rate.hopeless | self._loss_bounds.is_overdrawn
        stirred = stepped or self._age_s < _FIRST_S or self._hurrying_s > 0 or pressed.any()
        self._hurrying_s -= tally.elapsed_s
        if stirred or self._tally.elapsed_s >= _CALM_REVIEW_S:
            self.demand.review(self._load, self._tally, self._weights.fair() if self._weights else None)
            congestion.review(sample, self._load, self._tally, self.demand, decision.gate)
            self._tally.clear()
            return self.decide(decision, sample.latency_s, measured=True)
        return self._weighed(decision) if plan.loss.tied.any() or self._weights else decision

    def again(self, decision: Decision) -> Decision:
        """From the same measurements, after the bounds have changed."""
        return self.decide(decision, self._latency_s, measured=self._measured)

    def hurry(self, seconds: Floats) -> None:
        """Each class goes out of turn for so long, while the backlog comes down to what its bound allows."""
        self._late_s = np.maximum(self._late_s, seconds)
        self._hurrying_s = max(self._hurrying_s, float(seconds.max()))

    def decide(self, decision: Decision, latency_s: float, *, measured: bool) -> Decision:
        """Before anything is `measured`, every promise counts as used in full."""
        plan, rate, buffer, demand = self._plan, self._rate, self._buffer, self.demand
        congestion, urgent, steady = self._congestion, self.urgent, self._load.steady
        admitted, frame_bytes = steady.admitted_bytes, self._load.frame_bytes()
        settled = self._unless_slight
        self._latency_s, self._measured = latency_s, measured

        assured = rate.assured(rate.floor)
        watched = assured if self._floors_shrink else rate.assured(plan.floor)
        out_of_turn = self._out_of_turn(frame_bytes) & measured
        first, burst_bytes = urgent.at_rest(watched, rate.needed, out_of_turn, self._load, demand)
        own = settled("own", urgent.own_rate(watched, rate.needed), plan.urgent)

        deadline_s = np.maximum(plan.max_delay_s - latency_s, plan.max_delay_s * (1 - MOST_LATENCY))
        unused = total(np.maximum(rate.floor - steady.offered_bytes, 0.0) * ~plan.urgent) * measured
        served = rate.floor + rate.spare(rate.floor) + unused - admitted @ plan.ahead
        served = np.maximum(np.where(plan.urgent, served, plan.capacity), plan.capacity * _LEAST_SERVED)
        safe_cap, cap = urgent.caps(settled("served", served), deadline_s, demand.is_tcp)
        cap_packets = np.full(self._shape, np.inf)
        if plan.shaped.any():
            shaped = settled("shaped", self._ceilings.cap(frame_bytes, measured=measured))
            if plan.policy.link.in_packets:
                cap_packets = shaped
            else:
                safe_cap, cap = np.minimum(safe_cap, shaped), np.minimum(cap, shaped)

        # A target runs high while some class has nothing to hold back. A reserve that followed it would
        # fill the buffer, and keep that class out for good.
        delay_s = np.minimum(
            self._delay.target_s, buffer.delay_at_gate_s(admitted, frame_bytes, self._delay.factor)
        )
        under = demand.under_floor()
        reserve = settled("reserve", buffer.reserve(rate.floor, rate.held, under, delay_s, frame_bytes))
        reserve = np.maximum(
            reserve, settled("least", np.ceil(buffer.least_reserve(frame_bytes))) * demand.slight()
        )
        patience_s = urgent.patience_s(demand, buffer.in_bytes(reserve, frame_bytes), measured=measured)

        gate, limit = buffer.gate_and_limit(congestion.headroom, demand.sending)
        fits = buffer.gate_for_bounds(
            plan.delay.among(demand.sending), admitted, frame_bytes, self._delay.factor
        )
        self._gate = np.minimum(gate, settled("gate", fits))
        if self._weights:
            frame = buffer.in_units(frame_bytes, frame_bytes)
            self._gate, by_weight = self._weights.admission(self._gate, limit, frame)
            reserve = np.maximum(
                reserve * ~(plan.urgent & demand.over_fair.exceeded), settled("part", by_weight)
            )
        allowance = np.minimum(settled("allowance", self._loss_bounds.allowance(self._load)), plan.max_loss)
        self._inner = buffer.part(1 - congestion.inner_room)
        limit, full_gate = self._limits(limit, self._inner)
        losing = (steady.dropped_packets > steady.offered_packets * _LOSING) | plan.shaped | (not measured)
        guard = Guard(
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
            cap_packets=cap_packets,
        )
        return replace(
            self._weighed(decision),
            priority=np.where(out_of_turn, plan.rank, plan.priority),
            assured_bps=assured * 8,
            limit=limit,
            reserve=reserve,
            cap_bytes=safe_cap,
            deadline_s=deadline_s,
            loss_allowance=np.where(plan.drops_at_its_cap | rate.hopeless, 1.0, allowance),
            precedence_limits=False,
            _guard=guard,
        )

    def _weighed(self, decision: Decision) -> Decision:
        """With the fields that the loss ratios steer."""
        modest = self.demand.modest() & ~self._plan.loss.among(self.demand.sending)
        if self._weights:
            modest &= ~self._weights.is_overdrawn
        gate = self._buffer.lowered(self._gate, self._loss.sooner_frames, self._loss.sooner_part)
        weights = self._unless_slight("weight", self._drop_weights(modest), ~self._holds_to_a_share(modest))
        return replace(decision, drop_weight=weights, gate=np.where(modest, self._inner, gate))

    def _holds_to_a_share(self, modest: Flags) -> Flags:
        """The classes whose drop weight alone sets their rate, so that it must not lag."""
        return self._plan.urgent & ~modest & bool(self._weights)

    def _limits(self, shared: Floats, inner: Floats) -> tuple[Floats, Floats]:
        """Overflow comes in three steps: at the `shared` limit, the `inner` one, and the buffer's end.

        A class with a floor meets its step as a full gate, which spares its reserve.
        """
        plan, demand, buffer = self._plan, self.demand, self._plan.policy.link.buffer
        bounded = (
            plan.has_loss_bound
            & ~self._rate.hopeless
            & ~(plan.can_lose_more & self._congestion.must_make_room)
        )
        if plan.gives_way("loss", to="rate") and plan.floor.any():
            bounded &= ~demand.over_fair.exceeded
        bounded &= ~(demand.is_tcp & demand.over_fair.exceeded)  # more room would not lessen its loss
        step = np.where(bounded | demand.modest(), np.maximum(inner, shared), shared)
        step = np.where(
            bounded
            & ~demand.is_tcp
            & (~plan.can_lose_more | self._loss_bounds.is_overdrawn & ~self._congestion.is_crowded),
            buffer,
            step,
        )
        has_reserve = (plan.floor > 0) | demand.slight()
        spared = has_reserve & (~plan.can_lose_more | demand.is_tcp) | demand.under_floor()
        # Should a modest class begin to flood, it meets this before another one meets its limit.
        early = np.ceil(step - (step - shared) * _EARLY)
        full_gate = np.where(demand.modest() & ~plan.has_loss_bound, early, np.where(spared, step, np.inf))
        return np.where(spared, buffer, step), full_gate

    def _out_of_turn(self, frame_bytes: Floats) -> Flags:
        """The classes with a delay bound in a ratio that is moot, or that has made them late.

        A ratio is moot while no partner sends, or none waits.
        """
        plan, sending = self._plan, self.demand.sending
        if not plan.waits_its_turn.any():
            return plan.waits_its_turn
        frame_s = total(self.demand.mean) / (total(self.demand.mean / frame_bytes) + TINY) / plan.capacity
        self._waits = self._delay.shortest_s() > np.where(self._waits, *_TESTED_FRAME_TIMES) * frame_s
        tested = plan.delay.among(sending) & self._waits | plan.rate.among(sending) & self._congestion.is_on
        tested = tested & (self._late_s <= 0)
        return plan.waits_its_turn & ~tested & ~(self.demand.over_fair.exceeded & ~plan.has_loss_bound)

    def _drop_weights(self, modest: Flags) -> Floats:
        """A class with a bound pays for an overload only with what it offers beyond its fair share.

        A `modest` one has a gate of its own, near the end of the buffer.
        """
        plan, demand, offered = self._plan, self.demand, self._load.steady.offered_bytes
        within = ~demand.over_fair.exceeded
        own = np.where(plan.has_loss_bound, ~within, np.where(plan.urgent, demand.excess(self._load), 1.0))
        weights = self._loss_bounds.shift_loss_away(
            self._load, np.where(plan.loss.tied, self._loss.weights, own)
        )

        # What the spared classes do not lose falls on the others, but not on those with a floor.
        floored = (offered <= demand.fair) & demand.over_floor.exceeded & (plan.floor > 0)
        floored &= ~(plan.urgent | plan.has_loss_bound | plan.loss.tied | bool(self._weights))
        rest = total(offered * weights * ~(floored | modest))
        unspared = total(offered) - _OF_FIFO_LOSS * total(offered * floored)
        weights = np.where(floored & (rest > 0), _OF_FIFO_LOSS * rest / (unspared + TINY), weights)

        if self._weights:
            unit_bytes = self._buffer.in_bytes(np.ones(self._shape), self._load.frame_bytes())
            weights = self._weights.drop_weights(weights, self._load, unit_bytes)

        # Without an allowance, nothing would keep a weight within the loss bound.
        unguarded = plan.drops_at_its_cap & plan.has_loss_bound
        weights = np.where(modest, ~plan.has_loss_bound, weights * ~unguarded)
        return np.where(plan.rate.tied, 1.0, np.minimum(weights, 1.0))

    def _unless_slight(self, name: str, new: Floats, may_lag: Flags | bool = True) -> Floats:
        """The value that is in force under this name, unless the new one is worth a write."""
        old = self._in_force.get(name, new)
        near = (new <= old * (1 + _WORTH_A_WRITE)) & (new >= old * (1 - _WORTH_A_WRITE)) & may_lag
        self._in_force[name] = settled = np.where(near, old, new)
        return settled
