"""Sums of a port's packets over stretches of time of one length."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p4qos._control.witness import DROPPED
from p4qos._laws.base import Flags, Floats, Ints


class Bins:
    """Arrays have a row for each bin and a column for each class, and some a layer for each fate.

    Bins meet at the end of the warm-up, and `first` is the one that starts there. The last row is no bin: it
    takes whatever comes after the run's end. A packet counts at the time of its arrival, but in `left_bytes`.
    Bins also start anew at each of `cuts_s`.
    """

    def __init__(
        self, width_s: float, classes: int, duration_s: float, warmup_s: float, cuts_s: Sequence[float] = ()
    ) -> None:
        self._width_s, self._classes = width_s, classes
        self._duration_s, self._warmup_s = duration_s, warmup_s
        self.first = math.ceil(warmup_s / width_s - 1e-9)
        edges_s = [(warmup_s + np.arange(-self.first, 0) * width_s).clip(0)]
        for start_s, end_s in pairwise([warmup_s, *(each for each in cuts_s if each > warmup_s), duration_s]):
            edges_s.append(
                start_s + np.arange(max(1, math.ceil((end_s - start_s) / width_s - 1e-9))) * width_s
            )
        self.edges_s = np.concatenate([*edges_s, [duration_s]])
        self._is_even, self._last = len(edges_s) == 2, len(self.edges_s) - 1
        self.packets, self.bytes = np.zeros((2, self._last + 1, classes, 3))
        self.delay_sum_s, self.delay_max_s, self.left_bytes = np.zeros((3, self._last + 1, classes))

    def add(
        self, classes: Ints, size: Floats, arrival_s: Floats, delay_s: Floats, fate: NDArray[Any]
    ) -> Ints:
        """Gives each packet's cell, for `count`. A dropped packet's delay must be 0."""
        cells = self._bin(arrival_s) * self._classes + classes
        by_fate = cells * 3 + fate
        count(self.packets, by_fate)
        count(self.bytes, by_fate, size)
        count(self.delay_sum_s, cells, delay_s)
        np.maximum.at(self.delay_max_s.reshape(-1), cells, delay_s)
        left_cells = self._bin(arrival_s + delay_s) * self._classes + classes
        count(self.left_bytes, left_cells, size * (fate != DROPPED))
        return cells

    def _bin(self, time_s: Floats) -> Ints:
        if self._is_even:
            bins = np.floor((time_s - self._warmup_s) / self._width_s).astype(np.int64) + self.first
        else:
            bins = np.searchsorted(self.edges_s, time_s, side="right").astype(np.int64) - 1
        np.clip(bins, 0, self._last - 1, out=bins)
        bins[time_s >= self._duration_s] = self._last
        return bins


def count(totals: Floats, cells: Ints, weights: Floats | Flags | None = None) -> None:
    """A batch spans few of a long run's cells, and only those are touched."""
    if len(cells):
        lowest = cells.min()
        sums = np.bincount(cells - lowest, weights)
        totals.reshape(-1)[lowest : lowest + len(sums)] += sums
