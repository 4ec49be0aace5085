"""Serves the classes with a delay bound ahead of all others, and keeps them from taking too much.

Such a class waits only for its own backlog and for the classes with shorter bounds, so the switch need drop
nothing that could have been in time. The floors are protected at admission instead: beyond its own rate, an
urgent class yields while a floor is behind.

A fixed order can miss bounds that earliest deadline first would keep. So while a class is at risk, those
ahead of it are held to the rates that earliest deadline first would give them.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp
from p4qos._services.guarantees.arrivals import ArrivalCurves
from p4qos._services.guarantees.demand import Demand
from p4qos._services.guarantees.load import Load, total
from p4qos._services.guarantees.plan import Plan

_UNLIMITED = 2.0  # times the link
_BURST_FRAMES = 24  # so that a queue can catch up after it ran empty
_LEAST_PATIENCE_S, _LEAST_PATIENCE_FRAMES = 0.02, 3
#: A floor that is never further behind than this cannot miss a fifth of two windows running.
_MOST_PATIENCE_S = 0.15
_REPAY_S = 0.3  # a floor may fall as far behind as it can make up in this time
_PATIENCE_OF_RESERVE = 0.4
_OWN_WHILE_CROWDING = 0.25  # of its part of what the floors leave, so that they can catch up
_NOTICE_S = 0.08  # a step in the load shows in the averages within this
_ROOM_TO_GROW = 1.4
_AT_RISK = 0.35  # of a bound
_LEAST_HELD = 0.04  # of the link: HTB keeps a debt as time, and at a low rate one frame's would last long
_HELD_BURST_BYTES = 300
_UNSTEERED = 0.5  # of the horizon
_QUEUE_FRAMES, _FULL = 6, 0.95
_SLACKS = np.linspace(-0.25, 1, 21)  # of the longest bound


class Urgent:
    """Rates are in bytes per second."""

    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan, self._shape = plan, shape
        self._crowding: Flags = np.zeros(shape, dtype=np.bool_)
        self._behind = self._crowding
        self._fair = self._rate = self._burst_bytes = np.zeros(shape)
        self.read_bounds()

    def read_bounds(self) -> None:
        plan, shape = self._plan, self._shape
        self._bound_s = np.where(plan.urgent, plan.max_delay_s, 0.0)
        self._longest_s = float(self._bound_s.max())
        buffer_s = plan.policy.link.buffer_bytes / plan.capacity
        # A long bound is no right to keep the floors waiting for that long.
        self._burst_s = np.minimum(self._bound_s, min(buffer_s, _MOST_PATIENCE_S / 2))
        frame_s = plan.full_frame_bytes / plan.capacity
        self._least_patience_s = max(min(_LEAST_PATIENCE_S, buffer_s / 4), _LEAST_PATIENCE_FRAMES * frame_s)
        self._lag_s = max(_MOST_PATIENCE_S, self._least_patience_s) + self._longest_s
        self._own_bound_s = self._bound_s.reshape(-1, *[1] * len(shape))
        self._is_behind = plan.ahead.reshape(shape[-1], *[1] * (len(shape) - 1), -1)
        self._slacks_s = _SLACKS.reshape(-1, *[1] * len(shape)) * self._longest_s

    def at_rest(
        self, assured: Floats, needed: Floats, out_of_turn: Flags, load: Load, demand: Demand
    ) -> tuple[Floats, Floats]:
        """The scheduler's rates and bursts. Each urgent class leaves those behind it their assured rates.

        A class that may go `out_of_turn` does not yield, so it is assured only what the floors leave.
        """
        plan, offered = self._plan, load.steady.offered_bytes
        self._crowding = plan.urgent & demand.over_urgent_fair.exceeded & (needed == 0)
        self._fair = demand.urgent_fair
        used = np.minimum(offered * _ROOM_TO_GROW, self._fair)
        left = plan.capacity - np.where(self._crowding, np.maximum(assured, used) @ plan.ahead.T, 0.0)
        left = np.minimum(left, plan.capacity - assured @ plan.ahead.T)
        first = np.where(self._crowding, left, np.maximum(left, offered * _ROOM_TO_GROW))
        first = np.where(first < plan.capacity, np.maximum(first, assured), plan.capacity * _UNLIMITED)
        # TCP that fills the link would starve the floors between its drops, and lose in bursts.
        # It waits behind them instead, if what they leave is enough to hold a queue.
        holds_a_queue = (
            plan.capacity - demand.floors_use
        ) * self._bound_s > _QUEUE_FRAMES * plan.full_frame_bytes
        fills = total(offered * plan.urgent) + demand.floors_use > plan.capacity * _FULL
        self._behind = demand.is_tcp & (fills | self._behind) & holds_a_queue & plan.watches_floors
        self._behind &= demand.floors_use > 0
        first = np.where(self._behind, np.maximum(self._held_back(assured), needed), first)
        ahead_bytes = plan.capacity * self._burst_s + (plan.capacity - left) * _NOTICE_S
        ahead_bytes = ahead_bytes * ~(self._crowding | self._behind)
        behind_bytes = assured * (self._lag_s if plan.urgent.any() else plan.longest_bound_s)
        self._rate = np.where(plan.urgent, first, assured)
        self._burst_bytes = np.where(plan.urgent, ahead_bytes, behind_bytes)
        self._burst_bytes += _BURST_FRAMES * plan.full_frame_bytes
        if plan.waits_its_turn.any():
            left = np.maximum(plan.capacity - total(plan.floor * ~out_of_turn), 0.0)
            part = out_of_turn * left / np.maximum(out_of_turn.sum(axis=-1, keepdims=True), 1)
            self._rate = np.maximum(self._rate, part)
            self._burst_bytes += out_of_turn * plan.capacity * plan.longest_bound_s
        return self._rate, self._burst_bytes

    def by_deadline(
        self, sample: Sample, load: Load, curves: ArrivalCurves, horizon_s: float
    ) -> tuple[Floats, Floats] | None:
        """The same while a class is at risk: its wait, or the work ahead of it, is well into its bound."""
        plan, backlog = self._plan, sample.backlog_bytes
        risk_s = self._bound_s * _AT_RISK
        arriving = load.recent.admitted_bytes
        waits_long = backlog > curves.since(-risk_s, arriving) + 1
        much_ahead = (backlog > 0) & (backlog + backlog @ plan.ahead > plan.capacity * risk_s)
        at_risk = plan.urgent & (waits_long | much_ahead) & ~self._crowding
        held = at_risk @ plan.ahead.T > 0
        if not np.count_nonzero(held):
            return None

        # What each class must have sent by the end of the horizon, for each slack that all might be left.
        due = backlog - curves.since(horizon_s + self._slacks_s - self._bound_s, arriving)
        due = clamp(due, 0.0, np.where(self._crowding, self._fair, np.inf) * horizon_s) * plan.urgent
        steps = np.diff(due, axis=0, prepend=0.0)
        room = plan.capacity * horizon_s - total(due - steps)
        sent = (steps * clamp(room / (total(steps) + TINY), 0.0, 1.0)).sum(axis=0)
        # A class gives way only to what is due before its own next arrivals. The axis in front is its own.
        sooner = backlog - curves.since(horizon_s + self._own_bound_s - self._bound_s, arriving)
        behind = np.moveaxis(total(clamp(sooner, 0.0, sent) * self._is_behind)[..., 0], 0, -1)
        held &= behind > 0
        rate = plan.capacity - (behind + sent @ plan.ahead) / horizon_s
        rate = np.maximum(rate, plan.capacity * _LEAST_HELD)
        # A bound too short to be steered at this interval keeps the right to burst.
        burst_bytes = (
            np.maximum(_UNSTEERED * horizon_s - self._bound_s, 0.0) * plan.capacity * ~self._crowding
        )
        burst_bytes += _HELD_BURST_BYTES
        rate = np.minimum(rate, np.where(self._behind, self._rate, np.inf))
        return np.where(held, rate, self._rate), np.where(held, burst_bytes, self._burst_bytes)

    def own_rate(self, assured: Floats, needed: Floats) -> Floats:
        """An urgent class never yields within this. For the others it is the floor that is watched."""
        plan = self._plan
        if not (plan.watches_floors or plan.ahead.any()):
            return np.zeros_like(assured)
        own = np.where(self._crowding, self._held_back(assured), assured)
        return np.where(plan.urgent, np.maximum(own, needed), assured)

    def own_bytes(self, own: Floats) -> Floats:
        plan = self._plan
        burst_s = self._burst_s + _NOTICE_S * plan.strict * plan.gives_way("rate", to="loss")
        amount = np.where(plan.urgent, plan.capacity * burst_s * ~self._crowding, own * self._lag_s)
        return amount + 2 * plan.full_frame_bytes

    def patience_s(self, demand: Demand, reserve_bytes: Floats, *, measured: bool) -> tuple[Floats, Floats]:
        """Before and after the onset. After it, a class under its floor has only its reserve to wait in."""
        plan = self._plan
        never = np.where(plan.urgent, 0.0, np.inf)
        room = plan.capacity - demand.floors_use - total(demand.mean * plan.urgent)
        calm_s = np.minimum(_REPAY_S * room / (demand.floors_use + TINY), _MOST_PATIENCE_S) * measured
        waiting = demand.under_floor() & ~plan.urgent
        fits_s = np.where(waiting, reserve_bytes / (plan.floor + TINY), np.inf).min(axis=-1, keepdims=True)
        # A class that crowds the floors yields first, by as long as its backlog can keep them waiting.
        least_s = self._least_patience_s + np.minimum(self._longest_s, _LEAST_PATIENCE_S) * ~self._crowding
        return (
            np.maximum(calm_s * ~self._crowding, least_s) + never,
            np.maximum(np.minimum(calm_s, fits_s * _PATIENCE_OF_RESERVE) * ~self._crowding, least_s) + never,
        )

    def caps(self, served: Floats, deadline_s: Floats, is_tcp: Flags) -> tuple[Floats, Floats]:
        """A cap that keeps every packet in time, and one that drops only what cannot be.

        The second hopes that the frame on the link is nearly sent. TCP arrives in step with the link, so it
        would lose that bet with every packet of a round trip.
        """
        capacity, frame_bytes = self._plan.capacity, self._plan.full_frame_bytes
        safe = np.maximum((served + TINY) * (deadline_s - frame_bytes / capacity), 1.0)
        hopeful = capacity * deadline_s + 1
        hopeful = hopeful - frame_bytes * (is_tcp & (hopeful > _QUEUE_FRAMES * frame_bytes))
        return safe, np.where(self._crowding | self._behind, safe, hopeful)

    def _held_back(self, assured: Floats) -> Floats:
        floor = np.minimum(self._plan.floor, assured)
        return floor + (assured - floor) * _OWN_WHILE_CROWDING
