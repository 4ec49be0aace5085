"""A share by weight, judged in the windows in which the class wanted at least that much throughout."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import Floats
from p4qos._laws.pools import Pools
from p4qos._policy import registry
from p4qos._policy.model import Policy
from p4qos._promises.kind import IDLE, NO_FLOWS, ROUNDING, Finding, Promise, held, unavailable, unexercised
from p4qos._promises.measurements import Measurements

_OF_THE_LINK = 0.005  # a small share may be off by this much
_LEAST_WINDOWS = 0.25  # of those in which it sent: a load near its share passes it now and then by chance
_SUSTAINED_WINDOWS = 3


def weights(policy: Policy) -> Iterator[Promise]:
    """Thresholds show that the weights were written for another service, which has promises of its own."""
    is_for_another = policy.service != registry.DEFAULT and any(each.thresholds for each in policy.classes)
    if policy.is_weighted and policy.is_judged_as(registry.DEFAULT) and not is_for_another:
        yield from (Promise(index, each.weight) for index, each in enumerate(policy.classes))


def judge_weight(promise: Promise, seen: Measurements) -> Finding:
    policy, windows, pools = seen.policy, seen.windows, Pools(seen.policy)
    members = np.flatnonzero(pools.together[promise.to])
    if not (active := seen.all_offer([promise.to])).any():
        return IDLE
    wanted = np.where(seen.is_unlimited, np.inf, windows.offered_bytes)
    # No scheduler can make up for a class's lulls, so with those it has no claim but to what it got.
    kept_up = windows.steady_bytes @ pools.together >= _shares(seen, pools, wanted)
    paused = (windows.steady_bytes < windows.offered_bytes) & ~kept_up & ~seen.is_unlimited
    wanted = np.where(paused, windows.left_bytes, wanted)
    share = _shares(seen, pools, wanted)[:, promise.to]
    wanting = (
        (wanted[:, members].sum(axis=1) > share * (1 + ROUNDING)) & ~paused[:, members].all(axis=1) & active
    )

    padded = np.pad(wanting, 1, mode="edge")
    sustained = wanting & padded[:-2] & padded[2:]  # in a window at a stretch's edge, the load came or went
    if sustained.sum() < min(_SUSTAINED_WINDOWS, active.sum() * _LEAST_WINDOWS):
        return _unjudged(promise, seen)

    share, seconds = share[sustained], windows.seconds[sustained]
    got = windows.left_bytes[sustained][:, members].sum(axis=1)
    least = policy.link.rate_bps / 8 * seconds * _OF_THE_LINK
    allowed = max(share.sum() * policy.tolerance.weight, least.sum())
    is_held = abs(got.sum() - share.sum()) <= allowed * (1 + ROUNDING)
    got_bps, share_bps = (float(each.sum() * 8 / seconds.sum()) for each in (got, share))
    who = "it" if len(members) == 1 else "its pool"
    reason = f"{who} got {figure(got_bps, 'bps')} of a share of {figure(share_bps, 'bps')}"
    if not sustained.all():
        reason += f", which it wanted for {figure(seconds.sum(), 's')}"
    finding = Finding(held(is_held), promise.value * got_bps / share_bps, reason, {"share_bps": share_bps})
    missed = np.abs(got - share) > np.maximum(share * policy.tolerance.weight, least)
    return finding.missed_in(seen.during(sustained), missed)


def _shares(seen: Measurements, pools: Pools, wanted: Floats) -> Floats:
    """In bytes, by window and pool. What a loss bound took counts as a floor, where that outranks rates."""
    policy, capacity = seen.policy, seen.bytes_at(seen.link or seen.link_bps)[:, None]
    least = seen.bytes_by_class("min_rate_bps", 0.0)
    if policy.relax.index("rate") < policy.relax.index("loss"):
        bounded = np.array([(each.max_loss, each.max_path_loss) != (None, None) for each in policy.classes])
        least = np.maximum(least, seen.windows.left_bytes * (bounded & ~seen.is_unlimited))
    most = np.minimum(wanted, np.minimum(seen.bytes_by_class("max_rate_bps", np.inf), capacity))
    return pools.shares(np.minimum(least, most), most, capacity)


def _unjudged(promise: Promise, seen: Measurements) -> Finding:
    if seen.flows is None and seen.may_hide_demand(promise.to):
        return unavailable(NO_FLOWS)
    finding = unexercised(
        f"it offered {figure(seen.offered_bps[promise.to], 'bps')}, seldom as much as its share"
    )
    if seen.dropped_packets[promise.to]:
        return finding.saying(f"it lost {figure(seen.loss[promise.to], 'share')}")
    return finding
