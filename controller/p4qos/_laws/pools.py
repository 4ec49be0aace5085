"""Divides a link by weight. Classes that ratios chain together share one pool of their weights."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Floats, clamp
from p4qos._policy.conflicts import RATIO_KINDS, tied_to, ties
from p4qos._policy.model import Policy


class Pools:
    """Arrays have a value for each class. A pool's figure stands at each of its classes."""

    def __init__(self, policy: Policy) -> None:
        chains = [tie for kind in RATIO_KINDS for tie in ties(policy, kind)]
        reached = [tied_to(name, chains) for name in policy.names]
        #: `values @ together` sums by pool.
        self.together = np.array([[name in each for name in policy.names] for each in reached], np.float64)
        self.size: Floats = self.together.sum(axis=0)
        self.weight: Floats = np.array([each.weight for each in policy.classes]) @ self.together

    def level(self, least: Floats, most: Floats, capacity: Floats | float) -> Floats:
        """At which the pools fill the capacity, if each takes its weight times it, within its two limits.

        The limits are by class, and finite. With capacity to spare, any one pool could take all of that.
        """
        weight = self.weight / self.size
        low, high = least @ self.together / self.size, most @ self.together / self.size
        starts, stops = low / weight, high / weight

        # What they take together is linear between the levels at which a pool starts or stops growing.
        corners = np.concatenate((starts, stops), axis=-1)
        taken = clamp(corners[..., None] * weight, low[..., None, :], high[..., None, :]).sum(axis=-1)
        corner = np.where(taken <= capacity, corners, 0.0).max(axis=-1, keepdims=True)
        spare = capacity - clamp(corner * weight, low, high).sum(axis=-1, keepdims=True)
        slope = (weight * ((starts <= corner) & (corner < stops))).sum(axis=-1, keepdims=True)
        level: Floats = corner + np.maximum(spare, 0.0) / np.maximum(slope, weight.min())
        return level

    def shares(self, least: Floats, most: Floats, capacity: Floats | float) -> Floats:
        """What each pool takes at that level."""
        unlimited = self.weight * self.level(least, most, capacity)
        return clamp(unlimited, least @ self.together, most @ self.together)
