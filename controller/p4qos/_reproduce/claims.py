"""Judges a claim by the figures of an experiment's runs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from p4qos._figures import Unit, figure, unit_of
from p4qos._laws.base import Floats
from p4qos._policy.reading import units
from p4qos._promises.measurements import quotient
from p4qos._reproduce.design import Claim, Point, Value, filled
from p4qos._reproduce.experiment import Row
from p4qos._reproduce.figures import Figures

#: The figures of each seed's run, at a point and in a case; None is the first case.
Lookup = Callable[[Point, str | None], Sequence[Figures]]

_TERM = re.compile(r"(?P<name>[^@ ]+)(?:@(?P<part>time|cdf|[0-9.]+-[0-9.]+))?(?: in (?P<case>.+))?")
_SETBACK = 0.2  # of a trend's whole change
_BOUNDS = {
    "least": ("at least", math.inf),
    "most": ("at most", -math.inf),
    "over": ("over", math.inf),
    "under": ("under", -math.inf),
}


@dataclass(frozen=True)
class Expression:
    """A figure, or two that are joined by ` / ` or ` - `. docs/reproduce.md has their names."""

    text: str

    @property
    def unit(self) -> Unit:
        name = re.split("[@ ]", self.text)[0]
        if " / " in self.text or name.endswith("_ratio"):
            return "factor"
        return (
            "count" if name.endswith(("mos", "_number", "held")) else "s" if "@cdf" in name else unit_of(name)
        )

    def by_seed(self, point: Point, lookup: Lookup) -> tuple[Floats, Floats]:
        """The x of a curve, and a value or a curve for each seed."""
        first, *rest = re.split(" ([/-]) ", filled(self.text, point))
        x, values = _term(first, point, lookup)
        if rest:
            other = _term(rest[1], point, lookup)[1]
            values = quotient(values, other) if rest[0] == "/" else values - other
        return x, values

    def value(self, point: Point, lookup: Lookup) -> float:
        """The mean over the seeds. Of a maximum or a minimum, it is the worst."""
        values, name = self.by_seed(point, lookup)[1], self.text.partition(" ")[0]
        return float(values.max() if "_max_" in name else values.min() if "_min_" in name else values.mean())


def _term(text: str, point: Point, lookup: Lookup) -> tuple[Floats, Floats]:
    found = _TERM.fullmatch(text)
    assert found, text
    name, part, runs = found["name"], found["part"], lookup(point, found["case"])
    if part is None:
        return np.zeros(0), np.array(
            [np.nan if run["invalid"] else run[name] for run in runs], dtype=np.float64
        )
    curves = [
        np.array(run[f"{name}@{'cdf' if part == 'cdf' else 'time'}"]) for run in runs if not run["invalid"]
    ]
    x, y = curves[0] if curves else np.zeros((2, 0))
    if part in ("time", "cdf"):
        return x, y[None]
    start_s, end_s = map(float, part.split("-"))
    inside = (x > start_s) & (x < end_s)
    return x, np.array([curve[1][inside].mean() if inside.any() else np.nan for curve in curves] or [np.nan])


def quantity(value: Value, unit: Unit) -> float:
    if str(value).endswith("%"):
        return float(str(value)[:-1]) / 100
    readers: dict[str, Callable[[Value], float]] = {
        "s": units.time_s,
        "bps": units.rate_bps,
        "bytes": units.size_bytes,
    }
    return readers.get(unit, float)(value)


def follows(values: Floats, trend: str, *, strictly: bool) -> bool:
    """Over a sweep, whose points are noisy, a step may go back by a little."""
    steps = np.diff(values) * (1 if trend == "rises" else -1)
    return bool(steps.sum() > 0 and (steps > (0 if strictly else -_SETBACK * steps.sum())).all())


def judge(claim: Claim, points: Sequence[Point], lookup: Lookup) -> Row:
    """With several figures, a trend runs along them. With one, it runs along the sweep."""
    expressions = [Expression(text) for text in ([claim.of] if isinstance(claim.of, str) else claim.of)]
    unit, is_list = expressions[0].unit, len(expressions) > 1
    values = np.array([[each.value(point, lookup) for each in expressions] for point in points])
    ranges = [list(_ranges(claim, point, unit)) for point in points]
    goals = ["; ".join(dict.fromkeys(words for words, *_ in each)) for each in zip(*ranges, strict=True)]
    held = np.ones(len(points), dtype=np.bool_)
    for index, at in enumerate(ranges):
        held[index] = all(low <= value <= high for _, low, high in at for value in values[index])
    if claim.trend:
        goals.append(claim.trend)
        trends = values if is_list else values.T
        held &= np.array([follows(each, claim.trend, strictly=is_list) for each in trends])
    share = quantity(claim.points, "share")
    goal = " and ".join(goals) + (f", at {figure(share, 'share')} of the points" if share < 1 else "")
    met = bool(held.mean() >= share) if goals else None
    ours = ("; " if is_list else ", ").join(", ".join(_shown(each, unit) for each in own) for own in values)
    return Row(claim.says, claim.paper, ours, goal, met, claim.cause if met is False else "")


def _ranges(claim: Claim, point: Point, unit: Unit) -> Iterator[tuple[str, float, float]]:
    """Each part of the goal in words, and the least and the most that meet it."""
    if claim.near is not None:
        wanted, is_part = quantity(filled(claim.near, point), unit), str(claim.within).endswith("%")
        reach = quantity(claim.within, unit)
        words = f"within {figure(reach, 'share' if is_part else unit)} of {figure(wanted, unit)}"
        reach *= wanted if is_part else 1
        yield words, wanted - reach, wanted + reach
    for key, (words, side) in _BOUNDS.items():
        if (limit := getattr(claim, key)) is not None:
            bound = quantity(filled(limit, point), unit)
            edge = math.nextafter(bound, side) if key in ("over", "under") else bound
            yield f"{words} {_shown(bound, unit)}", min(edge, side), max(edge, side)


def _shown(value: float, unit: Unit) -> str:
    return figure(value, unit, 5 if unit == "share" and 0.995 < value < 1 else 3)
