"""What runs at several loads say of a scenario's margin: as data, sentences, charts and a page."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from p4qos._known_targets import Venue
from p4qos._policy.resolve.source import counts_flows
from p4qos._policy.scenario import Scenario, Source
from p4qos._promises import kinds
from p4qos._results import page, wording
from p4qos._results.charts import Axis, Chart, Line, has_points
from p4qos._results.folder import replace_file
from p4qos._results.schema import Guarantee, Summary, faults_of
from p4qos._results.tidy import Metric, metric_of
from p4qos._results.verdicts import measured_text, promise_text

FILES = ("margin.json", "margin.html")
_MOST_NAMED = 4
_PLOTTED = 2.0  # times the lowest load above the margin

State = Literal["held", "failed", "not_exercised", "invalid"]
Outcome = Literal["found", "never_fails", "always_fails", "unknown"]
_WORST_FIRST = ("fail", "pass", "not_exercised")
_VERDICTS = {"held": "pass", "failed": "fail", "not_exercised": "not_exercised", "invalid": "invalid"}


@dataclass(frozen=True)
class Trial:
    """One load. Each bound and floor is as the seed that did worst had it."""

    load: float
    state: State
    bounds: dict[Metric, Guarantee] = field(default_factory=dict)
    traffic: tuple[Source, ...] = ()
    reason: str = ""  # why it proves nothing
    costs: tuple[str, ...] = ()  # the loss by which delay bounds were kept

    @classmethod
    def of(cls, load: float, traffic: tuple[Source, ...], summaries: Sequence[Summary]) -> Trial:
        """A miss in one sound run decides, whatever became of the others."""
        ordered = sorted(summaries, key=lambda summary: summary["seed"])
        sound = [summary for summary in ordered if not faults_of(summary)]
        by_promise: dict[Metric, list[Guarantee]] = {}
        for each in (g for summary in sound for g in summary["guarantees"] if kinds()[g["kind"]].is_bound):
            by_promise.setdefault(metric_of(each, ""), []).append(each)
        bounds = {key: min(found, key=_worst_first) for key, found in by_promise.items()}
        verdicts = {each["verdict"] for each in bounds.values()}
        if "fail" in verdicts:
            return cls(load, "failed", bounds, traffic)
        if faults := [fault for summary in ordered for fault in faults_of(summary)]:
            return cls(load, "invalid", {}, traffic, faults[0])
        if "pass" not in verdicts:
            return cls(load, "not_exercised", bounds, traffic, "no bound or floor was exercised")
        return cls(load, "held", bounds, traffic, costs=tuple(wording.bought_by_dropping(sound[0])))

    def having(self, verdict: str) -> list[Guarantee]:
        return sorted((each for each in self.bounds.values() if each["verdict"] == verdict), key=_worst_first)


def _worst_first(guarantee: Guarantee) -> tuple[int, float]:
    """By verdict, and then by how far the measurement is on the wrong side."""
    measured, promised = guarantee["measured"], guarantee["promised"]
    if measured is None:
        excess = math.inf
    elif "served" in guarantee:
        excess = 1 - guarantee["served"]
    else:
        excess = measured / promised - 1 if promised else measured
    return _WORST_FIRST.index(guarantee["verdict"]), -excess


class Margin:
    def __init__(self, scenario: Scenario, venue: Venue, trials: Sequence[Trial]) -> None:
        self._scenario, self.venue = scenario, venue
        self._trials = sorted(trials, key=lambda trial: trial.load)
        #: The largest load that held, and the next that was tried, or else the lowest that failed.
        self.held = next((each for each in reversed(self._trials) if each.state == "held"), None)
        if self.held is None:
            self.beyond = next((each for each in self._trials if each.state == "failed"), None)
        else:
            self.beyond = next((each for each in self._trials if each.load > self.held.load), None)
        self._failing = self.beyond.having("fail") if self.beyond else []

    @property
    def outcome(self) -> Outcome:
        if self.held is None:
            return "always_fails" if self._failing else "unknown"
        return "never_fails" if self.beyond is None else "found" if self._failing else "unknown"

    @property
    def exit_status(self) -> int:
        return {"always_fails": 1, "unknown": 3}.get(self.outcome, 0)

    def _below(self, *states: State) -> list[Trial]:
        limit = self.held.load if self.held else math.inf
        return [each for each in self._trials if each.load < limit and each.state in states]

    def data(self) -> dict[str, Any]:
        first = self._failing[0] if self._failing else None
        return {
            "format": 1,
            "load": self.held and self.held.load,
            "first_to_fail": first and {"class": first["class"], "kind": first["kind"]},
            "outcome": self.outcome,
            "fails_at": self.beyond.load if self.beyond and first else None,
            "failing": self._failing,
            "fails_below": [each.load for each in self._below("failed")] if self.held else [],
            "not_exercised": self.held.having("not_exercised") if self.held else [],
            "conclusion": self.conclusion(),
            "warnings": list(self.warnings()),
            "target": self.venue.target,
            "clock": self.venue.clock,
            "trials": [
                {"load": each.load, "verdict": _VERDICTS[each.state], "reason": self._reason(each)}
                for each in self._trials
            ],
            "scenario": self._scenario.document,
        }

    def conclusion(self) -> str:
        held, beyond, trials = self.held, self.beyond, self._trials
        if held is None:
            span = f"from {trials[0].load:g} to {trials[-1].load:g}"
            if beyond is None:
                return f"no load {span} proves anything: {trials[-1].reason}"
            return f"no load {span} holds; at {beyond.load:g}, {self._reason(beyond)}"
        text = f"every bound and floor holds at a load of {held.load:g}"
        if beyond is None:
            return f"{text}, the highest that was tried; --max-load goes further"
        if beyond.state == "failed":
            return f"{text}; at {beyond.load:g}, {self._reason(beyond)}"
        return f"{text}, and may beyond it; at {beyond.load:g} the run proves nothing: {beyond.reason}"

    def warnings(self) -> Iterator[str]:
        """All that must be known before the figure is relied on."""
        if unknown := self._below("invalid", "not_exercised"):
            yield f"nothing is known at {_loads(unknown)}: {unknown[-1].reason}"
        if self.held is None:
            return
        if failed := self._below("failed"):
            yield f"less load is not always safe: it fails at {_loads(failed)}: {self._reason(failed[0])}"
        for each in self.held.having("not_exercised"):
            yield f"{self._label(each)} was not exercised at that load: {each['reason']}"
        yield from self.held.costs
        if counted := [(index, each) for index, each in enumerate(self.held.traffic) if counts_flows(each)]:
            flows = ", ".join(f"{each.flows} in traffic.{index}" for index, each in counted[:_MOST_NAMED])
            yield f"flows come in whole numbers: that load has {flows}" + ", ..." * (
                len(counted) > _MOST_NAMED
            )

    def _label(self, guarantee: Guarantee) -> str:
        where = f" at {guarantee['port']}" * (len(self._scenario.topology.managed) > 1)
        return f"{guarantee['class']}'s {promise_text(guarantee)}{where}"

    def _reason(self, trial: Trial) -> str:
        missed = (f"{self._label(each)} is missed ({measured_text(each)})" for each in trial.having("fail"))
        return trial.reason or "; ".join(missed)

    def rows(self) -> wording.Rows:
        rows = [(f"{each.load:g}", _VERDICTS[each.state], self._reason(each)) for each in self._trials]
        return wording.Rows("Loads tried", ("load", "verdict", "reason"), list(rows))

    def charts(self) -> list[Chart]:
        """One for each kind of bound, with what was measured at each load."""
        highest = self.beyond.load * _PLOTTED if self.held and self.beyond else math.inf
        trials = [each for each in self._trials if each.load <= highest]
        every = {key: each for trial in trials for key, each in trial.bounds.items()}
        loads = np.array([each.load for each in trials])
        charts = []
        for kind in dict.fromkeys(each["kind"] for each in every.values()):
            lines = []
            for index, key in enumerate(key for key, each in every.items() if each["kind"] == kind):
                found = [trial.bounds[key]["measured"] if key in trial.bounds else None for trial in trials]
                name = key.class_name + f" at {key.port}" * (len(self._scenario.topology.managed) > 1)
                lines.append(Line(name, index, loads, np.array(found, dtype=np.float64)))
                promised = np.full(2, every[key]["promised"])
                lines.append(Line(promise_text(every[key]), index, loads[[0, -1]], promised, "promised"))
            if self.held and self.beyond:
                top = max(np.nanmax(line.y, initial=0) for line in lines)
                at, label = np.full(2, self.held.load), f"load {self.held.load:g}"
                lines.append(Line(label, len(lines) // 2, at, np.array([0, top]), "promised"))
            charts.append(
                Chart(kind, kind, Axis("load", "factor"), Axis("measured", kinds()[kind].unit), tuple(lines))
            )
        return list(filter(has_points, charts))

    def write(self, folder: Path) -> None:
        replace_file(
            folder / "margin.json", json.dumps(self.data(), indent=2, allow_nan=False).encode() + b"\n"
        )
        parts = [
            page.note(f"On {self.venue}. Ratios and shares do not count. In the plots, promises are dashed."),
            page.banner(self.verdict, self.conclusion(), "MARGIN"),
            *map(page.note, self.warnings()),
            page.charts("Against the load", self.charts()),
            page.table(self.rows()),
        ]
        replace_file(folder / "margin.html", page.page(f"Margin of {self._scenario.name}", parts))

    @property
    def verdict(self) -> str:
        """The word that styles the conclusion."""
        return {0: "pass", 1: "fail", 3: "invalid"}[self.exit_status]


def _loads(trials: Sequence[Trial]) -> str:
    more = f" and {len(trials) - _MOST_NAMED} more" * (len(trials) > _MOST_NAMED)
    return ", ".join(f"{each.load:g}" for each in trials[:_MOST_NAMED]) + more
