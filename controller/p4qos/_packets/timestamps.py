"""Finds the frames of a capture whose times cannot be right."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]  # in nanoseconds, in the file's order

_LEAST_JUMP_NS = 10**9
_JUMP_GAPS = 20
_MOST_STRAYS_IN_A_ROW = 8  # more are a capture of their own
_LEAST_ABSENCE_NS = 60 * 10**9
_ABSENCE_SPANS = 10


def jump_ns(times: Times) -> int:
    """A step in time that is far longer than this capture's usual one."""
    steps = np.abs(np.diff(times))
    usual = int(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0
    return max(_LEAST_JUMP_NS, _JUMP_GAPS * usual)


def strays(times: Times) -> NDArray[np.bool_]:
    """The few frames that lie far outside the time in which the rest was captured.

    A capture may well begin or end with some lone frames. Those are strays only if very far off.
    """
    found = np.zeros(len(times), np.bool_)
    if not len(times):
        return found
    jump = jump_ns(times)
    stretch = np.concatenate(([0], np.cumsum(np.abs(np.diff(times)) > jump)))
    sizes = np.bincount(stretch)
    body = times[sizes[stretch] >= min(_MOST_STRAYS_IN_A_ROW + 1, sizes.max())]
    first, last = int(body.min()), int(body.max())
    absence = max(_LEAST_ABSENCE_NS, _ABSENCE_SPANS * (last - first))

    outside = (first - times > jump) | (times - last > jump)
    for start, end in np.flatnonzero(np.diff(outside, prepend=False, append=False)).reshape(-1, 2):
        own = times[start:end]
        leads = (start == 0) & (own < first) & (first - own <= absence)
        trails = (end == len(times)) & (own > last) & (own - last <= absence)
        found[start:end] = ~(leads | trails) & (end - start <= _MOST_STRAYS_IN_A_ROW)
    return found if 3 * found.sum() <= len(times) else np.zeros_like(found)


def mended(times: Times, stray: NDArray[np.bool_]) -> Times:
    """Each stray has the time of the frame before it, or at the start, of the first that is no stray."""
    if not stray.any():
        return times
    return times[np.maximum.accumulate(np.where(stray, np.argmin(stray), np.arange(len(times))))]
