"""Completion times by size, with the transfers that did not finish."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from p4qos._laws.base import Flags, Floats
from p4qos._results.schema import Completion

ALL = "all"
#: By the name that summaries and metrics give it: the largest size of each band, and its name for people.
BANDS = {
    "0_10kB": (1e4, "≤ 10 kB"),
    "10kB_100kB": (1e5, "10–100 kB"),
    "100kB_1MB": (1e6, "0.1–1 MB"),
    "1MB_10MB": (1e7, "1–10 MB"),
    "over_10MB": (math.inf, "> 10 MB"),
}
TIMES = ("mean_s", "p50_s", "p99_s")


def by_size(class_name: str, size_bytes: Floats, time_s: Floats, finished: Flags) -> Iterator[Completion]:
    """`time_s` is how long each transfer took, or else how long it had."""
    band = np.searchsorted([largest for largest, _ in BANDS.values()], size_bytes)
    for size, chosen in {ALL: band >= 0, **{name: band == i for i, name in enumerate(BANDS)}}.items():
        if chosen.any():
            mean_s, p50_s, p99_s = _times_s(time_s[chosen], finished[chosen])
            yield {
                "class": class_name,
                "size": size,
                "transfers": int(chosen.sum()),
                "unfinished": int((chosen & ~finished).sum()),
                "mean_s": mean_s,
                "p50_s": p50_s,
                "p99_s": p99_s,
            }


def _times_s(time_s: Floats, finished: Flags) -> tuple[float | None, ...]:
    """By Kaplan and Meier: an unfinished transfer passes its weight on to those that went on for longer.

    Weight that no finished transfer takes lies at an unknown time, and a figure that needs it is None.
    """
    order = np.lexsort((~finished, time_s))
    time_s, finished = time_s[order], finished[order]
    left = np.cumprod(1 - finished / np.arange(len(time_s), 0, -1))
    mean_s = float((-np.diff(left, prepend=1) * time_s).sum()) if finished[-1] else None
    reached = (time_s[left <= 1 - share + 1e-9] for share in (0.5, 0.99))
    return mean_s, *(float(each[0]) if len(each) else None for each in reached)
