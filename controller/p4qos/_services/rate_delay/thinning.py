"""Keeps D to a share that is too small to clear a frame within the bound.

D is then served faster than its share, so the scheduler no longer limits it. A drop weight does.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Sample

_GAIN = 0.3  # of a mean, at each update
_MOST_WEIGHT = 0.98  # so that what is admitted still tells what would be
_OWED_S = (-0.1, 0.5)  # how much of its share D may owe, and be owed
_REPAID_S = 1.0
_JUMP = 2.0  # in the offered rate: more is no chance, and the mean starts again


class Thinning:
    def __init__(self, index: int) -> None:
        self.weight = 0.0
        self._d = index
        self._seen = np.zeros(3)  # since the last update: seconds, bytes offered, and admitted at no weight
        self._updates = 0
        self._owed_s = 0.0  # so that chance, in a load near the share, costs D nothing
        self._offered_bps, self._passed = 0.0, 1.0  # the second is the part that D's cap lets through

    def observe(self, sample: Sample) -> None:
        offered, admitted = sample.offered_bytes[self._d], sample.admitted_bytes[self._d]
        self._seen += (sample.interval_s, offered, admitted / (1 - self.weight))

    def update(self, share_bps: float, *, is_needed: bool) -> None:
        """The first weight goes by what D offers. Later ones make up for what its cap drops besides."""
        seconds, offered, passed = self._seen.tolist()
        self._seen *= 0
        offered_bps = 8 * offered / seconds
        if self._offered_bps / _JUMP < offered_bps < self._offered_bps * _JUMP:
            self._offered_bps += _GAIN * (offered_bps - self._offered_bps)
            owed_s = self._owed_s + seconds - 8 * passed * (1 - self.weight) / share_bps
            self._owed_s = min(max(owed_s, _OWED_S[0]), _OWED_S[1])
        else:
            self._updates, self._offered_bps, self._owed_s = 0, offered_bps, 0.0
        if not is_needed:
            self.stop()
            return
        if self._updates:
            self._passed += max(_GAIN, 1 / self._updates) * (min(passed / offered, 1.0) - self._passed)
        else:
            self._passed = 1.0
        self._updates += 1
        due_bps = share_bps * (1 + self._owed_s / _REPAID_S)
        self.weight = min(1 - due_bps / max(self._offered_bps * self._passed, due_bps), _MOST_WEIGHT)

    def stop(self) -> None:
        self.weight, self._updates = 0.0, 0
