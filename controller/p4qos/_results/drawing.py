"""A chart's axes, ticks, colours and markers, the same on a page (`svg`) and in a file (`export`)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from p4qos._figures import scale
from p4qos._laws.base import Floats
from p4qos._results.charts import Axis, Chart, Line
from p4qos._results.wires import round_step

#: Okabe and Ito's palette, which readers with any common colour blindness can tell apart, with its yellow
#: darkened for a white page. Each class also has a marker shape, so that no plot rests on colour alone.
#: That matters most beyond eight classes, where no palette is safe for every reader.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#8c8200"),
    *("#882255", "#332288", "#999999", "#117733", "#aa44ee", "#8c510a", "#44aa99", "#ee3377"),
)
_SHAPES = 8
_MARKERS_A_LINE = 5


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool
    label: str
    ticks: list[tuple[float, str]]  # each at a percentage of the axis
    size: float = 1.0  # of the unit that the label names

    def percent(self, values: Floats) -> Floats:
        if self.log:
            values = np.log10(np.where(values > 0, values, np.nan))
        return (values - self.low) / (self.high - self.low) * 100


def shape_of(index: int) -> int:
    """Which marker goes with the colour at this index."""
    return index % _SHAPES


def _scale(axis: Axis, values: Floats, *, tight: bool) -> Scale:
    if axis.names:
        ticks = [((i + 0.5) / len(axis.names) * 100, name) for i, name in enumerate(axis.names)]
        return Scale(-0.5, len(axis.names) - 0.5, False, axis.label, ticks)
    values = values[np.isfinite(values) & (values > 0)]
    largest = float(values.max()) if len(values) else 0.01 if axis.unit == "share" else 1.0
    size, unit = scale(largest, axis.unit)
    label = f"{axis.label} ({unit.strip()})" if unit else axis.label
    if axis.log:
        high = math.ceil(math.log10(largest) - 1e-9)
        low = min(high - 1, math.floor(math.log10(values.min(initial=largest)) + 1e-9))
        powers = range(high, low - 1, -max(1, (high - low + 3) // 5))
        ticks = [((power - low) / (high - low) * 100, f"{10.0**power / size:g}") for power in powers]
        return Scale(low, high, True, label, ticks, size)
    step = round_step(largest / 5.5)
    full = tight or (axis.unit == "share" and largest > 0.95)
    top = largest if full else math.ceil(largest * 1.02 / step) * step
    ticks = [(n * step / top * 100, f"{n * step / size:g}") for n in range(int(top / step + 0.03) + 1)]
    return Scale(0, top, False, label, ticks, size)


def scales(chart: Chart) -> tuple[Scale, Scale]:
    across = [each for line in chart.lines for each in (line.x, _reach(line.x, line.x_margin))]
    up = [each for line in chart.lines for each in (line.y, _reach(line.y, line.margin))]
    return _scale(chart.x, np.concatenate(across), tight=True), _scale(
        chart.y, np.concatenate(up), tight=False
    )


def _reach(values: Floats, margin: Floats | None) -> Floats:
    return values if margin is None else values + np.nan_to_num(margin)


def marked_points(line: Line) -> NDArray[np.intp]:
    """Where a line has markers: each class at other places, so that equal lines all show."""
    points = np.flatnonzero(np.isfinite(line.x) & np.isfinite(line.y) & (line.style == "measured"))
    if line.margin is not None or len(points) <= 2 * _MARKERS_A_LINE:
        return points
    places = (np.arange(_MARKERS_A_LINE) + (line.index + 0.5) / _SHAPES % 1) / _MARKERS_A_LINE
    return points.take((places * len(points)).astype(np.intp))
