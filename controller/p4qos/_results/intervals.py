"""Confidence intervals for a mean over seeds."""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    runs: int
    mean: float | None
    margin: float | None  # half the width of the 95 % interval; it takes two runs


def estimate(values: Iterable[float | None]) -> Estimate:
    known = [value for value in values if value is not None]
    if math.inf in known:
        return Estimate(len(known), math.inf, None)
    if len(known) < 2:
        return Estimate(len(known), known[0] if known else None, None)
    margin = student_95(len(known) - 1) * statistics.stdev(known) / math.sqrt(len(known))
    return Estimate(len(known), statistics.fmean(known), margin)


@functools.cache
def student_95(freedom: int) -> float:
    """The t within which 95 % of Student's distribution lies; scipy is too large a dependency for it.

    With t = sqrt(freedom) tan(angle), the density is proportional to cos(angle) ** (freedom - 1).
    """
    angles = np.linspace(0, math.pi / 2, 20_001)
    density = np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), angles[1:])
    return math.sqrt(freedom) * math.tan(angle)
