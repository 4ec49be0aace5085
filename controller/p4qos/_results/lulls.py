"""Finds the lulls in a class's arrivals that a window's total hides."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Floats, Ints
from p4qos._results.bins import count

_PARTS = 10  # of a window
_SIGMAS = 3.3  # a part with fewer packets than chance allows is a lull


class Lulls:
    def __init__(self, edges_s: Floats, classes: int) -> None:
        """`edges_s` are those of the windows."""
        self._edges_s, self._classes = edges_s, classes
        self._packets = np.zeros((len(edges_s), classes, _PARTS))

    def add(self, cells: Ints, arrival_s: Floats) -> None:
        """`cells` are by window and class."""
        position = np.interp(arrival_s, self._edges_s, np.arange(len(self._edges_s))) - cells // self._classes
        count(self._packets, cells * _PARTS + (position * _PARTS).astype(np.int64).clip(0, _PARTS - 1))

    def depth(self) -> Floats:
        """By window and class: the rate in its deepest lull, over its mean rate; 1 where there is none."""
        least, mean = self._packets[:-1].min(axis=2), self._packets[:-1].mean(axis=2)
        return np.where(least < mean - _SIGMAS * np.sqrt(mean), least / np.maximum(mean, 1), 1.0)
