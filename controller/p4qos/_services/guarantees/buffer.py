"""Divides the buffer: where dropping starts, who may use the last of it, and what each class keeps."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats
from p4qos._services.guarantees.delay import AIM_WITHIN_BOUND
from p4qos._services.guarantees.load import total
from p4qos._services.guarantees.plan import Plan

_GATE = 0.8  # of the buffer; the rest takes the backlog's excursions above the gate, while ratios are held
_PRECEDENCE_GATE, _PLAIN_GATE = 0.9, 0.98
_STAIRS = 0.5  # of the room above the gate; the classes' limits are spread over it, in order of loss
_LOWEST_GATE_FRAMES = 8  # with fewer, the link would run dry between drops
_RATE_RATIO_GATE = 0.7  # of the gate, so that such a class cannot crowd out the others' backlog
_FLOOR_RESERVE = 0.64  # of the class's part of the buffer, once it is beyond its floor
_RATE_RATIO_RESERVE = 0.5  # of the gate, among all classes
_ALL_RESERVES, _MOST_STRETCH = 0.8, 2.5  # of the buffer; times a class's part
_LEAST_RESERVE_FRAMES = 2


class Buffer:
    """Results are in the buffer's own unit, and rates in bytes per second."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._link = plan.policy.link
        # Where it does not matter who loses, tail drop will do, and the gate is the whole buffer.
        self._plain_gate = _PLAIN_GATE if (plan.protected | plan.urgent).any() else 1.0
        if plan.has_precedences.any():
            self._plain_gate = _PRECEDENCE_GATE
        self._gate = _GATE if (plan.loss.tied | plan.rate.tied).any() else self._plain_gate
        # A class under its floor also needs room to wait behind the urgent ones.
        unused = _ALL_RESERVES * plan.capacity / (plan.floor.sum() + TINY)
        self._stretch = min(max(unused, 1.0), _MOST_STRETCH) if plan.watches_floors else 1.0
        self._class_gate = np.where(plan.rate.tied, _RATE_RATIO_GATE, 1.0)
        rank = np.unique(plan.loss.factor, return_inverse=True)[1]
        self._stairs = 1 - (1 - self._gate) * _STAIRS * rank / max(rank.max(), 1)

    def gate_and_limit(self, headroom: Floats, sending: Flags) -> tuple[Floats, Floats]:
        """For the classes that fill the buffer. Overflow meets those that should lose most first.

        Ratios need room above the gate, while two of their classes are `sending`.
        """
        tied = self._plan.loss.among(sending) | self._plan.rate.among(sending)
        in_ratios = tied.any(axis=-1, keepdims=True)
        gate = np.where(in_ratios, self._gate * self._class_gate, self._plain_gate) * (1 - headroom)
        limit = np.where(in_ratios, self._stairs, 1.0) * (1 - headroom)
        return self.part(gate), self.part(limit)

    def part(self, fraction: Floats) -> Floats:
        return np.ceil(self._link.buffer * fraction)

    def gate_for_bounds(
        self, tied: Flags, admitted: Floats, frame_bytes: Floats, delay_factor: Floats
    ) -> Floats:
        """With a delay bound inside a ratio, the gate comes down until the whole group fits the bound."""
        plan = self._plan
        bounded = plan.has_delay_bound & tied
        if not bounded.any():
            return np.full(bounded.shape, np.inf)
        levels_s = np.where(bounded, plan.max_delay_s * AIM_WITHIN_BOUND / delay_factor, 1 / TINY)
        level_s = levels_s.min(axis=-1, keepdims=True)
        rates = (admitted + TINY) * plan.capacity / total(admitted + TINY)
        fits = total(self.in_units(rates * delay_factor * level_s * ~plan.urgent, frame_bytes))
        lowest = self.in_units(_LOWEST_GATE_FRAMES * frame_bytes, frame_bytes).max(axis=-1, keepdims=True)
        gate: Floats = np.ceil(np.maximum(fits, lowest) * self._class_gate)
        return gate

    def lowered(self, gate: Floats, frames: Floats, part: Floats) -> Floats:
        """By that part and that many full frames, but by no more than three quarters."""
        return np.maximum(np.ceil(gate * (1 - part)) - frames * self._link.full_frame, gate / 4)

    def delay_at_gate_s(self, admitted: Floats, frame_bytes: Floats, delay_factor: Floats) -> Floats:
        """Each class's wait, by Little's law, if the ratios hold and the port is as full as the gate."""
        per_second = total(self.in_units(admitted * delay_factor * ~self._plan.urgent, frame_bytes))
        return delay_factor * self._gate * self._link.buffer / (per_second + TINY)

    def reserve(
        self, floor: Floats, held: Floats, under: Flags, delay_s: Floats, frame_bytes: Floats
    ) -> Floats:
        """A class that is promised a rate is spared while its queue is short, so it can use that rate."""
        plan, buffer = self._plan, self._link.buffer
        part = buffer * floor / plan.capacity
        own_part = np.where(
            plan.rate.tied, buffer * self._gate * _RATE_RATIO_RESERVE / len(plan.floor), part * _FLOOR_RESERVE
        )
        rate = np.maximum(floor, held)
        reserve = np.where(plan.delay.tied, self.in_units(rate * delay_s, frame_bytes), own_part)
        within_bound = self.in_units((rate + TINY) * plan.max_delay_s * AIM_WITHIN_BOUND, frame_bytes)
        reserve = np.maximum(np.minimum(reserve, within_bound), part * under * self._stretch)
        least = self.least_reserve(frame_bytes)
        return np.ceil(np.maximum(reserve, least)) * (plan.rate.tied | (plan.floor > 0))

    def least_reserve(self, frame_bytes: Floats) -> Floats:
        return self.in_units(_LEAST_RESERVE_FRAMES * frame_bytes, frame_bytes)

    def in_bytes(self, amount: Floats, frame_bytes: Floats) -> Floats:
        return amount * frame_bytes if self._link.in_packets else amount

    def in_units(self, size_bytes: Floats, frame_bytes: Floats) -> Floats:
        return size_bytes / frame_bytes if self._link.in_packets else size_bytes
