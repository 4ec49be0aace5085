"""A chart of one metric across the points of a sweep or a comparison."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from p4qos._figures import Unit
from p4qos._policy.reading import units
from p4qos._policy.reading.tree import Problem
from p4qos._results.charts import Axis, Chart, Line
from p4qos._results.completion import BANDS
from p4qos._results.points import Point, Values
from p4qos._results.tidy import Metric, in_band, label_of, unit_of

CLASS, SIZE = "class", "size"
_QUANTITIES: dict[Unit, Callable[[str], float]] = {
    "share": units.fraction,
    "count": units.number,
    "s": units.time_s,
    "bps": units.rate_bps,
    "bytes": units.size_bytes,
}
_SPREAD = 0.5  # of the space between two names on an axis, for the series that stand side by side there


@dataclass(frozen=True)
class Across:
    points: Mapping[Values, Point]
    keys: Sequence[str]
    port: str
    classes: Sequence[str]  # the empty name for a figure of the whole port
    rename: Callable[[str], str] = str
    to_scale: bool = True  # or else the values of a key are evenly spaced, in their own order

    def chart(self, name: str, title: str, metric: str, x: str) -> Chart:
        """`x` is a key, `class`, `size` or another metric. All else that varies tells the lines apart."""
        cells = list(self._cells(metric, by_size=x == SIZE))
        taken = {key: list(dict.fromkeys(at[key] for at, _, _ in cells)) for key in cells[0][0]}
        scales = {key: _quantities(taken[key]) for key in self.keys}
        # Against another metric, a line runs through the values of the first key, if they have an order.
        along = x if x in taken else next((key for key in self.keys[:1] if scales[key]), "")
        scale = scales.get(along) if self.to_scale or x != along else None
        apart = [key for key in taken if key != along and len(taken[key]) > 1]
        places = scale[1] if scale else {value: float(i) for i, value in enumerate(taken.get(along, ()))}
        series = defaultdict(list)
        for at, point, own in sorted(cells, key=lambda cell: places.get(cell[0].get(along, ""), 0)):
            across = (1, places[at[x]], None) if x == along else point.estimate(own._replace(name=x))
            parts = (self._part(key, at[key], is_number=bool(scales.get(key))) for key in apart)
            label = ", ".join(parts) or self.rename(at[CLASS] or self.port)
            series[label].append((*across[1:], *point.estimate(own)[1:]))
        is_joined = bool(scale) or x == SIZE or not self.to_scale
        lines = []
        for index, (label, rows) in enumerate(series.items()):
            xs, x_margin, ys, margin = np.array(rows, dtype=np.float64).T
            if x == along and not is_joined:
                xs = xs + _SPREAD * ((index + 0.5) / len(series) - 0.5)
            if np.isinf(ys).any():  # a point that is left out must not look like one that is not there
                label += " (some unfinished)"
            if not np.isnan(ys).all():
                lines.append(Line(label, index, xs, ys, "measured", margin, x_margin, is_joined))
        y = Axis(self.rename(label_of(metric)), unit_of(metric), log=x == SIZE and unit_of(metric) == "s")
        if x != along:
            axis = Axis(self.rename(label_of(x)), unit_of(x))
        elif scale:
            axis = Axis(self.rename(x), scale[0])
        else:
            axis = Axis(
                self.rename("flow size" if x == SIZE else x), "count", names=tuple(map(self.rename, taken[x]))
            )
        return Chart(name, title, axis, y, tuple(lines))

    def _cells(self, metric: str, *, by_size: bool) -> Iterator[tuple[dict[str, str], Point, Metric]]:
        names = {"": metric}
        if by_size:
            known = {each.name for point in self.points.values() for each in point.metrics}
            banded = {words: in_band(metric, band) for band, (_, words) in BANDS.items()}
            names = {words: name for words, name in banded.items() if name in known}
        for values, point in self.points.items():
            for class_name in self.classes:
                for size, name in names.items():
                    at = {**dict(zip(self.keys, values, strict=True)), CLASS: class_name, SIZE: size}
                    yield at, point, Metric(self.port, class_name, name)

    def _part(self, key: str, value: str, *, is_number: bool) -> str:
        """A number means nothing without its key."""
        return f"{self.rename(key)} = {self.rename(value)}" if is_number else self.rename(value)


def _quantities(values: Sequence[str]) -> tuple[Unit, dict[str, float]] | None:
    """Their unit and each one's amount, if they are all of one kind."""
    for unit, read in _QUANTITIES.items():
        with suppress(Problem):
            return unit, {value: read(value) for value in values}
    return None
