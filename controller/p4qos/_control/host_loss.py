"""Finds backlog that is not there.

When the host loses a packet in the queue loop, the next packet of its class corrects the backlog. If
none comes, the loss would count against the buffer for ever, so the controller writes it off.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Decision
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.probes import CLASS_COLUMNS, WRITE_OFF
from p4qos._policy.model import FULL_FRAME_BYTES

_ADMITTED, _DEPARTED, _BACKLOG = (CLASS_COLUMNS.index(name) for name in ("admitted", "departed", "backlog"))
_SHORTEST_WAIT_S = 0.25
_CONVINCING_FRAMES = 20


class HostLoss:
    def __init__(self, slots: Sequence[Sequence[int]], link_bps: float, shapers_bps: Sequence[float]) -> None:
        """`slots` has a line for each port. A class without a shaper has 0 for its rate."""
        self._slots = np.array(slots)
        self._link_bps = link_bps
        self._wait_s = max(_SHORTEST_WAIT_S, 2 * _CONVINCING_FRAMES * FULL_FRAME_BYTES * 8 / link_bps)
        # A slow shaper lets a frame wait that long on an idle link.
        shaped_bytes = np.array(shapers_bps) / 8 * self._wait_s
        self._is_served = (shaped_bytes == 0) | (shaped_bytes > 2 * FULL_FRAME_BYTES)
        self._waited_s = 0.0
        self._before: NDArray[np.uint64] | None = None

    def go_on_from(self, old: HostLoss) -> None:
        """Or it would never get to a check while the link's rate keeps changing."""
        if np.array_equal(old._slots, self._slots):
            self._waited_s, self._before = old._waited_s, old._before

    def check(
        self, counters: NDArray[np.uint64], interval_s: float, decision: Decision
    ) -> list[RegisterWrite]:
        """A class's packets are lost if none left although the scheduler owed it many frames."""
        self._waited_s += interval_s
        if self._waited_s < self._wait_s:
            return []
        waited_s, self._waited_s = self._waited_s, 0.0
        now = counters.reshape(*self._slots.shape, -1).copy()
        before, self._before = self._before, now
        if before is None:
            return []

        left_bytes = (now[..., _DEPARTED] - before[..., _DEPARTED]) >> np.uint64(32)
        link_had_room = left_bytes.sum(axis=-1, keepdims=True) * 8.0 < self._link_bps * waited_s / 2
        # An assured rate still waits for the higher priorities.
        priority = np.asarray(decision.priority)
        ahead_bytes = (left_bytes[..., None] * (priority[..., None] < priority[..., None, :])).sum(axis=-2)
        was_owed = decision.assured_bps * waited_s / 8 > _CONVINCING_FRAMES * FULL_FRAME_BYTES
        was_owed = was_owed & (ahead_bytes * 8.0 < self._link_bps * waited_s / 2)
        lost = (before[..., _BACKLOG] != 0) & (left_bytes == 0) & (link_had_room | was_owed) & self._is_served
        sequences = before[..., _ADMITTED][lost].tolist()
        return [
            RegisterWrite(WRITE_OFF, *pair)
            for pair in zip(self._slots[lost].tolist(), sequences, strict=True)
        ]
