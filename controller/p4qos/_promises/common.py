"""The kinds of promise that any policy can state: bounds and ratios on delay, loss and rate."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from p4qos._figures import figure, nearly_all
from p4qos._laws.base import Floats
from p4qos._policy.model import JUDGED_DROPS, JUDGED_FRAME_TIMES, Policy, Ratio
from p4qos._promises.kind import ROUNDING, Finding, Kind, Promise, Verdict, judge_ratio, ratio_of, unexercised
from p4qos._promises.measurements import Measurements, quotient

_WINDOW_TOLERANCE = 0.10


def _held(held: bool | np.bool_) -> Verdict:
    return "pass" if held else "fail"


_IDLE = unexercised("the class offered nothing")


def _max_delay(promise: Promise, seen: Measurements) -> Finding:
    sent = seen.sent_packets[promise.to]
    if not seen.offered_packets[promise.to]:
        return _IDLE
    if not sent:
        return Finding("fail", math.nan, "every packet was dropped")
    if seen.delays is None:
        longest_s = seen.delay_max_s[promise.to]
        return Finding(_held(longest_s <= promise.value), longest_s, "by the longest wait")
    late, allowed = seen.delays.late_packets[promise.to], seen.policy.tolerance.late or 0.0
    held = late <= allowed * sent * (1 + ROUNDING)
    # The exact count says on which side of the bound the quantile lies; the histogram only says how far.
    quantile_s = seen.delays.quantile_s(promise.to, 1 - allowed)
    measured = min(quantile_s, promise.value) if held else max(quantile_s, promise.value * (1 + ROUNDING))
    within = 1 - late / sent
    reason = f"{nearly_all(within)} of packets within it; {nearly_all(1 - allowed)} needed"
    return Finding(_held(held), measured, reason, {"late_packets": int(late), "within": within})


def _max_loss(promise: Promise, seen: Measurements) -> Finding:
    offered, dropped = seen.offered_packets[promise.to], seen.dropped_packets[promise.to]
    if not offered:
        return _IDLE
    held = dropped <= promise.value * offered * (1 + ROUNDING)
    return Finding(_held(held), dropped / offered, f"{dropped:,.0f} of {offered:,.0f} packets dropped")


def _min_rate(promise: Promise, seen: Measurements) -> Finding:
    if not seen.offered_packets[promise.to]:
        return _IDLE
    offered_bps, got_bps = seen.offered_bps[promise.to], seen.throughput_bps[promise.to]
    if offered_bps < promise.value:
        # By the packets' fates, since those still queued when the run ends have been served too.
        share, due = 1 - seen.byte_loss[promise.to], f"the {figure(offered_bps, 'bps')} offered"
    else:
        share, due = got_bps / promise.value, "the floor"
    needed = 1 - seen.policy.tolerance.min_rate
    held = share >= needed - ROUNDING
    reason = f"{figure(share, 'share', 4)} of {due}; {figure(needed, 'share')} needed"
    if not held and (active := seen.active_share[promise.to]) < needed:
        reason += f"; the whole run is judged, and the class sent for only {figure(active, 'share', 2)} of it"
    return Finding(_held(held), got_bps, reason)


def _idle_partner(promise: Promise, seen: Measurements) -> Finding | None:
    for index in promise.pair:
        if not seen.offered_packets[index]:
            return unexercised(f"{seen.policy.names[index]} offered nothing")
    return None


def _ratio(promise: Promise, values: Floats, tolerance: float, unmeasured: str) -> Finding:
    if math.isnan(measured := ratio_of(promise, values)):
        return Finding("fail", measured, unmeasured)
    return judge_ratio(promise, measured, tolerance)


def _targets(promise: Promise, kind: str, policy: Policy, values: Floats, weights: Floats) -> Floats:
    """What the pair would measure if all ratios that are chained to it held.

    The chain keeps its weighted total: by the conservation law, a scheduler can only move waiting from class
    to class, and the same goes for drops.
    """
    links = [(ratio.pair, ratio.value) for ratio in _ratios(kind, policy)]
    factors = np.zeros(len(values))
    factors[promise.to] = 1
    for _ in links:
        for (to, of), value in links:
            factors[to] = factors[to] or factors[of] * value
            factors[of] = factors[of] or factors[to] / value
    total = np.nansum((weights * values)[factors > 0])
    return factors[promise.pair] * float(total / (weights @ factors))


def _delay_ratio(promise: Promise, seen: Measurements) -> Finding:
    if idle := _idle_partner(promise, seen):
        return idle
    policy, delays_s = seen.policy, seen.delay_mean_s
    for index in promise.pair:
        if not seen.sent_packets[index]:
            return Finding("fail", math.nan, f"every packet of {policy.names[index]} was dropped")
    other = policy.names[promise.pair[1]]
    finding = _ratio(promise, delays_s, policy.tolerance.delay, f"{other} never waited")
    shorter_s = _targets(promise, "delay", policy, delays_s, seen.sent_bytes).min()
    if shorter_s < JUDGED_FRAME_TIMES * seen.frame_time_s:
        reason = (
            f"the shorter delay's target, {figure(shorter_s, 's')}, is under {JUDGED_FRAME_TIMES} frame times"
        )
        return unexercised(reason, finding.measured)
    windows = seen.window_delays_s[:, promise.pair]
    windows = windows[~np.isnan(windows).any(axis=1)]
    errors = np.abs(quotient(windows[:, 0], windows[:, 1]) / promise.value - 1)
    within = float(np.mean(errors <= _WINDOW_TOLERANCE + ROUNDING)) if len(errors) else math.nan
    reason = finding.reason
    if len(errors):
        reason += f"; {figure(within, 'share')} of 0.5 s windows within 10 %"
    return Finding(finding.verdict, finding.measured, reason, {"windows_within": within})


def _loss_ratio(promise: Promise, seen: Measurements) -> Finding:
    if idle := _idle_partner(promise, seen):
        return idle
    policy, pair = seen.policy, promise.pair
    finding = _ratio(promise, seen.loss, policy.tolerance.loss, f"{policy.names[pair[1]]} lost nothing")
    due = _targets(promise, "loss", policy, seen.loss, seen.offered_packets) * seen.offered_packets[pair]
    if due.min() < JUDGED_DROPS - ROUNDING:
        name = policy.names[pair[int(due.argmin())]]
        reason = f"{name} should have lost {int(due.min())} packets; {JUDGED_DROPS} are needed to judge"
        return unexercised(reason, finding.measured)
    return finding


def _rate_ratio(promise: Promise, seen: Measurements) -> Finding:
    if idle := _idle_partner(promise, seen):
        return idle
    policy, pair = seen.policy, promise.pair
    rates_bps = seen.throughput_bps
    finding = _ratio(promise, rates_bps, policy.tolerance.rate, f"{policy.names[pair[1]]} sent nothing")
    shares_bps = rates_bps[pair].sum() * np.array([promise.value, 1]) / (promise.value + 1)
    for index, share_bps in zip(pair, shares_bps, strict=True):
        if finding.verdict == "fail" and seen.offered_bps[index] < share_bps:
            offered, share = figure(seen.offered_bps[index], "bps"), figure(share_bps, "bps")
            reason = f"{policy.names[index]} offered {offered}, less than its share of {share}"
            return unexercised(reason, finding.measured)
    return finding


def _bounds(attribute: str, policy: Policy) -> Iterator[Promise]:
    for index, traffic_class in enumerate(policy.classes):
        if (value := getattr(traffic_class, attribute)) is not None:
            yield Promise(index, value)


def _delay_bounds(policy: Policy) -> Iterator[Promise]:
    return (Promise(index, each) for index, each in enumerate(policy.delay_bounds_s) if each is not None)


def _ratios(attribute: str, policy: Policy) -> Iterator[Promise]:
    for index, traffic_class in enumerate(policy.classes):
        ratio: Ratio | None = getattr(traffic_class, attribute)
        if ratio is not None:
            yield Promise(index, ratio.factor, policy.names.index(ratio.of))


KINDS = {
    "max_delay": Kind("delay ≤ {value}", "s", _delay_bounds, _max_delay),
    "max_loss": Kind("loss ≤ {value}", "share", partial(_bounds, "max_loss"), _max_loss),
    "min_rate": Kind("rate ≥ {value}", "bps", partial(_bounds, "min_rate_bps"), _min_rate),
    "delay": Kind("delay {value} {of}", "factor", partial(_ratios, "delay"), _delay_ratio),
    "loss": Kind("loss {value} {of}", "factor", partial(_ratios, "loss"), _loss_ratio),
    "rate": Kind("rate {value} {of}", "factor", partial(_ratios, "rate"), _rate_ratio),
}
