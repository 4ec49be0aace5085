"""Divides the buffer: where dropping starts, who may use the last of it, and what each class keeps."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Floats
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._services.guarantees.delay import AIM_WITHIN_BOUND
from p4qos._services.guarantees.load import total
from p4qos._services.guarantees.plan import Plan

_GATE = 0.8  # of the buffer; the rest takes the backlog's excursions above the gate
_STAIRS = 0.5  # of the room above the gate; the classes' limits are spread over it, in order of loss
_LOWEST_GATE_FRAMES = 8  # with fewer, the link would run dry between drops
_RATE_RATIO_GATE = 0.7  # of the gate, so that such a class cannot crowd out the others' backlog
_FLOOR_RESERVE = 0.8  # of the class's part of the gate
_RATE_RATIO_RESERVE = 0.5  # of the gate, among all classes
_LEAST_RESERVE_FRAMES = 2


class Buffer:
    """Results are in the buffer's own unit, and rates in bytes per second."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._link = link = plan.policy.link
        # Where it does not matter who loses, tail drop will do, and the gate is the whole buffer.
        favoured = plan.protected | plan.loss.tied | plan.rate.tied | plan.urgent
        chooses = plan.has_precedences or favoured.any()
        self._gate = float(np.ceil(link.buffer * _GATE)) if chooses else link.buffer
        self._class_gate = np.where(plan.rate.tied, _RATE_RATIO_GATE, 1.0)
        rank = np.unique(plan.loss.factor, return_inverse=True)[1]
        self._stairs = 1 - (1 - self._gate / link.buffer) * _STAIRS * rank / max(rank.max(), 1)

    def limit(self, headroom: Floats) -> Floats:
        """Overflow meets the classes that should lose most first, and those with a bound last."""
        part: Floats = np.where(self._plan.protected, 1.0, self._stairs * (1 - headroom))
        return np.ceil(self._link.buffer * part)

    def gate(self, headroom: Floats, admitted: Floats, frame_bytes: Floats, delay_factor: Floats) -> Floats:
        """With a delay bound inside a ratio, the gate comes down until the whole group fits the bound."""
        plan = self._plan
        bounded = plan.has_delay_bound & plan.delay.tied
        gate = self._gate * (1 - headroom)
        if bounded.any():
            level_s = (plan.max_delay_s * AIM_WITHIN_BOUND / delay_factor)[bounded].min()
            rates = (admitted + TINY) * plan.capacity / total(admitted + TINY)
            fits = total(self._units(rates * delay_factor * level_s * ~plan.urgent, frame_bytes))
            lowest = self._units(_LOWEST_GATE_FRAMES * frame_bytes, frame_bytes).max(axis=-1, keepdims=True)
            gate = np.minimum(gate, np.maximum(fits, lowest))
        return np.ceil(gate * self._class_gate)

    def lowered(self, gate: Floats, frames: Floats) -> Floats:
        """That many full frames lower, but by no more than half."""
        return np.maximum(gate - frames * self._link.full_frame, gate / 2)

    def delay_at_gate_s(self, admitted: Floats, frame_bytes: Floats, delay_factor: Floats) -> Floats:
        """Each class's wait, by Little's law, if the ratios hold and the port is as full as the gate."""
        per_second = total(self._units(admitted * delay_factor * ~self._plan.urgent, frame_bytes))
        return delay_factor * self._gate / (per_second + TINY)

    def reserve(self, floor: Floats, held: Floats, delay_s: Floats, frame_bytes: Floats) -> Floats:
        """A class that is promised a rate is spared while its queue is short, so it can use that rate."""
        plan = self._plan
        own_part = np.where(
            plan.rate.tied,
            self._gate * _RATE_RATIO_RESERVE / len(plan.floor),
            self._gate * _FLOOR_RESERVE * floor / plan.capacity,
        )
        rate = np.maximum(floor, held)
        reserve = np.where(plan.delay.tied, self._units(rate * delay_s, frame_bytes), own_part)
        within_bound = self._units((rate + TINY) * plan.max_delay_s * AIM_WITHIN_BOUND, frame_bytes)
        least = self._units(_LEAST_RESERVE_FRAMES * frame_bytes, frame_bytes)
        promised = plan.rate.tied | (plan.floor > 0)
        return np.ceil(np.maximum(np.minimum(reserve, within_bound), least)) * promised

    def cap_bytes(self, rate: Floats, deadline_s: Floats) -> Floats:
        """The backlog that `rate` clears within the deadline, after a frame that is already being sent."""
        return np.maximum((rate + TINY) * (deadline_s - FULL_FRAME_BYTES / self._plan.capacity), 1.0)

    def _units(self, size_bytes: Floats, frame_bytes: Floats) -> Floats:
        return size_bytes / frame_bytes if self._link.in_packets else size_bytes
