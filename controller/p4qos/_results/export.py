"""Draws charts with matplotlib, sized for a paper's column, and saves them as PNG, SVG or PDF files."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from p4qos._figures import scale
from p4qos._results.charts import Axis, Chart
from p4qos._results.drawing import COLOURS, Scale, marked_points, scales, shape_of
from p4qos._results.folder import claimed, replace_file
from p4qos._results.fonts import families_for, missing_fonts

_MOST_TICK_LETTERS = 70  # side by side
_MARKERS = "os^DvP<>"  # the report's shapes
_STYLE: dict[Any, Any] = {"font.size": 8, "axes.spines.top": False, "axes.spines.right": False}
_SAVING: dict[Any, Any] = {
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "ps.fonttype": 42,
    "svg.fonttype": "none",
}


class _Figure(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(_SAVING):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=130)
        return content.getvalue()


def export(
    charts: Sequence[Chart], folder: Path, formats: Sequence[str], source: str, warn: Callable[[str], None]
) -> list[Path]:
    """`source` names the target, and is written on every plot."""
    # SVG keeps its text as text, for the viewer's fonts.
    style = _style(source + "".join(map(_text, charts)), warn if set(formats) != {"svg"} else lambda _: None)
    style["text.parse_math"] = False  # a name with dollar signs stays text
    paths = []
    with claimed(folder), matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for chart in charts:
            figure = _draw(chart, source)
            for suffix in formats:
                content = io.BytesIO()
                figure.savefig(content, format=suffix, dpi=200)
                paths.append(folder / f"{chart.name}.{suffix}")
                replace_file(paths[-1], content.getvalue())
    return paths


def figure_of(chart: Chart, source: str, xlabel: str | None, ylabel: str | None) -> Figure:
    """For a user to go on with. The chart's words must have passed through `renaming`."""
    text = f"{source}{_text(chart)}{xlabel}{ylabel}"
    with matplotlib.rc_context(_style(text, logging.getLogger("p4qos").warning)):
        return _draw(chart, source, xlabel, ylabel)


def renaming(labels: Mapping[str, str] | None) -> Callable[[str], str]:
    """A user's label may hold a formula between dollar signs. A name that is left as it is never does."""
    words = {str(name): label for name, label in (labels or {}).items()}
    return lambda name: words.get(name, name.replace("$", r"\$"))


def _style(text: str, warn: Callable[[str], None]) -> dict[Any, Any]:
    families, missing = families_for(text)
    for warning in missing_fonts(missing):
        warn(warning)
    return _STYLE | {"font.family": [*families, "sans-serif"]}


def _text(chart: Chart) -> str:
    axes = (text for axis in (chart.x, chart.y) for text in (axis.label, *axis.names))
    return "".join((chart.title, *axes, *(line.label for line in chart.lines)))


def _unit(axis: Axis, own: Scale, label: str | None) -> tuple[float, str]:
    """The size of the axis's unit, and its label. A label that ends in a unit, such as `(ms)`, chooses it."""
    if label is None or axis.names:
        return own.size, own.label if label is None else label
    for size, name in (scale(10.0**power, axis.unit) for power in range(-9, 10, 3)):
        if label.endswith((f"({name.strip()})", f"[{name.strip()}]")):
            return size, label
    return own.size, label and label + own.label.removeprefix(axis.label)


def _draw(chart: Chart, source: str, xlabel: str | None = None, ylabel: str | None = None) -> Figure:
    """The lines hold their values, in the units that the labels name."""
    figure = _Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.subplots()
    x, y = scales(chart)
    (x_size, xlabel), (y_size, ylabel) = _unit(chart.x, x, xlabel), _unit(chart.y, y, ylabel)
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    handles: list[Any] = []
    for line in chart.lines:
        index, measured = line.index % len(COLOURS), line.style == "measured"
        across = np.where(np.isfinite(x.percent(line.x)), line.x / x_size, np.nan)
        up = np.where(np.isfinite(y.percent(line.y)), line.y / y_size, np.nan)
        handles += axes.plot(
            across,
            up,
            label=line.label,
            color=COLOURS[index],
            linewidth=1,
            linestyle="" if not line.is_joined else "-" if measured else "--",
            marker=_MARKERS[shape_of(index)] if measured else "",
            markersize=4,
            markevery=marked_points(line).tolist(),
        )
        for name, margin, size in (("yerr", line.margin, y_size), ("xerr", line.x_margin, x_size)):
            if margin is not None and np.isfinite(margin).any():
                bars: dict[str, Any] = {name: margin / size}
                axes.errorbar(across, up, fmt="none", ecolor=COLOURS[index], elinewidth=1, capsize=2, **bars)
    if chart.warmup_s:
        axes.axvspan(0, chart.warmup_s / x_size, color="0.94", zorder=0)
    for axis, own, names in ((axes.xaxis, x, chart.x.names), (axes.yaxis, y, chart.y.names)):
        if names:
            is_crowded = axis is axes.xaxis and len(names) * max(map(len, names)) > _MOST_TICK_LETTERS
            axis.set_ticks(range(len(names)), names, rotation=20 * is_crowded)
        elif own.log:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    axes.set(xlim=_limits(x, x_size), ylim=_limits(y, y_size), xlabel=xlabel, ylabel=ylabel)
    axes.tick_params(labelsize=_STYLE["font.size"])  # also for the ticks that are made later
    axes.grid(axis="y", color="0.9")
    axes.set_title(chart.title, loc="left")
    axes.set_title(source, loc="right", fontsize=7, color="0.4")
    labels = [line.label for line in chart.lines]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _limits(own: Scale, size: float) -> tuple[float, float]:
    """With room for a marker at the upper end."""
    low, high = own.low, own.high + (own.high - own.low) * 0.02
    return (10**low / size, 10**high / size) if own.log else (low / size, high / size)
