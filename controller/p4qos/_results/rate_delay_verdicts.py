"""Judges Rate-Delay's ratio of flow rates. Its bound is judged as any other `max_delay` is."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from p4qos._policy.model import Policy
from p4qos._results.figures import figure
from p4qos._results.promises import Finding, Kind, Promise, judged_as
from p4qos._results.wires import Wires, quotient

_RATE_TOLERANCES = 2  # the shares rest on estimated counts


def _promises(policy: Policy) -> Iterator[Promise]:
    """All classes but D are R together, and the first of them stands for it."""
    if policy.rate_delay is not None and judged_as(policy, "rate-delay") and len(policy.classes) > 1:
        delay_class = policy.names.index(policy.rate_delay.delay_class)
        yield Promise(int(delay_class == 0), policy.rate_delay.k, delay_class)


def _flow_rate(promise: Promise, wires: Wires) -> Finding:
    is_d = np.arange(len(wires.policy.classes)) == promise.of
    sides = np.array([~is_d, is_d], dtype=np.float64)
    greedy, other = sides @ wires.greedy_flows, sides @ wires.other_flows
    flows, rates_bps = greedy + other, sides @ wires.throughput_bps
    if not flows.all():
        return Finding("not_exercised", math.nan, f"{'RD'[int(flows.argmin())]} had no flow")
    if wires.passing_flows.any():
        return Finding("not_exercised", math.nan, "flows came or went after the warm-up")

    measured = float(quotient(rates_bps[0] * flows[1], rates_bps[1] * flows[0]))
    error, allowed = abs(measured / promise.value - 1), _RATE_TOLERANCES * wires.policy.tolerance.rate
    reason = f"off by {figure(round(error, 4), 'share')}; {figure(allowed, 'share')} allowed"
    if error <= allowed:
        return Finding("pass", measured, reason)
    weights = flows * (promise.value, 1)
    shares_bps = wires.policy.link.rate_bps * weights / weights.sum()
    if (content := (other > 0) & (sides @ wires.offered_bps < shares_bps)).any():
        return Finding(
            "not_exercised", measured, f"{'RD'[int(content.argmax())]} offered less than its share"
        )
    return Finding("fail", measured, reason)


RATE_DELAY_KINDS = {"flow_rate": Kind("a flow's rate {value} {of}", "factor", _promises, _flow_rate)}
