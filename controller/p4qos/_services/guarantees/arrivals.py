"""Each class's arrival curve: how many bytes it had admitted by any moment, past or near future."""

from __future__ import annotations

import math

import numpy as np

from p4qos._laws.base import Floats

_POINTS = 512
# All the curves lie end to end on one time axis, this far apart, so that one interpolation reads them all.
_APART_S = float(1 << 20)
_LONGEST_SPAN_S = _APART_S / 8


class ArrivalCurves:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._origins = np.arange(math.prod(shape)).reshape(shape) * _APART_S
        self._times = np.empty((*shape, _POINTS))
        self._bytes = np.zeros((*shape, _POINTS))
        self._times[...] = self._origins[..., None] + _APART_S / 2
        self._times[..., 0] = self._origins - _APART_S / 4
        self._flat = (self._times.reshape(-1), self._bytes.reshape(-1))
        self._used = 1
        self._now = self._origins
        self._admitted = np.zeros(shape)

    def extend(self, interval_s: float, admitted_bytes: Floats) -> None:
        if self._used == _POINTS - 1:
            self._thin_out()
        self._now = self._now + min(interval_s, _LONGEST_SPAN_S / _POINTS)
        self._admitted += admitted_bytes
        self._times[..., self._used] = self._now
        self._bytes[..., self._used] = self._admitted
        self._used += 1

    def since(self, offset_s: Floats, future_bytes_per_s: Floats) -> Floats:
        """The bytes admitted between `offset_s` from now and now; negative for an offset in the future."""
        self._times[..., self._used] = self._now + _LONGEST_SPAN_S
        self._bytes[..., self._used] = self._admitted + future_bytes_per_s * _LONGEST_SPAN_S
        return self._admitted - np.interp(self._now + offset_s, *self._flat)

    def _thin_out(self) -> None:
        """Drops every other point of the older half, and counts time and bytes from now."""
        half = _POINTS // 2
        kept = np.r_[0:half:2, half : self._used]
        self._used = len(kept)
        ages_s = np.minimum(self._now[..., None] - self._times[..., kept], _APART_S / 4)
        self._times[...] = self._origins[..., None] + _APART_S / 2
        self._times[..., : self._used] = self._origins[..., None] - ages_s
        self._bytes[..., : self._used] = self._bytes[..., kept] - self._admitted[..., None]
        self._now = self._origins
        self._admitted[...] = 0
