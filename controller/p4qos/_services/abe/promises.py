"""Green waits less than blue, and a blue flow gets beta times a green one's rate."""

from __future__ import annotations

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
    ratio_of,
    unavailable,
    unexercised,
)
from p4qos._promises.measurements import Measurements, quotient

_LEAST_FRAME_TIMES = 2


def _colour_pairs(policy: Policy) -> Iterator[tuple[int, int]]:
    if policy.abe is not None and policy.is_judged_as("abe"):
        green = policy.names.index(policy.abe.green)
        yield from ((green, blue) for blue in range(len(policy.classes)) if blue != green)


def _green_delays(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None and policy.abe.blue_offset_s:
        yield from (Promise(green, CLEARLY_LESS, blue) for green, blue in _colour_pairs(policy))


def _green_delay(promise: Promise, seen: Measurements) -> Finding:
    pair = promise.pair
    if not seen.offered_packets[pair].all():
        return unexercised("one colour offered nothing")
    finding = judge_less(promise, seen.delay_mean_s)
    if seen.delay_mean_s[pair].max() < _LEAST_FRAME_TIMES * seen.frame_time_s:
        return unexercised(f"both waited under {_LEAST_FRAME_TIMES} frame times", finding.measured)
    return finding


def _blue_rates(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None:
        yield from (Promise(blue, policy.abe.beta, green) for green, blue in _colour_pairs(policy))


def _blue_rate(promise: Promise, seen: Measurements) -> Finding:
    if seen.flows is None:
        return unavailable(NO_FLOWS)
    for index in promise.pair:
        if not seen.flows.greedy[index] or seen.flows.other[index]:
            return unexercised(f"{seen.policy.names[index]} is not made of long `tcp` or `green` flows")
    rates_bps = quotient(seen.throughput_bps, seen.flows.greedy)
    return judge_flow_rates(promise, ratio_of(promise, rates_bps), seen)


KINDS = {
    "green_delay": Kind("delay ≤ {value} {of}", "factor", _green_delays, _green_delay),
    "blue_rate": Kind("a flow's rate {value} {of}", "factor", _blue_rates, _blue_rate),
}
