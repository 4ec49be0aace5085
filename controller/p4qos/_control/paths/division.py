"""Divides one budget among hops that several ways may share. Arrays have a value for each hop."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from p4qos._laws.base import Flags, Floats

_NOTHING = 1e-12
_WORTH_A_MOVE = 0.05  # of a hop's part: each move is a table write


@dataclass(frozen=True)
class Limits:
    crosses: Floats  # [w, h] is 1 where way w crosses hop h
    room: Floats  # what the parts on each way may add up to
    least: Floats
    most: Floats
    unasked: float = 1.0  # how much of what `least` leaves is handed out even if no hop needs it

    def beside(self, ways: Flags) -> Flags:
        """The hops that these ways cross."""
        return ways @ self.crosses > 0

    def pinning(self, hops: Flags, parts: Floats) -> Limits:
        return replace(self, least=np.where(hops, parts, self.least), most=np.where(hops, parts, self.most))


def divide(limits: Limits, needs: Sequence[Floats] = ()) -> Floats:
    """Meets each of `needs` in turn, as far as it can, and max-min fairly: a flood cannot take all.

    What is left goes by the square root of the parts. A busy hop's next burst is the likeliest to be larger,
    and a quiet hop must be able to take a first one.
    """
    parts = limits.least
    for need in needs:
        parts = _fill(limits, parts, np.minimum(need, limits.most), np.ones_like(parts))
    if needs:
        least = limits.crosses @ limits.least
        limits = replace(limits, room=least + (limits.room - least) * limits.unasked)
    return _fill(limits, parts, limits.most, np.sqrt(parts + _NOTHING))


def _fill(limits: Limits, parts: Floats, goal: Floats, pace: Floats) -> Floats:
    """Raises each part at its pace, until it meets its goal or one of its ways is full."""
    while True:
        left = limits.room - limits.crosses @ parts
        rising = (goal - parts > _NOTHING) & ~limits.beside(left <= _NOTHING)
        if not rising.any():
            return parts
        speed = pace * rising
        by_way = limits.crosses @ speed
        step = ((goal - parts)[rising] / speed[rising]).min()
        parts = parts + speed * (left[by_way > 0] / by_way[by_way > 0]).min(initial=step)


class Division:
    """Takes at once, and gives only what no packet can still be spending elsewhere.

    A packet meets each hop's part at another time. So a hop counts as holding the most that it may have held
    within `flight_s`, the longest that a packet can take from the first hop to the last.
    """

    def __init__(self, limits: Limits, flight_s: float) -> None:
        self._limits, self._flight_s = limits, flight_s
        self.parts = self._aim = divide(limits)
        self._needs: Sequence[Floats] = ()
        self._history: deque[tuple[float, Floats]] = deque()  # what was in force, each until that time
        self._in_force = self.parts

    def change(self, limits: Limits, flight_s: float) -> None:
        """Another budget, or other links. Parts fall at once, and rise with the next steps."""
        self._limits, self._flight_s = limits, flight_s
        self._aim = divide(limits, self._needs)
        self.parts = np.maximum(np.minimum(self.parts, self._aim), limits.least)

    def lower(self, hop: int, part: float) -> None:
        self.parts = self.parts.copy()
        self.parts[hop] = max(min(self.parts[hop], part), self._limits.least[hop])

    def step(self, now_s: float, needs: Sequence[Floats], written: Floats, fixed: Flags) -> Floats:
        """`written` is the most that each switch may hold, or inf. A `fixed` hop would not follow a move."""
        limits = self._limits
        in_force = np.maximum(written, self.parts)
        self._history.append((now_s, np.maximum(in_force, self._in_force)))
        while self._history[0][0] < now_s - self._flight_s:
            self._history.popleft()
        held = np.max([parts for _, parts in self._history], axis=0)

        unknown = np.isinf(held)
        fixed = fixed | unknown | limits.beside(limits.crosses @ unknown > 0)
        held = np.where(unknown, self.parts, held)
        aim = divide(limits.pinning(fixed, np.where(unknown, self.parts, in_force)), needs)
        if (np.abs(aim - self._aim) > self._aim * _WORTH_A_MOVE).any():
            self._aim = aim
        overdrawn = limits.beside(limits.crosses @ held > limits.room + _NOTHING)
        granted = _fill(limits, held, np.where(fixed, held, self._aim), np.ones_like(held))
        granted = np.minimum(self._aim, np.where(overdrawn, self.parts, granted))
        self._needs, self.parts = needs, np.where(fixed, self.parts, granted)
        self._in_force = np.maximum(written, self.parts)
        return self.parts
