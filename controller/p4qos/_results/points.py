"""The runs of a sweep or a comparison, by point and seed, and the tidy tables made of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from p4qos._figures import with_margin
from p4qos._known_targets import Venue
from p4qos._results import tidy
from p4qos._results.intervals import Estimate, estimate
from p4qos._results.schema import Guarantee, Summary, faults_of, venue_of
from p4qos._results.tidy import Metric, metric_of
from p4qos._results.wording import UNKNOWN

Values = tuple[str, ...]  # one for each key that is varied

_METRIC = ("port", "class", "metric")
_INTERVAL = ("mean", "ci95_low", "ci95_high")


class Tidy(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


class Run(NamedTuple):
    seed: int
    verdict: str
    faults: list[str]  # why its figures cannot be trusted
    found: dict[Metric, float | None]


@dataclass
class Point:
    """A run whose figures cannot be trusted is listed, and is left out of every mean."""

    venue: Venue
    guarantees: list[Guarantee]
    runs: list[Run] = field(default_factory=list)

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys(metric for run in self.runs for metric in run.found))

    @property
    def classes(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((m.port, m.class_name) for m in self.metrics if m.class_name))

    def estimate(self, metric: Metric) -> Estimate:
        return estimate(self._by_seed(metric).values())

    def minus(self, baseline: Point, metric: Metric) -> Estimate:
        """Seed by seed, which takes out what the traffic does to both alike."""
        own, other = self._by_seed(metric), baseline._by_seed(metric)
        differences = [own[seed] - other[seed] for seed in own if seed in other]
        return (
            estimate(differences)
            if all(map(math.isfinite, differences))
            else Estimate(len(differences), None, None)
        )

    def held(self, guarantee: Guarantee) -> str:
        held = self.estimate(metric_of(guarantee, "held"))
        return f"{round((held.mean or 0) * held.runs)} of {held.runs}" if held.runs else "not judged"

    def _by_seed(self, metric: Metric) -> dict[int, float]:
        trusted = (run for run in self.runs if not run.faults)
        return {run.seed: value for run in trusted if (value := run.found.get(metric)) is not None}


class Points(dict[Values, Point]):
    def __init__(self, varied: Sequence[str]) -> None:
        super().__init__()
        self.varied = tuple(varied)
        self.ports: dict[str, None] = {}

    def add(self, values: Values, summary: Summary) -> None:
        point = self.setdefault(values, Point(venue_of(summary), summary["guarantees"]))
        point.runs.append(Run(summary["seed"], summary["verdict"], faults_of(summary), tidy.metrics(summary)))
        self.ports |= dict.fromkeys(summary["ports"])

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys(metric for point in self.values() for metric in point.metrics))

    @property
    def faults(self) -> list[str]:
        """A reason for each run that is left out."""
        return [run.faults[0] for point in self.values() for run in point.runs if run.faults]

    def has(self, name: str) -> bool:
        runs = (run for point in self.values() for run in point.runs)
        return any(m.name == name and value is not None for run in runs for m, value in run.found.items())

    def class_label(self, port: str, class_name: str) -> str:
        return f"{class_name} at {port}".strip() if len(self.ports) > 1 else class_name

    def method(self) -> str:
        seeds, venue = max(len(point.runs) for point in self.values()), next(iter(self.values())).venue
        text = f"On {venue}: means of {seeds} seeds, ± their 95 % confidence intervals (Student's t)."
        if seeds == 1:
            text = f"On {venue}, with one seed; a confidence interval takes two or more."
        if faults := self.faults:
            text += f" Left out as invalid: {len(faults)} of the runs. The first: {faults[0]}"
        return text

    def runs(self) -> Tidy:
        rows: list[tuple[object, ...]] = [
            (*values, point.venue.target, run.seed, run.verdict, *metric, value, point.venue.clock)
            for values, point in self.items()
            for run in point.runs
            for metric, value in run.found.items()
        ]
        return Tidy((*self.varied, "target", "seed", "verdict", *_METRIC, "value", "clock"), rows)

    def means(self) -> Tidy:
        rows: list[tuple[object, ...]] = [
            (*values, point.venue.target, *metric, *_interval(point.estimate(metric)), point.venue.clock)
            for values, point in self.items()
            for metric in point.metrics
        ]
        return Tidy((*self.varied, "target", *_METRIC, "runs", *_INTERVAL, "clock"), rows)

    def differences(self, baseline: str) -> Tidy:
        """Each point less the one that has `baseline` for the first key, and its own values for the rest."""
        rows: list[tuple[object, ...]] = [
            (
                *(*values, baseline, point.venue.target, *metric),
                *(*_interval(point.minus(self[baseline, *values[1:]], metric)), point.venue.clock),
            )
            for values, point in self.items()
            if values[0] != baseline
            for metric in point.metrics
        ]
        return Tidy((*self.varied, "baseline", "target", *_METRIC, "pairs", *_INTERVAL, "clock"), rows)


def text_of(found: Estimate, name: str) -> str:
    if found.runs and found.mean in (None, math.inf):
        return UNKNOWN
    return with_margin(found.mean, found.margin, tidy.unit_of(name))


def _interval(found: Estimate) -> Iterator[float | None]:
    yield from (found.runs, found.mean)
    if found.mean is None or found.margin is None:
        yield from (None, None)
    else:
        yield from (found.mean - found.margin, found.mean + found.margin)
