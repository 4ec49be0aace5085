"""Looks after loss bounds where the switch's allowance cannot: it governs only the drops that are chosen."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, clamp
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.plan import Plan

_REPAYMENT = 0.9  # of the bound
_LONGEST_REPAYMENT_S, _SAVING_S = 10.0, 0.25
_SAVED_DROPS_PER_S = 2.0  # four, in a run of two seconds
_AIM_WITHIN_LOSS_BOUND = 0.7
_MOST_DUTY = 0.9  # the part of the time that the gate can be counted on to be open


class LossBounds:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._overdraft = np.zeros(shape)
        self.read_bounds()

    def read_bounds(self) -> None:
        plan = self._plan
        # The most that a group's worst class may lose, if its ratios are to hold together with its bounds.
        levels = np.where(plan.has_loss_bound & plan.loss.tied, plan.max_loss / plan.loss.factor, np.inf)
        self._highest_level = (
            np.where(plan.loss.together, levels, np.inf).min(axis=1) * _AIM_WITHIN_LOSS_BOUND
        )

    def review(self, load: Load, tally: Tally, is_tcp: Flags) -> None:
        """What a bounded class lost unchosen is charged to its allowance."""
        plan = self._plan
        unchosen = (tally.overflow_drops + tally.host_drops) * plan.has_loss_bound
        charged = np.where(
            plan.can_lose_more, tally.dropped_packets, unchosen
        )  # it meets overflow on purpose
        earning = load.steady.offered_packets * plan.max_loss * _REPAYMENT
        longest_s = np.where(
            is_tcp, _SAVING_S, _LONGEST_REPAYMENT_S
        )  # no care would spare it slow start's loss
        overdraft = self._overdraft + charged - earning * tally.elapsed_s
        self._overdraft = clamp(overdraft, -earning * _SAVING_S * plan.can_lose_more, earning * longest_s)

    @property
    def is_overdrawn(self) -> Flags:
        return self._overdraft > 0

    def allowance(self, load: Load) -> Floats:
        """Nothing, until the class has earned back what it lost unchosen.

        A slow class gets less than its bound, since the drops that the switch saves up would take it beyond.
        """
        plan, offered = self._plan, load.steady.offered_packets
        saved = _SAVED_DROPS_PER_S / (offered + TINY) * (plan.has_loss_bound & (offered > 0))
        return np.where(self.is_overdrawn, 0.0, np.maximum(plan.max_loss - saved, plan.max_loss / 2))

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
