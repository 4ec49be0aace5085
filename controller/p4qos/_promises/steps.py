"""A value that changes in the course of a run, such as a link's rate or a floor that is a part of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from p4qos._laws.base import Floats


@dataclass(frozen=True, eq=False)
class Steps:
    edges_s: Floats  # where each step begins, and where the last one ends
    values: Floats

    def means(self, start_s: Floats, seconds: Floats, most: Floats | None = None) -> Floats:
        """In each of these windows, which are in order. At no instant does it count for more than `most`."""
        cuts_s = np.union1d(self.edges_s, np.concatenate([start_s, start_s + seconds]))
        middles_s = (cuts_s[1:] + cuts_s[:-1]) / 2
        window = np.searchsorted(start_s, middles_s) - 1
        inside = (window >= 0) & (middles_s < (start_s + seconds)[window])
        window, lengths_s = window[inside], np.diff(cuts_s)[inside]
        values = self.values[np.searchsorted(self.edges_s[1:-1], middles_s[inside])]
        if most is not None:
            values = np.minimum(values, most[window])
        means: Floats = np.bincount(window, values * lengths_s, len(start_s)) / seconds
        return means

    def mean(self, start_s: Floats, seconds: Floats) -> float:
        """Over all those windows. It is exact where the value is the same throughout."""
        means = self.means(start_s, seconds)
        mean = float(means @ seconds / seconds.sum())
        same = self.values[np.isclose(self.values, mean, rtol=1e-9, atol=0)]
        return float(same[0]) if len(same) else mean

    def listed(self) -> list[list[float]]:
        """[start, end, value] of each step that has one. Equal neighbours are one step."""
        firsts = np.flatnonzero(np.diff(self.values, prepend=np.nan) != 0)
        ends_s = self.edges_s[np.append(firsts[1:], len(self.values))]
        rows = np.column_stack([self.edges_s[firsts], ends_s, self.values[firsts]])
        listed: list[list[float]] = rows[~np.isnan(rows[:, 2])].tolist()
        return listed
