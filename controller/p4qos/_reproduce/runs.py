"""Makes the runs of the experiments, and keeps their figures so that no run is made twice."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import p4qos
from p4qos._errors import RunError
from p4qos._known_targets import Venue
from p4qos._lab.probe import HostTooSlow
from p4qos._pipeline.program import load_program
from p4qos._reproduce.figures import Figures, figures
from p4qos._results.folder import remove_run, replace_file
from p4qos._results.schema import faults_of
from p4qos._runs.run import Request, execute, prepare
from p4qos._runs.workers import run_all


@dataclass(frozen=True)
class Run:
    document: dict[str, Any]
    seed: int
    venue: Venue
    packets: bool
    more: str | None  # the module with a paper's own `figures`
    spare: Venue | None = None
    out: Path | None = field(default=None, compare=False)  # for all its files

    @cached_property
    def key(self) -> str:
        parts = [self.document, self.seed, self.venue, self.packets, self.more, p4qos.__version__]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def measure(run: Run) -> str:
    """Its figures as JSON, with the reasons not to trust them under `invalid`."""
    sources = run.document["traffic"]
    scenario = run.document | {"traffic": list(sources.values())}
    target, clock = run.venue
    try:
        plan = replace(prepare(Request(scenario, target, run.seed, clock=clock)), spare=run.spare)
        if run.out:
            _make_way(run.out, run.key)
        started_s = time.process_time()
        results = execute(plan, run.out, packets=run.packets)
    except HostTooSlow:
        raise
    except RunError as error:
        return json.dumps({"invalid": [str(error)]})
    cpu_s = time.process_time() - started_s
    found = figures(results, list(sources)) | {"invalid": faults_of(results.summary)}
    accounts = results.summary["ports"][next(iter(results.summary["ports"]))]["accounting"].values()
    found["packet_cpu_s"] = cpu_s / max(sum(each["wires"]["offered"] for each in accounts), 1)
    if run.more:
        found |= import_module(run.more).figures(results)
    return json.dumps(found, default=lambda array: array.tolist())


def _make_way(out: Path, key: str) -> None:
    """Removes the files of an earlier try at the same run. Those of any other run are refused later."""
    label = out.parents[1] / "runs" / f"{out.parent.name}-{out.name}-{key}"
    if label.exists():
        remove_run(out)
    elif not out.exists():
        label.parent.mkdir(parents=True, exist_ok=True)
        label.touch()


class Store:
    """A folder with a file for each run that is done."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / load_program().hash[:16]
        self._read: dict[str, Figures] = {}

    def missing(self, runs: Iterable[Run]) -> list[Run]:
        """In an order that mixes long runs and short ones, so that the time left can be told."""
        unique = {run.key: run for run in reversed(list(runs))}
        wanted = (run for run in unique.values() if not self._file(run).is_file())
        return sorted(wanted, key=lambda run: (run.seed, run.key))

    def make(self, runs: list[Run], jobs: int, done: Callable[[], None]) -> None:
        def keep(run: Run, text: str) -> None:
            self._keep(run, text)
            done()

        run_all(measure, runs, keep, jobs)

    def figures(self, run: Run) -> Figures:
        if run.key not in self._read:
            if not self._file(run).is_file():
                self._keep(run, measure(run))
            if run.key not in self._read:
                self._read[run.key] = json.loads(self._file(run).read_bytes())
        return self._read[run.key]

    def _keep(self, run: Run, text: str) -> None:
        """A run that proves nothing is not saved, so the next command tries it again."""
        if (found := json.loads(text))["invalid"]:
            self._read[run.key] = found
        else:
            self._folder.mkdir(parents=True, exist_ok=True)
            replace_file(self._file(run), text.encode())

    def _file(self, run: Run) -> Path:
        return self._folder / f"{run.key}.json"
