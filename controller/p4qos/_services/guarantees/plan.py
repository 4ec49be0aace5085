"""What follows from the policy alone: each class's role, and which promise wins where two meet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from p4qos._laws.base import Flags, Floats
from p4qos._laws.pools import Pools
from p4qos._policy.model import Concern, Policy

_STRICT_LOSS = 0.02


@dataclass(frozen=True)
class Ratios:
    """The classes that one kind of ratio ties together."""

    factor: Floats  # each class's figure, relative to the largest in its group
    together: Floats  # [i, j] is 1 where i and j are in one group, so `values @ together` sums by group
    tied: Flags  # whether the class is in a group of more than one

    @classmethod
    def of(cls, policy: Policy, kind: Literal["delay", "loss", "rate"]) -> Ratios:
        factor = np.ones(len(policy.classes))
        group = np.arange(len(policy.classes))
        for index, traffic_class in enumerate(policy.classes):
            if (ratio := getattr(traffic_class, kind)) is not None:
                other = policy.names.index(ratio.of)
                joining = group == group[index]
                if not joining[other]:
                    factor[joining] *= ratio.factor * factor[other] / factor[index]
                    group[joining] = group[other]
        together = (group[:, None] == group).astype(np.float64)
        return cls(factor / (together * factor).max(axis=1), together, together.sum(axis=1) > 1)

    def among(self, sending: Flags) -> Flags:
        """The classes that are tied to another that is sending."""
        return sending & (sending @ self.together > 1)

    def largest(self, values: Floats) -> Floats:
        """For each class, the largest value in its group. None may be negative."""
        largest: Floats = np.maximum.reduce(values[..., None] * self.together, axis=-2)
        return largest


class Plan:
    """Rates are in bytes per second. A bound that is absent, or outranked by a ratio, has no effect."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.capacity = policy.link.rate_bps / 8
        self.full_frame_bytes = policy.link.full_frame_bytes
        self.delay = Ratios.of(policy, "delay")
        self.loss = Ratios.of(policy, "loss")
        self.rate = Ratios.of(policy, "rate")

        self.max_delay_s = self._bound("max_delay_s", np.inf, "delay", self.delay.tied)
        self.max_loss = self._bound("max_loss", 1.0, "loss", self.loss.tied | self.rate.tied)
        any_ratio = self.delay.tied | self.loss.tied | self.rate.tied
        self.floor = self._bound("min_rate_bps", 0.0, "rate", any_ratio) / 8

        ceilings = np.array([each.max_rate_bps or np.inf for each in policy.classes])
        #: The most that each class can get.
        self.most: Floats = np.minimum(ceilings / 8, self.capacity)
        self.shaped = np.array([each.is_shaped for each in policy.classes])
        self.has_ceilings = bool(np.isfinite(ceilings).any())
        self.pools = Pools(policy) if policy.is_weighted else None

        self.has_delay_bound = self.max_delay_s < np.inf
        self.has_loss_bound = self.max_loss < 1
        self.has_precedences = np.array([bool(traffic_class.precedences) for traffic_class in policy.classes])
        #: May use all of the buffer while it keeps within its due.
        self.protected = self.has_loss_bound | (self.floor > 0)
        #: Has no loss allowance, because its shaper or its delay bound outranks any bound on its loss.
        self.drops_at_its_cap = self.has_delay_bound & self.gives_way("loss", to="delay") | self.shaped
        #: Served ahead of all others. A class in a delay or rate ratio has to wait its turn instead.
        self.urgent = self.has_delay_bound & ~self.delay.tied & ~self.rate.tied
        #: Has a delay bound, and is served ahead of the others only while its ratio is not being tested.
        self.waits_its_turn = self.has_delay_bound & ~self.urgent
        #: Served at whatever rate gives it its delay.
        self.steered = ~self.urgent & ~self.rate.tied
        #: Cannot afford to lose one burst.
        self.strict = self.max_loss <= _STRICT_LOSS
        #: Has a loose loss bound, and can make room for another class that needs it more.
        others = self.protected.sum() > 1
        self.can_lose_more = self.has_loss_bound & ~self.strict & others
        self.has_ratios = bool(any_ratio.any())
        self.watches_floors = bool(self.urgent.any() and (self.floor * ~self.urgent).any())
        self.last_rank = int(self.has_delay_bound.sum())
        self._order()

    def rebound(self, policy: Policy) -> None:
        """Other values of the same delay and loss bounds. Each class keeps its role."""
        self.policy = policy
        self.max_delay_s = self._bound("max_delay_s", np.inf, "delay", self.delay.tied)
        self.max_loss = self._bound("max_loss", 1.0, "loss", self.loss.tied | self.rate.tied)
        self._order()

    def _order(self) -> None:
        """The shortest bound is served first: no other fixed order meets more of them."""
        self.longest_bound_s = max(traffic_class.max_delay_s or 0.0 for traffic_class in self.policy.classes)
        self.rank = np.argsort(np.argsort(self.max_delay_s, kind="stable"))
        self.priority = np.where(self.urgent, self.rank, self.last_rank)
        #: [i, j] is 1 where i is served before the urgent class j.
        self.ahead = ((self.priority[:, None] < self.priority) & self.urgent).astype(np.float64)

    def part(self, frame_bytes: Floats) -> Floats:
        """Each class's part of the buffer: its floor's, or what its delay bound can use of an equal part."""
        link = self.policy.link
        in_time = self.capacity * self.max_delay_s / (link.buffer * (frame_bytes if link.in_packets else 1))
        equal: Floats = np.minimum(in_time, 1 / len(self.floor)) * self.urgent
        return np.maximum(self.floor / self.capacity, equal)

    def gives_way(self, first: Concern, to: Concern) -> bool:
        return self.policy.relax.index(first) < self.policy.relax.index(to)

    def _bound(self, name: str, absent: float, concern: Concern, in_ratio: Flags) -> Floats:
        stated = (getattr(traffic_class, name) for traffic_class in self.policy.classes)
        values = np.array([absent if value is None else value for value in stated], dtype=np.float64)
        return np.where(in_ratio & self.gives_way(concern, to="ratios"), absent, values)
