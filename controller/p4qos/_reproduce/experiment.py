"""What an experiment is, and what it may use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from p4qos._known_targets import Clock, Venue
from p4qos._reproduce.design import Form
from p4qos._reproduce.runs import Run, Store
from p4qos._results.charts import Chart
from p4qos._results.schema import Fallback


@dataclass(frozen=True)
class Row:
    """One claim. Without a goal it is only reported."""

    measure: str
    published: str  # empty where the paper gives none
    ours: str
    goal: str = ""
    met: bool | None = None
    cause: str = ""  # of a miss


@dataclass
class Trial:
    """One attempt at an experiment. With a `spare`, a host that is too slow raises `HostTooSlow`."""

    venue: Venue
    quick: bool
    store: Store
    out: Path | None = None  # for the files of its runs
    spare: Venue | None = None
    invalid: list[str] = field(default_factory=list)

    @property
    def form(self) -> Form:
        """On a virtual clock no link is too fast."""
        return "quick" if self.quick else "reduced" if self.venue.clock == "real" else "full"


@dataclass(frozen=True, kw_only=True)
class Experiment(ABC):
    name: str
    title: str
    paper: str
    targets: tuple[str, ...]  # where it can run; the first is the default
    assumptions: tuple[str, ...]  # each thing that the paper left open, and each departure from it
    covers: tuple[str, ...] = ()
    scale: str = "full"
    clock: Clock | None = None  # if it is meant for Linux on the virtual clock
    only_by_name: bool = False

    @abstractmethod
    def rows(self, trial: Trial) -> Iterator[Row]: ...

    def runs(self, trial: Trial) -> list[Run]:
        """Those that can be made beforehand, in any order."""
        return []

    def charts(self, trial: Trial) -> list[Chart]:
        return []


@dataclass
class Outcome:
    """As `--json` prints it."""

    name: str
    title: str
    paper: str
    covers: tuple[str, ...]
    scale: str
    target: str
    clock: Clock
    assumptions: tuple[str, ...]
    rows: list[Row] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    fallback: Fallback | None = None

    @property
    def venue(self) -> Venue:
        return Venue(self.target, self.clock)
