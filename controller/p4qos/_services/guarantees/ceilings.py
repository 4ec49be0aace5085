"""Keeps the traffic beyond a ceiling from costing the other classes anything.

The switch holds the ceilings by itself. The rest of the law should see such a class as one that offers no
more, and a shaped one must not keep the buffer full of what it cannot send.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import TINY, Floats, Sample, clamp
from p4qos._services.guarantees.plan import Plan

_LEAST_FRAMES = 4
_ROOMY_S, _ROOMY_BUFFER = 0.25, 0.5  # enough for one TCP flow on a long path; all shaped classes together
_FLOOD, _FLOOD_S = 0.1, 1.0  # senders that back off are not this far beyond a ceiling for this long
_MEMORY_S = 0.1


class Ceilings:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._burst_bytes = np.array([float(each.burst_bytes) for each in plan.policy.classes])
        self._ahead_bytes = np.zeros(shape)  # of the ceiling, as in a shaper's queue
        self._recent_excess_bytes = np.zeros(shape)
        self._over_s = np.zeros(shape)

    def without_excess(self, sample: Sample) -> Sample:
        """As if what was policed, or dropped at a shaped class's cap beyond its ceiling, had never come."""
        plan = self._plan
        offered_bytes = sample.offered_bytes - sample._policed_bytes
        offered_packets = sample.offered_packets - sample.policed_drops
        ahead_bytes = self._ahead_bytes + offered_bytes - plan.most * sample.interval_s
        self._ahead_bytes = clamp(ahead_bytes, 0.0, self._burst_bytes + sample.backlog_bytes)
        refused_bytes = offered_bytes - sample.admitted_bytes
        excess_bytes = clamp(ahead_bytes - self._ahead_bytes, 0.0, refused_bytes) * plan.shaped
        part = excess_bytes / (refused_bytes + TINY)
        refused = sample.cap_drops + sample.weight_drops + sample.overflow_drops
        self._recent_excess_bytes *= _MEMORY_S / (_MEMORY_S + sample.interval_s)
        self._recent_excess_bytes += excess_bytes
        is_over = self._recent_excess_bytes > plan.most * _MEMORY_S * _FLOOD
        self._over_s = (self._over_s + sample.interval_s) * is_over
        return replace(
            sample,
            offered_bytes=offered_bytes - excess_bytes,
            offered_packets=offered_packets - refused * part,
            dropped_packets=sample.dropped_packets - sample.policed_drops - refused * part,
            cap_drops=sample.cap_drops * (1 - part),
        )

    def cap(self, frame: Floats, *, measured: bool) -> Floats:
        """A shaped class may hold the part of the buffer that it has of the link; more, unless it floods.

        `frame` is each class's mean size. The result is in the buffer's unit.
        """
        plan, link = self._plan, self._plan.policy.link
        unit_bytes = frame if link.in_packets else 1.0
        own = np.maximum(link.buffer * plan.most / plan.capacity, _LEAST_FRAMES * frame / unit_bytes)
        roomy = np.minimum(plan.most * _ROOMY_S / unit_bytes, link.buffer * _ROOMY_BUFFER / plan.shaped.sum())
        return np.where(plan.shaped, np.maximum(own, roomy * (self._over_s < _FLOOD_S) * measured), np.inf)
