"""Corrects alpha by the rates that the flows really get, from the switch's count of each colour's flows."""

from __future__ import annotations

import math

from p4qos._services.abe.colours import BLUE, GREEN, Counts
from p4qos._services.abe.settings import Abe

_TRIM_S = 15.0  # long beside the time over which the rates are averaged
_MOST_TRIM = math.log(4)
_MOST_ERROR = 0.25  # so that a colour's slow start does not wind the trim up
_LEAST_WINDOW, _MOST_WINDOW = 0.75, 1.5  # of Eq. 4's, in a greedy flow that seldom loses
_TIMER_POWER = 3  # the least falls by this power of the part delivered, since flows wait for their timers


def fair_window(loss: float) -> float:
    """The packets that a TCP-friendly flow sends in a round trip (Eq. 4)."""
    return math.sqrt(1 + 2 / loss) - 1


class Trim:
    """Eq. 7 misses beta a little while loss is rare, and severalfold once senders wait for their timers.

    A mean rate says nothing of calls, short transfers or floods. So the trim fades unless both colours'
    flows send about what their loss allows.
    """

    def __init__(self, settings: Abe) -> None:
        self._settings = settings
        self._log = 0.0

    @property
    def factor(self) -> float:
        return math.exp(self._log)

    def update(self, steady: Counts, interval_s: float) -> None:
        error = -self._log
        if self._is_greedy(steady, GREEN) and self._is_greedy(steady, BLUE):
            green, blue = (steady.admitted_bytes[each] / steady.flow_time_s[each] for each in (GREEN, BLUE))
            error = min(max(math.log(self._settings.beta * green / blue), -_MOST_ERROR), _MOST_ERROR)
        self._log = min(max(self._log + error * interval_s / _TRIM_S, -_MOST_TRIM), _MOST_TRIM)

    def _is_greedy(self, steady: Counts, colour: int) -> bool:
        offered, sent = steady.offered_packets[colour], steady.sent_packets[colour]
        lost, flow_time_s = steady.lost_packets[colour], steady.flow_time_s[colour]
        if min(sent, flow_time_s) < 1 or not lost:
            return False
        loss, rtt_s = min(lost / offered, 1.0), self._settings.rtt_s + steady.delay_sum_s[colour] / sent
        window = offered / flow_time_s * rtt_s / fair_window(loss)
        return _LEAST_WINDOW * (1 - loss) ** _TIMER_POWER <= window <= _MOST_WINDOW
