"""A sweep's runs, averaged over seeds: as tables, charts, a page and CSV files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from p4qos._known_targets import Venue
from p4qos._results import page, tidy
from p4qos._results.across import Across
from p4qos._results.charts import Axis, Chart, Line, has_points
from p4qos._results.folder import replace_file
from p4qos._results.points import Point, Points, Values, text_of
from p4qos._results.tidy import Metric, label_of, metric_of
from p4qos._results.verdicts import promise_text
from p4qos._results.wording import Rows

_FIGURES = {"delay_mean_s": "mean delay", "delay_p99_s": "99th pct", "loss": "loss", "throughput_bps": "sent"}
_OF_FLOWS = ("fairness", "completion_p50_s", "completion_p99_s", "completion_unfinished")


class SweepTable:
    def __init__(self, name: str, venue: Venue, keys: Sequence[str]) -> None:
        self._name, self.venue, self._keys = name, venue, tuple(keys)
        self.points = Points(keys)

    @property
    def proves_nothing(self) -> bool:
        """A light load that exercises no guarantee is a fair point of a sweep, unless all are such."""
        runs = (run for point in self.points.values() for run in point.runs)
        return bool(self.points.faults) or all(run.verdict == "invalid" for run in runs)

    def guarantees(self) -> Rows:
        rows = []
        for values, point in self.points.items():
            for g in point.guarantees:
                metric, name = metric_of(g, "measured"), self.points.class_label(g["port"], g["class"])
                measured = text_of(point.estimate(metric), metric.name)
                rows.append((*values, name, promise_text(g), measured, point.held(g)))
        return Rows("Guarantees", (*self._keys, "class", "promised", "measured", "held"), rows)

    def figures(self) -> Rows:
        return self._rows("Classes", _FIGURES)

    def flows(self) -> Rows:
        return self._rows("Flows", {name: label_of(name) for name in _OF_FLOWS if self.points.has(name)})

    def _rows(self, title: str, figures: dict[str, str]) -> Rows:
        rows = []
        for values, point in self.points.items():
            for key in point.classes:
                found = {name: point.estimate(Metric(*key, name)) for name in figures}
                if figures is _FIGURES or any(each.runs for each in found.values()):
                    cells = (text_of(each, name) for name, each in found.items())
                    rows.append((*values, self.points.class_label(*key), *cells))
        return Rows(title, (*self._keys, "class", *figures.values()), rows)

    def charts(self) -> dict[str, list[Chart]]:
        """Against the first key, with a section for each port and each setting of the other keys."""
        sections: dict[str, list[Chart]] = {}
        for rest in dict.fromkeys(values[1:] for values in self.points):
            points = {
                values[:1]: point for values, point in self.points.items() if values and values[1:] == rest
            }
            for port in self.points.ports if points else ():
                settings = [f"{key}={value}" for key, value in zip(self._keys[1:], rest, strict=True)]
                title = ", ".join([f"At {port}", *settings])
                prefix = f"{len(sections) + 1}-" if len(self.points.ports) > 1 or rest else ""
                sections[title] = list(filter(has_points, self._charts(points, port, prefix)))
        return sections

    def _charts(self, points: dict[Values, Point], port: str, prefix: str) -> Iterator[Chart]:
        key = self._keys[0]
        x = Axis(key, "count", names=tuple(value for (value,) in points))
        names = list(dict.fromkeys(name for p in points.values() for at, name in p.classes if at == port))

        def line(label: str, metric: Metric, *, promised: bool = False) -> Line:
            estimates = np.array([point.estimate(metric) for point in points.values()], dtype=np.float64)
            index = names.index(metric.class_name) if metric.class_name else 0
            at = np.arange(len(points), dtype=np.float64)
            if promised:
                return Line(label, index, at, estimates[:, 1], "promised")
            return Line(label, index, at, estimates[:, 1], margin=estimates[:, 2])

        across = Across(points, [key], port, names, to_scale=False)
        for name in (*_FIGURES, *_OF_FLOWS):
            yield across.chart(prefix + name, label_of(name).capitalize(), name, key)
        yield across.chart(
            f"{prefix}rate-against-delay", "Throughput against delay", "throughput_bps", "delay_mean_s"
        )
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
        replace_file(folder / "sweep.csv", tidy.csv_bytes(*self.points.runs()))
        replace_file(folder / "means.csv", tidy.csv_bytes(*self.points.means()))
        parts = [
            page.note(self.points.method()),
            page.table(self.guarantees()),
            *(page.charts(title, charts) for title, charts in self.charts().items()),
            page.table(self.figures()),
            page.table(self.flows()),
        ]
        replace_file(folder / "sweep.html", page.page(f"Sweep of {self._name}", parts))
