"""Carries out a port's decisions on a switch whose ingress cannot see the real backlog.

The switch keeps a virtual queue instead (p4src/shared/virtual_queue.p4). This puts every threshold into
bytes, turns each class's cap and reserve into a meter, and trims the rate at which the virtual queue
drains so that it stays level with the real one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p4qos._control.actuation import Actuator
from p4qos._control.commands import Commands
from p4qos._control.policing import Policing
from p4qos._laws.base import Decision, Floats, Sample, clamp
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity, MeterEntry
from p4qos._pipeline.wire import IDLE_TICKS, SLOTS_PER_ROW, TICK_SHIFTS
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_LEAST_TICK_FRAMES = 4  # the first packet of a tick is never refused, so most must not be the first
_LEAST_LIMIT_TICKS = 2  # with less, a link under its rate could still overflow
_MOST_TRIM = 0.03  # a controller that dies leaves its last trim behind
_SETTLING_INTERVALS, _SETTLING_BUFFERS = 8, 4
_REVIEWS_PER_SETTLING = 4
_INTEGRAL_SETTLINGS = 4
_SIZE_MEMORY = 0.8  # from one review to the next
_SHARE_GAIN = 0.125
_HORIZON_INTERVALS = 2
_LEAST_OF_RESERVE = 0.25
_WORTH_A_RESIZE = 0.04
_WORTH_A_RATE, _WORTH_A_BURST = 0.02, 0.25  # writing a meter fills its bucket
_MOST_OF_ASSURED = 0.97  # a cap's meter must stay under the rate that serves it, also when it is stale
_WEIGHT_GAIN, _LEAST_WEIGHT, _MOST_WEIGHT, _LOSS_MEMORY_S = 1.15, 0.1, 0.95, 0.4
_MOST_UNGUARDED_GATE, _MOST_UNGUARDED_LIMIT = 0.77, 0.96  # of the buffer
_NO_CAP = (500e9, 1e6)  # bytes per second that no pipe reaches, and a burst


def tick_shift(link_bps: float, buffer_bytes: float, frame_bytes: float) -> int:
    """A tick lasts 2 to the power of this, in microseconds."""
    least_bytes = max(buffer_bytes / IDLE_TICKS, _LEAST_TICK_FRAMES * frame_bytes, FULL_FRAME_BYTES)
    return min(max(math.ceil(math.log2(least_bytes * 8e6 / link_bps)), TICK_SHIFTS[0]), TICK_SHIFTS[-1])


def least_buffer_bytes(link_bps: float, shift: int) -> float:
    return _LEAST_LIMIT_TICKS * link_bps / 8e6 * (1 << shift)


def open_meters(row: int, slot: int) -> list[MeterEntry]:
    """For a class with no cap and no reserve."""
    index = row * SLOTS_PER_ROW + slot
    return [_meter("class_cap", index, *_NO_CAP), _meter("class_reserve", index, 0, 0)]


class VirtualActuator(Actuator):
    def __init__(self, policy: Policy, port: int, row: int, slots: Sequence[int]) -> None:
        super().__init__(policy, port, row, slots)
        self._link = policy.link
        self._capacity = policy.link.rate_bps / 8
        self._settling_s = max(
            _SETTLING_INTERVALS * policy.interval_s,
            _SETTLING_BUFFERS * policy.link.buffer_bytes / self._capacity,
        )
        tied = {name for c in policy.classes if c.rate for name in (c.name, c.rate.of)}
        self._in_rate_ratio = np.array([name in tied for name in policy.names])
        self._horizon_s = _HORIZON_INTERVALS * policy.interval_s
        self._served: Floats | None = None  # bytes per second, smoothed
        self._backlog_bytes = np.zeros(len(slots))
        self._policing = Policing(policy)

        self._has_precedences = any(each.precedences for each in policy.classes)
        self._offered = self._dropped = np.zeros(len(slots))  # packets, with the older ones faded
        self._weight_scale = _MOST_WEIGHT

        self._trim = self._steady_trim = 0.0
        self._unreviewed_s = self._excess_byte_s = 0.0
        self._seen = np.zeros(2)  # bytes and packets, with the older ones faded
        self._wanted: dict[tuple[object, ...], Entity] = {}
        self._resize(FULL_FRAME_BYTES)

    def observe(self, sample: Sample, virtual_backlog: int) -> None:
        """Takes each of this port's samples before its decision is carried out."""
        self._backlog_bytes = sample.backlog_bytes
        if self._has_precedences:
            fading = _LOSS_MEMORY_S / (_LOSS_MEMORY_S + sample.interval_s)
            self._offered = self._offered * fading + sample.offered_packets
            self._dropped = self._dropped * fading + sample.dropped_packets
        self._policing.observe(sample, self._tick_bytes / self._capacity)
        is_first = not self._seen[1]
        self._seen += (sample.admitted_bytes.sum(), (sample.offered_packets - sample.dropped_packets).sum())
        # The level falls a tick at a time, so on average it stands half a tick above the real one.
        virtual = max(virtual_backlog - self._tick_bytes / 2, 0.0)
        self._excess_byte_s += (sample.backlog_bytes.sum() - virtual) * sample.interval_s
        self._unreviewed_s += sample.interval_s
        is_due = self._unreviewed_s * _REVIEWS_PER_SETTLING >= self._settling_s
        if is_due:
            self._retrim()
        if (is_due or is_first) and self._seen[1] >= 1:
            frame_bytes = self._seen[0] / self._seen[1]
            self._seen *= _SIZE_MEMORY
            if abs(frame_bytes / self._frame_bytes - 1) > _WORTH_A_RESIZE:
                self._resize(frame_bytes)

    def carry_out(self, decision: Decision, commands: Commands) -> None:
        limit, gate = decision.limit, decision.gate
        if decision._guard:  # the switch cannot keep the onset, so room is left for a sudden overload
            onset, most_gate = decision._guard.onset, self._link.buffer * _MOST_UNGUARDED_GATE
            gate = np.where(gate < limit, np.minimum(np.maximum(gate, onset), most_gate), gate)
            limit = np.maximum(limit, np.minimum(onset, self._link.buffer * _MOST_UNGUARDED_LIMIT))
        limit = self._in_bytes(limit)
        limit = np.maximum(limit, self._least_bytes * (limit > 0))
        gate = clamp(self._in_bytes(gate), self._tick_bytes, limit)
        in_time = (
            np.asarray(decision.deadline_s) * self._capacity / len(set(decision.queue)) - FULL_FRAME_BYTES
        )
        cap_bytes = np.where(np.isinf(decision.cap_bytes), in_time, decision.cap_bytes)
        converted = replace(
            decision,
            drop_weight=self._weights(decision),
            limit=limit,
            gate=gate,
            cap_bytes=clamp(cap_bytes, self._tick_bytes, limit),
            reserve=np.zeros_like(limit),
            _guard=None,
        )
        super().carry_out(self._policing.served(decision, converted), commands)

        pace = tables.pace(self._row, self._shift, round(self._tick_bytes * (1 + self._trim)))
        entities: list[Entity] = [pace, *self._meters(decision)]
        changed = [entity for entity in entities if self._is_news(entity)]
        self._wanted |= {entity.key: entity for entity in changed}
        commands.writes += changed

    def restate(self, commands: Commands) -> None:
        commands.writes += self._wanted.values()
        super().restate(commands)

    def _weights(self, decision: Decision) -> Floats:
        """A guard passes drops down to the worse precedences. Without one, they are picked first, which tells
        only while the weights are near the loss that is needed."""
        if not (decision._guard and self._has_precedences):
            return decision.drop_weight
        duty = (self._dropped / (self._offered * decision.drop_weight + 1)).max()
        wanted = min(duty * _WEIGHT_GAIN + _LEAST_WEIGHT, _MOST_WEIGHT)
        if abs(wanted / self._weight_scale - 1) > _WORTH_A_RESIZE:
            self._weight_scale = wanted
        return decision.drop_weight * self._weight_scale

    def _resize(self, frame_bytes: float) -> None:
        """A buffer that is given in packets holds that many of the mean size."""
        self._frame_bytes = frame_bytes
        self._unit_bytes = frame_bytes if self._link.in_packets else 1.0
        self._buffer = self._link.buffer * self._unit_bytes
        self._shift = tick_shift(self._link.rate_bps, self._buffer, frame_bytes)
        self._tick_bytes = self._capacity * 2**self._shift * 1e-6
        self._least_bytes = least_buffer_bytes(self._link.rate_bps, self._shift)

    def _in_bytes(self, amount: Floats) -> Floats:
        return np.asarray(amount) * self._unit_bytes

    def _retrim(self) -> None:
        """Proportional and integral. A real queue above the virtual one means that the drain is too fast."""
        error = self._excess_byte_s / self._unreviewed_s / (self._capacity * self._settling_s)
        part = min(self._unreviewed_s / (_INTEGRAL_SETTLINGS * self._settling_s), 1.0)
        self._steady_trim = min(max(self._steady_trim - error * part, -_MOST_TRIM), _MOST_TRIM)
        self._trim = min(max(self._steady_trim - error, -_MOST_TRIM), _MOST_TRIM)
        self._unreviewed_s = self._excess_byte_s = 0.0

    def _meters(self, decision: Decision) -> list[MeterEntry]:
        """A class holds its cap, or its reserve, once it is that far ahead of the rate it is served at."""
        assured = np.asarray(decision.assured_bps) / 8
        served = np.minimum(assured + np.asarray(decision.share_bps) / 8, self._capacity)
        self._served = (
            served if self._served is None else self._served + (served - self._served) * _SHARE_GAIN
        )

        # A floor's meter stands, and so holds without the controller. A rate in a ratio must not be
        # exceeded either: that meter's bucket is set to what the real backlog leaves of the reserve.
        reserve = self._in_bytes(decision.reserve)
        left = reserve - self._backlog_bytes
        held = np.maximum(self._served + np.minimum(left, 0.0) / self._horizon_s, assured)
        steered = self._in_rate_ratio | (assured == 0)
        rates = np.where(steered, held, assured) * (reserve > 0)
        bursts = np.where(steered, np.maximum(left, reserve * _LEAST_OF_RESERVE), reserve)

        meters = []
        for position, slot in enumerate(self._slots):
            index = self._row * SLOTS_PER_ROW + slot
            if position in self._policing.classes:
                # A reserve's meter at the same rate would pass other packets of an overload than the cap's.
                meters.append(_meter("class_cap", index, *self._policing.meter(decision, position)))
                meters.append(_meter("class_reserve", index, *(_NO_CAP if reserve[position] else (0, 0))))
                continue
            cap, deadline_s = decision.cap_bytes[position], decision.deadline_s[position]
            cap_rate = cap / deadline_s if 0 < deadline_s < math.inf else self._served[position]
            cap_rate = max(cap_rate, _MOST_OF_ASSURED * assured[position])
            if cap == math.inf > deadline_s:  # beyond its share, it gets in only if the port drains in time
                cap_rate, cap = self._served[position], FULL_FRAME_BYTES
            meters.append(_meter("class_cap", index, *((cap_rate, cap) if cap < math.inf else _NO_CAP)))
            meters.append(_meter("class_reserve", index, rates[position], bursts[position]))
        return meters

    def _is_news(self, entity: Entity) -> bool:
        old = self._wanted.get(entity.key)
        if not isinstance(old, MeterEntry) or not isinstance(entity, MeterEntry):
            return old != entity
        return not (
            math.isclose(old.rate_bytes_per_s, entity.rate_bytes_per_s, rel_tol=_WORTH_A_RATE)
            and math.isclose(old.burst_bytes, entity.burst_bytes, rel_tol=_WORTH_A_BURST)
        )


def _meter(name: str, index: int, rate: float, burst: float) -> MeterEntry:
    """No frame conforms to a rate of 0. Any other rate lets a whole frame through."""
    return MeterEntry(name, index, math.ceil(rate), math.ceil(max(burst, FULL_FRAME_BYTES)) if rate else 0)
