"""Looks after loss bounds where the switch's allowance cannot: it governs only the drops that are chosen."""

from __future__ import annotations

import math

import numpy as np

from p4qos._laws.base import TINY, Floats, Sample, backlog_of, clamp
from p4qos._services.guarantees.load import Load, total
from p4qos._services.guarantees.plan import Plan

_REPAYMENT = 0.9  # of the bound
_LONGEST_REPAYMENT_S = 10.0
_LEAST_HEADROOM, _MOST_HEADROOM = 0.04, 0.45  # of the buffer
_ROOM_PER_BURST = 2  # the next burst of an urgent class may be longer than any seen
_HEADROOM_GROWTH = 2.0  # at each review that follows an overflow
_HEADROOM_MEMORY_S = 20.0
_AIM_WITHIN_LOSS_BOUND = 0.7
_MOST_DUTY = 0.9  # the part of the time that the gate can be counted on to be open


class LossBounds:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._overflowed = np.zeros(shape)
        self._overdraft = np.zeros(shape)
        self._bursts_count = plan.urgent & plan.has_loss_bound
        #: The part of the buffer that only classes with a loss bound or a floor may use.
        self.headroom: Floats = np.full((*shape[:-1], 1), _LEAST_HEADROOM if plan.protected.any() else 0.0)
        # The most that a group's worst class may lose, if its ratios are to hold together with its bounds.
        levels = np.where(plan.has_loss_bound & plan.loss.tied, plan.max_loss / plan.loss.factor, np.inf)
        self._highest_level = (
            np.where(plan.loss.together, levels, np.inf).min(axis=1) * _AIM_WITHIN_LOSS_BOUND
        )

    def count(self, sample: Sample) -> None:
        self._overflowed += sample.overflow_drops + sample.host_drops

    def review(self, sample: Sample, load: Load, elapsed_s: float) -> None:
        """What a bounded class lost unchosen is charged to its allowance, and wins it more of the buffer."""
        plan = self._plan
        overflowed = self._overflowed * plan.has_loss_bound
        self._overflowed[...] = 0
        earning = load.steady.offered_packets * plan.max_loss * _REPAYMENT
        overdraft = self._overdraft + overflowed - earning * elapsed_s
        self._overdraft = clamp(overdraft, 0.0, earning * _LONGEST_REPAYMENT_S)
        change = np.where(total(overflowed) > 0, _HEADROOM_GROWTH, math.exp(-elapsed_s / _HEADROOM_MEMORY_S))
        burst = total(backlog_of(sample, plan.policy.link) * self._bursts_count)
        least = np.maximum(burst * (_ROOM_PER_BURST / plan.policy.link.buffer), _LEAST_HEADROOM)
        self.headroom = clamp(self.headroom * change, least, _MOST_HEADROOM)

    def allowance(self) -> Floats:
        """Nothing, until the class has earned back what it lost unchosen."""
        return np.where(self._overdraft > 0, 0.0, self._plan.max_loss)

    def shift_loss_away(self, load: Load, weights: Floats) -> Floats:
        """Lowers the weights of a group with a bound in it, if other classes can take the rest."""
        limited = self._highest_level < 1
        if not limited.any():
            return weights
        steady = load.steady
        others = weights * ~(limited | self._plan.has_loss_bound)
        own_part = total(steady.offered_bytes * weights * np.where(limited, self._highest_level, 0.0))
        rest = total(steady.offered_bytes) - self._plan.capacity - own_part
        others_can = rest < total(steady.offered_bytes * others) * _MOST_DUTY
        duty = total(steady.dropped_packets * (others > 0)) / total(steady.offered_packets * others + TINY)
        return weights * np.where(others_can, np.minimum(self._highest_level / (duty + TINY), 1.0), 1.0)
