"""Several runs side by side: as tables, charts, a page and a CSV file."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from p4qos._figures import MISSING
from p4qos._results import page, tidy, wording
from p4qos._results.across import SIZE, Across
from p4qos._results.charts import Axis, Chart, Line, has_points, over_time, rows_of
from p4qos._results.completion import BANDS
from p4qos._results.folder import file_name, replace_file
from p4qos._results.intervals import estimate
from p4qos._results.points import Point, Points, text_of
from p4qos._results.saved import Results
from p4qos._results.schema import Summary, venue_of
from p4qos._results.tidy import Metric, in_band, label_of, metric_of
from p4qos._results.verdicts import measured_text, promise_text
from p4qos._results.wording import Rows

RUN = "run"
COMPARISON_FILES = ("compare.html", "compare.csv")
SEEDS_FILES = ("means.csv", "differences.csv")
_FIGURES = {"throughput_bps": "sent", "loss": "loss", "delay_mean_s": "mean delay", "delay_p99_s": "99th pct"}
_COMPLETION = ("completion_p50_s", "completion_p99_s")
_OF_FLOWS = (
    *("fairness", "completion_unfinished", "completion_mean_s", *_COMPLETION),
    *(in_band(name, band) for band in BANDS for name in _COMPLETION),
)
_SAME_TRAFFIC = ("traffic", "topology", "duration", "warmup", "load", "trace")


class Comparison:
    def __init__(self, runs: Mapping[str, Results], later: Iterable[tuple[str, Summary]] = ()) -> None:
        """Keyed by the label of each run's column. `later` has each label's runs at further seeds."""
        self.runs = runs
        self._summaries = [results.summary for results in runs.values()]
        self.points = Points([RUN])
        for label, summary in (*zip(runs, self._summaries, strict=True), *later):
            self.points.add((label,), summary)
        self._has_seeds = any(len(point.runs) > 1 for point in self.points.values())
        self.targets = list(dict.fromkeys(str(venue_of(summary)) for summary in self._summaries))

    @property
    def proves_nothing(self) -> bool:
        return any(run.verdict == "invalid" for point in self.points.values() for run in point.runs)

    def cautions(self) -> list[str]:
        """Whatever makes the comparison unfair."""
        first = self._summaries[0]
        venues = [venue_of(summary) for summary in self._summaries]
        differing = [
            *(["target"] if len({venue.target for venue in venues}) > 1 else []),
            *(["clock"] if len({venue.clock for venue in venues}) > 1 else []),
            *(["seed"] if any(s["seed"] != first["seed"] for s in self._summaries) else []),
            *(
                k
                for k in _SAME_TRAFFIC
                if any(s["scenario"].get(k) != first["scenario"].get(k) for s in self._summaries)
            ),
        ]
        invalid = [
            f"{label}: {wording.conclusion(r.summary)}"
            for label, r in self.runs.items()
            if r.verdict == "invalid"
        ]
        invalid += [
            f"{label}, seed {run.seed}, proves nothing: {(*run.faults, 'no guarantee was exercised')[0]}"
            for (label,), point in self.points.items()
            for run in point.runs[1:]
            if run.verdict == "invalid"
        ]
        return [f"the runs differ in {', '.join(differing)}"] * bool(differing) + invalid

    def _classes(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(key for point in self.points.values() for key in point.classes))

    def guarantees(self) -> Rows:
        cells: dict[tuple[str, str], list[str]] = {}
        for column, point in enumerate(self.points.values()):
            for g in point.guarantees:
                key = (self.points.class_label(g["port"], g["class"]), promise_text(g))
                verdict, measured = str(g["verdict"]), measured_text(g)
                if self._has_seeds:
                    verdict, measured = point.held(g), self._text(point, metric_of(g, "measured"))
                row = cells.setdefault(key, [MISSING] * len(self.runs))
                row[column] = verdict + (f" ({measured})" if g["measured"] is not None else "")
        rows = [(*key, *row) for key, row in cells.items()]
        rows.append(("", "all", *map(self._verdict, self.points.values())))
        title = "Guarantees" + ": in how many runs each held" * self._has_seeds
        return Rows(title, ("class", "promised", *self.runs), rows)

    def _verdict(self, point: Point) -> str:
        verdicts = [run.verdict for run in point.runs]
        worst = min(verdicts, key=("invalid", "fail", "pass").index)
        return (
            f"{worst}{f' in {verdicts.count(worst)} of {len(verdicts)}' * self._has_seeds} on {point.venue}"
        )

    def _shown(self) -> Iterator[tuple[tuple[str, str], Metric]]:
        """Each with the first two cells of its row."""
        runs = [run for point in self.points.values() for run in point.runs]
        for key in self._classes():
            for name in (*_FIGURES, *_OF_FLOWS):
                metric = Metric(*key, name)
                if name in _FIGURES or any(run.found.get(metric) is not None for run in runs):
                    yield (self.points.class_label(*key), _FIGURES.get(name, label_of(name))), metric
        for port in self.points.ports:
            yield (self.points.class_label(port, ""), "link use"), Metric(port, "", "utilization")

    def _text(self, point: Point, metric: Metric) -> str:
        """A lone run's figures are shown even if it is invalid, under a caution."""
        found = point.estimate(metric) if self._has_seeds else estimate([point.runs[0].found.get(metric)])
        return text_of(found, metric.name)

    def figures(self) -> Rows:
        rows = [
            (*head, *(self._text(point, metric) for point in self.points.values()))
            for head, metric in self._shown()
        ]
        return Rows("Classes", ("class", "figure", *self.runs), rows)

    def differences(self) -> Rows:
        """Each run less the first. It has no rows without several seeds."""
        (baseline, *labels), (first, *others) = self.runs, self.points.values()

        def cell(point: Point, metric: Metric) -> str:
            found = point.minus(first, metric)
            is_clear = abs(found.mean or 0) > (math.inf if found.margin is None else found.margin)
            return "+" * ((found.mean or 0) > 0) + text_of(found, metric.name) + " *" * is_clear

        shown = self._shown() if self._has_seeds else ()
        rows = [(*head, *(cell(point, metric) for point in others)) for head, metric in shown]
        return Rows(f"Differences from {baseline}, paired by seed", ("class", "figure", *labels), rows)

    def method(self) -> str:
        """How the seeds were put together, if there are several."""
        text = (
            f"{self.points.method()} * marks a difference whose interval leaves out zero; where nothing "
            "differs, one in twenty does so by chance. Plots over time and of distributions show seed "
            f"{self._summaries[0]['seed']}."
        )
        return text if self._has_seeds else ""

    def charts(self) -> dict[str, list[Chart]]:
        """By class. Here a colour is a run."""
        return {
            self.points.class_label(*key): [
                replace(chart, name=file_name(f"{number}-{key[1]}") + f"-{chart.name}")
                for chart in self._class_charts(*key)
                if has_points(chart)
            ]
            for number, key in enumerate(self._classes(), start=1)
        }

    def _class_charts(self, port: str, class_name: str) -> Iterator[Chart]:
        timelines = {label: rows_of(r.table("timeline"), port, class_name) for label, r in self.runs.items()}
        for name, column, title, y in (
            ("delay", "delay_mean_s", "Mean delay", Axis("delay", "s")),
            ("loss", "loss", "Loss", Axis("packets dropped", "share")),
            ("rate", "throughput_bps", "Throughput", Axis("rate", "bps")),
        ):
            lines = (
                Line(label, i, *over_time(rows, column, 100))
                for i, (label, rows) in enumerate(timelines.items())
            )
            yield Chart(
                name,
                f"{title} of {class_name}",
                Axis("time", "s"),
                y,
                tuple(lines),
                self._summaries[0]["warmup_s"],
            )
        delays = {label: rows_of(r.table("delays"), port, class_name) for label, r in self.runs.items()}
        lines = (
            Line(label, i, rows["delay_s"], 1 - rows["share_above"])
            for i, (label, rows) in enumerate(delays.items())
        )
        title = f"Packets of {class_name} within a delay"
        yield Chart("delay-cdf", title, Axis("delay", "s"), Axis("packets", "share"), tuple(lines))
        across = Across(self.points, [RUN], port, [class_name])
        title = f"Throughput against delay of {class_name}"
        yield across.chart("rate-against-delay", title, "throughput_bps", "delay_mean_s")
        for name in _COMPLETION if Metric(port, class_name, _COMPLETION[0]) in self.points.metrics else ():
            yield across.chart(name, f"{label_of(name).capitalize()} of {class_name}", name, SIZE)

    def write(self, folder: Path) -> None:
        parts = [
            *(page.note(f"{label}: {wording.provenance(r.summary)}") for label, r in self.runs.items()),
            *(page.banner("invalid", caution, label="Caution") for caution in self.cautions()),
            page.table(self.guarantees()),
            page.note(wording.method(self._summaries[0])),
            page.table(self.figures()),
            page.table(self.differences()),
            page.note(self.method()) if self._has_seeds else "",
            *(page.charts(title, charts) for title, charts in self.charts().items()),
            *(
                page.commands(f"{label}: Linux's queue at {port}", lines)
                for label, results in self.runs.items()
                for port, lines in results.summary.get("tc", {}).items()
            ),
        ]
        replace_file(folder / "compare.csv", tidy.csv_bytes(*self.points.runs()))
        if self._has_seeds:
            tables = (self.points.means(), self.points.differences(next(iter(self.runs))))
            for name, table in zip(SEEDS_FILES, tables, strict=True):
                replace_file(folder / name, tidy.csv_bytes(*table))
        replace_file(folder / "compare.html", page.page(" against ".join(self.runs), parts))
