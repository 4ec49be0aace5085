"""Chooses the loads that `margin` tries. The choice never depends on how many run at once."""

from __future__ import annotations

import math
from collections.abc import Mapping

from p4qos._results.margin import State

PRECISION = 1.0125  # the edge is known once a load that holds and one that does not are this close
_STRIDE = 2.0
_PARTS = 4  # into which a round divides the gap at the edge
_BELOW, _ABOVE = (0.25, 0.5, 0.75, 0.9, 0.96), (1.04, 1.1, 1.25, 1.5)
_NEAR = 0.3  # of its distance from the edge: a load that is this near to one that was tried is left out
_BEYOND_A_FAILURE = 4.0  # times the first load, where everything up to that has failed


def next_loads(tried: Mapping[float, State], first: float, least: float, most: float) -> list[float]:
    """There are none when the search is over.

    It strides to a load that holds and a higher one that does not, and closes in on the edge between them.
    Then it looks to both sides, since more load can also mend a guarantee, and goes on from any that holds.
    """
    if not tried:
        return [first]

    def new(*loads: float) -> list[float]:
        within = (min(max(float(f"{load:.4g}"), least), most) for load in loads)
        return [load for load in dict.fromkeys(within) if load not in tried]

    def highest(wanted: State) -> float | None:
        return max((load for load, state in tried.items() if state == wanted), default=None)

    def into_the_gap(low: float) -> list[float]:
        gap = min((load for load in tried if load > low), default=low) / low
        return new(*(low * gap ** (part / _PARTS) for part in range(1, _PARTS))) if gap > PRECISION else []

    lower, higher = new(min(tried) / _STRIDE), new(max(tried) * _STRIDE)
    if (edge := highest("held")) is None:
        if set(tried.values()) == {"not_exercised"}:
            return higher or lower
        if (idle := highest("not_exercised")) is not None and (closer := into_the_gap(idle)):
            return closer  # a ceiling is exercised only just before it is exceeded
        return lower or (higher if max(tried) < first * _BEYOND_A_FAILURE else [])
    if onward := higher if edge == max(tried) else into_the_gap(edge):
        return onward
    return new(
        *(
            edge * factor
            for factor in (*_BELOW, *_ABOVE)
            if all(abs(math.log(edge * factor / load)) > _NEAR * abs(math.log(factor)) for load in tried)
        )
    )
