"""Judges the promises of the services `random-drop`, `abe` and `rate-delay`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import Floats
from p4qos._policy.model import JUDGED_DROPS, Policy
from p4qos._results.promises import Finding, Kind, Promise, judge_ratio, judged_as, ratio_of, unexercised
from p4qos._results.wires import Wires, quotient

_CLEARLY_LESS = 0.95  # under one FIFO, either of two classes is a little ahead by chance
_LIKE_LOAD = 0.10
_LEAST_FRAME_TIMES = 2
_RATE_TOLERANCES = 2  # a flow's rate rests on its own reaction to loss, or on an estimated count of flows


def _is_random_drop(policy: Policy) -> bool:
    has_thresholds = any(each.thresholds for each in policy.classes)
    return policy.service == "random-drop" or (has_thresholds and judged_as(policy, "random-drop"))


def _shares(policy: Policy) -> Iterator[Promise]:
    if _is_random_drop(policy):
        total = sum(each.weight for each in policy.classes)
        for index, each in enumerate(policy.classes):
            yield Promise(index, policy.link.rate_bps * each.weight / total)


def _share(promise: Promise, wires: Wires) -> Finding:
    offered_bps, got_bps = wires.offered_bps[promise.to], wires.throughput_bps[promise.to]
    if offered_bps < promise.value and round(wires.greedy_flows[promise.to], 2) < 1:
        return unexercised(f"it offered {figure(offered_bps, 'bps')}, less than its share", got_bps)
    share, needed = got_bps / promise.value, 1 - wires.policy.tolerance.min_rate
    reason = f"{figure(share, 'share', 4)} of its share; {figure(needed, 'share')} needed"
    return Finding("pass" if share >= needed else "fail", got_bps, reason)


def _orders(scheduler: str, policy: Policy) -> Iterator[Promise]:
    """Of two classes with like settings, the later waits less under `virtual` and loses more under `fcfs`."""
    if not _is_random_drop(policy) or policy.random_drop.scheduler != scheduler:
        return
    latest: dict[object, int] = {}
    for index, each in enumerate(policy.classes):
        if (earlier := latest.get((each.weight, each.thresholds))) is not None:
            to, of = (index, earlier) if scheduler == "virtual" else (earlier, index)
            yield Promise(to, _CLEARLY_LESS, of)
        latest[each.weight, each.thresholds] = index


def _order(measure: str, promise: Promise, wires: Wires) -> Finding:
    pair, values = promise.pair, getattr(wires, measure)
    finding, offered_bps = _less(promise, values), wires.offered_bps[pair]
    if wires.dropped_packets[pair].max() < JUDGED_DROPS:
        return unexercised(f"neither class lost {JUDGED_DROPS} packets", finding.measured)
    if offered_bps.min() < offered_bps.max() * (1 - _LIKE_LOAD) or wires.greedy_flows[pair].any():
        return unexercised("the order is promised only for two fixed loads within 10 %", finding.measured)
    return finding


def _less(promise: Promise, values: Floats) -> Finding:
    measured = ratio_of(promise, values)
    reason = f"{figure(measured, 'factor')}; at most {figure(promise.value, 'factor')} allowed"
    return Finding("pass" if measured <= promise.value else "fail", measured, reason)


def _colour_pairs(policy: Policy) -> Iterator[tuple[int, int]]:
    if policy.abe is not None and judged_as(policy, "abe"):
        green = policy.names.index(policy.abe.green)
        yield from ((green, blue) for blue in range(len(policy.classes)) if blue != green)


def _green_delays(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None and policy.abe.blue_offset_s:
        yield from (Promise(green, _CLEARLY_LESS, blue) for green, blue in _colour_pairs(policy))


def _green_delay(promise: Promise, wires: Wires) -> Finding:
    pair = promise.pair
    if not wires.offered_packets[pair].all():
        return unexercised("one colour offered nothing")
    finding = _less(promise, wires.delay_mean_s)
    if wires.delay_mean_s[pair].max() < _LEAST_FRAME_TIMES * wires.frame_time_s:
        return unexercised(f"both waited under {_LEAST_FRAME_TIMES} frame times", finding.measured)
    return finding


def _blue_rates(policy: Policy) -> Iterator[Promise]:
    if policy.abe is not None:
        yield from (Promise(blue, policy.abe.beta, green) for green, blue in _colour_pairs(policy))


def _blue_rate(promise: Promise, wires: Wires) -> Finding:
    for index in promise.pair:
        if not wires.greedy_flows[index] or wires.other_flows[index]:
            return unexercised(f"{wires.policy.names[index]} is not made of long `tcp` or `green` flows")
    rates_bps = quotient(wires.throughput_bps, wires.greedy_flows)
    return _judge_flow_rates(promise, ratio_of(promise, rates_bps), wires)


def _flow_rates(policy: Policy) -> Iterator[Promise]:
    """Under Rate-Delay all classes but D are R together, and the first of them stands for it."""
    if policy.rate_delay is not None and judged_as(policy, "rate-delay") and len(policy.classes) > 1:
        delay_class = policy.names.index(policy.rate_delay.delay_class)
        yield Promise(int(delay_class == 0), policy.rate_delay.k, delay_class)


def _flow_rate(promise: Promise, wires: Wires) -> Finding:
    is_d = np.arange(len(wires.policy.classes)) == promise.of
    sides = np.array([~is_d, is_d], dtype=np.float64)
    greedy, other = sides @ wires.greedy_flows, sides @ wires.other_flows
    flows, rates_bps = greedy + other, sides @ wires.throughput_bps
    if not flows.all():
        return unexercised(f"{'RD'[int(flows.argmin())]} had no flow")
    if wires.passing_flows.any():
        return unexercised("flows came or went after the warm-up")

    measured = float(quotient(rates_bps[0] * flows[1], rates_bps[1] * flows[0]))
    finding = _judge_flow_rates(promise, measured, wires)
    weights = flows * (promise.value, 1)
    shares_bps = wires.policy.link.rate_bps * weights / weights.sum()
    content = (other > 0) & (sides @ wires.offered_bps < shares_bps)
    if finding.verdict == "fail" and content.any():
        return unexercised(f"{'RD'[int(content.argmax())]} offered less than its share", measured)
    return finding


def _judge_flow_rates(promise: Promise, measured: float, wires: Wires) -> Finding:
    return judge_ratio(promise, measured, _RATE_TOLERANCES * wires.policy.tolerance.rate)


SERVICE_KINDS = {
    "share": Kind("rate ≥ {value} by weight", "bps", _shares, _share),
    "delay_order": Kind(
        "delay ≤ {value} {of}", "factor", partial(_orders, "virtual"), partial(_order, "delay_mean_s")
    ),
    "loss_order": Kind("loss ≤ {value} {of}", "factor", partial(_orders, "fcfs"), partial(_order, "loss")),
    "green_delay": Kind("delay ≤ {value} {of}", "factor", _green_delays, _green_delay),
    "blue_rate": Kind("a flow's rate {value} {of}", "factor", _blue_rates, _blue_rate),
    "flow_rate": Kind("a flow's rate {value} {of}", "factor", _flow_rates, _flow_rate),
}
