"""Finds the packets that a meter was right to take out of their class, from the wires alone.

A second token bucket follows what each class kept. A packet that was dropped, or moved to another class, is
excess only if that bucket had no room for it. Otherwise it is held against its own class's promises.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._control.witness import DROPPED, Packets
from p4qos._laws.base import Flags
from p4qos._policy.model import WORST_PRECEDENCE_BUCKET, TrafficClass

# The switch reads its clock a little after the wire does. This is allowed for, up to a part of the bucket.
_JITTER_S, _MOST_JITTER = 0.001, 0.25


@dataclass
class _Bucket:
    metered: TrafficClass
    tokens: float
    time_s: float

    def excess(self, times_s: list[float], sizes: list[int], kept: list[bool]) -> list[bool]:
        rate, depth = (self.metered.max_rate_bps or 0) / 8, self.metered.burst_bytes
        doubt = min(rate * _JITTER_S, depth * _MOST_JITTER)
        doubt += depth * (1 - WORST_PRECEDENCE_BUCKET) * (len(self.metered.precedences) > 1)
        tokens, before_s, found = self.tokens, self.time_s, []
        for time_s, size, is_kept in zip(times_s, sizes, kept, strict=True):
            tokens = min(tokens + (time_s - before_s) * rate, depth)
            is_excess = not is_kept and tokens < size + doubt
            if not is_excess:
                tokens = max(tokens - size, -size)
            before_s = time_s
            found.append(is_excess)
        self.tokens, self.time_s = tokens, before_s
        return found


class Excess:
    def __init__(self, in_force: InForce) -> None:
        self._in_force = in_force
        self._metered = [
            [each for each in policy.classes if each.is_metered and policy.keeps_ceilings]
            for policy in in_force.policies
        ]
        self._buckets = {each.name: _Bucket(each, each.burst_bytes, 0.0) for each in self._metered[0]}

    def sort(self, packets: Packets) -> tuple[Packets, Flags]:
        """With each moved packet in the class that took it; and which were policed."""
        policed = np.zeros(len(packets.fate), dtype=np.bool_)
        if not any(self._metered):
            return packets, policed
        in_force, classes = self._in_force, packets.traffic_class.copy()
        kept, turns = (packets.fate != DROPPED) & ~packets.moved, in_force.turn_at(packets.arrival_s)
        for turn in np.unique(turns).tolist():
            for each in self._metered[turn]:
                own = np.flatnonzero(
                    (turns == turn) & (packets.traffic_class == in_force.names.index(each.name))
                )
                sizes = in_force.policies[turn].link.charged(packets.size_bytes[own].astype(np.int64))
                found = self._bucket(each, turn).excess(
                    packets.arrival_s[own].tolist(), sizes.tolist(), kept[own].tolist()
                )
                excess = own[np.array(found, dtype=np.bool_)]
                if each.exceed:
                    classes[excess] = in_force.names.index(each.exceed)
                else:
                    policed[excess] = True
        return replace(packets, traffic_class=classes), policed

    def _bucket(self, metered: TrafficClass, turn: int) -> _Bucket:
        """What the switch's holds after a change is unknown, so this one starts empty."""
        if metered.name not in self._buckets or self._buckets[metered.name].metered != metered:
            self._buckets[metered.name] = _Bucket(metered, 0.0, float(self._in_force.edges_s[turn]))
        return self._buckets[metered.name]
