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
from p4qos._promises.measurements import Measurements


def _flow_rates(policy: Policy) -> Iterator[Promise]:
    """Under Rate-Delay all classes but D are R together, and the first of them stands for it."""
    if policy.rate_delay is not None and policy.is_judged_as("rate-delay") and len(policy.classes) > 1:
        delay_class = policy.names.index(policy.rate_delay.delay_class)
        yield Promise(int(delay_class == 0), policy.rate_delay.k, delay_class)


def _flow_rate(promise: Promise, seen: Measurements) -> Finding:
    if seen.flows is None:
        return unavailable(NO_FLOWS)
    is_d = np.arange(len(seen.policy.classes)) == promise.of
    sides = np.array([~is_d, is_d], dtype=np.float64).T
    flows = (seen.flows.greedy + seen.flows.other) @ sides
    if not flows.any(axis=0).all():
        return unexercised(f"{'RD'[int(flows.any(axis=0).argmin())]} had no flow")
    if seen.flows.passing.any():
        return unexercised("flows came or went after the warm-up")

    finding = judge_flow_rates(promise, seen, seen.windows.left_bytes @ sides, flows)
    weights = flows.mean(axis=0) * (promise.value, 1)
    shares_bps = seen.policy.link.rate_bps * weights / weights.sum()
    is_greedy = (seen.is_unlimited @ sides > 0).mean(axis=0) > 0.5
    # Where a side has other flows beside the greedy ones, its mean flow need not want its share.
    is_content = (~is_greedy | (seen.flows.other @ sides).any(axis=0)) & (
        seen.offered_bps @ sides < shares_bps
    )
    if is_content.any() if finding.verdict == "fail" else (is_content & ~is_greedy).all():
        return unexercised(f"{'RD'[int(is_content.argmax())]} offered less than its share", finding.measured)
    return finding


KINDS = {
    "flow_rate": Kind("a flow's rate {value} {of}", "factor", _flow_rates, _flow_rate),
}
