"""An experiment that is data: its runs, its rows and its plots all follow from its design."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from p4qos._figures import Unit
from p4qos._reproduce.claims import Expression, Lookup, judge
from p4qos._reproduce.design import Design, Point, filled
from p4qos._reproduce.experiment import Experiment, Row, Trial
from p4qos._reproduce.figures import Figures
from p4qos._reproduce.runs import Run
from p4qos._results.charts import Axis, Chart, Line, has_points
from p4qos._results.intervals import estimate

_EACH = " in each"
_LABELS: dict[Unit, str] = {
    "s": "time",
    "bps": "rate",
    "bytes": "size",
    "share": "share",
    "factor": "ratio",
    "count": "",
}


@dataclass(frozen=True, kw_only=True)
class Designed(Experiment):
    design: Design
    more: str | None  # the module with the paper's own figures

    def runs(self, trial: Trial) -> list[Run]:
        return list(self._runs(trial).values())

    def rows(self, trial: Trial) -> Iterator[Row]:
        design, lookup = self.design, self._lookup(trial)
        points = design.points(trial.form)
        for claim in design.claims:
            chosen = [point for point in points if claim.at is None or design.x_of(point) in claim.at]
            if len(chosen) > (claim.trend is not None and isinstance(claim.of, str)):
                row = judge(claim.model_copy(update={"of": self._spelt_out(claim.of)}), chosen, lookup)
                at = ", ".join(str(design.x_of(point)) for point in chosen)
                yield replace(row, measure=f"{row.measure} ({next(iter(design.sweep))} {at})") if at else row

    def _spelt_out(self, of: str | list[str]) -> str | list[str]:
        is_each = isinstance(of, str) and _EACH in of
        return [str(of).replace(_EACH, f" in {case}") for case in self.design.cases] if is_each else of

    def charts(self, trial: Trial) -> list[Chart]:
        lookup, points = self._lookup(trial), self.design.points(trial.form)
        drawn = [self._chart(title, lines, points, lookup) for title, lines in self.design.plots.items()]
        return [chart for chart in drawn if has_points(chart)]

    def _chart(self, title: str, texts: dict[str, str], points: list[Point], lookup: Lookup) -> Chart:
        """Curves are of the first seed, and a label with a `$name` gives one for each point."""
        design, first = self.design, next(iter(texts.values()))
        unit = Expression(first).unit
        x, y = Axis("time", "s"), Axis(_LABELS[unit], unit)
        lines: list[Line] = []
        for label, text in texts.items():
            if "@time" in text or "@cdf" in text:
                labels = design.cases if _EACH in text else [label]
                for name, point in product(labels, points if "$" in label else points[-1:]):
                    across, values = Expression(text.replace(_EACH, f" in {name}")).by_seed(point, lookup)
                    lines.append(Line(str(filled(name, point)), len(lines), across, values[0]))
                continue
            steps = {str(design.x_of(point)): (text, point) for point in points}
            if _EACH in text:
                steps = {case: (text.replace(_EACH, f" in {case}"), points[-1]) for case in design.cases}
            by_seed = (Expression(own).by_seed(point, lookup)[1].tolist() for own, point in steps.values())
            means = [estimate(each if np.isfinite(each).all() else ())[1:] for each in by_seed]
            mean, margin = np.array(means, dtype=np.float64).T
            places = np.arange(len(steps), dtype=np.float64)
            lines.append(Line(label, len(lines), places, mean, margin=margin, is_joined=_EACH not in text))
            x = Axis("" if _EACH in text else next(iter(design.sweep)), "count", names=tuple(steps))
        if "@cdf" in first:
            x, y = Axis("delay", "s"), Axis("packets within it", "share")
        return Chart(f"{self.name}-{list(design.plots).index(title) + 1}", title, x, y, tuple(lines))

    def _runs(self, trial: Trial) -> dict[tuple[str, str, int], Run]:
        """Of each scenario's runs, the first seed's keeps its files."""
        design, runs = self.design, {}
        numbers: dict[str, int] = {}
        for point, case, seed in design.grid(trial.form):
            document = {"name": self.name.partition("-")[0]} | design.document(
                point, case, trial.form, trial.venue
            )
            run = Run(document, seed, trial.venue, design.packets, self.more, trial.spare)
            if trial.out and seed == 1:
                run = replace(run, out=trial.out / str(numbers.setdefault(run.key, len(numbers) + 1)))
            runs[str(point), case, seed] = run
        return runs

    def _lookup(self, trial: Trial) -> Lookup:
        runs, first = self._runs(trial), next(iter(self.design.cases))

        @cache
        def of(point: str, case: str) -> list[Figures]:
            found = [
                trial.store.figures(runs[point, case, seed]) for seed in self.design.seeds_in(trial.form)
            ]
            trial.invalid += [why for each in found for why in each["invalid"] if why not in trial.invalid]
            return found

        def lookup(point: Point, case: str | None) -> list[Figures]:
            if case != "best":
                return of(str(point), case or first)
            return [
                _best(*by_case)
                for by_case in zip(*(of(str(point), each) for each in self.design.cases), strict=True)
            ]

        return lookup


def _best(first: Figures, *others: Figures) -> Figures:
    """The largest of each number in the other cases, and how many promises only the first case missed."""
    best: Figures = {"invalid": [why for each in (first, *others) for why in each["invalid"]]}
    for name in first:
        if values := [each[name] for each in others if isinstance(each.get(name), int | float)]:
            best[name] = max(values)
    conceded = (name for name in first if name.endswith(".held") and (first[name], best.get(name)) == (0, 1))
    keeping = [each["utilization"] for each in others if each.get("held_number")]
    return best | {"conceded_number": len(list(conceded)), "keepers_utilization": max(keeping, default=None)}
