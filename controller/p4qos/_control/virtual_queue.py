"""Puts a law's decisions into the terms of a switch whose ingress cannot see the real backlog.

The switch keeps a virtual queue instead (p4src/shared/virtual_queue.p4). This puts every threshold into
bytes, turns each class's cap and reserve into a meter, and trims the rate at which the virtual queue
drains so that it stays level with the real one. Where traffic enters by several pipes, `Pipes` divides
all that among them.

All the ports of one law are worked out together. What holds for a whole port has a class axis of length 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p4qos._control.commands import Commands, Snapshot
from p4qos._control.meters import Meters
from p4qos._control.overload import Admission, total
from p4qos._control.pipes import Pipes
from p4qos._control.policing import policed
from p4qos._laws.base import TINY, Decision, Flags, Floats, Sample, clamp
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity
from p4qos._pipeline.wire import IDLE_TICKS, PASSES_ALWAYS, PASSES_WITHIN_RESERVE, TICK_SHIFTS
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_LEAST_TICK_FRAMES = 4  # the first packet of a tick is never refused, so most must not be the first
_LEAST_LIMIT_TICKS = 2  # with less, a link under its rate could still overflow
_MOST_TRIM = 0.03  # a controller that dies leaves its last trim behind
_SETTLING_INTERVALS, _SETTLING_BUFFERS = 8, 4
_REVIEWS_PER_SETTLING = 4
_INTEGRAL_SETTLINGS = 4
_SIZE_MEMORY = 0.8  # from one review to the next
_WORTH_A_RESIZE = 0.04
_WEIGHT_GAIN, _LEAST_WEIGHT, _MOST_WEIGHT, _LOSS_MEMORY_S = 1.15, 0.1, 0.95, 0.4
_MOST_UNGUARDED_GATE, _MOST_UNGUARDED_LIMIT = 0.77, 0.96  # of the buffer
_WORTH_A_DRAIN, _WORTH_A_LEVEL = 0.005, 0.25  # for one pipe of several: of the link, and of a tick
_WORTH_A_SHORTER_TICK = 1.5  # times the drain that it needs, since the change empties the pipe's level


def tick_shift(link_bps: float, buffer_bytes: float, frame_bytes: float) -> int:
    """A tick lasts 2 to the power of this, in microseconds."""
    return int(_tick_shifts(link_bps / 8, buffer_bytes, frame_bytes))


def least_buffer_bytes(link_bps: float, shift: int) -> float:
    return _LEAST_LIMIT_TICKS * link_bps / 8e6 * (1 << shift)


def _tick_shifts(
    capacity: Floats | float, buffer_bytes: Floats | float, frame_bytes: Floats | float
) -> Floats:
    least_bytes = np.maximum(buffer_bytes / IDLE_TICKS, _LEAST_TICK_FRAMES * frame_bytes)
    least_us = np.maximum(least_bytes, FULL_FRAME_BYTES) * 1e6 / capacity
    return clamp(np.ceil(np.log2(least_us)), TICK_SHIFTS[0], TICK_SHIFTS[-1])


class VirtualQueues:
    def __init__(
        self, policy: Policy, rows: Sequence[int], slots: Sequence[int], pipes: Sequence[int]
    ) -> None:
        shape = (len(slots),) if len(rows) == 1 else (len(rows), len(slots))
        port = (*shape[:-1], 1)
        self._slots = list(slots)
        self._places = [(row, pipe) for pipe in pipes for row in rows]
        self._link = policy.link
        self._capacity = policy.link.rate_bps / 8
        self._settling_s = max(
            _SETTLING_INTERVALS * policy.interval_s,
            _SETTLING_BUFFERS * policy.link.buffer_bytes / self._capacity,
        )
        self._meters = Meters(policy, rows, slots, shape)
        self._pipes = Pipes(len(pipes), shape, self._capacity, self._settling_s) if len(pipes) > 1 else None
        self._has_loss_bound = np.array([each.max_loss is not None for each in policy.classes])

        self._is_weighted = policy.is_weighted  # then the reserves' meters divide the link
        self._has_precedences = any(each.precedences for each in policy.classes) and not policy.is_weighted
        self._offered = self._dropped = np.zeros(shape)  # packets, with the older ones faded
        self._weight_scale = np.full(port, _MOST_WEIGHT)

        self._trim = self._steady_trim = self._excess_byte_s = np.zeros(port)
        self._unreviewed_s = 0.0
        self._seen_bytes = self._seen_packets = np.zeros(port)  # with the older ones faded
        # In force, by pipe and port: the tick's shift, what drains in one, and what waits elsewhere.
        self._paces = np.zeros((3, len(pipes), *port))
        self._resize(np.full(port, float(FULL_FRAME_BYTES)))

    def observe(self, sample: Sample, snapshot: Snapshot) -> None:
        """Takes each sample before its decision is converted."""
        if self._has_precedences:
            fading = _LOSS_MEMORY_S / (_LOSS_MEMORY_S + sample.interval_s)
            self._offered = self._offered * fading + sample.offered_packets
            self._dropped = self._dropped * fading + sample.dropped_packets
        real = total(sample.backlog_bytes)
        excess = real - self._virtual_backlog(sample, snapshot, real)
        self._excess_byte_s = self._excess_byte_s + excess * sample.interval_s
        self._unreviewed_s += sample.interval_s
        is_due = self._unreviewed_s * _REVIEWS_PER_SETTLING >= self._settling_s
        if is_due:
            self._retrim()
        self._follow_sizes(sample, is_due=is_due)

    def convert(self, decision: Decision, commands: Commands) -> Decision:
        """Returns the decision for the profiles and the scheduler, and adds the other writes."""
        limit, gate = np.asarray(decision.limit), np.asarray(decision.gate)
        if decision._guard:  # the switch cannot keep the onset, so room is left for a sudden overload
            onset, most_gate = decision._guard.onset, self._link.buffer * _MOST_UNGUARDED_GATE
            gate = np.where(gate < limit, np.minimum(np.maximum(gate, onset), most_gate), gate)
            limit = np.maximum(limit, np.minimum(onset, self._link.buffer * _MOST_UNGUARDED_LIMIT))
        limit = np.maximum(limit * self._unit_bytes, self._least_bytes * (limit > 0))
        assured_bps = decision.assured_bps
        if decision.flow_limit_bps is not None:
            assured_bps = np.where(policed(decision), self._link.rate_bps, assured_bps)

        gate, weight = clamp(gate * self._unit_bytes, self._tick_bytes, limit), self._weights(decision)

        meters = self._meters
        meters.follow(decision, np.asarray(decision.reserve) * self._unit_bytes)
        if self._pipes is None:
            passes = self._passes(self._is_bounded(decision)) if self._is_weighted else np.zeros_like(limit)
            commands.writes += [*self._whole_paces(), *meters.changes()]
        else:
            weight, passes = self._divide(self._pipes, decision, (weight, gate, limit), commands)
        return replace(
            decision,
            assured_bps=assured_bps,
            drop_weight=weight,
            limit=limit,
            gate=gate,
            cap_bytes=clamp(self._cap_bytes(decision), self._tick_bytes, limit),
            reserve=passes,
            _guard=None,
            _counts_flows=False,
        )

    def restate(self, commands: Commands) -> None:
        commands.writes += self._pace_entries(range(len(self._places)))
        commands.writes += self._meters.in_force()

    def _divide(
        self, pipes: Pipes, decision: Decision, treatment: tuple[Floats, Floats, Floats], commands: Commands
    ) -> tuple[Floats, Floats]:
        """Takes the weight, the gate and the limit. Returns the weight, and what may pass the limit."""
        meters, weight, allowance = self._meters, treatment[0], np.asarray(decision.loss_allowance)
        always = self._is_bounded(decision)  # like a floor, it must not depend on a pipe's part
        if pipes.is_due:
            cap_rate, reserve_rate = meters.rates
            kept_rate = np.where(always, np.inf, reserve_rate * meters.floors)
            how = Admission(*treatment, allowance, cap_rate, reserve_rate, kept_rate)
            pipes.divide(how, meters.floors, self._tick_bytes)
        commands.writes += [*self._divided_paces(pipes), *meters.changes(pipes.meter_part)]
        if decision._guard:  # only then are the weights mere proportions
            weight, lenient = pipes.leniency(weight)
            always = always | lenient
        return weight, self._passes(always)

    def _is_bounded(self, decision: Decision) -> Flags:
        """The classes with a loss bound that may use all of the buffer."""
        guarded = decision._guard is not None
        bounded = (np.asarray(decision.loss_allowance) < 1) | self._has_loss_bound & guarded
        bounded = bounded & (np.asarray(decision.limit) >= self._link.buffer)
        # Under weights the level stands at the limit, since each tick lets in a frame of a flood.
        is_held_by_its_cap = (np.asarray(decision.deadline_s) < np.inf) & (self._is_weighted and guarded)
        either: Flags = bounded | is_held_by_its_cap
        return either

    def _passes(self, always: Flags) -> Floats:
        return np.where(always, PASSES_ALWAYS, PASSES_WITHIN_RESERVE * self._meters.floors)

    def _virtual_backlog(self, sample: Sample, snapshot: Snapshot, real: Floats) -> Floats:
        """A level falls a tick at a time, so on average it stands half a tick above the real one."""
        shift, drain, _ = self._paces
        if self._pipes is None or snapshot.pipes is None:
            self._meters.observe(sample, self._capacity / self._tick_bytes)
            level: Floats = np.reshape(snapshot.virtual_backlog, real.shape)
            return np.maximum(level - self._tick_bytes / 2, 0.0)
        counted = snapshot.pipes.offered_bytes[..., self._slots].swapaxes(0, 1)
        self._pipes.count(counted.reshape(*shift.shape[:-1], -1), sample, self._frame_bytes)
        is_active = self._pipes.is_active  # only packets bring a level up to date
        levels = np.maximum(snapshot.pipes.levels.T.reshape(drain.shape) - drain / 2, 0.0) * is_active
        self._pipes.compare(levels, real, self._link.buffer * self._unit_bytes, sample.interval_s)
        self._meters.observe(sample, (is_active * 1e6 / np.exp2(shift)).sum(axis=0))
        summed: Floats = levels.sum(axis=0)
        return summed

    def _cap_bytes(self, decision: Decision) -> Floats:
        """A class with a deadline and no cap may use its queue's part of what the port drains in time."""
        cap, deadline_s = np.asarray(decision.cap_bytes), np.asarray(decision.deadline_s)
        uncapped = (cap == np.inf) & (deadline_s < np.inf)
        if not np.count_nonzero(uncapped):
            return cap
        queues = total(np.diff(np.sort(decision.queue)) > 0) + 1
        return np.where(uncapped, deadline_s * self._capacity / queues - FULL_FRAME_BYTES, cap)

    def _weights(self, decision: Decision) -> Floats:
        """A guard passes drops down to the worse precedences. Without one, they are picked first, which tells
        only while the weights are near the loss that is needed."""
        if not (decision._guard and self._has_precedences):
            return decision.drop_weight
        duty = (self._dropped / (self._offered * decision.drop_weight + 1)).max(axis=-1, keepdims=True)
        wanted = np.minimum(duty * _WEIGHT_GAIN + _LEAST_WEIGHT, _MOST_WEIGHT)
        is_near = np.abs(wanted / self._weight_scale - 1) <= _WORTH_A_RESIZE
        self._weight_scale = np.where(is_near, self._weight_scale, wanted)
        return decision.drop_weight * self._weight_scale

    def _follow_sizes(self, sample: Sample, *, is_due: bool) -> None:
        """At each review, and at a port's first packets."""
        chosen = (self._seen_packets == 0) | is_due
        self._seen_bytes = self._seen_bytes + total(sample.admitted_bytes)
        self._seen_packets = self._seen_packets + total(sample.offered_packets - sample.dropped_packets)
        chosen &= self._seen_packets >= 1
        if not np.count_nonzero(chosen):
            return
        frame_bytes = self._seen_bytes / np.maximum(self._seen_packets, TINY)
        fading = np.where(chosen, _SIZE_MEMORY, 1.0)
        self._seen_bytes, self._seen_packets = self._seen_bytes * fading, self._seen_packets * fading
        chosen &= np.abs(frame_bytes / self._frame_bytes - 1) > _WORTH_A_RESIZE
        if np.count_nonzero(chosen):
            self._resize(np.where(chosen, frame_bytes, self._frame_bytes))

    def _resize(self, frame_bytes: Floats) -> None:
        """A buffer that is given in packets holds that many of the mean size."""
        self._frame_bytes: Floats = frame_bytes
        self._unit_bytes = frame_bytes if self._link.in_packets else np.ones_like(frame_bytes)
        buffer_bytes = self._link.buffer * self._unit_bytes
        #: By port.
        self.buffer_bytes: list[float] = buffer_bytes.ravel().tolist()
        self._shift = _tick_shifts(self._capacity, buffer_bytes, frame_bytes)
        self._tick_bytes = self._capacity * 1e-6 * np.exp2(self._shift)
        self._least_bytes = _LEAST_LIMIT_TICKS * self._tick_bytes

    def _retrim(self) -> None:
        """Proportional and integral. A real queue above the virtual one means that the drain is too fast."""
        error = self._excess_byte_s / (self._unreviewed_s * self._capacity * self._settling_s)
        part = min(self._unreviewed_s / (_INTEGRAL_SETTLINGS * self._settling_s), 1.0)
        self._steady_trim = clamp(self._steady_trim - error * part, -_MOST_TRIM, _MOST_TRIM)
        self._trim = clamp(self._steady_trim - error, -_MOST_TRIM, _MOST_TRIM)
        self._unreviewed_s, self._excess_byte_s = 0.0, np.zeros_like(error)

    def _whole_paces(self) -> list[Entity]:
        drain = np.rint(self._tick_bytes * (1 + self._trim))
        changed = (self._shift != self._paces[0]) | (drain != self._paces[1])
        self._paces[0], self._paces[1] = self._shift, drain
        return self._pace_entries(np.flatnonzero(changed).tolist())

    def _divided_paces(self, pipes: Pipes) -> list[Entity]:
        """A pipe with a small part has longer ticks, or most of its packets would be the first of one."""
        rate = pipes.drains()
        rates = np.array((rate, np.where(rate < self._capacity, rate / _WORTH_A_SHORTER_TICK, rate)))
        shift, drain, elsewhere = self._paces
        least, most = np.maximum(_tick_shifts(rates, 0.0, self._frame_bytes), self._shift)
        new_shift = clamp(shift, least, most)
        tick_s = np.exp2(new_shift) * 1e-6
        new_drain = rate * (1 + self._trim) * tick_s
        changed = (new_shift != shift) | (
            np.abs(new_drain - drain) > _WORTH_A_DRAIN * self._capacity * tick_s
        )
        changed |= np.abs(pipes.elsewhere - elsewhere) > _WORTH_A_LEVEL * self._tick_bytes
        np.copyto(self._paces, np.rint((new_shift, new_drain, pipes.elsewhere)), where=changed)
        return self._pace_entries(np.flatnonzero(changed).tolist())

    def _pace_entries(self, positions: Sequence[int]) -> list[Entity]:
        values = self._paces.reshape(3, -1).T.astype(np.int64).tolist() if positions else []
        return [tables.pace(*self._places[at], *values[at]) for at in positions]
