"""A sweep's runs, averaged over seeds: as tables, charts, a page and CSV files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from p4qos._figures import Unit, unit_of, with_margin
from p4qos._known_targets import Venue
from p4qos._promises import kinds
from p4qos._results import page, tidy
from p4qos._results.charts import Axis, Chart, Line, has_points
from p4qos._results.folder import replace_file
from p4qos._results.intervals import Estimate, estimate
from p4qos._results.schema import Guarantee, Summary, faults_of
from p4qos._results.tidy import Metric, metric_of
from p4qos._results.verdicts import promise_text
from p4qos._results.wording import Rows

_FIGURES = {"delay_mean_s": "mean delay", "delay_p99_s": "99th pct", "loss": "loss", "throughput_bps": "sent"}

Values = tuple[str, ...]  # one for each key that is varied


@dataclass
class _Point:
    guarantees: list[Guarantee]
    runs: list[tuple[int, str, dict[Metric, float | None]]] = field(default_factory=list)  # seed, verdict
    faulty: set[int] = field(default_factory=set)  # seeds

    def estimate(self, metric: Metric) -> Estimate:
        return estimate(found.get(metric) for seed, _, found in self.runs if seed not in self.faulty)

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys(metric for _, _, found in self.runs for metric in found))

    @property
    def classes(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((m.port, m.class_name) for m in self.metrics if m.class_name))


class SweepTable:
    """Runs whose figures cannot be trusted stay in sweep.csv, and are left out of every mean."""

    def __init__(self, name: str, venue: Venue, keys: Sequence[str]) -> None:
        self._name, self.venue, self._keys = name, venue, tuple(keys)
        self._points: dict[Values, _Point] = {}
        self._ports: dict[str, None] = {}
        self.invalid: list[str] = []  # a reason for each such run

    def add(self, values: Values, summary: Summary) -> None:
        point = self._points.setdefault(values, _Point(summary["guarantees"]))
        point.runs.append((summary["seed"], summary["verdict"], tidy.metrics(summary)))
        self._ports |= dict.fromkeys(summary["ports"])
        if faults := faults_of(summary):
            point.faulty.add(summary["seed"])
            self.invalid.append(faults[0])

    @property
    def proves_nothing(self) -> bool:
        """A light load that exercises no guarantee is a fair point of a sweep, unless all are such."""
        return bool(self.invalid) or all(run[1] == "invalid" for p in self._points.values() for run in p.runs)

    def method(self) -> str:
        seeds = max(len(point.runs) for point in self._points.values())
        text = f"On {self.venue}: means of {seeds} seeds, ± their 95 % confidence intervals (Student's t)."
        if seeds == 1:
            text = f"On {self.venue}, with one seed; a confidence interval takes two or more."
        if self.invalid:
            text += f" Left out as invalid: {len(self.invalid)} of the runs. The first: {self.invalid[0]}"
        return text

    def _class_label(self, port: str, class_name: str) -> str:
        return f"{class_name} at {port}" if len(self._ports) > 1 else class_name

    def guarantees(self) -> Rows:
        rows = []
        for values, point in self._points.items():
            for g in point.guarantees:
                held = point.estimate(metric_of(g, "held"))
                count = f"{round((held.mean or 0) * held.runs)} of {held.runs}" if held.runs else "not judged"
                measured = _text(point.estimate(metric_of(g, "measured")), kinds()[g["kind"]].unit)
                rows.append(
                    (*values, self._class_label(g["port"], g["class"]), promise_text(g), measured, count)
                )
        return Rows("Guarantees", (*self._keys, "class", "promised", "measured", "held"), rows)

    def figures(self) -> Rows:
        rows = [
            (
                *values,
                self._class_label(*key),
                *(_text(point.estimate(Metric(*key, name)), unit_of(name)) for name in _FIGURES),
            )
            for values, point in self._points.items()
            for key in point.classes
        ]
        return Rows("Classes", (*self._keys, "class", *_FIGURES.values()), rows)

    def charts(self) -> dict[str, list[Chart]]:
        """Against the first key, with a section for each port and each setting of the other keys."""
        sections: dict[str, list[Chart]] = {}
        for rest in dict.fromkeys(values[1:] for values in self._points):
            points = {
                values[0]: point for values, point in self._points.items() if values and values[1:] == rest
            }
            for port in self._ports if points else ():
                settings = [f"{key}={value}" for key, value in zip(self._keys[1:], rest, strict=True)]
                title = ", ".join([f"At {port}", *settings])
                prefix = f"{len(sections) + 1}-" if len(self._ports) > 1 or rest else ""
                sections[title] = list(filter(has_points, self._charts(points, port, prefix)))
        return sections

    def _charts(self, points: dict[str, _Point], port: str, prefix: str) -> Iterator[Chart]:
        x = Axis(self._keys[0], "count", names=tuple(points))
        names = list(dict.fromkeys(name for p in points.values() for at, name in p.classes if at == port))

        def line(label: str, metric: Metric, *, promised: bool = False) -> Line:
            estimates = np.array([point.estimate(metric) for point in points.values()], dtype=np.float64)
            index = names.index(metric.class_name) if metric.class_name else 0
            at = np.arange(len(points), dtype=np.float64)
            if promised:
                return Line(label, index, at, estimates[:, 1], "promised")
            return Line(label, index, at, estimates[:, 1], margin=estimates[:, 2])

        for name, label in _FIGURES.items():
            lines = tuple(line(class_name, Metric(port, class_name, name)) for class_name in names)
            yield Chart(prefix + name, label.capitalize(), x, Axis(label, unit_of(name)), lines)
        every = {
            metric_of(g, ""): g for point in points.values() for g in point.guarantees if g["port"] == port
        }
        for kind in dict.fromkeys(g["kind"] for g in every.values() if g["of"]):
            ratios = [g for g in every.values() if g["kind"] == kind]
            lines = (
                *(line(f"{g['class']} / {g['of']}", metric_of(g, "measured")) for g in ratios),
                *(line(f"{g['class']} promised", metric_of(g, "promised"), promised=True) for g in ratios),
            )
            yield Chart(
                f"{prefix}{kind}-ratio", f"{kind.capitalize()} ratios", x, Axis("ratio", "factor"), lines
            )
        use = line(port, Metric(port, "", "utilization"))
        yield Chart(f"{prefix}utilization", "Link use", x, Axis("link use", "share"), (use,))

    def write(self, folder: Path) -> None:
        runs = [
            (*values, self.venue.target, seed, verdict, *metric, value, self.venue.clock)
            for values, point in self._points.items()
            for seed, verdict, found in point.runs
            for metric, value in found.items()
        ]
        headings = (*self._keys, "target", "seed", "verdict", "port", "class", "metric", "value", "clock")
        replace_file(folder / "sweep.csv", tidy.csv_bytes(headings, runs))
        means = [
            (*values, self.venue.target, *metric, *_interval(point.estimate(metric)), self.venue.clock)
            for values, point in self._points.items()
            for metric in point.metrics
        ]
        headings = (
            *self._keys,
            "target",
            "port",
            "class",
            "metric",
            "runs",
            "mean",
            "ci95_low",
            "ci95_high",
            "clock",
        )
        replace_file(folder / "means.csv", tidy.csv_bytes(headings, means))
        parts = [
            page.note(self.method()),
            page.table(self.guarantees()),
            *(page.charts(title, charts) for title, charts in self.charts().items()),
            page.table(self.figures()),
        ]
        replace_file(folder / "sweep.html", page.page(f"Sweep of {self._name}", parts))


def _interval(found: Estimate) -> tuple[float | None, ...]:
    if found.mean is None or found.margin is None:
        return found.runs, found.mean, None, None
    return found.runs, found.mean, found.mean - found.margin, found.mean + found.margin


def _text(found: Estimate, unit: Unit) -> str:
    return with_margin(found.mean, found.margin, unit)
