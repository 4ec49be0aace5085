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
from p4qos._known_targets import TARGETS
from p4qos._policy.reading.overrides import key_of
from p4qos._results.folder import claimed, file_name, replace_file, summary_bytes
from p4qos._results.saved import read_results
from p4qos._results.schema import Summary, faults_of
from p4qos._results.sweep_table import SweepTable, Values
from p4qos._runs.cancelling import refuse_in_sweep, refuse_overridden_axes
from p4qos._runs.run import Plan, Progress, Request, execute, prepare
from p4qos._runs.workers import run_all

MOST_RUNS = 10_000
_EXAMPLE = "write it as in --vary policy.interval=5ms,20ms,100ms"


@dataclass(frozen=True)
class _Run:
    values: Values
    request: Request
    file: str


class Sweep:
    """Every point is loaded and checked here, before anything runs."""

    def __init__(self, request: Request, vary: Sequence[str], seeds: int) -> None:
        axes = _axes(vary)
        refuse_in_sweep(request.law, request.overrides, axes)
        if (count := seeds * math.prod(map(len, axes.values()))) > MOST_RUNS:
            raise InputError(f"that is {count:,} runs, and the limit is {MOST_RUNS:,}", fix="split the sweep")
        self._keys = list(axes)
        points = {
            values: [f"{key}={value}" for key, value in zip(axes, values, strict=True)]
            for values in itertools.product(*axes.values())
        }
        self.first = prepare(request.plus(*next(iter(points.values()))))
        base = replace(self.first.request, overrides=request.overrides)
        self._runs = []
        plans = {values: prepare(base.plus(*overrides)) for values, overrides in points.items()}
        refuse_overridden_axes(self._keys, {values: plan.scenario for values, plan in plans.items()})
        for values, overrides in points.items():
            plan = plans[values]
            for seed in range(plan.scenario.seed, plan.scenario.seed + seeds):
                file = f"{_digest(plan, overrides)}-seed{seed}.json"
                self._runs.append(_Run(values, replace(plan.request.plus(f"seed={seed}"), seed=seed), file))

    def __len__(self) -> int:
        return len(self._runs)

    def default_folder(self) -> Path:
        """The same for the same command, whatever the number of seeds."""
        points = " ".join(sorted({run.file.partition("-")[0] for run in self._runs}))
        digest = hashlib.sha256(f"{points} {self.first.scenario.seed}".encode()).hexdigest()[:8]
        return Path("results", f"sweep-{file_name(self.first.scenario.name)}-{digest}")

    def missing(self, out: Path) -> list[_Run]:
        """A run whose figures cannot be trusted is tried again."""
        return [run for run in self._runs if not _is_done(out / "runs" / run.file)]

    def execute(self, out: Path, jobs: int | None, progress: Progress) -> SweepTable:
        saved = out / "runs"
        with claimed(out, () if saved.is_dir() else ("sweep.csv", "means.csv", "sweep.html")), claimed(saved):
            if {path.name for path in saved.glob("*.json")} - {run.file for run in self._runs}:
                fix = "name another folder with --out; a sweep may only gain values and seeds"
                raise InputError("holds runs that are not part of this sweep", file=str(out), fix=fix)
            missing = self.missing(out)
            finished = itertools.count(len(self) - len(missing) + 1)

            def keep(run: _Run, summary: Summary) -> None:
                replace_file(saved / run.file, summary_bytes(summary))
                progress(next(finished))

            # Runs in real time would disturb each other.
            in_real_time = TARGETS[self.first.target].clock == "real"
            workers = 1 if in_real_time else jobs or len(os.sched_getaffinity(0))
            run_all(_summary_of, missing, keep, workers)
            table = SweepTable(self.first.scenario.name, self.first.target, self._keys)
            for run in self._runs:
                table.add(run.values, read_results(saved / run.file).summary)
            table.write(out)
        return table


def _summary_of(run: _Run) -> Summary:
    return execute(prepare(run.request), None).summary


def _is_done(path: Path) -> bool:
    try:
        return not faults_of(read_results(path).summary)
    except InputError:
        return False


def _digest(plan: Plan, overrides: Sequence[str]) -> str:
    document = {key: value for key, value in plan.scenario.document.items() if key != "seed"}
    law = plan.law_file and plan.law_file["sha256"]
    target = (plan.target, plan.request.tofino_model)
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
