"""What the tracked flows will add to the backlog in their next rounds (Eq. 5 to 9).

The paper counts each next window whole, against all that the link will send. But acknowledgements clock
a sender, so its present window only replaces what leaves. Here that cancels out, and what remains is
each window's change, less the capacity that is not in use.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from p4qos._laws.base import Floats, Ints

#: A sender hears of a mark within one round trip, and lowers its window during the next.
FLAGGED_ROUNDS = 2
LEAST_WINDOW_PACKETS = 2
_IDLE_ROUNDS = 3


class Flows(NamedTuple):
    """The TCP flows of one port that have a round, with one value for each in every array."""

    traffic_class: Floats
    round_start_s: Floats
    rtt_s: Floats
    window_bytes: Floats
    packet_bytes: Floats
    growth_bytes: Floats  # what the next round adds, unless there is a signal
    signal_s: Floats  # when it was last marked or lost a packet
    cut_bytes: Floats  # what that signal takes out of its window
    heeds_marks: Floats  # 1 or 0


class Forecast:
    """Flows are in the order of their next rounds. Those that have fallen silent are left out."""

    def __init__(
        self, flows: Flows, now_s: float, *, correction: float | None, pressure: float = 0.0
    ) -> None:
        """With the correction factor rho, this is the heuristic: every flow has the mean window.

        `pressure` runs from 0 for an empty queue to 1 for one at its usual peak.
        """
        until_s = flows.round_start_s + flows.rtt_s - now_s
        order = np.argsort(until_s)
        #: Each flow's position in `flows`.
        self.positions = order = order[(until_s > (1 - _IDLE_ROUNDS) * flows.rtt_s)[order]]
        until_s = np.maximum(until_s[order], 0.0)
        #: The last flow of each instant that is tested: all of them, or for the heuristic only the latest.
        self.instants = np.flatnonzero(np.diff(until_s, append=np.inf))[0 if correction is None else -1 :]
        self.until_s = until_s[self.instants]
        self.traffic_class = flows.traffic_class[order].astype(np.int64)
        self.window_bytes = window = flows.window_bytes[order]
        self.rtt_s = flows.rtt_s[order]
        growth, cut = flows.growth_bytes[order], flows.cut_bytes[order]
        # A window that cannot be halved has no round of slowing down to wait for. A mark in each of its
        # rounds keeps it from growing or has the sender pause, so the wait shortens as the queue grows.
        is_least = window <= (LEAST_WINDOW_PACKETS + 1) * flows.packet_bytes[order]
        rounds_left = FLAGGED_ROUNDS - is_least * pressure - (now_s - flows.signal_s[order]) / self.rtt_s
        flagged = rounds_left > 0
        heeds = flows.heeds_marks[order]

        next_cut = np.clip(window - LEAST_WINDOW_PACKETS * flows.packet_bytes[order], 0.0, window / 2)
        if correction is not None and len(order):
            cut = next_cut = np.full(len(order), window.mean() / 2)
            growth = growth * correction
        #: What each flow adds to the backlog, and by how much a mark would lower that.
        self.change_bytes = np.where(flagged, -cut * np.clip(rounds_left, 0.0, 1.0) * heeds, growth)
        self.gain_bytes = growth + next_cut
        self.markable = ~flagged & (heeds > 0)
        self.marked: list[int] = []

    def largest_first(self) -> Ints:
        """The flows that can still be marked (Eq. 10)."""
        candidates = np.flatnonzero(self.markable)
        return candidates[np.argsort(-self.window_bytes[candidates], kind="stable")]

    def mark_until(self, holds: Callable[[Floats], bool], candidates: Ints) -> None:
        """Marks the fewest of these flows, in their order, with which the changes pass the test; or all."""

        def changes_with(count: int) -> Floats:
            changes = self.change_bytes.copy()
            changes[candidates[:count]] -= self.gain_bytes[candidates[:count]]
            return changes

        count = bisect_left(range(len(candidates)), True, key=lambda count: holds(changes_with(count)))
        self.change_bytes = changes_with(count)
        self.markable[candidates[:count]] = False
        self.marked += self.positions[candidates[:count]].tolist()
