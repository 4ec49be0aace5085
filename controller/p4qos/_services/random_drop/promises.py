"""Each class gets its share by weight, and like classes keep an order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from p4qos._figures import figure
from p4qos._policy.model import JUDGED_DROPS, Policy
from p4qos._promises.floor import judge_floor
from p4qos._promises.kind import (
    CLEARLY_LESS,
    NO_FLOWS,
    Finding,
    Kind,
    Promise,
    judge_less,
    unavailable,
    unexercised,
    while_both_offer,
)
from p4qos._promises.measurements import Measurements

_LIKE_LOAD = 0.10


def _is_random_drop(policy: Policy) -> bool:
    has_thresholds = any(each.thresholds for each in policy.classes)
    return policy.service == "random-drop" or (has_thresholds and policy.is_judged_as("random-drop"))


def _shares(policy: Policy) -> Iterator[Promise]:
    if _is_random_drop(policy):
        total = sum(each.weight for each in policy.classes)
        for index, each in enumerate(policy.classes):
            yield Promise(index, policy.link.rate_bps * each.weight / total)


def _share(promise: Promise, seen: Measurements) -> Finding:
    """A floor, which counts as exercised only by a class that wanted that much while it was sending."""
    finding = judge_floor(promise, seen)
    if finding.verdict in ("not_exercised", "unavailable"):
        return finding
    active = seen.during(seen.all_offer([promise.to]))
    offered_bps = active.offered_bps[promise.to]
    if offered_bps >= promise.value or active.is_unlimited[:, promise.to].any():
        return finding
    if seen.flows is None and finding.verdict == "fail":
        return unavailable(NO_FLOWS, finding.measured)
    return unexercised(f"it offered {figure(offered_bps, 'bps')}, less than its share", finding.measured)


def _orders(scheduler: str, policy: Policy) -> Iterator[Promise]:
    """Of two classes with like settings, the later waits less under `virtual` and loses more under `fcfs`."""
    if not _is_random_drop(policy) or policy.random_drop.scheduler != scheduler:
        return
    latest: dict[object, int] = {}
    for index, each in enumerate(policy.classes):
        if (earlier := latest.get((each.weight, each.thresholds))) is not None:
            to, of = (index, earlier) if scheduler == "virtual" else (earlier, index)
            yield Promise(to, CLEARLY_LESS, of)
        latest[each.weight, each.thresholds] = index


def _order(measure: str, promise: Promise, seen: Measurements) -> Finding:
    pair = promise.pair
    finding, offered_bps = judge_less(promise, seen, measure), seen.offered_bps[pair]
    if seen.dropped_packets[pair].max() < JUDGED_DROPS:
        return unexercised(f"neither class lost {JUDGED_DROPS} packets", finding.measured)
    is_greedy = seen.flows is not None and seen.flows.greedy[:, pair].any()
    if offered_bps.min() < offered_bps.max() * (1 - _LIKE_LOAD) or is_greedy:
        return unexercised("the order is promised only for two fixed loads within 10 %", finding.measured)
    if seen.flows is None and finding.verdict == "fail":
        return unavailable(NO_FLOWS, finding.measured)
    return finding


KINDS = {
    "share": Kind("rate ≥ {value} by weight", "bps", _shares, _share),
    "delay_order": Kind(
        "delay ≤ {value} {of}",
        "factor",
        partial(_orders, "virtual"),
        while_both_offer(partial(_order, "delay_mean_s")),
    ),
    "loss_order": Kind(
        "loss ≤ {value} {of}", "factor", partial(_orders, "fcfs"), while_both_offer(partial(_order, "loss"))
    ),
}
