"""Reads a recording of a link's rate: times and rates, or Mahimahi's chances to deliver a packet."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from p4qos._policy.reading import units
from p4qos._policy.reading.columns import Column, read_columns
from p4qos._policy.reading.tree import quote

#: A rate holds from its time until the next one's.
Steps = list[tuple[float, float]]

MAHIMAHI_STEP_S = 0.1
_CHANCE_BITS = 1500 * 8
_TIME, _RATE = r"time|^t\b|^t_|^sec", "rate|throughput|bandwidth|capacity|speed|bps|bit|^bw"
_FORMS = "give a time and a rate in each row, or only whole milliseconds as Mahimahi does"


def read_trace(
    path: Path, duration_s: float, step_s: float | None, unit_s: float | None, unit_bps: float | None
) -> Iterator[tuple[float, float]]:
    """The steps that begin before `duration_s`. With `step_s`, each is the mean over that long."""
    columns = read_columns(path)
    if len(columns) == 1:
        if unit_s or unit_bps:
            raise columns[0].place(0).error("has one column, so it is Mahimahi's and takes no unit", _FORMS)
        return _means(_delivered(columns[0]), step_s or MAHIMAHI_STEP_S, duration_s)
    steps = _steps(*_time_and_rate(columns), unit_s, unit_bps)
    if step_s:
        return _means(_carried(steps), step_s, duration_s)
    return (each for each in steps if each[0] < duration_s)


def _time_and_rate(columns: list[Column]) -> tuple[Column, Column]:
    times = [each for each in columns if each.is_named(_TIME)]
    rates = [each for each in columns if each.is_named(_RATE) and not each.is_named(_TIME)]
    if len(times) == len(rates) == 1:
        return times[0], rates[0]
    if len(columns) > 2:
        fix = "head one of them `time` and one `rate`, or remove the others"
        raise columns[0].place(0).error(f"has {len(columns)} columns", fix)
    return columns[0], columns[1]


def _steps(times: Column, rates: Column, unit_s: float | None, unit_bps: float | None) -> Steps:
    times_s = _rising(times, times.values(units.time_s, unit_s or times.stated_unit(units.time_s) or 1))
    fix = "head the column `rate (Mbit/s)`, or write `trace: {file: ..., rate_unit: 1Mbit}`"
    rates_bps = rates.values(units.rate_bps, unit_bps or rates.stated_unit(units.rate_bps), fix)
    # To the microsecond, which is what a float keeps of a time since 1970.
    return list(
        {round(at_s - times_s[0], 6): each for at_s, each in zip(times_s, rates_bps, strict=True)}.items()
    )


def _rising(column: Column, times: list[float]) -> list[float]:
    if row := next((row for row in range(1, len(times)) if times[row] < times[row - 1]), 0):
        raise column.place(row).error(f"the time {quote(column.cells[row])} is before the one above", _FORMS)
    return times


def _delivered(column: Column) -> Callable[[float], float]:
    """The bits that the link can carry up to a time. As in mm-link, the last time is the trace's period."""
    times_ms = _rising(column, column.values(lambda cell: units.time_s(cell) * 1e3, 1))
    if column.is_named(_RATE) or any(each % 1 for each in times_ms) or not times_ms[-1]:
        row = next((row for row, each in enumerate(times_ms) if each % 1), 0)
        raise column.place(row).error("has one column, but is not a trace of Mahimahi's", _FORMS)

    def bits(time_s: float) -> float:
        laps, rest_ms = divmod(round(time_s * 1e3, 6), times_ms[-1])
        return (laps * len(times_ms) + bisect_right(times_ms, rest_ms)) * _CHANCE_BITS if time_s else 0

    return bits


def _carried(steps: Steps) -> Callable[[float], float]:
    totals = [0.0]
    for (start_s, rate_bps), (end_s, _) in pairwise(steps):
        totals.append(totals[-1] + rate_bps * (end_s - start_s))

    def bits(time_s: float) -> float:
        row = bisect_right(steps, (time_s, math.inf)) - 1
        return totals[row] + steps[row][1] * (time_s - steps[row][0])

    return bits


def _means(bits: Callable[[float], float], step_s: float, duration_s: float) -> Iterator[tuple[float, float]]:
    for step in range(math.ceil(duration_s / step_s - 1e-9)):
        yield round(step * step_s, 9), (bits((step + 1) * step_s) - bits(step * step_s)) / step_s
