"""The figures that only the guarantees paper's experiments need."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import Floats
from p4qos._promises.measurements import quotient
from p4qos._results.charts import rows_of
from p4qos._results.saved import Results

_LEAST_DROPS = 10  # of the first class in a window, so that even its loss can be measured
_TOLERANCE = 0.1


def figures(results: Results) -> dict[str, float]:
    found = (
        _through_a_wave(results)
        if any("wave" in each for each in results.summary["scenario"]["traffic"])
        else {}
    )
    if any("precedences" in each for each in results.summary["scenario"]["policy"]["classes"].values()):
        found["overtaking_packets"] = _overtaking(results)
    return found


def _through_a_wave(results: Results) -> dict[str, float]:
    """By the timeline's windows. A class's ratios are medians, to the class before it."""
    port, names = next(iter(results.summary["ports"])), list(results.classes)
    rows = [rows_of(results.table("timeline"), port, name) for name in names]
    delay_s, dropped, offered, offered_bps = (
        np.array([own[column] for own in rows])
        for column in ("delay_mean_s", "dropped_packets", "offered_packets", "offered_bps")
    )
    window_s, loss = rows[0]["interval_s"][0], quotient(dropped, offered)
    delay_ratios, loss_ratios = quotient(delay_s[1:], delay_s[:-1]), quotient(loss[1:], loss[:-1])
    dropping, idle = dropped[0] >= _LEAST_DROPS, delay_s[-1] < np.nanmax(delay_s[-1]) / 20
    found = {}
    for name, delays, losses in zip(names[1:], delay_ratios, loss_ratios, strict=True):
        found[f"{name}.overload_delay_ratio"] = _median(delays[dropping])
        found[f"{name}.overload_loss_ratio"] = _median(losses[dropping])
        found[f"{name}.underload_delay_ratio"] = _median(delays[idle])
    promised = np.array([results.guarantee(name, "delay")["promised"] for name in names[1:]])
    settled = (np.abs(delay_ratios / promised[:, None] - 1) <= _TOLERANCE).all(axis=0)
    overloaded = offered_bps.sum(axis=0) > results.summary["ports"][port]["link_bps"]
    found["onset_max_s"] = _longest_wait(dropping, settled) * window_s
    found["end_max_s"] = _longest_wait(~overloaded, dropped.sum(axis=0) == 0) * window_s
    return found


def _median(values: Floats) -> float:
    return float(np.median(values)) if len(values) else np.nan


def _longest_wait(cause: Floats, effect: Floats) -> float:
    """In windows, from each time that the cause begins until the effect is there."""
    starts = np.flatnonzero(np.diff(cause.astype(int), prepend=0) > 0)
    return max((float(np.argmax(np.r_[effect[start:], True])) for start in starts), default=np.nan)


def _overtaking(results: Results) -> int:
    packets = results.table("packets")
    left_s = packets["arrival_s"] + packets["delay_s"]
    orders = (left_s[(packets["class"] == name) & ~np.isnan(left_s)] for name in results.classes)
    return sum(int((np.diff(order) < 0).sum()) for order in orders)
