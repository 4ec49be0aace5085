"""Runs a scenario at every combination of some values, over several seeds.

Each run's summary is saved under a hash of all that decides it, so a sweep resumes by finding its files.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import p4qos
from p4qos._errors import InputError
from p4qos._known_targets import Venue
from p4qos._lab.probe import HostTooSlow
from p4qos._policy.reading.overrides import key_of
from p4qos._results.folder import claimed, file_name, replace_file, summary_bytes, writing
from p4qos._results.saved import read_results
from p4qos._results.schema import Fallback, Summary, faults_of
from p4qos._results.sweep_table import SweepTable, Values
from p4qos._runs.cancelling import refuse_in_sweep, refuse_overridden_axes
from p4qos._runs.run import Plan, Progress, Request, execute, on_spare, prepare, prepare_all
from p4qos._runs.workers import run_all

MOST_RUNS = 10_000
_TABLES = ("sweep.csv", "means.csv", "sweep.html")
_GIVEN_UP = "real-time"
_EXAMPLE = "write it as in --vary policy.interval=5ms,20ms,100ms"


@dataclass(frozen=True)
class _Run:
    values: Values
    request: Request
    file: str
    spare: Venue | None
    fallback: Fallback | None


class Sweep:
    """Every point is loaded and checked here, before anything runs. `plans` has one for each."""

    def __init__(self, request: Request, vary: Sequence[str], seeds: int) -> None:
        axes = _axes(vary)
        refuse_in_sweep(request.law, request.overrides, axes)
        if (count := seeds * math.prod(map(len, axes.values()))) > MOST_RUNS:
            raise InputError(f"that is {count:,} runs, and the limit is {MOST_RUNS:,}", fix="split the sweep")
        self._keys, self._seeds = list(axes), seeds
        self._points = {
            values: [f"{key}={value}" for key, value in zip(axes, values, strict=True)]
            for values in itertools.product(*axes.values())
        }
        self.plans = prepare_all([request.plus(*overrides) for overrides in self._points.values()])
        scenarios = (plan.scenario for plan in self.plans)
        refuse_overridden_axes(self._keys, dict(zip(self._points, scenarios, strict=True)))

    def __len__(self) -> int:
        return len(self._points) * self._seeds

    def default_folder(self) -> Path:
        """The same for the same command, whatever the number of seeds."""
        scenario = self.plans[0].scenario
        points = " ".join(sorted({run.file.partition("-")[0] for run in self._runs(self.plans)}))
        digest = hashlib.sha256(f"{points} {scenario.seed}".encode()).hexdigest()[:8]
        return Path("results", f"sweep-{file_name(scenario.name)}-{digest}")

    def plans_for(self, out: Path) -> list[Plan]:
        """A sweep that has moved to its spare goes on there."""
        moved = out / "runs" / _GIVEN_UP / "reason.txt"
        if self.plans[0].spare is not None and moved.is_file():
            return on_spare(self.plans, moved.read_text(encoding="utf-8", errors="replace").strip())
        return self.plans

    def missing(self, plans: Sequence[Plan], out: Path) -> list[_Run]:
        """A run whose figures cannot be trusted is tried again."""
        return [run for run in self._runs(plans) if not _is_done(out / "runs" / run.file)]

    def execute(self, plans: Sequence[Plan], out: Path, jobs: int | None, progress: Progress) -> SweepTable:
        """After `HostTooSlow`, the runs so far have been set aside, where no table counts them."""
        saved, runs, first = out / "runs", self._runs(plans), plans[0]
        with claimed(out, () if saved.is_dir() else _TABLES), claimed(saved):
            if {path.name for path in saved.glob("*.json")} - {run.file for run in runs}:
                fix = "name another folder with --out; a sweep may only gain values and seeds"
                raise InputError("holds runs that are not part of this sweep", file=str(out), fix=fix)
            missing = self.missing(plans, out)
            finished = itertools.count(len(self) - len(missing) + 1)

            def keep(run: _Run, summary: Summary) -> None:
                replace_file(saved / run.file, summary_bytes(summary))
                progress(next(finished))

            # Runs in real time would disturb each other.
            workers = 1 if first.venue.clock == "real" else jobs or len(os.sched_getaffinity(0))
            try:
                run_all(_summary_of, missing, keep, workers)
            except HostTooSlow as failure:
                _set_aside(out, failure.cause)
                raise
            table = SweepTable(first.scenario.name, first.venue, self._keys)
            for run in runs:
                table.add(run.values, read_results(saved / run.file).summary)
            table.write(out)
        return table

    def _runs(self, plans: Sequence[Plan]) -> list[_Run]:
        runs = []
        for (values, overrides), plan in zip(self._points.items(), plans, strict=True):
            digest, (target, clock) = _digest(plan, overrides), plan.venue
            for seed in range(plan.scenario.seed, plan.scenario.seed + self._seeds):
                request = replace(plan.request.plus(f"seed={seed}"), seed=seed, target=target, clock=clock)
                runs.append(_Run(values, request, f"{digest}-seed{seed}.json", plan.spare, plan.fallback))
        return runs


def _summary_of(run: _Run) -> Summary:
    return execute(replace(prepare(run.request), spare=run.spare, fallback=run.fallback), None).summary


def _set_aside(out: Path, reason: str) -> None:
    aside = out / "runs" / _GIVEN_UP
    with claimed(aside), writing(aside):
        for path in [*aside.parent.glob("*.json"), *(out / name for name in _TABLES)]:
            if path.exists():
                path.replace(aside / path.name)
        replace_file(aside / "reason.txt", f"{reason}\n".encode())


def _is_done(path: Path) -> bool:
    try:
        return not faults_of(read_results(path).summary)
    except InputError:
        return False


def _digest(plan: Plan, overrides: Sequence[str]) -> str:
    document = {key: value for key, value in plan.scenario.document.items() if key != "seed"}
    law = plan.law_file and plan.law_file["sha256"]
    target = (str(plan.venue), plan.request.tofino_model)
    parts = [document, sorted(overrides), target, plan.program.hash, law, p4qos.__version__]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _axes(vary: Sequence[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for text in vary:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = _split(listed)
        if not key or not all(values):
            raise InputError(f"--vary {text}: a key or a value is missing", fix=_EXAMPLE)
        if key_of(key) == ("seed",):
            raise InputError(
                "--vary cannot vary the seed", fix="use --seeds for how many, and --seed for the first"
            )
        axes[key] = list(dict.fromkeys([*axes.get(key, []), *values]))
    return axes


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes, so that a value may be a list or a mapping."""
    values, depth, quote = [""], 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character == "," and not depth:
            values.append("")
            continue
        else:
            depth += (character in "[{") - (character in "]}")
        values[-1] += character
    return [value.strip() for value in values]
