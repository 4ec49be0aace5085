"""Runs a scenario at every combination of some values, over several seeds.

Each run's summary is saved under a hash of all that decides it, so a sweep resumes by finding its files.
"""

from __future__ import annotations

import hashlib
import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import p4qos
from p4qos._errors import InputError
from p4qos._lab.probe import HostTooSlow
from p4qos._policy.reading.overrides import key_of
from p4qos._results.folder import claimed, file_name, replace_file, summary_bytes, writing
from p4qos._results.points import Values
from p4qos._results.saved import read_results
from p4qos._results.schema import Summary, faults_of
from p4qos._results.sweep_table import SweepTable
from p4qos._runs.cancelling import refuse_in_sweep, refuse_overridden_axes
from p4qos._runs.parcel import MOST_RUNS, Parcel, seeds_of, workers_for
from p4qos._runs.run import Plan, Progress, Request, for_an_executor, on_spare, prepare_all
from p4qos._runs.workers import run_all

_TABLES = ("sweep.csv", "means.csv", "sweep.html")
_GIVEN_UP = "real-time"
_EXAMPLE = "write it as in --vary policy.interval=5ms,20ms,100ms"


@dataclass(frozen=True)
class _Run:
    values: Values
    parcel: Parcel
    seed: int
    file: str


class Sweep:
    """Every point is loaded and checked here, before anything runs. `plans` has one for each."""

    def __init__(
        self, request: Request, vary: Sequence[str] | Mapping[str, Sequence[str]], seeds: int
    ) -> None:
        """`vary` has values by key, or each key with its values as `--vary` takes them."""
        axes = _axes(vary.items() if isinstance(vary, Mapping) else map(_key_and_values, vary))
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
        seeds_of(self.plans[0], seeds)

    def __len__(self) -> int:
        return len(self._points) * self._seeds

    def default_folder(self) -> Path:
        """The same for the same command, whatever the number of seeds."""
        scenario = self.plans[0].scenario
        points = " ".join(sorted({run.file.partition("-")[0] for run in self._runs(self.plans)}))
        digest = hashlib.sha256(f"{points} {scenario.seed}".encode()).hexdigest()[:8]
        return Path("results", f"sweep-{file_name(scenario.name)}-{digest}")

    def plans_for(self, out: Path | None, *, elsewhere: bool = False) -> list[Plan]:
        """A sweep that has moved to its spare goes on there. `elsewhere` is on a caller's executor."""
        moved = out and out / "runs" / _GIVEN_UP / "reason.txt"
        if self.plans[0].spare is not None and moved and moved.is_file():
            return on_spare(self.plans, moved.read_text(encoding="utf-8", errors="replace").strip())
        return for_an_executor(self.plans) if elsewhere else self.plans

    def missing(self, plans: Sequence[Plan], out: Path) -> list[_Run]:
        return _missing(self._runs(plans), plans[0], out)

    def execute(
        self,
        plans: Sequence[Plan],
        out: Path | None,
        jobs: int | None,
        progress: Progress,
        executor: Executor | None = None,
    ) -> SweepTable:
        """After `HostTooSlow`, the runs so far have been set aside, where no table counts them."""
        runs, first = self._runs(plans, with_captures=executor is not None), plans[0]
        table, workers = SweepTable(first.scenario.name, first.venue, self._keys), workers_for(first, jobs)
        if out is None:
            kept: dict[str, Summary] = {}
            run_all(
                _summary_of, runs, lambda run, summary: kept.update({run.file: summary}), workers, executor
            )
            for run in runs:
                table.points.add(run.values, kept[run.file])
            return table
        saved = out / "runs"
        with claimed(out, () if saved.is_dir() else _TABLES), claimed(saved):
            if {path.name for path in saved.glob("*.json")} - {run.file for run in runs}:
                fix = "name another folder with --out; a sweep may only gain values and seeds"
                raise InputError("holds runs that are not part of this sweep", file=str(out), fix=fix)
            missing = _missing(runs, first, out)
            finished = itertools.count(len(self) - len(missing) + 1)

            def keep(run: _Run, summary: Summary) -> None:
                replace_file(saved / run.file, summary_bytes(summary))
                progress(next(finished))

            try:
                run_all(_summary_of, missing, keep, workers, executor)
            except HostTooSlow as failure:
                _set_aside(out, failure.cause)
                raise
            for run in runs:
                table.points.add(run.values, read_results(saved / run.file).summary)
            table.write(out)
        return table

    def _runs(self, plans: Sequence[Plan], *, with_captures: bool = False) -> list[_Run]:
        runs = []
        for (values, overrides), plan in zip(self._points.items(), plans, strict=True):
            digest, parcel = _digest(plan, overrides), Parcel(plan, with_captures=with_captures)
            runs += [
                _Run(values, parcel, seed, f"{digest}-seed{seed}.json")
                for seed in seeds_of(plan, self._seeds)
            ]
        return runs


def _summary_of(run: _Run) -> Summary:
    return run.parcel.run(run.seed)


def _missing(runs: list[_Run], plan: Plan, out: Path) -> list[_Run]:
    """A run whose figures cannot be trusted is tried again. So are all of a class, which may have changed."""
    if plan.law_file and plan.law_file["sha256"] is None:
        return runs
    return [run for run in runs if not _is_done(out / "runs" / run.file)]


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
    law = plan.law_file and (plan.law_file["sha256"] or plan.law_file["file"])
    target = (str(plan.venue), plan.request.tofino_model)
    parts: list[object] = [document, sorted(overrides), target, plan.program.hash, law, p4qos.__version__]
    # The document only names these files.
    parts += [
        (each.sizes_bytes, each.shares) for source in plan.scenario.traffic if (each := source.flow_sizes)
    ]
    if document.get("trace"):
        parts += [
            plan.scenario.policy.link.rate_bps,
            [(each.at_s, each.settings) for each in plan.scenario.changes],
        ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _key_and_values(text: str) -> tuple[str, list[str]]:
    key, _, listed = (part.strip() for part in text.partition("="))
    return key, _split(listed)


def _axes(vary: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for key, values in vary:
        if not key or not values or not all(values):
            raise InputError(f"--vary {key}={','.join(values)}: a key or a value is missing", fix=_EXAMPLE)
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
