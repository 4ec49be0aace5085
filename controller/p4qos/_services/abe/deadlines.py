"""Earliest deadline first, as a fluid: splits the next interval as that order would."""

from __future__ import annotations

from collections import deque
from heapq import merge
from typing import NamedTuple

from p4qos._services.abe.colours import BLUE, GREEN, Pair


class _Batch(NamedTuple):
    """What one colour admitted in one interval."""

    deadline_s: float
    colour: int
    size_bytes: float


class Deadlines:
    """A green packet is due as it arrives, and a blue one `offset_s` later."""

    def __init__(self, offset_s: float, link_bps: float) -> None:
        self._offsets_s = (0.0, offset_s)
        self._capacity = link_bps / 8
        self._waiting: tuple[deque[_Batch], ...] = (deque(), deque())
        self._held_bytes = [0.0, 0.0]

    def blue_share(self, now_s: float, interval_s: float, admitted_bytes: Pair, backlog_bytes: Pair) -> float:
        """The next interval is taken to admit as much as the last."""
        coming = []
        for colour in (GREEN, BLUE):
            offset_s, size_bytes = self._offsets_s[colour], admitted_bytes[colour]
            self._follow(_Batch(now_s - interval_s / 2 + offset_s, colour, size_bytes), backlog_bytes[colour])
            coming.append(_Batch(now_s + interval_s / 2 + offset_s, colour, size_bytes))

        oldest_blue = self._waiting[BLUE][0] if self._waiting[BLUE] else coming[BLUE]
        if oldest_blue.deadline_s > now_s + interval_s:
            return 0.0
        served, left = [0.0, 0.0], self._capacity * interval_s
        for _, colour, size_bytes in merge(*self._waiting, coming):
            served[colour] += min(size_bytes, left)
            if (left := left - size_bytes) <= 0:
                break
        return served[BLUE] / max(sum(served), 1.0)

    def _follow(self, admitted: _Batch, backlog_bytes: float) -> None:
        """Adds the batch to its colour's queue, and takes the oldest bytes out until the backlog is left."""
        colour = admitted.colour
        waiting = self._waiting[colour]
        if admitted.size_bytes:
            waiting.append(admitted)
            self._held_bytes[colour] += admitted.size_bytes
        while waiting and (gone := self._held_bytes[colour] - backlog_bytes) > 0:
            deadline_s, _, size_bytes = waiting.popleft()
            self._held_bytes[colour] -= min(gone, size_bytes)
            if gone < size_bytes:
                waiting.appendleft(_Batch(deadline_s, colour, size_bytes - gone))
