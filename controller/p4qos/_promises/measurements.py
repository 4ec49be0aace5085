"""What a judge may read of one port. Arrays have one value per class, over the judged time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Floats
from p4qos._policy.model import Policy

WINDOW_S = 0.5


def quotient(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    result: Floats = top / np.where(bottom > 0, bottom, np.nan)
    return result


@dataclass(frozen=True)
class Flows:
    """The scenario's flows."""

    greedy: Floats  # those that take what they can get, each counted by its part of the judged time
    other: Floats
    passing: Floats  # of either kind, those that did not run for all of it


@dataclass(frozen=True)
class Delays:
    """What takes the wait of each packet to know."""

    late_packets: Floats
    quantile_s: Callable[[int, float], float]  # of a class, by the share of its sent packets


@dataclass(frozen=True)
class Measurements:
    """Registers can show neither `delays` nor `flows`."""

    policy: Policy
    offered_packets: Floats
    dropped_packets: Floats
    sent_packets: Floats
    sent_bytes: Floats
    byte_loss: Floats
    offered_bps: Floats
    throughput_bps: Floats
    delay_sum_s: Floats
    delay_max_s: Floats  # NaN if the class sent nothing
    active_share: Floats  # of the time, what lies between the class's first and last packet
    window_delays_s: Floats  # the mean in each whole window, by class; NaN where it sent nothing
    delays: Delays | None = None
    flows: Flows | None = None

    @property
    def loss(self) -> Floats:
        return quotient(self.dropped_packets, self.offered_packets)

    @property
    def delay_mean_s(self) -> Floats:
        return quotient(self.delay_sum_s, self.sent_packets)

    @property
    def frame_time_s(self) -> float:
        """How long the link takes for a frame of the mean size."""
        return float(self.sent_bytes.sum() * 8 / max(self.sent_packets.sum(), 1) / self.policy.link.rate_bps)
