"""The controllers' side of virtual time: what is to be done, and when."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from itertools import count


class Agenda:
    """Tasks for one instant run in the order in which they were added."""

    def __init__(self) -> None:
        self._tasks: list[tuple[float, int, Callable[[], None]]] = []
        self._serial = count()

    def at(self, time_s: float, task: Callable[[], None]) -> None:
        # Rounded so that 3 x 0.1 and 0.3 are one instant.
        heapq.heappush(self._tasks, (round(time_s, 12), next(self._serial), task))

    @property
    def next_s(self) -> float:
        return self._tasks[0][0] if self._tasks else math.inf

    def run_next(self) -> None:
        heapq.heappop(self._tasks)[2]()

    def clear(self) -> None:
        self._tasks.clear()
