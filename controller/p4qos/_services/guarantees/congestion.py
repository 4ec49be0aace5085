"""Decides when the buffer has to be divided, and how much of it to keep from the classes that fill it.

No target can push a packet out, so room for a burst must be left free beforehand. That room is lost to the
others. So none is kept until a FIFO would have overflowed, and then what the bursts are seen to need. Only
while a flood keeps the link full, which makes a shorter queue harmless, is every class's whole part kept.
"""

from __future__ import annotations

import math

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp
from p4qos._services.guarantees.demand import Demand
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.plan import Plan

_HOLD_S = 3.0  # a port counts as congested for this long after an overflow, and at the start
_BUSY = 0.95  # of the link
_FLOOD, _FLOOD_S = 1.02, 0.4  # an overload of this size and length is not TCP probing for more
_LEAST_HEADROOM, _MOST_HEADROOM = 0.04, 0.9  # of the buffer
_MOST_UNPROVEN = 0.45  # where ratios need a long queue, or only an overflow speaks for more
_LEAST_FRAMES, _LEAST_QUEUE_FRAMES = 2, 8
_ROOM_PER_BURST = 1.5  # the next may be longer than any seen
_GROWTH = 2.0  # at each review that follows an overflow of a protected class
_MOST_BURST = 0.3  # of an urgent class: more is a standing queue, and room for it would lock the others out
_MOST_INNER = 0.7  # of the headroom
_NEAR_FLOOR = 1.2
_MEMORY_S = 20.0
_BEARABLE_LOSS, _SAVED_S = 0.002, 1.0  # under a floor; and how long a class saves up what it can bear
_WORTH_A_CHANGE = 0.1


class Congestion:
    """Amounts are fractions of the buffer."""

    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self._link = link = plan.policy.link
        port = (*shape[:-1], 1)
        frame = link.full_frame / link.buffer
        guarded = bool((plan.protected | plan.urgent).any())
        #: Until a port is congested, all classes may fill all but this.
        self.last_room = min(_LEAST_FRAMES * frame + 0.01, 0.25) * guarded
        # An urgent class needs room of its own only between the others' limit and that of a protected class.
        self._least_inner = self.last_room * bool(plan.protected.any())
        self._least = max(_LEAST_HEADROOM * guarded, self._least_inner + self.last_room * plan.urgent.any())
        self._least = max(self._least, self.last_room)
        self._most = max(min(_MOST_HEADROOM, 1 - _LEAST_QUEUE_FRAMES * frame), self._least)
        self._most_parts = _MOST_UNPROVEN if plan.has_ratios else 1.0
        self._bursts = np.zeros(shape)
        self._losses = np.zeros(shape)  # beyond what the class can bear
        self._crowded_s = np.zeros(port)
        self._grown = np.zeros(port)
        self._fifo_extra = np.zeros(port)  # what a FIFO would hold more than the port does
        self._busy_s = np.zeros(port)
        self._flood_s = np.full(port, _FLOOD_S)  # doubled each time that a flood turns out to be a burst
        self._left_s = np.full(port, TINY)
        self._starting: Flags = np.ones(port, dtype=np.bool_)  # overloaded at every review so far
        self._harmless: Flags = np.ones(port, dtype=np.bool_)
        #: What only protected classes may use of a congested port.
        self.headroom = self._headroom(plan.part(np.full(shape, float(plan.full_frame_bytes))))
        #: Of that, what is kept for those of them that may lose least.
        self.inner_room = np.full(port, self._least_inner)

    @property
    def is_on(self) -> Flags:
        return self._left_s > 0

    @property
    def is_crowded(self) -> Flags:
        """A floor or a strict loss bound has lost too much to overflow."""
        return self._crowded_s > 0

    @property
    def must_make_room(self) -> Flags:
        """The classes that have lost well under what they may, once another has lost too much."""
        return (self._losses <= 0) & self.is_crowded

    def review(self, sample: Sample, load: Load, tally: Tally, demand: Demand, gate: Floats) -> None:
        plan, link, elapsed_s = self._plan, self._link, tally.elapsed_s
        floored = demand.under_floor() & (demand.mean <= plan.floor * _NEAR_FLOOR)
        first = demand.modest() | plan.urgent & plan.has_loss_bound & ~demand.over_urgent_fair.exceeded
        first &= ~demand.is_tcp  # it fills any room that it is given
        frame_bytes = load.frame_bytes()
        part = plan.part(frame_bytes)
        unit_bytes = frame_bytes if link.in_packets else np.ones_like(frame_bytes)

        lost = total((tally.weight_drops + tally.overflow_drops) * frame_bytes / unit_bytes) / link.buffer
        self._fifo_extra += lost
        room = 1 - gate.min(axis=-1, keepdims=True) / link.buffer
        overflowed = (lost > 0) & (~self.is_on | (self._fifo_extra > room))
        overloaded = total(load.steady.offered_bytes) > plan.capacity * _FLOOD
        self._starting = self._starting & overloaded
        self._left_s = np.where(
            overflowed, _HOLD_S, np.maximum(self._left_s - elapsed_s, self._starting * TINY)
        )

        unused = plan.capacity * elapsed_s * _BUSY - plan.full_frame_bytes - total(tally.sent_bytes)
        idle = (unused > 0) | (total(sample.backlog_packets) == 0)
        self._busy_s = (self._busy_s + elapsed_s) * ~idle
        flooded = (self._busy_s > self._flood_s) & overloaded
        did_harm = self._harmless & idle & (self._fifo_extra > 0)
        self._flood_s = np.minimum(self._flood_s * (1 + did_harm), _MEMORY_S)
        self._harmless = flooded | self._harmless & ~did_harm
        # TCP loses more in a shorter queue, however full the link is.
        self._harmless &= ~(demand.is_tcp & plan.has_loss_bound).any(axis=-1, keepdims=True)
        self._fifo_extra = np.minimum(self._fifo_extra, room) * ~idle

        # A class that is served first held about what the link carries in its longest wait.
        most = tally.most_packets if link.in_packets else tally.most_bytes
        burst = np.minimum(most, tally.delay_max_s * plan.capacity / unit_bytes) / link.buffer
        fading = math.exp(-elapsed_s / _MEMORY_S)
        self._bursts = np.maximum(self._bursts * fading, burst)
        self._bursts = np.minimum(
            self._bursts,
            np.maximum(floored * part, (first & plan.strict) * _MOST_BURST),
        )
        bearable = np.where(floored, _BEARABLE_LOSS, np.where(plan.has_loss_bound, plan.max_loss / 2, 1.0))
        had_room = ~(self.must_make_room & plan.can_lose_more) & (floored | ~demand.is_tcp)
        self._losses += tally.dropped_packets - bearable * tally.offered_packets
        saved = bearable * load.steady.offered_packets * _SAVED_S
        hurt = (self._losses > 0) & (tally.overflow_drops > 0) & had_room
        crowded = total(hurt & ~plan.can_lose_more) > 0
        self._crowded_s = np.where(crowded, _MEMORY_S, self._crowded_s - elapsed_s)
        self._losses = clamp(self._losses, -saved, saved * plan.can_lose_more)
        self._grown = np.where(
            total(hurt) > 0, np.minimum(self.headroom * _GROWTH, _MOST_UNPROVEN), self._grown * fading
        )

        self.headroom = _unless_near(self._headroom(part * (floored | first)), self.headroom)
        needed = np.maximum(total(self._bursts) * _ROOM_PER_BURST, self._grown / 2)
        needed = np.maximum(np.minimum(needed, self.headroom * _MOST_INNER), self._least_inner)
        self.inner_room = _unless_near(needed, self.inner_room)

    def _headroom(self, parts: Floats) -> Floats:
        parts = np.minimum(total(parts), self._most_parts) * self._harmless
        seen = total(self._bursts) * _ROOM_PER_BURST
        return clamp(np.maximum(np.maximum(seen, parts), self._grown), self._least, self._most)


def _unless_near(new: Floats, old: Floats) -> Floats:
    """Each change is a table write for every class."""
    return np.where((new > old * 1.02) | (new < old * (1 - _WORTH_A_CHANGE)), new, old)
