"""A rate floor, judged by what the class was owed in each window.

Packets cross the windows' edges, so what a class got has two readings: what left in the window, and what
arrived in it and left promptly. Either alone is unjust to some traffic. Taking the better one throughout
would count the same packets twice, and hide a few per cent of shortfall. `_got_bytes` chooses so that these
always pass: a class that lost nothing and never waited longer than a window, and one that has a link of
the floor's rate to itself, with room for its bursts.
"""

from __future__ import annotations

import math

import numpy as np

from p4qos._figures import figure
from p4qos._laws.base import Flags, Floats, Ints
from p4qos._promises.kind import IDLE, NO_FLOWS, ROUNDING, Finding, Promise, held, unavailable, unexercised
from p4qos._promises.measurements import WINDOW_S, Measurements, full_frame_s

_OUTAGE_SHARE, _OUTAGE_WINDOWS = 0.8, 2
_SAWTOOTH_WINDOWS = 4  # TCP makes up for a loss over seconds, where a scheduler does so in the next window


def judge_floor(promise: Promise, seen: Measurements) -> Finding:
    index, windows = promise.to, seen.windows
    if not (active := seen.all_offer([index])).any():
        return IDLE
    offered, floor_bps = windows.offered_bytes[:, index], promise.by_window(windows)
    floor = floor_bps / 8 * windows.seconds
    unlimited_s = 0 if seen.flows is None else seen.flows.unlimited_s[:, index]
    within_floor = promise.by_window(windows, offered * 8 / windows.seconds) / 8 * windows.seconds
    owed = np.maximum(np.minimum(within_floor, offered), floor_bps / 8 * unlimited_s)
    if not owed.any():
        return IDLE
    got = _got_bytes(promise, seen)

    # Frames are not split, so a class that wants more than its floor may be up to one frame behind it.
    is_greedy, frame_bytes = seen.is_unlimited[:, index], float(seen.frame_bytes[index])
    slack = np.where((offered > floor) | is_greedy, frame_bytes, 0.0)
    reach = np.maximum(math.ceil(frame_bytes * 8 / promise.value / WINDOW_S), is_greedy * _SAWTOOTH_WINDOWS)
    short = _not_made_up(owed - got, np.maximum(reach, 1))
    served, needed = 1 - float(short.sum() / owed.sum()), 1 - seen.policy.tolerance.min_rate
    is_served = served + slack.max() / owed.sum() >= needed - ROUNDING
    best = np.maximum(got, windows.prompt_bytes[:, index])
    outage = _outages(best, owed * min(_OUTAGE_SHARE, needed), slack, windows.seconds)

    first, last = np.flatnonzero(active)[[0, -1]]
    seconds = windows.seconds[first : last + 1].sum()
    got_bps = float(windows.left_bytes[first : last + 1, index].sum() * 8 / seconds)
    reason = f"{figure(served, 'share', 4)} of the {figure(owed.sum() * 8 / seconds, 'bps')} owed"
    finding = Finding(held(is_served and not outage.any()), got_bps, reason, {"served": served})
    finding = finding.saying(f"{figure(needed, 'share')} needed")
    if outage.any():
        share = figure(best[outage].sum() / owed[outage].sum(), "share", 2)
        finding = finding.saying(f"only {share} of it for {figure(windows.seconds[outage].sum(), 's')}")
        return finding.missed_in(seen, outage)
    if not is_served:
        return finding.missed_in(seen, short > owed * (1 - needed))
    return _with_doubts(finding, promise, seen)


def _got_bytes(promise: Promise, seen: Measurements) -> Floats:
    index, windows = promise.to, seen.windows
    offered, left = windows.offered_bytes[:, index], windows.left_bytes[:, index]
    prompt, sent = windows.prompt_bytes[:, index], windows.sent_bytes[:, index]
    is_over = offered >= promise.by_window(windows) / 8 * windows.seconds
    was_over = np.append(False, is_over[:-1])
    never_empty = windows.delay_min_s[:, index] > 2 * full_frame_s(seen.policy.link, promise.value)
    is_saturated = is_over & was_over & never_empty & (prompt < offered)
    is_greedy = seen.is_unlimited[:, index]
    is_saturated |= is_greedy & np.append(True, is_greedy[:-1])
    return np.select(
        [is_saturated, is_over | was_over],
        [left, np.maximum(prompt, left)],
        # A class under its floor has no backlog of its own making, so each packet that it loses counts.
        np.maximum(prompt, np.minimum(left, sent)),
    )


def _not_made_up(missing: Floats, reach: Ints) -> Floats:
    """A surplus makes up for a shortfall only nearby: an idle link earlier is no help under overload."""
    short, spare = np.maximum(missing, 0), np.maximum(-missing, 0)
    for window in np.flatnonzero(short).tolist():
        for other in range(max(window - reach[window], 0), min(window + reach[window] + 1, len(short))):
            taken = min(short[window], spare[other])
            short[window] -= taken
            spare[other] -= taken
    return short


def _outages(got: Floats, least: Floats, slack: Floats, seconds: Floats) -> Flags:
    """The windows of each stretch under the least. A stub of a window at the end is no second one."""
    low = got < least * (1 - ROUNDING)
    for first, end in np.flatnonzero(np.diff(low, prepend=False, append=False)).reshape(-1, 2).tolist():
        is_long = seconds[first:end].sum() >= (_OUTAGE_WINDOWS - 0.25) * WINDOW_S and end - first > 1
        low[first:end] = is_long and got[first:end].sum() + slack[first:end].max() < least[first:end].sum()
    return low


def _with_doubts(finding: Finding, promise: Promise, seen: Measurements) -> Finding:
    """What is to be said of a class that got what it was owed, and less than its floor."""
    index, flows = promise.to, seen.flows
    if not seen.left_bytes[index]:
        return unexercised("none of its packets left before the end, and none was overdue", finding.measured)
    if finding.measured >= promise.value * (1 - seen.policy.tolerance.min_rate):
        return finding
    if flows is None:
        return unavailable(NO_FLOWS, finding.measured) if seen.may_hide_demand(index) else finding
    if ((flows.greedy[:, index] > 0) & ~seen.is_unlimited[:, index]).mean() > 0.5:
        return finding.saying("its greedy flows were starting up or held back elsewhere")
    if flows.transfers[:, index].any() and seen.may_hide_demand(index):
        return finding.saying(
            "its TCP transfers were slowed here, and may have wanted more than they offered"
        )
    return finding
