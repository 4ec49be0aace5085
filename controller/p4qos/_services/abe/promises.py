"""Green waits less than blue and more evenly, and a blue flow gets beta times a green one's rate."""

from __future__ import annotations

import math
from collections.abc import Iterator

from p4qos._policy.model import Policy
from p4qos._promises.kind import (
    CLEARLY_LESS,
    NO_FLOWS,
    Finding,
    Kind,
    Promise,
    judge_flow_rates,
    judge_less,
    unavailable,
    unexercised,
    while_both_offer,
    with_its_loss,
)
from p4qos._promises.measurements import Measurements

_LEAST_FRAME_TIMES = 2


def _colour_pairs(policy: Policy) -> Iterator[tuple[int, int]]:
    if policy.abe is not None and policy.is_judged_as("abe"):
        green = policy.names.index(policy.abe.green)
        yield from ((green, blue) for blue in range(len(policy.classes)) if blue != green)


def _green_delays(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None and policy.abe.blue_offset_s:
        yield from (Promise(green, CLEARLY_LESS, blue) for green, blue in _colour_pairs(policy))


@while_both_offer
def _green_delay(promise: Promise, seen: Measurements) -> Finding:
    for index in promise.pair:
        if not seen.sent_packets[index]:
            return Finding("fail", math.nan, f"no packet of {seen.policy.names[index]} was sent")
    finding = judge_less(promise, seen, "delay_mean_s")
    if seen.delay_mean_s[promise.pair].max() < _LEAST_FRAME_TIMES * seen.frame_time_s:
        return unexercised(f"both waited under {_LEAST_FRAME_TIMES} frame times", finding.measured)
    return with_its_loss(finding, promise, seen)


@while_both_offer
def _green_jitter(promise: Promise, seen: Measurements) -> Finding:
    if (delay := _green_delay(promise, seen)).verdict == "not_exercised" or math.isnan(delay.measured):
        return unexercised(delay.reason)
    if math.isnan(seen.delay_sd_s[promise.to]):
        return unavailable("registers do not show how the waits vary")
    assert seen.policy.abe is not None
    finding = judge_less(promise, seen, "delay_sd_s")
    green_s, blue_s = seen.delay_sd_s[promise.pair]
    if finding.verdict == "fail" and seen.delay_mean_s[promise.of] >= seen.policy.abe.blue_offset_s:
        return unexercised(
            "blue waited beyond its offset, so green's waits followed blue's", finding.measured
        )
    if max(green_s, blue_s) < _LEAST_FRAME_TIMES * seen.frame_time_s:
        return unexercised(f"both varied by under {_LEAST_FRAME_TIMES} frame times", finding.measured)
    return finding


def _blue_rates(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None:
        yield from (Promise(blue, policy.abe.beta, green) for green, blue in _colour_pairs(policy))


def _blue_rate(promise: Promise, seen: Measurements) -> Finding:
    if seen.flows is None:
        return unavailable(NO_FLOWS)
    pair = promise.pair
    is_pure = (seen.flows.greedy > 0) & (seen.flows.other == 0)
    for index in pair:
        if not is_pure[:, index].any():
            return unexercised(f"{seen.policy.names[index]} is not made of long `tcp` or `green` flows")
    if not (competing := (is_pure & seen.is_unlimited)[:, pair].all(axis=1)).any():
        return unexercised("the two colours never had their bottleneck here at the same time")
    part, flows = seen.during(competing), seen.flows[competing]
    return judge_flow_rates(promise, part, part.windows.left_bytes[:, pair], flows.greedy[:, pair])


KINDS = {
    "green_delay": Kind("delay ≤ {value} {of}", "factor", _green_delays, _green_delay),
    "green_jitter": Kind("jitter ≤ {value} {of}", "factor", _green_delays, _green_jitter),
    "blue_rate": Kind("a flow's rate {value} {of}", "factor", _blue_rates, _blue_rate),
}
