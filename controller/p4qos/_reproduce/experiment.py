"""What an experiment is, and what it may use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from p4qos._known_targets import TARGETS, Clock, Venue
from p4qos._results.folder import remove_run
from p4qos._results.saved import Results
from p4qos._results.schema import faults_of
from p4qos._runs.run import Request, execute, prepare


@dataclass(frozen=True)
class Row:
    """One figure. Without a goal it is only reported."""

    measure: str
    published: str  # empty where the paper gives none
    ours: str
    goal: str = ""
    met: bool | None = None


class Trial:
    """One attempt at an experiment. It runs the scenarios, and remembers those that proved nothing."""

    def __init__(
        self,
        target: str,
        clock: Clock | None = None,
        *,
        quick: bool,
        out: Path | None = None,
        spare: Venue | None = None,
    ) -> None:
        """With a `spare`, a run for which the host is too slow raises `HostTooSlow`."""
        self.target = target
        self.clock = clock or TARGETS[target].clock
        self.spare = spare
        self.quick = quick
        self.invalid: list[str] = []
        self._out = out
        self._kept: list[Path] = []

    def run(self, scenario: str | Mapping[str, Any], *overrides: str, packets: bool = False) -> Results:
        out = self._out and self._out / str(len(self._kept) + 1)
        plan = prepare(Request(scenario, self.target, overrides=overrides, clock=self.clock))
        results = execute(replace(plan, spare=self.spare), out, packets=packets)
        self._kept += [out] if out else []
        self.invalid += faults_of(results.summary)
        return results

    @property
    def at_full_scale(self) -> bool:
        """On a virtual clock no link is too fast, but a quick trial is still slowed, for fewer packets."""
        return self.clock == "virtual" and not self.quick

    def discard(self) -> None:
        """Removes the results that it has written, for a trial elsewhere to take their place."""
        for folder in self._kept:
            remove_run(folder)

    def lasting(self, quick_s: float, warmup_s: float) -> tuple[str, ...]:
        """The overrides that shorten a scenario in a quick trial."""
        return (f"duration={quick_s}s", f"warmup={warmup_s}s") if self.quick else ()


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    targets: tuple[str, ...]  # where it can run; the first is the default
    assumptions: tuple[str, ...]  # each thing that the paper left open, and each departure from it
    measure: Callable[[Trial], Iterator[Row]]


def near(measure: str, published: str, values: list[float], wanted: float, tolerance: float) -> Row:
    """A row for ratios that should each be within `tolerance` of `wanted`."""
    met = all(abs(value / wanted - 1) <= tolerance for value in values)
    ours = ", ".join(f"{value:.2f}" for value in values)
    return Row(measure, published, ours, f"within {percent(tolerance, 0)} of {wanted:g}", met)


def at_least(measure: str, published: str, share: float, least: float, digits: int = 1) -> Row:
    return Row(
        measure, published, percent(share, digits), f"at least {least * 100:g} %", bool(share >= least)
    )


def at_most(measure: str, published: str, share: float, most: float, digits: int = 2) -> Row:
    return Row(measure, published, percent(share, digits), f"at most {most * 100:g} %", bool(share <= most))


def percent(share: float, digits: int = 1) -> str:
    return f"{share * 100:.{digits}f} %"


def number(figure: float | None) -> float:
    """A figure that could not be had misses every goal."""
    return float("nan") if figure is None else figure
