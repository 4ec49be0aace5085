"""What the operation of a controller needs to know of one switch, on any target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from p4qos._pipeline.probes import SwitchReport

#: `silent` is connected and primary, but with no answer to the probes. `failed` is final.
State = Literal["connecting", "standby", "steering", "silent", "failed"]

_BIN_S = 50e-6
_BINS = 10_000


class Intervals:
    """The times between one port's successive control steps, in constant memory."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS + 1, dtype=np.int64)
        self.total_s = 0.0
        self.longest_s = 0.0

    def add(self, interval_s: float) -> None:
        self._counts[min(int(interval_s / _BIN_S), _BINS)] += 1
        self.total_s += interval_s
        self.longest_s = max(self.longest_s, interval_s)

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    def count_below(self, bound_s: float) -> int:
        return int(self._counts[: min(round(bound_s / _BIN_S), _BINS)].sum())

    def quantile_s(self, fraction: float) -> float | None:
        """Rounded up to 50 µs."""
        running = self._counts.cumsum()
        if not running[-1]:
            return None
        position = int(running.searchsorted(fraction * running[-1]))
        return self.longest_s if position == _BINS else min((position + 1) * _BIN_S, self.longest_s)

    def summary(self) -> dict[str, float | None]:
        count = self.count
        return {
            "count": count,
            "mean_s": self.total_s / count if count else None,
            "p50_s": self.quantile_s(0.5),
            "p99_s": self.quantile_s(0.99),
            "max_s": self.longest_s if count else None,
        }


@dataclass
class SwitchStatus:
    name: str
    ports: tuple[int, ...]  # the managed ones
    state: State = "connecting"
    problem: str = ""  # why it is not steering
    intervals: Intervals = field(default_factory=Intervals)
    attachments: int = 0
    pipeline_loads: int = 0
    updates: int = 0
    skipped_intervals: int = 0
    report: SwitchReport | None = None  # the newest, on a target that has them
    histograms: Mapping[tuple[int, str], Sequence[int]] = field(default_factory=dict)  # by port and class
