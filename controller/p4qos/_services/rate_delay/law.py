"""An R flow gets k times a D flow's rate, and D waits at most d.

The switch counts the flows (p4src/shared/flow_count.p4). From the counts this sets D's rate, which the
scheduler serves before all else, and lets D queue no more than that rate clears within d.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np

from p4qos._laws.base import MOST_LATENCY, TINY, Decision, Floats, Law, Sample
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

UPDATE_S = 0.4  # the paper's T
LIFE_S = 2**20 * 1e-6  # its E, as in the P4 source
CELLS = 32768  # its b

_FIRST_COUNTS = (1.0, 4.0)  # of R and D, while neither has a flow
_MOST_OCCUPIED = 1 - 1 / CELLS  # a full vector says no more than one with a single free cell
_LEAST_LIMIT_BPS = 128e3  # so that no call, and no first window of TCP, is ever over its limit
_GATE_FRAMES = 4  # above D's buffer


def flows_in(live_cells: float) -> float:
    """Some flows share a cell. This is the estimate b ln(b / z), for z cells that are not live."""
    return -CELLS * math.log1p(-min(live_cells / CELLS, _MOST_OCCUPIED))


class RateDelay(Law):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        assert policy.rate_delay is not None
        self._k = policy.rate_delay.k
        self._d = policy.names.index(policy.rate_delay.delay_class)
        self._is_d = np.arange(len(policy.classes)) == self._d
        self._bound_s = self._deadline_s = policy.delay_bounds_s[self._d] or policy.rate_delay.max_delay_s
        self._link_bps = policy.link.rate_bps

        self._now_s = self._updated_s = 0.0
        self._totals = np.zeros((2, len(policy.classes)))  # flow time and bytes sent
        self._history: deque[tuple[float, Floats]] = deque([(0.0, self._totals)])
        self._lower_at_s = math.inf

        queue = np.where(self._is_d, self._d, np.argmin(self._is_d))
        # Within its assured rate D goes first. All the rest is R's, and what R leaves is D's again.
        self.standing = replace(self.standing, queue=queue, priority=self._is_d.astype(np.int64))
        self._rate_bps = self._d_rate_bps(*_FIRST_COUNTS)
        self.standing = self._decision = self._serving(self._admitting(self.standing, math.inf))

    def step(self, sample: Sample) -> Decision:
        self._now_s += sample.interval_s
        self._totals = self._totals + np.array([sample.flow_time_s, sample.sent_bytes])
        self._history.append((self._now_s, self._totals))
        while self._history[1][0] <= self._now_s - LIFE_S:
            self._history.popleft()

        if self._now_s >= self._lower_at_s:
            self._lower_at_s = math.inf
            self._decision = self._serving(self._decision)
        if self._now_s - self._updated_s >= UPDATE_S and self._lower_at_s == math.inf:
            self._updated_s = self._now_s
            self._update(sample)
        return self._decision

    def _update(self, sample: Sample) -> None:
        then_s, then = self._history[0]
        live_cells, sent_rates = (self._totals - then) / max(self._now_s - then_s, LIFE_S)
        r_flows, d_flows = flows_in(live_cells[~self._is_d].sum()), flows_in(live_cells[self._d])
        counts = (max(r_flows, 1.0), max(d_flows, 1.0)) if r_flows or d_flows else _FIRST_COUNTS

        self._deadline_s = self._bound_s - min(sample.latency_s, MOST_LATENCY * self._bound_s)
        self._rate_bps = self._d_rate_bps(*counts)
        # No D flow may send more than it would get in R, which includes the share that D leaves unused.
        r_bps = max(self._link_bps - self._rate_bps, 8 * sent_rates[~self._is_d].sum())
        limit_bps = max(r_bps / counts[0], _LEAST_LIMIT_BPS) if r_flows else math.inf
        self._decision = self._admitting(self._decision, limit_bps)

        # The paper flushes D when its share falls. Here the old rate stays until its packets are gone.
        if self._rate_bps < self._decision.assured_bps[self._d]:
            self._lower_at_s = self._now_s + self._bound_s + self.policy.interval_s
        else:
            self._decision = self._serving(self._decision)

    def _d_rate_bps(self, r_flows: float, d_flows: float) -> float:
        """Eq. 7. The paper shuts D out where that cannot clear a frame in time; here it gets that much."""
        share_bps = self._link_bps * d_flows / (d_flows + self._k * r_flows)
        one_frame_bps = 8 * FULL_FRAME_BYTES / max(self._clearing_s(), TINY)
        return max(share_bps, min(one_frame_bps, self._link_bps / (1 + self._k)))

    def _clearing_s(self) -> float:
        """What is left of the bound after one frame of R that has just started."""
        return self._deadline_s - 8 * FULL_FRAME_BYTES / self._link_bps

    def _serving(self, decision: Decision) -> Decision:
        return replace(
            decision,
            assured_bps=self._is_d * self._rate_bps,
            share_bps=~self._is_d * (self._link_bps - self._rate_bps),
        )

    def _admitting(self, decision: Decision, limit_bps: float) -> Decision:
        """Eqs. 8 to 11. D's last frame may have overdrawn its rate, so the cap is one frame less."""
        link = self.policy.link
        cap_bytes = max(self._rate_bps / 8 * self._clearing_s() - FULL_FRAME_BYTES, 1.0)
        unit_bytes = FULL_FRAME_BYTES if link.in_packets else 1
        d_buffer = min((cap_bytes + FULL_FRAME_BYTES) / unit_bytes, link.buffer / 2)
        # A port that holds more than D's buffer has R waiting. Only then is a flow held to its limit.
        gate = min(d_buffer + _GATE_FRAMES * link.full_frame, link.buffer - d_buffer)
        return replace(
            decision,
            cap_bytes=np.where(self._is_d, cap_bytes, np.inf),
            deadline_s=np.where(self._is_d, self._deadline_s, np.inf),
            limit=np.where(self._is_d, link.buffer, link.buffer - d_buffer),
            gate=np.where(self._is_d, gate, link.buffer),
            flow_limit_bps=np.where(self._is_d, limit_bps, np.inf),
        )
