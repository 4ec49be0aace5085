"""When a guarantee failed, and why it is likely to have."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import DROP_REASONS, Floats
from p4qos._policy import registry
from p4qos._promises.kind import Promise
from p4qos._promises.measurements import Measurements, Windows

BUSY = 0.9  # a link that is used less than this has room to spare
_MOST_NAMED, _MOST_KEPT = 3, 20
_SETTLING_S = 2.0
_DROPS = {
    "weight": "early drops",
    "cap": "the cap on its queue",
    "overflow": "a full buffer",
    "deadline": "its deadline",
    "host": "the host",
    "policed": "its ceiling",
}


def stretches_s(windows: Windows) -> list[list[float]]:
    """Neighbouring windows as one [start, end]. Past `_MOST_KEPT`, the shortest gaps are closed."""
    starts_s, ends_s = windows.start_s, windows.start_s + windows.seconds
    gaps_s = starts_s[1:] - ends_s[:-1]
    widest = np.argsort(-gaps_s, kind="stable")[: _MOST_KEPT - 1]
    breaks = np.sort(widest[gaps_s[widest] > 1e-6])
    found = np.column_stack([starts_s[np.append(0, breaks + 1)], ends_s[np.append(breaks, -1)]])
    return [[round(start_s, 6), round(end_s, 6)] for start_s, end_s in found.tolist()]


def when(windows: Windows) -> str:
    spans = stretches_s(windows)
    if len(spans) > _MOST_NAMED:
        return f"for {figure(windows.seconds.sum(), 's')} in all, within {spans[0][0]:g}–{spans[-1][1]:g} s"
    return "at " + ", ".join(f"{start_s:g}–{end_s:g} s" for start_s, end_s in spans)


def likely_cause(
    kind: str, promise: Promise, seen: Measurements, registers: Mapping[str, Floats], *, own_law: bool
) -> str:
    """`seen` is of the windows in which it failed, and `registers` has the whole run's drops by reason."""
    service = seen.policy.service
    found = _of_one(kind, promise.to, seen, registers) if promise.of is None else _of_two(promise, seen)
    if own_law:
        return f"your law let it go while {found}"
    known = registry.services()[service]
    is_set_up_for_them = known.qdiscs and "max_rate" in known.reads
    if known.baseline and not is_set_up_for_them:
        return f"{service} takes no account of guarantees, and {found}"
    return found


def _load(seen: Measurements) -> str:
    return f"the load was {figure(seen.offered_bps.sum() / seen.link_bps, 'share')}"


def _of_one(kind: str, index: int, seen: Measurements, registers: Mapping[str, Floats]) -> str:
    policy, own_bps = seen.policy, seen.offered_bps[index]
    link_bps, is_bound = seen.link_bps, kind in ("max_delay", "max_loss")
    if kind == "max_rate":
        return f"it offered {figure(own_bps, 'bps')}, and nothing held it back"
    if is_bound and own_bps > (ceiling_bps := policy.classes[index].max_rate_bps or np.inf) * BUSY:
        return f"it offered {figure(own_bps, 'bps')} against its ceiling of {figure(ceiling_bps, 'bps')}"
    if is_bound and own_bps > link_bps:
        return f"it offered {figure(own_bps, 'bps')}, more than the link can carry"
    if seen.link_use < BUSY:
        room = f"though the link was only {figure(seen.link_use, 'share')} used"
        if not is_bound and seen.is_unlimited[:, index].any():
            return f"its senders slowed down, {room}; the queue may be too short for their round trip"
        if kind == "max_delay" or not seen.dropped_packets[index]:
            return f"its packets waited up to {figure(seen.delay_max_s[index], 's')}, {room}"
        return f"it lost {_loss(index, seen, registers)}, {room}"
    others_bps = np.where(np.arange(len(policy.classes)) == index, 0, seen.throughput_bps)
    if others_bps.sum() < (1 - BUSY) * link_bps:
        return f"it filled the link by itself, offering {figure(own_bps, 'bps')}"
    taker, taken = policy.names[int(others_bps.argmax())], figure(others_bps.max() / link_bps, "share")
    own = f"{policy.names[index]} offered {figure(own_bps, 'bps')}"
    if kind != "max_delay" and seen.dropped_packets[index]:
        own += f" and lost {_loss(index, seen, registers)}"
    return f"{taker} took {taken} of the link, and {_load(seen)}; {own}"


def _loss(index: int, seen: Measurements, registers: Mapping[str, Floats]) -> str:
    drops = {why: registers[f"{why}_drops"][index] for why in DROP_REASONS if registers}
    mostly = f", mostly to {_DROPS[max(drops, key=drops.__getitem__)]}" if any(drops.values()) else ""
    return figure(seen.loss[index], "share") + mostly


def _of_two(promise: Promise, seen: Measurements) -> str:
    if seen.is_unlimited[:, promise.pair].any():
        lost = [
            f"{seen.policy.names[index]} lost {figure(seen.loss[index], 'share')}" for index in promise.pair
        ]
        return f"the senders set their own rates from their losses: {lost[0]}, and {lost[1]}"
    if seen.link_use < BUSY:
        return f"the link was only {figure(seen.link_use, 'share')} used, so there was a queue only in bursts"
    offers = [
        f"{seen.policy.names[index]} {figure(seen.offered_bps[index], 'bps')}" for index in promise.pair
    ]
    found = f"{_load(seen)}, with {offers[0]} against {offers[1]}"
    if seen.windows.start_s[-1] < _SETTLING_S:
        return f"the queues had not settled (lengthen `warmup`); {found}"
    return found
