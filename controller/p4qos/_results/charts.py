"""What a run's plots show. `drawing` lays them out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from p4qos._errors import InputError
from p4qos._figures import Unit, figure
from p4qos._laws.base import Floats
from p4qos._policy.budgets import PATH
from p4qos._policy.reading.tree import quote, suggest
from p4qos._promises.measurements import quotient
from p4qos._promises.path import AS_ONE_PORT
from p4qos._results.completion import ALL, BANDS
from p4qos._results.saved import Results
from p4qos._results.schema import Guarantee, PortFigures
from p4qos._results.tables import Table

_MOST_POINTS = 250
_RATIO_POINTS = 40
_TAIL_RANGE = 1e4  # of the delays on a logarithmic axis


@dataclass(frozen=True)
class Line:
    label: str
    index: int  # chooses the colour and the marker
    x: Floats
    y: Floats
    style: Literal["measured", "promised"] = "measured"
    margin: Floats | None = None  # half the height of each point's error bar
    x_margin: Floats | None = None  # half its width
    is_joined: bool = True  # or else only the points are drawn


@dataclass(frozen=True)
class Axis:
    label: str
    unit: Unit
    log: bool = False
    names: tuple[str, ...] = ()  # if given, the values are positions among these


@dataclass(frozen=True)
class Chart:
    name: str  # for its file
    title: str
    x: Axis
    y: Axis
    lines: tuple[Line, ...]
    warmup_s: float = 0.0


def run_charts(results: Results, port: str) -> dict[str, list[Chart]]:
    """A port's charts by section. Those with nothing to show are left out."""
    view = _Port(results, port)
    sections = {
        "Against the promises": list(view.bounds()),
        "Ratios": list(view.ratios()),
        "Delay distributions": list(view.distributions()),
        "Throughput, delay and completion": list(_outcomes(results.summary["ports"][port])),
        "What the controller decided": list(view.decisions()),
    }
    return {title: [chart for chart in charts if has_points(chart)] for title, charts in sections.items()}


def named_chart(results: Results, name: str, port: str | None, rename: Callable[[str], str]) -> Chart:
    """At the first bottleneck unless `port` is given."""
    ports = list(results.summary["ports"])
    if port not in (None, *ports):
        raise InputError(f"there is no port {quote(port)}", fix=suggest(str(port), ports))
    charts = {
        each.name: each for section in run_charts(results, port or ports[0]).values() for each in section
    }
    if name not in charts:
        raise InputError(f"this run has no plot {quote(name)}", fix=suggest(name, charts))

    def renamed(line: Line) -> Line:
        own, word, promise = line.label.rpartition(" promised ")
        return replace(line, label=rename(own) + word + promise if word else rename(line.label))

    return replace(charts[name], lines=tuple(map(renamed, charts[name].lines)))


def path_charts(results: Results, way: str) -> list[Chart]:
    """`way` is a key of the summary's `paths`."""
    view = _Way(results, way)
    return [chart for chart in (*view.budgets(), *view.distributions()) if has_points(chart)]


def _outcomes(figures: PortFigures) -> Iterator[Chart]:
    classes = figures["classes"]
    spans = (
        Line(name, index, _floats(c["delay_mean_s"], c["delay_p99_s"]), _floats(*[c["throughput_bps"]] * 2))
        for index, (name, c) in enumerate(classes.items())
    )
    title = "Throughput against delay: mean and 99th pct"
    yield Chart("rate-against-delay", title, Axis("delay", "s"), Axis("rate", "bps"), tuple(spans))
    found = {(each["class"], each["size"]): each for each in figures.get("completion", ())}
    bands = [band for band in BANDS if any(size == band for _, size in found)]
    x = Axis("flow size", "count", names=tuple(BANDS[band][1] for band in bands))
    for key, words in (("p50_s", "Median"), ("p99_s", "99th pct of")):
        lines = (
            Line(
                name,
                index,
                np.arange(float(len(bands))),
                _floats(*(dict(found.get((name, band), {})).get(key) for band in bands)),
            )
            for index, name in enumerate(classes)
            if (name, ALL) in found
        )
        y = Axis("completion time", "s", log=True)
        yield Chart(f"completion-{key[:3]}", f"{words} completion time", x, y, tuple(lines))


def _floats(*values: object) -> Floats:
    """None becomes NaN."""
    return np.array(values, dtype=np.float64)


def has_points(chart: Chart) -> bool:
    measured = (line for line in chart.lines if line.style == "measured")
    return any((np.isfinite(line.x) & np.isfinite(line.y)).any() for line in measured)


def rows_of(table: Table, port: str, class_name: str) -> Table:
    rows = np.flatnonzero((table["port"] == port) & (table["class"] == class_name))
    return {name: column[rows] for name, column in table.items()}


def _sums(values: Floats, points: int) -> Floats:
    """Adds up neighbours, leaving at most this many points."""
    starts = np.arange(0, len(values), max(1, -(-len(values) // points)))
    return np.add.reduceat(np.nan_to_num(values, posinf=np.inf), starts) if len(values) else values


def _means(values: Floats, weights: Floats, points: int) -> Floats:
    return quotient(_sums(np.where(weights > 0, values, 0) * weights, points), _sums(weights, points))


def over_time(rows: Table, column: str, points: int = _MOST_POINTS) -> tuple[Floats, Floats]:
    """The middle of each stretch of time, and the column's mean in it. `loss` is worked out."""
    interval_s = rows["interval_s"]
    time_s = _means(rows["time_s"] - interval_s / 2, interval_s, points)
    if column == "loss":
        return time_s, quotient(
            _sums(rows["dropped_packets"], points), _sums(rows["offered_packets"], points)
        )
    return time_s, _means(
        rows[column], rows["sent_packets"] if column.startswith("delay") else interval_s, points
    )


def _stairs(stretches: list[list[float]]) -> tuple[Floats, Floats]:
    """A line through each [start, end, value], which breaks off where the next does not follow at once."""
    points: list[tuple[float, float]] = []
    for start_s, end_s, value in stretches:
        if points and points[-1][0] < start_s:
            points.append((start_s, np.nan))
        points += [(start_s, value), (end_s, value)]
    time_s, values = np.array(points, dtype=np.float64).T
    return time_s, values


class _Port:
    _rate, _rate_title = "throughput_bps", "Throughput"  # the rate that promises count

    def __init__(self, results: Results, port: str) -> None:
        figures = results.summary["ports"][port]
        self._link = figures.get("link_in_force")
        self._read(results, port, list(figures["classes"]), port)
        rates = ((c.get("charged_bps"), c["throughput_bps"]) for c in figures["classes"].values())
        if any(charged and not math.isclose(charged, frames) for charged, frames in rates):
            self._rate, self._rate_title = "charged_bps", "Throughput, with the link's framing"

    def _read(self, results: Results, port: str, names: list[str], judged_at: str) -> None:
        self._summary, self._names = results.summary, names
        self._guarantees = [
            g for g in self._summary["guarantees"] if g["port"] == judged_at and g["class"] in names
        ]
        self._timeline, self._series, self._delays = (
            [rows_of(results.table(table), port, name) for name in self._names]
            for table in ("timeline", "series", "delays")
        )

    def _measured(self, tables: list[Table], column: str, points: int = _MOST_POINTS) -> list[Line]:
        return [Line(name, i, *over_time(tables[i], column, points)) for i, name in enumerate(self._names)]

    def _promised(self, guarantee: Guarantee, unit: Unit) -> Line:
        label = f"{guarantee['class']} promised {figure(guarantee['promised'], unit)}"
        stretches = guarantee.get("in_force", [[0, self._summary["duration_s"], guarantee["promised"]]])
        if len({value for *_, value in stretches}) > 1:
            label += " on average"
        return Line(label, self._names.index(guarantee["class"]), *_stairs(stretches), "promised")

    def _link_rate(self) -> list[Line]:
        return [Line("the link", len(self._names), *_stairs(self._link), "promised")] if self._link else []

    def _promises(self, kind: str, unit: Unit) -> list[Line]:
        return [
            self._promised(g, unit) for g in self._guarantees if AS_ONE_PORT.get(g["kind"], g["kind"]) == kind
        ]

    def _chart(self, name: str, title: str, y: Axis, lines: list[Line]) -> Chart:
        return Chart(name, title, Axis("time", "s"), y, tuple(lines), self._summary["warmup_s"])

    def bounds(self) -> Iterator[Chart]:
        timeline, bounds = self._timeline, self._promises("max_delay", "s")
        yield self._chart(
            "delay", "Mean delay", Axis("delay", "s"), self._measured(timeline, "delay_mean_s") + bounds
        )
        yield from self._delay_and_loss(bounds)
        lines = self._measured(timeline, self._rate, 100) + self._promises("min_rate", "bps")
        yield self._chart("rate", self._rate_title, Axis("rate", "bps"), lines + self._link_rate())
        lines = self._measured(timeline, "offered_bps", 100) + self._link_rate()
        yield self._chart("offered", "Offered load", Axis("rate", "bps"), lines)

    def _delay_and_loss(self, bounds: list[Line]) -> Iterator[Chart]:
        if bounds:
            longest = [
                Line(self._names[index], index, rows["time_s"] - rows["interval_s"] / 2, rows["delay_max_s"])
                for index, rows in enumerate(self._timeline)
                if any(bound.index == index for bound in bounds)
            ]
            yield self._chart(
                "delay-max", "Longest delay in bounded classes", Axis("delay", "s"), longest + bounds
            )
        lines = self._measured(self._timeline, "loss", 100) + self._promises("max_loss", "share")
        yield self._chart("loss", "Loss", Axis("packets dropped", "share"), lines)

    def ratios(self) -> Iterator[Chart]:
        for kind, column in {"delay": "delay_mean_s", "loss": "loss", "rate": self._rate}.items():
            values = {line.label: line for line in self._measured(self._timeline, column, _RATIO_POINTS)}
            lines = [
                replace(own, label=f"{own.label} / {other.label}", y=quotient(own.y, other.y))
                for name, of in dict.fromkeys(
                    (g["class"], g["of"]) for g in self._guarantees if g["kind"] == kind
                )
                if (other := values.get(of or "")) and len((own := values[name]).y) == len(other.y)
            ]
            lines += self._promises(kind, "factor")
            yield self._chart(f"{kind}-ratio", f"{kind.capitalize()} ratios", Axis("ratio", "factor"), lines)

    def distributions(self) -> Iterator[Chart]:
        tails = [
            Line(n, i, self._delays[i]["delay_s"], self._delays[i]["share_above"])
            for i, n in enumerate(self._names)
        ]
        least = min((float(line.y.min()) for line in tails if len(line.y)), default=1.0)
        bounds = [replace(b, x=b.y[:2], y=np.array([least, 1.0])) for b in self._promises("max_delay", "s")]
        within = [replace(line, y=1 - line.y) for line in tails]
        x = Axis("delay", "s")
        yield Chart("delay-cdf", "Packets within a delay", x, Axis("packets", "share"), (*within, *bounds))
        shortest_s = max(line.x.max(initial=0) for line in tails) / _TAIL_RANGE
        tails = [replace(line, x=np.where(line.x > shortest_s, line.x, np.nan)) for line in tails]
        x, y = replace(x, log=True), Axis("packets", "share", log=True)
        yield Chart("delay-tail", "Packets over a delay", x, y, (*tails, *bounds))

    def decisions(self) -> Iterator[Chart]:
        columns: dict[str, tuple[str, str, Axis]] = {
            "share_bps": ("shares", "Share of the spare rate", Axis("rate", "bps")),
            "assured_bps": ("assured", "Assured rate", Axis("rate", "bps")),
            "drop_weight": ("drop-weights", "Drop weight", Axis("arrivals dropped in congestion", "share")),
            "cap_bytes": ("caps", "Backlog cap", Axis("cap", "bytes")),
            "backlog_bytes": ("backlog", "Backlog, as read from the switch", Axis("backlog", "bytes")),
        }
        for column, (name, title, axis) in columns.items():
            lines = [
                line
                for line in self._measured(self._series, column)
                if (line.y[np.isfinite(line.y)] > 0).any()
            ]
            yield self._chart(name, title, axis, lines)


class _Way(_Port):
    def __init__(self, results: Results, way: str) -> None:
        figures = results.summary["paths"][way]
        self._read(results, way, list(figures["classes"]), PATH)
        self._hops, self._all_series = figures["ports"], results.table("series")

    def budgets(self) -> Iterator[Chart]:
        yield from self._delay_and_loss(self._promises("max_delay", "s"))
        for number, name in enumerate(self._names, 1):
            by_hop = {hop: rows_of(self._all_series, hop, name) for hop in self._hops}
            for column, y in (("path_delay_s", Axis("delay", "s")), ("path_loss", Axis("loss", "share"))):
                lines = [
                    Line(hop, index, *over_time(held, column))
                    for index, (hop, rows) in enumerate(by_hop.items())
                    if len((held := {key: each[rows[column] >= 0] for key, each in rows.items()})[column])
                ]
                title = f"Each hop's part of the {y.label} budget of {name}"
                yield self._chart(f"{y.label}-parts-{number}", title, y, lines)
