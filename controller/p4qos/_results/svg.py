"""Draws a chart as inline SVG that fills its box at any width, with text that keeps its size.

matplotlib's SVG would shrink its text on a phone, and add seconds to every run: see docs/architecture.md.
"""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

import numpy as np

from p4qos._laws.base import Flags, Floats
from p4qos._results.charts import Chart, Line
from p4qos._results.drawing import COLOURS, Scale, marked_points, scales, shape_of

_SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "M-3.5-3.5h7v7h-7z",
    "M0-5l4.5 8h-9z",
    "M0-5l5 5l-5 5l-5-5z",
    "M0 5l4.5-8h-9z",
    "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "M-5 0l8-4.5v9z",
    "M5 0l-8-4.5v9z",
)

#: Once in every page that holds charts.
DEFINITIONS = (
    '<svg width="0" height="0" aria-hidden="true" style="position:absolute"><defs>'
    + "".join(
        f'<path id="m{i}" d="{_SHAPES[shape_of(i)]}" fill="{colour}"/>' for i, colour in enumerate(COLOURS)
    )
    + "</defs></svg>"
)


def draw(chart: Chart) -> str:
    x, y = scales(chart)
    parts = []
    if chart.warmup_s:
        width = min(100.0, chart.warmup_s / x.high * 100)
        parts.append(f'<rect class="warmup" width="{width:.1f}%" height="100%"><title>warm-up</title></rect>')
    for at, text in y.ticks:
        parts.append(f'<line class="grid" x2="100%" y1="{100 - at:.1f}%" y2="{100 - at:.1f}%"/>')
        parts.append(f'<text x="-7" y="{100 - at:.1f}%" dy="4" text-anchor="end">{text}</text>')
    for at, text in x.ticks:
        parts.append(f'<text x="{at:.1f}%" y="100%" dy="17" text-anchor="middle">{escape(text)}</text>')
    parts.append(f'<text x="50%" y="100%" dy="34" text-anchor="middle">{escape(x.label)}</text>')
    parts.append(f'<text x="-40" y="-14">{escape(y.label)}</text>')
    parts += (_line(line, x, y) for line in chart.lines)
    legend = "".join(f"<li>{_swatch(line)}{escape(line.label)}</li>" for line in chart.lines)
    return (
        f'<figure><figcaption>{escape(chart.title)}</figcaption><div class="plot">'
        f'<svg role="img" aria-label="{escape(chart.title)}">{"".join(parts)}</svg></div>'
        f'<ul class="legend">{legend}</ul></figure>'
    )


def _line(line: Line, x: Scale, y: Scale) -> str:
    across, down = x.percent(line.x), 100 - y.percent(line.y)
    shown = np.isfinite(across) & np.isfinite(down)
    index = line.index % len(COLOURS)
    # After a gap the line starts again, with a stroke of no length so that a lone point is a dot.
    path = "".join(
        f"L{across[i]:.1f} {down[i]:.1f}"
        if i and shown[i - 1] and line.is_joined
        else f"M{across[i]:.1f} {down[i]:.1f}h0"
        for i in np.flatnonzero(shown).tolist()
    )
    for i, low, high in _bars(line.y, line.margin, y, shown):
        path += f"M{across[i]:.1f} {100 - high:.1f}V{100 - low:.1f}"
    for i, low, high in _bars(line.x, line.x_margin, x, shown):
        path += f"M{low:.1f} {down[i]:.1f}H{high:.1f}"
    points = marked_points(line)
    markers = "".join(f'<use href="#m{index}" x="{across[i]:.1f}%" y="{down[i]:.1f}%"/>' for i in points)
    return (
        f'<g><title>{escape(line.label)}</title><svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<path class="{line.style}" stroke="{COLOURS[index]}" d="{path}"/></svg>{markers}</g>'
    )


def _bars(
    values: Floats, margin: Floats | None, scale: Scale, shown: Flags
) -> Iterator[tuple[int, float, float]]:
    """Each point that has an error bar, and the bar's ends. It stops at the start of the axis."""
    if margin is not None:
        lows, highs = np.fmax(scale.percent(values - margin), 0), scale.percent(values + margin)
        yield from ((i, lows[i], highs[i]) for i in np.flatnonzero(shown & np.isfinite(margin)).tolist())


def _swatch(line: Line) -> str:
    index = line.index % len(COLOURS)
    marker = f'<use href="#m{index}" x="13" y="6"/>' if line.style == "measured" else ""
    stroke = f'<path class="{line.style}" stroke="{COLOURS[index]}" d="M0 6h26"/>'
    return f'<svg width="26" height="12" aria-hidden="true">{stroke}{marker}</svg>'
