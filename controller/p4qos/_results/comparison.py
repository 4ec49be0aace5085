"""Several runs side by side: as tables, charts, a page and a CSV file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from p4qos._figures import MISSING, figure, unit_of
from p4qos._results import page, tidy, wording
from p4qos._results.charts import Axis, Chart, Line, has_points, over_time, rows_of
from p4qos._results.folder import file_name, replace_file
from p4qos._results.saved import Results
from p4qos._results.schema import venue_of
from p4qos._results.verdicts import measured_text, promise_text
from p4qos._results.wording import Rows

COMPARISON_FILES = ("compare.html", "compare.csv")
_FIGURES = {"throughput_bps": "sent", "loss": "loss", "delay_mean_s": "mean delay", "delay_p99_s": "99th pct"}
_SAME_TRAFFIC = ("traffic", "topology", "duration", "warmup")


class Comparison:
    def __init__(self, runs: Mapping[str, Results]) -> None:
        """Keyed by the label of each run's column."""
        self.runs = runs
        self._summaries = [results.summary for results in runs.values()]
        self._metrics = [tidy.metrics(summary) for summary in self._summaries]
        self._ports = list(dict.fromkeys(port for summary in self._summaries for port in summary["ports"]))
        self.targets = list(dict.fromkeys(str(venue_of(summary)) for summary in self._summaries))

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
        return [f"the runs differ in {', '.join(differing)}"] * bool(differing) + invalid

    def _class_label(self, port: str, class_name: str) -> str:
        return f"{class_name} at {port}".strip() if len(self._ports) > 1 else class_name

    def _classes(self) -> list[tuple[str, str]]:
        return list(
            dict.fromkeys((m.port, m.class_name) for found in self._metrics for m in found if m.class_name)
        )

    def guarantees(self) -> Rows:
        cells: dict[tuple[str, str], list[str]] = {}
        for column, summary in enumerate(self._summaries):
            for g in summary["guarantees"]:
                key = (self._class_label(g["port"], g["class"]), promise_text(g))
                row = cells.setdefault(key, [MISSING] * len(self.runs))
                row[column] = g["verdict"] + (f" ({measured_text(g)})" if g["measured"] is not None else "")
        rows = [(*key, *row) for key, row in cells.items()]
        rows.append(("", "all", *(f"{s['verdict']} on {venue_of(s)}" for s in self._summaries)))
        return Rows("Guarantees", ("class", "promised", *self.runs), rows)

    def figures(self) -> Rows:
        wanted = [(*key, name, label) for key in self._classes() for name, label in _FIGURES.items()]
        wanted += [(port, "", "utilization", "link use") for port in self._ports]
        rows = [
            (
                self._class_label(port, class_name),
                label,
                *(
                    figure(found.get(tidy.Metric(port, class_name, name)), unit_of(name))
                    for found in self._metrics
                ),
            )
            for port, class_name, name, label in wanted
        ]
        return Rows("Classes", ("class", "figure", *self.runs), rows)

    def charts(self) -> dict[str, list[Chart]]:
        """By class. Here a colour is a run."""
        return {
            self._class_label(*key): [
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

    def write(self, folder: Path) -> None:
        parts = [
            *(page.note(f"{label}: {wording.provenance(r.summary)}") for label, r in self.runs.items()),
            *(page.banner("invalid", caution, label="Caution") for caution in self.cautions()),
            page.table(self.guarantees()),
            page.note(wording.method(self._summaries[0])),
            page.table(self.figures()),
            *(page.charts(title, charts) for title, charts in self.charts().items()),
            *(
                page.commands(f"{label}: Linux's queue at {port}", lines)
                for label, results in self.runs.items()
                for port, lines in results.summary.get("tc", {}).items()
            ),
        ]
        rows = [
            (
                label,
                summary["target"],
                summary["seed"],
                summary["verdict"],
                *metric,
                value,
                venue_of(summary).clock,
            )
            for label, summary, found in zip(self.runs, self._summaries, self._metrics, strict=True)
            for metric, value in found.items()
        ]
        headings = ("run", "target", "seed", "verdict", "port", "class", "metric", "value", "clock")
        replace_file(folder / "compare.csv", tidy.csv_bytes(headings, rows))
        replace_file(folder / "compare.html", page.page(" against ".join(self.runs), parts))
