"""Divides the link: what is assured to floors and to urgent classes, and the rates in a rate ratio."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, clamp
from p4qos._services.guarantees.load import Load, total
from p4qos._services.guarantees.plan import Plan

_RATE_MARGIN = 1.05  # times the mean rate, for a class that may not lose
_LEAST_PART = 0.01  # a scheduler treats no assured rate at all as another kind of queue
_SUSTAINED_S = 0.4  # a burst that is shorter does not make a loss bound hopeless
_TCP_S = 2.0
_REPAY_RECENTS = 10  # bytes that a class is owed are repaid over this many spans of the recent average
_MOST_LEAN = 0.1  # of the class's rate
_ACTIVE_SHARE = 0.01  # of the group's bytes
_OFF_RATIO = 1.01  # a class whose bounds need this multiple of its fair rate has left its ratio


class RateLaw:
    """All rates are in bytes per second."""

    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._debt = np.zeros(shape)
        self._sustained = np.zeros(shape)
        self._overdrawn_s = np.zeros(shape)
        #: The floors in force.
        self.floor: Floats = np.broadcast_to(plan.floor, shape)
        #: What the loss bounds need, where they outrank the floors.
        self.needed: Floats = np.zeros(shape)
        #: Classes that offer more than the link, so that no sacrifice could keep their loss bound.
        self.hopeless: Flags = np.zeros(shape, dtype=np.bool_)
        #: The rate of each class in a rate ratio; 0 for the others.
        self.held: Floats = np.zeros(shape)
        #: Classes whose bounds need more than their ratio gives them.
        self.off_ratio: Flags = np.zeros(shape, dtype=np.bool_)

    def spare(self, floor: Floats) -> Floats:
        """What these floors leave of the link."""
        return np.maximum(self._plan.capacity - total(floor), self._plan.capacity * _LEAST_PART)

    def assured(self, floor: Floats) -> Floats:
        """The urgent classes split what the floors leave. Beyond their part, they still come first."""
        urgent = self._plan.urgent
        assured = floor + urgent * self.spare(floor) / max(int(urgent.sum()), 1)
        return assured * np.minimum(self._plan.capacity / (total(assured) + TINY), 1.0)

    def make_room_for_loss_bounds(
        self, load: Load, elapsed_s: float, is_tcp: Flags, overdrawn: Flags
    ) -> None:
        """Where rate gives way to loss, the other floors shrink to what the loss bounds leave.

        TCP offers whatever it is given, so to give it what it offers would leave the floors nothing. It gets
        room only once it is `overdrawn` for some time: slow start overflows any buffer once.
        """
        plan = self._plan
        needed = load.steady.offered_bytes * (1 - plan.max_loss)
        self._sustained += (needed - self._sustained) * (elapsed_s / (elapsed_s + _SUSTAINED_S))
        self.hopeless = plan.has_loss_bound & (self._sustained > plan.capacity)
        if plan.gives_way("rate", to="loss"):
            kept = plan.has_loss_bound & ~self.hopeless
            self._overdrawn_s = clamp(
                self._overdrawn_s + np.where(overdrawn, elapsed_s, -elapsed_s), 0.0, 2 * _TCP_S
            )
            gets_room = kept & (~is_tcp | (self._overdrawn_s > _TCP_S))
            self.needed = np.minimum(needed * _RATE_MARGIN, plan.capacity) * gets_room
            left = plan.capacity - total(np.maximum(self.needed, plan.floor) * kept)
            claimed = total(np.minimum(plan.floor, load.steady.offered_bytes) * ~kept)
            part = clamp(left / (claimed + TINY), _LEAST_PART, 1.0)
            self.floor = plan.floor * np.where(kept | (claimed == 0), 1.0, part)

    def hold_ratios(self, load: Load, sent_bytes: Floats, expected_loss: Floats) -> None:
        """A group gets what its classes would under their drop weights, and divides that in its ratios."""
        plan = self._plan
        factor, together = plan.rate.factor, plan.rate.together
        offered = load.steady.offered_bytes
        active = load.recent.offered_bytes > (load.recent.offered_bytes @ together) * factor * _ACTIVE_SHARE
        weight = (factor * active) @ together + TINY
        level = (offered * (1 - expected_loss)) @ together / weight

        # The whole group rises until its bounds are met, as far as the link allows.
        least = np.maximum(np.minimum(self.floor, offered), offered * (plan.has_loss_bound & ~self.hopeless))
        needed = plan.rate.largest(least / factor)
        possible = (plan.capacity - total(least) + least @ together) / weight
        fair = factor * clamp(np.maximum(level, np.minimum(needed, possible)), 0.0, plan.capacity)
        self.off_ratio = plan.rate.tied & (least > fair * _OFF_RATIO)

        # As with drops, an account of the bytes that each class is owed takes out the scheduler's error.
        share = factor * active / weight
        scale = fair * (_REPAY_RECENTS * load.recent_s) + TINY
        debt = self._debt + share * (sent_bytes @ together) - sent_bytes
        debt = clamp(debt, -scale * _MOST_LEAN, scale * _MOST_LEAN)
        self._debt = debt - share * (debt @ together)
        lean = clamp(self._debt / scale, -_MOST_LEAN, _MOST_LEAN)
        self.held = np.maximum(fair * (1 + lean), least) * plan.rate.tied
