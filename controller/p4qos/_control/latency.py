"""Measures how long the switch takes outside its queues, by the round trip of the probes."""

from __future__ import annotations

from statistics import median

_ROUND_TRIPS_PER_ESTIMATE = 50
_WORTH_A_CHANGE = 1.5  # each change rewrites the deadlines


class Latency:
    def __init__(self) -> None:
        self.estimate_s = 0.0
        self._sent: tuple[int, float] | None = None
        self._round_trips: list[float] = []

    def sent(self, serial: int, now_s: float) -> None:
        self._sent = (serial, now_s)

    def answered(self, serial: int, now_s: float) -> None:
        if self._sent is None or self._sent[0] != serial:
            return
        self._round_trips.append(max(0.0, now_s - self._sent[1]))
        self._sent = None
        if len(self._round_trips) == _ROUND_TRIPS_PER_ESTIMATE:
            typical_s = median(self._round_trips)
            self._round_trips.clear()
            if not self.estimate_s / _WORTH_A_CHANGE <= typical_s <= self.estimate_s * _WORTH_A_CHANGE:
                self.estimate_s = typical_s
