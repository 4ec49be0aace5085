"""The two meters that stand in for a class's cap and its reserve, where ingress cannot see its backlog.

A class holds its cap, or its reserve, once it is that far ahead of the rate that it is served at. Rates are
in bytes per second. An array for both meters has them as its first axis.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from p4qos._control.policing import Policing, policed
from p4qos._laws.base import Decision, Flags, Floats, Sample
from p4qos._pipeline.entities import MeterEntry
from p4qos._pipeline.wire import slot_of
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

METERS = ("class_cap", "class_reserve")

_SHARE_GAIN = 0.125
_HORIZON_INTERVALS, _FILLING_INTERVALS = 2, 8
_LEAST_OF_RESERVE = 0.25
_WORTH_A_RATE, _WORTH_A_BURST = 0.02, 0.25  # writing a meter fills its bucket
_MOST_OF_ASSURED = 0.97  # a cap's meter must stay under the rate that serves it, also when it is stale
_OPEN_RATE, _OPEN_BURST = 500_000_000_000, 1_000_000  # no pipe reaches these


def open_meters(row: int, slot: int) -> list[MeterEntry]:
    """For a class with no cap and no reserve."""
    index = slot_of(row, slot)
    return [MeterEntry(METERS[0], index, _OPEN_RATE, _OPEN_BURST), MeterEntry(METERS[1], index, 0, 0)]


class Meters:
    def __init__(
        self, policy: Policy, rows: Sequence[int], slots: Sequence[int], shape: tuple[int, ...]
    ) -> None:
        self._capacity = policy.link.rate_bps / 8
        self._horizon_s = _HORIZON_INTERVALS * policy.interval_s
        self._filling_s = _FILLING_INTERVALS * policy.interval_s
        tied = {name for c in policy.classes if c.rate for name in (c.name, c.rate.of)}
        self._in_rate_ratio = np.array([name in tied for name in policy.names])
        self._is_weighted = policy.is_weighted
        self._has_no_delay_bound = np.array([not each.max_delay_s for each in policy.classes])
        self._sent = np.zeros(shape)  # smoothed
        self._cells = [(name, slot_of(row, slot)) for name in METERS for row in rows for slot in slots]
        self._policing = Policing(policy.link.rate_bps, shape)
        self._polices = False
        self._served: Floats | None = None  # smoothed
        self._backlog_bytes = np.zeros(shape)
        self._in_force = np.full((2, len(self._cells)), -1.0)  # rates, and bursts
        self._tolerance = np.array([[_WORTH_A_RATE], [_WORTH_A_BURST]])
        #: What each class may send, through all pipes together.
        self.rates, self.bursts = np.zeros((2, len(METERS), *shape))
        #: The classes whose reserve's meter is a floor. It stands, and so holds without the controller.
        self.floors: Flags = np.zeros(shape, dtype=np.bool_)

    def observe(self, sample: Sample, ticks_per_s: Floats) -> None:
        self._backlog_bytes = sample.backlog_bytes
        if self._is_weighted:
            self._sent = self._sent + (sample.sent_bytes / sample.interval_s - self._sent) * _SHARE_GAIN
        if self._polices:
            self._policing.observe(sample, ticks_per_s)

    def follow(self, decision: Decision, reserve_bytes: Floats) -> None:
        """Sets `rates`, `bursts` and `floors`."""
        assured = np.asarray(decision.assured_bps) / 8
        served = np.minimum(assured + np.asarray(decision.share_bps) / 8, self._capacity)
        if self._served is not None:
            served = self._served + (served - self._served) * _SHARE_GAIN
        self._served = served
        self._follow_caps(decision, assured, served)

        # A rate in a ratio must not be exceeded: its bucket is what the real backlog leaves of the reserve.
        left = reserve_bytes - self._backlog_bytes
        held = np.maximum(served + np.minimum(left, 0.0) / self._horizon_s, assured)
        steered, has_reserve = self._in_rate_ratio | (assured == 0), reserve_bytes > 0
        self.floors = has_reserve & ~steered
        if self._is_weighted and decision._guard:  # the scheduler divides, if each class holds its reserve
            by_weight = self._has_no_delay_bound
            held = np.where(by_weight, np.maximum(self._sent + left / self._filling_s, assured), held)
            steered, self.floors = steered | by_weight, self.floors | by_weight & has_reserve
        self.rates[1] = np.where(steered, held, assured) * has_reserve
        self.bursts[1] = np.where(steered, np.maximum(left, reserve_bytes * _LEAST_OF_RESERVE), reserve_bytes)

        self._polices = decision.flow_limit_bps is not None
        if self._polices:
            # A reserve's meter at the same rate would pass other packets of an overload than the cap's.
            chosen, (rate, burst) = policed(decision), self._policing.meter(decision)
            np.copyto(self.rates, (rate, has_reserve * _OPEN_RATE), where=chosen)
            np.copyto(self.bursts, (burst, has_reserve * _OPEN_BURST), where=chosen)
            self.floors &= ~chosen

    def changes(self, part: Floats | float = 1.0) -> list[MeterEntry]:
        """Each pipe gets this `part`. No frame conforms to a rate of 0; any other passes a whole one."""
        rates = self.rates * part
        bursts = np.maximum(self.bursts * part, FULL_FRAME_BYTES) * (rates > 0)
        wanted = np.ceil((rates, bursts)).reshape(2, -1)
        far = np.abs(wanted - self._in_force) > np.maximum(wanted, self._in_force) * self._tolerance
        changed = (far[0] | far[1]).nonzero()[0]
        if not len(changed):
            return []
        self._in_force[:, changed] = wanted[:, changed]
        return self._entries(changed.tolist())

    def in_force(self) -> list[MeterEntry]:
        return self._entries(list(range(len(self._cells))))

    def _follow_caps(self, decision: Decision, assured: Floats, served: Floats) -> None:
        cap, deadline_s = np.asarray(decision.cap_bytes), np.asarray(decision.deadline_s)
        has_cap, has_deadline = cap < np.inf, deadline_s < np.inf
        timed = has_deadline & (deadline_s > 0)
        rate = np.where(timed, cap / np.where(timed, deadline_s, 1.0), served)
        # With a deadline alone, a class gets in beyond its share only if the port drains in time.
        self.rates[0] = np.where(
            has_cap, np.maximum(rate, _MOST_OF_ASSURED * assured), np.where(has_deadline, served, _OPEN_RATE)
        )
        self.bursts[0] = np.where(has_cap, cap, np.where(has_deadline, FULL_FRAME_BYTES, _OPEN_BURST))

    def _entries(self, positions: list[int]) -> list[MeterEntry]:
        values = self._in_force[:, positions].astype(np.int64).T.tolist()
        return [MeterEntry(*self._cells[at], *value) for at, value in zip(positions, values, strict=True)]
