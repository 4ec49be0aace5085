"""Saves charts as PNG, SVG or PDF files, sized for a paper's column."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from p4qos._results.charts import COLOURS, Chart, marked_points, scaled
from p4qos._results.folder import claimed, replace_file

_MARKERS = "os^DvP<>"  # the report's shapes
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 8,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def export(charts: Iterable[Chart], folder: Path, formats: Iterable[str], source: str) -> list[Path]:
    """`source` names the target, and is written on every plot."""
    paths = []
    with claimed(folder), matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for chart in charts:
            figure = _draw(chart, source)
            for suffix in formats:
                content = io.BytesIO()
                figure.savefig(content, format=suffix, dpi=200)
                paths.append(folder / f"{chart.name}.{suffix}")
                replace_file(paths[-1], content.getvalue())
    return paths


def _draw(chart: Chart, source: str) -> Figure:
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.subplots()
    x_size, x_label = scaled(chart.x, _largest(line.x for line in chart.lines))
    y_size, y_label = scaled(chart.y, _largest(line.y for line in chart.lines))
    handles: list[Any] = []
    for line in chart.lines:
        index, measured = line.index % len(COLOURS), line.style == "measured"
        x, y = line.x / x_size, line.y / y_size
        handles += axes.plot(
            x,
            y,
            color=COLOURS[index],
            linewidth=1,
            linestyle="-" if measured else "--",
            marker=_MARKERS[index] if measured else "",
            markersize=4,
            markevery=marked_points(line).tolist(),
        )
        if line.margin is not None:
            axes.errorbar(x, y, line.margin / y_size, fmt="none", ecolor=COLOURS[index], capsize=2)
    if chart.warmup_s:
        axes.axvspan(0, chart.warmup_s / x_size, color="0.94", zorder=0)
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    for axis, wanted in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        if wanted.log:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    if chart.x.names:
        axes.set_xticks(range(len(chart.x.names)), chart.x.names)
    elif not chart.x.log:
        axes.set_xlim(left=0)
    if not chart.y.log:
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(axis="y", color="0.9")
    axes.set_title(chart.title, loc="left")
    axes.set_title(source, loc="right", fontsize=7, color="0.4")
    labels = [line.label for line in chart.lines]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _largest(arrays: Iterable[Any]) -> float:
    values = np.concatenate(list(arrays))
    return float(values[np.isfinite(values)].max(initial=0))
