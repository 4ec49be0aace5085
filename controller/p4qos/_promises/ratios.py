"""Ratios of delay, loss and rate between two classes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import Flags, Floats
from p4qos._policy.model import JUDGED_DROPS, JUDGED_FRAME_TIMES, Policy, Ratio
from p4qos._promises.kind import (
    NO_FLOWS,
    ROUNDING,
    Finding,
    Promise,
    judge_ratio,
    off_ratio,
    ratio_of,
    unavailable,
    unexercised,
    while_both_offer,
)
from p4qos._promises.measurements import WINDOW_S, Measurements, quotient

_WINDOW_TOLERANCE = 0.10
_FAR_OFF_TOLERANCES = 2
_SUSTAINED_WINDOWS = 4


def ratios(attribute: str, policy: Policy) -> Iterator[Promise]:
    for index, traffic_class in enumerate(policy.classes):
        ratio: Ratio | None = getattr(traffic_class, attribute)
        if ratio is not None:
            yield Promise(index, ratio.factor, policy.names.index(ratio.of))


def _of_means(
    promise: Promise, seen: Measurements, sums: Floats, counts: Floats, tolerance: float, unmeasured: str
) -> Finding:
    """`sums` over `counts` is the figure, by window and class."""
    if math.isnan(measured := ratio_of(promise, quotient(sums.sum(axis=0), counts.sum(axis=0)))):
        return Finding("fail", measured, f"{seen.policy.names[promise.pair[1]]} {unmeasured}")
    sums, counts = sums[:, promise.pair], counts[:, promise.pair]
    means = quotient(sums, counts)
    finding = judge_ratio(promise, measured, tolerance).missed_in(seen, off_ratio(promise, means, tolerance))
    # A class that sends mostly while the link is busy has the worse mean even in one FIFO. The same weight
    # for both classes in each window (Mantel and Haenszel's) takes that out.
    weights = quotient(counts.prod(axis=1), counts.sum(axis=1))
    alike = float(quotient(*np.nansum(means * weights[:, None], axis=0)))
    if abs(alike - measured) > _FAR_OFF_TOLERANCES * tolerance * measured:
        return finding.saying(f"window by window it is {figure(alike, 'factor')}: their loads peak apart")
    return finding


def _targets(promise: Promise, kind: str, policy: Policy, values: Floats, weights: Floats) -> Floats:
    """What the pair would measure if all ratios that are chained to it held.

    The chain keeps its weighted total: by the conservation law, a scheduler can only move waiting from class
    to class, and the same goes for drops.
    """
    links = [(ratio.pair, ratio.value) for ratio in ratios(kind, policy)]
    factors = np.zeros(len(values))
    factors[promise.to] = 1
    for _ in links:
        for (to, of), value in links:
            factors[to] = factors[to] or factors[of] * value
            factors[of] = factors[of] or factors[to] / value
    total = np.nansum((weights * values)[factors > 0])
    return factors[promise.pair] * float(total / ((weights @ factors) or math.inf))


@while_both_offer
def delay_ratio(promise: Promise, seen: Measurements) -> Finding:
    policy, windows = seen.policy, seen.windows
    for index in promise.pair:
        if not seen.sent_packets[index]:
            return Finding("fail", math.nan, f"no packet of {policy.names[index]} was sent")
    tolerance = policy.tolerance.delay
    finding = _of_means(promise, seen, windows.delay_sum_s, windows.sent_packets, tolerance, "never waited")
    shorter_s = _targets(promise, "delay", policy, seen.delay_mean_s, seen.sent_bytes).min()
    if shorter_s < JUDGED_FRAME_TIMES * seen.frame_time_s:
        reason = (
            f"the shorter delay's target, {figure(shorter_s, 's')}, is under {JUDGED_FRAME_TIMES} frame times"
        )
        return unexercised(reason, finding.measured)
    means_s = windows.delay_mean_s[:, promise.pair]
    means_s = means_s[~np.isnan(means_s).any(axis=1) & (windows.seconds > WINDOW_S * (1 - 1e-6))]
    if not len(means_s):
        return replace(finding, details={"windows_within": math.nan})
    within = float(np.mean(~off_ratio(promise, means_s, _WINDOW_TOLERANCE) & (means_s[:, 1] > 0)))
    finding = finding.saying(f"{figure(within, 'share')} of 0.5 s windows within 10 %")
    return replace(finding, details={"windows_within": within})


@while_both_offer
def loss_ratio(promise: Promise, seen: Measurements) -> Finding:
    policy, pair, windows = seen.policy, promise.pair, seen.windows
    tolerance = policy.tolerance.loss
    finding = _of_means(
        promise, seen, windows.dropped_packets, windows.offered_packets, tolerance, "lost nothing"
    )
    due = _targets(promise, "loss", policy, seen.loss, seen.offered_packets) * seen.offered_packets[pair]
    if due.min() < JUDGED_DROPS - ROUNDING:
        name = policy.names[pair[int(due.argmin())]]
        reason = f"{name} should have lost {int(due.min())} packets; {JUDGED_DROPS} are needed to judge"
        return unexercised(reason, finding.measured)
    return finding


@while_both_offer
def rate_ratio(promise: Promise, seen: Measurements) -> Finding:
    """Where the two wanted their shares for only a part of the time, that part is judged."""
    wanting = _wanted_bytes(promise, seen) >= _share_bytes(promise, seen)
    sustained = _inside(np.asarray(wanting.all(axis=1)))
    if sustained.all() or sustained.sum() < _SUSTAINED_WINDOWS:
        return _rates(promise, seen)
    part = seen.during(sustained)
    return _rates(promise, part).saying(f"both wanted their shares for {figure(part.seconds, 's')}")


def _inside(chosen: Flags) -> Flags:
    """Those whose neighbours are chosen too. In a window at a stretch's edge, the load came or went."""
    padded = np.pad(chosen, 1, mode="edge")
    return chosen & padded[:-2] & padded[2:]


def _wanted_bytes(promise: Promise, seen: Measurements) -> Floats:
    return np.where(seen.is_unlimited, np.inf, seen.windows.offered_bytes)[:, promise.pair]


def _share_bytes(promise: Promise, seen: Measurements) -> Floats:
    """By window, what the pair sent together, split by the ratio."""
    joint = seen.windows.left_bytes[:, promise.pair].sum(axis=1)
    return np.outer(joint, (promise.value, 1)) / (promise.value + 1)


def _rates(promise: Promise, seen: Measurements) -> Finding:
    policy, pair, tolerance = seen.policy, promise.pair, seen.policy.tolerance.rate
    if math.isnan(measured := ratio_of(promise, seen.left_bytes)):
        finding = Finding("fail", measured, f"{policy.names[pair[1]]} sent nothing")
    else:
        finding = judge_ratio(promise, measured, tolerance)
    is_greedy = seen.is_unlimited[:, pair].mean(axis=0) > 0.5
    shares = _share_bytes(promise, seen).sum(axis=0)
    for index, share, greedy in zip(pair, shares, is_greedy, strict=True):
        if finding.verdict == "fail" and not greedy and seen.offered_bytes[index] < share:
            if seen.flows is None and seen.may_hide_demand(index):
                return unavailable(NO_FLOWS, measured)
            offered, due = figure(seen.offered_bps[index], "bps"), figure(share * 8 / seen.seconds, "bps")
            return unexercised(
                f"{policy.names[index]} offered {offered}, less than its share of {due}", measured
            )
    is_content = seen.left_bytes[pair] >= seen.offered_bytes[pair] * (1 - policy.tolerance.min_rate)
    may_want_more = any(map(seen.may_hide_demand, pair)) if seen.flows is None else is_greedy.any()
    if finding.verdict == "pass" and is_content.all() and not may_want_more:
        return unexercised("both got all that they offered, so the sources set the ratio", measured)
    return finding.missed_in(seen, off_ratio(promise, seen.windows.left_bytes[:, pair], tolerance))
