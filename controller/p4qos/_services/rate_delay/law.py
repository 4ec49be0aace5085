"""An R flow gets k times a D flow's rate, and D waits at most d.

The switch counts the flows (p4src/shared/flow_count.p4). From the counts this sets D's rate, which the
scheduler serves before all else, and lets D queue no more than that rate clears within d.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np

from p4qos._laws.base import MOST_LATENCY, TINY, Decision, Floats, Law, Sample, backlog_of
from p4qos._policy.model import Policy
from p4qos._services.rate_delay.demand import LIFE_S, Demand
from p4qos._services.rate_delay.staggering import GATE, Staggering
from p4qos._services.rate_delay.thinning import Thinning

UPDATE_S = 0.4  # the paper's T
CELLS = 32768  # its b

_FIRST_COUNTS = (1.0, 4.0)  # of R and D, while neither has a flow
_MOST_OCCUPIED = 1 - 1 / CELLS  # a full vector says no more than one with a single free cell
_LEAST_LIMIT_BPS = 128e3  # so that no call, and no first window of TCP, is ever over its limit
_GATE_FRAMES = 4  # above D's buffer
_RESERVE = 0.5  # of D's cap: the rest is kept for flows within their limit
_SIZE_GAIN = 0.1
_NEVER_S = 2000.0  # as a deadline; the switch flushes only a class that has one


def flows_in(live_cells: float) -> float:
    """Some flows share a cell. This is the estimate b ln(b / z), for z cells that are not live."""
    return -CELLS * math.log1p(-min(live_cells / CELLS, _MOST_OCCUPIED))


class RateDelay(Law):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        assert policy.rate_delay is not None
        self._settings, self._k = policy.rate_delay, policy.rate_delay.k
        self._d = policy.names.index(policy.rate_delay.delay_class)
        self._is_d = np.arange(len(policy.classes)) == self._d
        self._bound_s = self._deadline_s = policy.delay_bounds_s[self._d] or policy.rate_delay.max_delay_s
        self._link_bps, self._full_bytes = policy.link.rate_bps, policy.link.full_frame_bytes

        self._now_s = self._updated_s = 0.0
        self._totals = np.zeros((2, len(policy.classes)))  # flow time and bytes sent
        self._history: deque[tuple[float, Floats]] = deque([(0.0, self._totals)])
        self._lower_at_s = self._limit_bps = math.inf
        self._demand = Demand(self._d)
        self._thinning = Thinning(self._d)
        self._staggering = Staggering(~self._is_d)
        self._frame_bytes = float(self._full_bytes)

        queue = np.where(self._is_d, self._d, np.argmin(self._is_d))
        # Within its assured rate D goes first. All the rest is R's, and what R leaves is D's again.
        self.standing = replace(
            self.standing,
            queue=queue,
            priority=self._is_d.astype(np.int64),
            _counts_every_flow=self._settings.cheating == "unchecked",
        )
        self._divide(*_FIRST_COUNTS)
        self.standing = self._decision = self._serving(self._admitting(self.standing, math.inf))

    def step(self, sample: Sample) -> Decision:
        self._now_s += sample.interval_s
        self._totals = self._totals + np.array([sample.flow_time_s, sample.sent_bytes])
        self._history.append((self._now_s, self._totals))
        while self._history[1][0] <= self._now_s - LIFE_S:
            self._history.popleft()
        self._follow_demand(sample)
        self._staggering.observe(sample)

        if self._now_s >= self._lower_at_s:
            self._lower_at_s = math.inf
            self._decision = self._serving(self._decision)
        if self._now_s - self._updated_s >= UPDATE_S and self._lower_at_s == math.inf:
            self._updated_s = self._now_s
            self._update(sample)
        return self._decision

    def _follow_demand(self, sample: Sample) -> None:
        """At every sample, so that flows which all turn greedy are seen before the limit cuts them off."""
        d, filled = self._d, self._demand.fills_share
        self._thinning.observe(sample)
        if sample.offered_packets[d]:
            self._frame_bytes += _SIZE_GAIN * (
                sample.offered_bytes[d] / sample.offered_packets[d] - self._frame_bytes
            )
        if self._limit_bps == math.inf:
            return
        is_gated = backlog_of(sample, self.policy.link).sum() > self._decision.gate[d]
        is_thinned = self._thinning.weight > 0
        self._demand.observe(
            self._now_s, sample, self._share_bps, self._d_flows, is_gated=is_gated, is_thinned=is_thinned
        )
        if self._demand.fills_share != filled:
            self._thinning.stop()
            self._decision = self._admitting(self._decision, self._limit_bps)

    def _update(self, sample: Sample) -> None:
        then_s, then = self._history[0]
        live_cells, sent_rates = (self._totals - then) / max(self._now_s - then_s, LIFE_S)
        r_flows, d_flows = flows_in(live_cells[~self._is_d].sum()), flows_in(live_cells[self._d])
        counts = (max(r_flows, 1.0), max(d_flows, 1.0)) if r_flows or d_flows else _FIRST_COUNTS

        self._deadline_s = self._bound_s - min(sample.latency_s, MOST_LATENCY * self._bound_s)
        before_bytes = self._cap_bytes()
        if self._settings.buffer == "fitted" or (r_flows and d_flows):  # else the paper's division stays
            self._divide(*counts)
        is_needed = r_flows > 0 and self._demand.fills_share and self._share_bps < self._rate_bps
        self._thinning.update(self._share_bps, is_needed=is_needed)
        if self._settings.buffer == "fitted":
            self._staggering.update(r_flows, self.policy.link.buffer / self.policy.link.full_frame)
        # No D flow may send more than it would get in R, which includes the share that D leaves unused.
        r_bps = max(self._link_bps - self._rate_bps, 8 * sent_rates[~self._is_d].sum())
        is_limited = r_flows and self._settings.cheating == "stopped"
        self._limit_bps = max(r_bps / counts[0], _LEAST_LIMIT_BPS) if is_limited else math.inf
        self._decision = self._admitting(self._decision, self._limit_bps)

        shrinking = self._settings.shrinking
        if shrinking == "flush" and self._cap_bytes() < before_bytes:
            serial = max(self._decision._flushes, default=0) + 1
            self._decision = replace(self._decision, _flushes=tuple((self._is_d * serial).tolist()))
        if shrinking == "linger" and self._rate_bps < self._decision.assured_bps[self._d]:
            self._lower_at_s = self._now_s + self._bound_s + self.policy.interval_s
        else:
            self._decision = self._serving(self._decision)

    def _divide(self, r_flows: float, d_flows: float) -> None:
        """Eq. 7. Where D's share cannot clear a frame in time, a fitted buffer has it go faster."""
        self._d_flows = d_flows
        self._share_bps = self._link_bps * d_flows / (d_flows + self._k * r_flows)
        one_frame_bps = 8 * self._full_bytes / max(self._clearing_s(), TINY)
        self._rate_bps = self._share_bps
        if self._settings.buffer == "fitted":
            self._rate_bps = max(self._share_bps, min(one_frame_bps, self._link_bps / (1 + self._k)))

    def _cap_bytes(self) -> float:
        """D admits a frame while it holds less than this. With a cap under 1 it is shut out. Eqs. 8 to 10."""
        settings, link = self._settings, self.policy.link
        if settings.buffer == "fitted":  # one frame less, since its last may have overdrawn its rate
            return max(self._rate_bps / 8 * self._clearing_s() - self._full_bytes, 1.0)
        d_bytes, r_bytes = link.charged(settings.d_frame_bytes), link.charged(settings.r_frame_bytes)
        allowance_s = 16 / self._link_bps * (d_bytes * (self._link_bps / self._rate_bps - 1) + r_bytes)
        return max(self._rate_bps / 8 * (self._deadline_s - allowance_s) - d_bytes + 1, 0.0)

    def _clearing_s(self) -> float:
        """What is left of the bound after one frame of R that has just started."""
        return self._deadline_s - 8 * self._full_bytes / self._link_bps

    def _serving(self, decision: Decision) -> Decision:
        return replace(
            decision,
            assured_bps=self._is_d * self._rate_bps,
            share_bps=~self._is_d * (self._link_bps - self._rate_bps),
        )

    def _admitting(self, decision: Decision, limit_bps: float) -> Decision:
        """Eqs. 8 to 11."""
        link, cap_bytes = self.policy.link, self._cap_bytes()
        deadline_s = {"linger": self._deadline_s, "flush": _NEVER_S, "keep": np.inf}[self._settings.shrinking]
        unit_bytes = self._frame_bytes if link.in_packets else 1
        d_buffer = min((cap_bytes + self._full_bytes) / unit_bytes, link.buffer / 2)
        # A port that holds more than D's buffer has R waiting. Only then is a flow held to its limit.
        weight = self._thinning.weight
        gate = min(d_buffer + (1 if weight else _GATE_FRAMES) * link.full_frame, link.buffer - d_buffer)
        # If the flows have a right to all of the share, packets over the limit fill what others leave of it.
        is_lenient = self._demand.fills_share and not weight
        reserve = math.ceil(_RESERVE * cap_bytes / unit_bytes) if is_lenient else 0.0
        r_gate = GATE * (link.buffer - d_buffer) if self._staggering.weight else link.buffer
        return replace(
            decision,
            drop_weight=np.where(self._is_d, weight, self._staggering.weight),
            reserve=self._is_d * float(reserve),
            cap_bytes=np.where(self._is_d, cap_bytes, np.inf),
            deadline_s=np.where(self._is_d, deadline_s, np.inf),
            limit=np.where(self._is_d, link.buffer * (cap_bytes >= 1), link.buffer - d_buffer),
            gate=np.where(self._is_d, gate, r_gate),
            flow_limit_bps=np.where(self._is_d, limit_bps, np.inf),
        )
