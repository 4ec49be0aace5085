"""Whether D's flows, each within its limit, ask for all of D's share.

The switch charges a flow for what it offers, and cuts it off for the rest of the period. That is right for
one greedy flow among calls. But where all flows are greedy, the cap drops most of what they are charged for,
and then all are cut off at once. So the law must tell the two apart, and it has only the class's counts.
"""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from p4qos._laws.base import Floats, Sample

LIFE_S = 2**20 * 1e-6  # the paper's E, and the limit's period, as in the P4 source

_ENOUGH = 0.9  # of the share
_TRUSTED_S = 16 * LIFE_S  # to measure again may cost D most of one period
_MORE_FLOWS = 1.5  # a new flow counts for up to two at first, so less growth means nothing


class Demand:
    """While the limit is strict, the drops show the demand. While it is not, they show a part of it."""

    def __init__(self, index: int) -> None:
        self.fills_share = False
        self._d = index
        self._within = 1.0  # the part of the arrivals that was within the limit, when last seen
        self._trusted_until_s = self._flows = 0.0
        self._totals = np.zeros(4)
        self._history: deque[tuple[float, Floats]] = deque([(-math.inf, self._totals)])

    def observe(
        self,
        now_s: float,
        sample: Sample,
        share_bps: float,
        flows: float,
        *,
        is_gated: bool,
        is_thinned: bool,
    ) -> None:
        """`is_gated`: R has a queue, so the limit applies. `is_thinned`: weight drops are not the limit's."""
        limit_drops = 0.0 if is_thinned else sample.weight_drops[self._d]
        within_bytes = self._within_bytes(sample, limit_drops)
        news = (sample.offered_bytes[self._d], within_bytes, within_bytes * is_gated, limit_drops)
        self._totals = self._totals + news
        self._history.append((now_s, self._totals))
        while self._history[1][0] <= now_s - LIFE_S:
            self._history.popleft()

        offered, within, gated, drops = (self._totals - self._history[0][1]).tolist()
        enough = _ENOUGH * share_bps / 8 * LIFE_S
        if within >= enough and (drops or not self.fills_share):
            if not self.fills_share and gated >= _ENOUGH * within:
                self._trusted_until_s = now_s + _TRUSTED_S
            self.fills_share, self._flows = True, flows
        elif self.fills_share and (
            offered < enough or flows > _MORE_FLOWS * self._flows or (drops and now_s > self._trusted_until_s)
        ):
            self.fills_share, self._trusted_until_s = False, 0.0
            self._history = deque([(now_s, self._totals)])

    def _within_bytes(self, sample: Sample, limit_drops: float) -> float:
        d = self._d
        offered, admitted = float(sample.offered_bytes[d]), float(sample.admitted_bytes[d])
        blind_drops = sample.cap_drops[d] + sample.overflow_drops[d]
        over = limit_drops and float((offered - admitted) * limit_drops / (limit_drops + blind_drops))
        if self.fills_share:  # what was admitted may have been over the limit too
            return offered - admitted - over if over else offered
        # The cap comes first and drops from all flows alike, so what it passes is a fair sample.
        if admitted or over:
            self._within = admitted / (admitted + over)
        return offered * self._within
