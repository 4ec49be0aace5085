"""Works out from a port's samples how much of each path budget its classes need there."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from p4qos._laws.base import Floats, Sample
from p4qos._policy.conflicts import frame_time_s, ties
from p4qos._policy.model import Policy

_RECENT_S, _MEMORY_S = 1.0, 20.0
_MARGIN = 1.15
_HEADROOM = 2.0  # a queue that stands now counts for more than the memory of one that has gone
#: The switch drops what would overrun a part, so a hop cannot see how much it lacks. It asks for this.
_GROWTH = 1.5
_NEAR = 0.5  # of a deadline: with shorter waits, a drop at the cap is a yield to a floor
_USED_UP = 0.4  # of a loss part, which the switch splits between its two passes


class Needs:
    """`delay_s` and `loss` have a row for each degree of need, the most pressing first."""

    def __init__(self, policy: Policy) -> None:
        count = len(policy.classes)
        self._frame_s, self._capacity = frame_time_s(policy), policy.link.rate_bps / 8
        tied = {name for tie in ties(policy, "delay") for name in (tie.name, tie.of)}
        self._is_tied = np.array([name in tied for name in policy.names])
        self._samples: list[Sample] = []
        self._recent: deque[tuple[float, Floats, Floats]] = deque()  # a review's time, peaks and counts
        self._usual_s, self._usual_loss = np.zeros((2, count))
        self._reviewed_s = -math.inf
        self.delay_s, self.loss = np.zeros((2, 3, count))
        #: Over the last second.
        self.longest_s, self.lost = np.zeros((2, count))

    def add(self, sample: Sample) -> None:
        self._samples.append(sample)

    def review(self, deadline_s: Floats, loss_part: Floats) -> None:
        """Takes what has been in force since the last review."""
        if not self._samples:
            return
        samples, self._samples = self._samples, []
        now_s, latency_s = samples[-1].time_s, samples[-1].latency_s
        waits_s, offered_bytes, expired, *counted = np.array([_figures(each) for each in samples]).swapaxes(
            0, 1
        )
        waited_s, offered, refused = waits_s.max(axis=0), counted[0], counted[1]
        # What an interval's refused packets would have added to the wait.
        beyond_s = (refused * offered_bytes / np.maximum(offered, 1)).max(axis=0) / self._capacity
        is_near = np.maximum(waited_s, self.longest_s) > deadline_s * _NEAR
        is_short = (beyond_s > 0) & (is_near | expired.any(axis=0))
        # In a delay ratio the wait follows the part, so only the port's drops show a need.
        is_short |= self._is_tied & counted[-1].any()
        asked_s = np.where(is_short, np.maximum(deadline_s * _GROWTH, deadline_s + beyond_s), 0.0)
        peaks = np.array([waited_s, asked_s, loss_part * (waited_s > deadline_s)])

        self._recent.append((now_s, peaks, np.sum(counted, axis=1)))
        while self._recent[0][0] <= now_s - _RECENT_S:
            self._recent.popleft()
        self.longest_s, asked_s, too_little = np.max([each[1] for each in self._recent], axis=0)
        offered, *drops = np.sum([each[2] for each in self._recent], axis=0)
        for_time, unchosen, self.lost = np.array(drops) / np.maximum(offered, 1)
        too_little = np.maximum(too_little, loss_part * (for_time > loss_part * _USED_UP))

        fading, self._reviewed_s = math.exp((self._reviewed_s - now_s) / _MEMORY_S), now_s
        pressing_s = np.maximum(np.maximum(self.longest_s, self._frame_s) * _MARGIN, asked_s) + latency_s
        self._usual_s = np.maximum(self._usual_s * fading, self.longest_s * _MARGIN + latency_s)
        self._usual_loss = np.maximum(self._usual_loss * fading, (unchosen + for_time) * _GROWTH)
        roomy_s = self.longest_s * _HEADROOM - self._frame_s / 2 + latency_s
        self.delay_s = np.array([pressing_s, roomy_s, self._usual_s])
        pressing = np.maximum(unchosen + for_time, too_little) * _HEADROOM
        self.loss = np.array([unchosen * _MARGIN, pressing, self._usual_loss])


def _figures(sample: Sample) -> tuple[Floats, ...]:
    return (
        sample.delay_max_s,
        sample.offered_bytes - sample._policed_bytes,
        sample.deadline_drops,
        sample.offered_packets - sample.policed_drops,
        sample.cap_drops + sample.deadline_drops,
        sample.overflow_drops + sample.host_drops,
        sample.dropped_packets - sample.policed_drops,
    )
