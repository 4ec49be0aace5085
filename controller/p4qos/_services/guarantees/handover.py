"""Takes a port through a change of policy: what the law still knows, and what is queued already."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p4qos._laws.base import Decision, Flags, Floats, Sample, backlog_of
from p4qos._policy.model import Policy
from p4qos._services.guarantees.load import total
from p4qos._services.guarantees.plan import Plan

_SMALLEST_FRAME_BYTES, _LARGEST_LIMIT = 60, 2**31 - 1
_PATIENCE = 10  # times as long as the link would need for the old buffer
_STEEP = 0.75  # a fall to this part of the link's rate or of a delay bound, or as great a rise
_NOTICE_S = 0.05

#: By the part of the law that holds it, what is known of the traffic.
_OF_THE_TRAFFIC = {
    "_load": "_averages recent steady _spans_s",
    "_delay": "curves",
    "_rate": "_sustained",
    "_treatment": "_tally _age_s _latency_s _measured",
    "_treatment.demand": "_span_s mean sending is_tcp fair floors_use urgent_fair over_fair over_urgent_fair",
    "_treatment._congestion": "_fifo_extra _busy_s _flood_s _left_s _harmless",
}
#: And the accounts, which count while each class is promised the same kinds of thing and the same ratios.
_OF_THE_PROMISES = {
    "_delay": "_level_s _trim_s target_s _usual",
    "_loss_bounds": "_overdraft",
    "_rate": "_debt _overdrawn_s needed hopeless held",
    "_ceilings": "_ahead_bytes _recent_excess_bytes _over_s",
    "_relaxations": "_excess_drops",
    "_treatment": "_late_s _hurrying_s _waits",
    "_treatment.demand": "over_floor",
    "_treatment._congestion": "_bursts _losses _crowded_s _grown headroom inner_room",
    "_treatment.urgent": "_behind",
}
#: And what belongs to one degree of overload.
_OF_THE_OVERLOAD = {
    "_loss": "_usual _debt weights sooner_frames sooner_part owes_too_much",
    "_treatment._congestion": "_starting",
}


def remembered(old: Plan, new: Plan) -> Iterator[str]:
    """The law's attributes that stay true. There are none if the classes or their measures are others."""
    if _measures(old.policy) != _measures(new.policy):
        return
    yield "_tally"
    alike = all(np.array_equal(*pair) for pair in zip(_roles(old), _roles(new), strict=True))
    is_gentle = _STEEP < new.capacity / old.capacity < 1 / _STEEP
    for parts in [_OF_THE_TRAFFIC, *[_OF_THE_PROMISES] * alike, *[_OF_THE_OVERLOAD] * (alike and is_gentle)]:
        yield from (f"{part}.{name}" for part, names in parts.items() for name in names.split())
    if alike and new.pools:
        yield "_weights._debt"


def _measures(policy: Policy) -> object:
    return policy.names, policy.interval_s, policy.link.framing


def _roles(plan: Plan) -> list[np.ndarray]:
    ratios = [each for kind in (plan.delay, plan.loss, plan.rate) for each in (kind.factor, kind.together)]
    weights = plan.pools.weight if plan.pools else np.zeros(0)
    return [
        *ratios,
        weights,
        plan.urgent,
        plan.has_delay_bound,
        plan.has_loss_bound,
        plan.floor > 0,
        plan.shaped,
    ]


def overtaken_s(old: Plan, new: Plan, waits_s: Floats) -> Floats:
    """For how long a class's turn would come too late, behind a backlog that meant these waits until now."""
    is_short = new.max_delay_s * new.capacity < old.max_delay_s * old.capacity * _STEEP
    drain_s = waits_s.max(axis=-1, keepdims=True) * old.capacity / new.capacity
    return np.where(new.waits_its_turn & is_short, drain_s + _NOTICE_S, 0.0)


class Surplus:
    """What a port holds beyond a buffer that has shrunk, as one that is given as a time does with the rate.

    No target can push that out, and until it has left, the port is over every limit. So the classes with a
    bound or a floor keep the room that they had, and the others' arrivals pay for the draining.
    """

    def __init__(self, old: Policy, earlier: Surplus | None, new: Plan, shape: tuple[int, ...]) -> None:
        self._plan, link = new, new.policy.link
        held = old.link.buffer + (earlier._room if earlier else 0.0)
        held_bytes = held * (old.link.full_frame_bytes if old.link.in_packets else 1)
        if link.in_packets != old.link.in_packets:
            held = held_bytes / (_SMALLEST_FRAME_BYTES if link.in_packets else 1)
        self._room: float = max(min(held, _LARGEST_LIMIT) - link.buffer, 0.0)
        self._left_s = _PATIENCE * held_bytes / new.capacity
        self._lasts: Flags = np.full((*shape[:-1], 1), self._room > 0)

    def __bool__(self) -> bool:
        return bool(self._lasts.any())

    def follow(self, sample: Sample, decision: Decision) -> None:
        link = self._plan.policy.link
        self._left_s -= sample.interval_s
        is_over = total(backlog_of(sample, link)) > decision.limit.min(axis=-1, keepdims=True)
        self._lasts = self._lasts & is_over & (self._left_s > 0)

    def with_room(self, decision: Decision, modest: Flags) -> Decision:
        """The `modest` urgent classes are also spared the drop weight."""
        plan, guard, room = self._plan, decision._guard, self._room * self._lasts
        assert guard is not None
        return replace(
            decision,
            limit=decision.limit + room * (plan.protected | plan.urgent),
            gate=decision.gate + room * modest,
            _guard=replace(guard, full_gate=guard.full_gate + room * modest),
        )
