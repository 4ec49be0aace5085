"""The kinds of promise that any policy can state, and the judges of the bounds on delay and loss."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from p4qos._figures import figure, nearly_all
from p4qos._policy.model import Policy
from p4qos._promises.ceiling import judge_ceiling
from p4qos._promises.floor import judge_floor
from p4qos._promises.kind import IDLE, ROUNDING, Finding, Kind, Promise, held, with_its_loss
from p4qos._promises.measurements import Measurements
from p4qos._promises.ratios import delay_ratio, loss_ratio, rate_ratio, ratios
from p4qos._promises.weight import judge_weight, weights

# A bound is of the whole run, in which a bad moment can vanish. Its reason tells of a window this much worse.
_SPIKE_TIMES, _SPIKE_PACKETS = 10, 10


def _max_delay(promise: Promise, seen: Measurements) -> Finding:
    sent, windows = seen.sent_packets[promise.to], seen.windows
    if not seen.offered_packets[promise.to]:
        return IDLE
    if not sent:
        finding = Finding("fail", math.nan, "every packet was dropped")
        return finding.missed_in(seen, windows.offered_packets[:, promise.to] > 0)
    if seen.delays is None:
        longest_s = seen.delay_max_s[promise.to]
        finding = Finding(held(longest_s <= promise.value), longest_s, "by the longest wait")
        return with_its_loss(finding, promise, seen)
    lates, allowed = seen.delays.late_packets[:, promise.to], seen.policy.tolerance.late or 0.0
    late = lates.sum()
    is_held = late <= allowed * sent * (1 + ROUNDING)
    # The exact count says on which side of the bound the quantile lies; the histogram only says how far.
    quantile_s = seen.delays.quantile_s(promise.to, 1 - allowed, windows)
    measured = min(quantile_s, promise.value) if is_held else max(quantile_s, promise.value * (1 + ROUNDING))
    within = 1 - late / sent
    reason = f"{nearly_all(within)} of packets within it; {nearly_all(1 - allowed)} needed"
    finding = Finding(held(is_held), measured, reason, {"late_packets": int(late), "within": within})
    if is_held and (longest_s := seen.delay_max_s[promise.to]) > _SPIKE_TIMES * promise.value:
        start_s = windows.start_s[windows.delay_max_s[:, promise.to].argmax()]
        finding = finding.saying(f"one waited {figure(longest_s, 's')}, at {start_s:g} s")
    missed = lates > allowed * windows.sent_packets[:, promise.to]
    return with_its_loss(finding, promise, seen).missed_in(seen, missed)


def _max_loss(promise: Promise, seen: Measurements) -> Finding:
    offered, dropped = seen.offered_packets[promise.to], seen.dropped_packets[promise.to]
    if not offered:
        return IDLE
    is_held = dropped <= promise.value * offered * (1 + ROUNDING)
    finding = Finding(held(is_held), dropped / offered, f"{dropped:,.0f} of {offered:,.0f} packets dropped")
    if policed := seen.policed_packets[promise.to]:
        finding = finding.saying(f"{policed:,.0f} more were policed")
    losses = np.nan_to_num(seen.windows.loss[:, promise.to])
    spikes = losses * (seen.windows.dropped_packets[:, promise.to] >= _SPIKE_PACKETS)
    if is_held and spikes.max() > _SPIKE_TIMES * promise.value:
        start_s = seen.windows.start_s[spikes.argmax()]
        return finding.saying(f"{figure(spikes.max(), 'share')} lost in the 0.5 s from {start_s:g} s")
    return finding.missed_in(seen, losses > promise.value)


def _bounds(attribute: str, policy: Policy) -> Iterator[Promise]:
    for index, traffic_class in enumerate(policy.classes):
        if (value := getattr(traffic_class, attribute)) is not None:
            yield Promise(index, value)


def _delay_bounds(policy: Policy) -> Iterator[Promise]:
    return (Promise(index, each) for index, each in enumerate(policy.delay_bounds_s) if each is not None)


KINDS = {
    "max_delay": Kind("delay ≤ {value}", "s", _delay_bounds, _max_delay, stands_alone=True),
    "max_loss": Kind("loss ≤ {value}", "share", partial(_bounds, "max_loss"), _max_loss, stands_alone=True),
    "min_rate": Kind(
        "rate ≥ {value}", "bps", partial(_bounds, "min_rate_bps"), judge_floor, stands_alone=True
    ),
    "max_rate": Kind("rate ≤ {value}", "bps", partial(_bounds, "max_rate_bps"), judge_ceiling),
    "weight": Kind("weight {value}", "count", weights, judge_weight),
    "delay": Kind("delay {value} {of}", "factor", partial(ratios, "delay"), delay_ratio, stands_alone=True),
    "loss": Kind("loss {value} {of}", "factor", partial(ratios, "loss"), loss_ratio, stands_alone=True),
    "rate": Kind("rate {value} {of}", "factor", partial(ratios, "rate"), rate_ratio, stands_alone=True),
}
