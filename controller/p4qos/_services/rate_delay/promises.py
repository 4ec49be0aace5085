"""An R flow gets k times a D flow's rate. D's bound is judged as any `max_delay` is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._policy.model import Policy
from p4qos._promises.kind import (
    NO_FLOWS,
    Finding,
    Kind,
    Promise,
    judge_flow_rates,
    unavailable,
    unexercised,
)
from p4qos._promises.measurements import Measurements, quotient


def _flow_rates(policy: Policy) -> Iterator[Promise]:
    """Under Rate-Delay all classes but D are R together, and the first of them stands for it."""
    if policy.rate_delay is not None and policy.is_judged_as("rate-delay") and len(policy.classes) > 1:
        delay_class = policy.names.index(policy.rate_delay.delay_class)
        yield Promise(int(delay_class == 0), policy.rate_delay.k, delay_class)


def _flow_rate(promise: Promise, seen: Measurements) -> Finding:
    if seen.flows is None:
        return unavailable(NO_FLOWS)
    is_d = np.arange(len(seen.policy.classes)) == promise.of
    sides = np.array([~is_d, is_d], dtype=np.float64)
    greedy, other = sides @ seen.flows.greedy, sides @ seen.flows.other
    flows, rates_bps = greedy + other, sides @ seen.throughput_bps
    if not flows.all():
        return unexercised(f"{'RD'[int(flows.argmin())]} had no flow")
    if seen.flows.passing.any():
        return unexercised("flows came or went after the warm-up")

    measured = float(quotient(rates_bps[0] * flows[1], rates_bps[1] * flows[0]))
    finding = judge_flow_rates(promise, measured, seen)
    weights = flows * (promise.value, 1)
    shares_bps = seen.policy.link.rate_bps * weights / weights.sum()
    content = (other > 0) & (sides @ seen.offered_bps < shares_bps)
    if finding.verdict == "fail" and content.any():
        return unexercised(f"{'RD'[int(content.argmax())]} offered less than its share", measured)
    return finding


KINDS = {
    "flow_rate": Kind("a flow's rate {value} {of}", "factor", _flow_rates, _flow_rate),
}
