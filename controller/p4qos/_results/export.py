"""Saves charts as PNG, SVG or PDF files, sized for a paper's column."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from p4qos._results.charts import Chart
from p4qos._results.drawing import COLOURS, marked_points, scales, shape_of
from p4qos._results.folder import claimed, replace_file
from p4qos._results.fonts import families_for, missing_fonts

_MARKERS = "os^DvP<>"  # the report's shapes
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def export(
    charts: Sequence[Chart], folder: Path, formats: Sequence[str], source: str, warn: Callable[[str], None]
) -> list[Path]:
    """`source` names the target, and is written on every plot."""
    families, missing = families_for(source + "".join(map(_text, charts)))
    if set(formats) != {"svg"}:  # which keeps its text as text, for the viewer's fonts
        for warning in missing_fonts(missing):
            warn(warning)
    style: dict[Any, Any] = _STYLE | {"font.family": [*families, "sans-serif"]}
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


def _text(chart: Chart) -> str:
    axes = (text for axis in (chart.x, chart.y) for text in (axis.label, *axis.names))
    return "".join((chart.title, *axes, *(line.label for line in chart.lines)))


def _draw(chart: Chart, source: str) -> Figure:
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.subplots()
    x, y = scales(chart)
    handles: list[Any] = []
    for line in chart.lines:
        index, measured = line.index % len(COLOURS), line.style == "measured"
        across, up = x.percent(line.x), y.percent(line.y)
        handles += axes.plot(
            across,
            up,
            color=COLOURS[index],
            linewidth=1,
            linestyle="-" if measured else "--",
            marker=_MARKERS[shape_of(index)] if measured else "",
            markersize=4,
            markevery=marked_points(line).tolist(),
            clip_on=False,
        )
        if line.margin is not None:
            axes.errorbar(
                across, up, line.margin / y.high * 100, fmt="none", ecolor=COLOURS[index], capsize=2
            )
    if chart.warmup_s:
        axes.axvspan(0, chart.warmup_s / x.high * 100, color="0.94", zorder=0)
    for axis, scale in ((axes.xaxis, x), (axes.yaxis, y)):
        axis.set_ticks([at for at, _ in scale.ticks], [text for _, text in scale.ticks])
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel=x.label, ylabel=y.label)
    axes.grid(axis="y", color="0.9")
    axes.set_title(chart.title, loc="left")
    axes.set_title(source, loc="right", fontsize=7, color="0.4")
    labels = [line.label for line in chart.lines]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure
