"""Keeps R's flows from backing off all at once.

A full drop-tail queue takes packets from most flows in one round trip. R then leaves its share to D or
idles the link, most of all where its acknowledgements wait in a long queue too. A few early drops spread
those losses out.
"""

from __future__ import annotations

import math

from p4qos._laws.base import Flags, Sample

GATE = 0.5  # of R's buffer
_LEAST_FLOWS = 8  # fewer need all of the buffer
_FLOWS_HIT = 0.3  # while a full buffer's worth arrives
_MOST_WEIGHT = 0.02
_MEMORY_S = 20.0


class Staggering:
    """It starts when R overflows, so bursts that fit the buffer lose nothing."""

    def __init__(self, is_r: Flags) -> None:
        self.weight = 0.0
        self._is_r = is_r
        self._quiet_s = math.inf  # since R last lost a packet

    def observe(self, sample: Sample) -> None:
        has_lost = (sample.overflow_drops + sample.weight_drops)[self._is_r].any()
        self._quiet_s = 0.0 if has_lost else self._quiet_s + sample.interval_s

    def update(self, flows: float, buffer_frames: float) -> None:
        is_needed = self._quiet_s < _MEMORY_S and flows >= _LEAST_FLOWS
        self.weight = min(_FLOWS_HIT * flows / buffer_frames, _MOST_WEIGHT) if is_needed else 0.0
