"""Joins what the managed ports on one way saw of each packet. They report in batches, in any order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from p4qos._control.witness import DROPPED, Packets
from p4qos._laws.base import Flags, Ints

Rows = NDArray[np.void]

_SIGHTING = [
    ("journey", "u8"),
    ("arrival_s", "f8"),
    ("delay_s", "f8"),
    ("size_bytes", "u4"),
    ("traffic_class", "u1"),
    ("fate", "u1"),
    ("moved", "?"),
    ("excess", "?"),  # beyond a ceiling, and so no part of the promise
]


class Journeys:
    """A journey has its packet's time and class at the first hop, and its fate at the last that it reached.

    `delay_s` is the sum of its `waits_s`.
    """

    def __init__(self, hops: int) -> None:
        self._row = np.dtype([*_SIGHTING, ("last_hop", "u1"), ("waits_s", "f8", (hops,))])
        self._sightings: list[list[Rows]] = [[np.zeros(0, _SIGHTING)] for _ in range(hops)]
        self._under_way = [np.zeros(0, self._row) for _ in range(hops)]  # by the hop that they left last

    def add(self, hop: int, packets: Packets, policed: Flags, chosen: Ints) -> None:
        rows = np.zeros(len(chosen), _SIGHTING)
        for name, _ in _SIGHTING[:-1]:
            rows[name] = getattr(packets, name)[chosen]
        rows["excess"] = policed[chosen] | rows["moved"] & (hop > 0)
        self._sightings[hop].append(rows)

    def ended(self) -> Iterator[Rows]:
        """Those that have left the last hop or been dropped, since the last call."""
        for hop, batches in enumerate(self._sightings):
            seen = np.concatenate(batches)
            if hop:
                before = self._under_way[hop - 1]
                own, theirs = _pairs(before["journey"], seen["journey"])
                rows, self._under_way[hop - 1] = before[own], np.delete(before, own)
                seen, batches[:] = seen[theirs], [np.delete(seen, theirs)]
                rows["delay_s"] += seen["delay_s"]
                rows["excess"] |= seen["excess"]
                rows["fate"] = np.maximum(rows["fate"], seen["fate"])
            else:
                rows, batches[:] = np.zeros(len(seen), self._row), [seen[:0]]
                for name, _ in _SIGHTING:
                    rows[name] = seen[name]
            rows["last_hop"], rows["waits_s"][:, hop] = hop, seen["delay_s"]
            is_over = (rows["fate"] == DROPPED) | (hop == len(self._sightings) - 1)
            self._under_way[hop] = np.concatenate([self._under_way[hop], rows[~is_over]])
            yield rows[is_over]

    def unfinished(self) -> Rows:
        """Those that one hop sent and the next has not seen."""
        return np.concatenate(self._under_way)


def _pairs(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """The positions of equal numbers, in the order of `left`. Identical frames stay in order."""
    by_left, by_right = np.argsort(left, kind="stable"), np.argsort(right, kind="stable")
    left, right = left[by_left], right[by_right]
    partner = np.searchsorted(right, left) + np.arange(len(left)) - np.searchsorted(left, left)
    found = np.flatnonzero(partner < np.searchsorted(right, left, side="right"))
    found = found[np.argsort(by_left[found])]
    return by_left[found], by_right[partner[found]]
