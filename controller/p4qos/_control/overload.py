"""What one virtual queue would make of a steady load: whom it would refuse, and at which threshold.

Rates are in bytes per second, and thresholds in bytes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, clamp


class Admission(NamedTuple):
    """How each class is admitted."""

    weight: Floats
    gate: Floats
    limit: Floats
    allowance: Floats
    cap_rate: Floats
    reserve_rate: Floats
    kept_rate: Floats  # what passes the limit


class Outcome(NamedTuple):
    admitted: Floats
    gated: Floats  # the part of the time for which the level is above the class's gate
    limited: Floats  # and above its limit


def total(values: Floats | Flags) -> Floats:
    """The sum over the classes of each port."""
    summed: Floats = np.add.reduce(values, axis=-1, keepdims=True)
    return summed


def settle(offered: Floats, how: Admission, capacity: float, tick_bytes: Floats) -> Outcome:
    """At the level at which the queue stops rising.

    The level swings by a tick, so over that much a threshold goes from refusing nothing to all that it can.
    """
    may_lose = offered * how.allowance
    capped = clamp(offered - how.cap_rate, 0.0, may_lose)
    passed = offered - capped
    excess = total(passed) - capacity
    if not np.count_nonzero(excess > 0):
        return Outcome(passed, *np.zeros((2, *passed.shape)))
    weighed = clamp(how.weight * (passed - how.reserve_rate), 0.0, may_lose - capped)
    overflowing = np.maximum(passed - weighed - how.kept_rate, 0.0)

    amounts = np.concatenate((weighed, overflowing), axis=-1)
    starts = np.concatenate((how.gate, how.limit), axis=-1) / tick_bytes
    corners = np.concatenate((starts, starts + 1), axis=-1)
    refused = (clamp(corners[..., None] - starts[..., None, :], 0.0, 1.0) @ amounts[..., None])[..., 0]
    # Between the last corner that refuses too little and the next one, all is linear.
    is_short = refused < excess
    both = np.array((corners, refused))
    low = np.where(is_short, both, 0.0).max(axis=-1, keepdims=True)
    high = np.where(is_short, both.max(axis=-1, keepdims=True), both).min(axis=-1, keepdims=True)
    level = low[0] + (high[0] - low[0]) * clamp((excess - low[1]) / (high[1] - low[1] + TINY), 0.0, 1.0)
    above = clamp(level - starts, 0.0, 1.0)
    gated, limited = above[..., : offered.shape[-1]], above[..., offered.shape[-1] :]
    return Outcome(passed - weighed * gated - overflowing * limited, gated, limited)
