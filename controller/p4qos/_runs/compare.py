"""Runs one scenario under several services, or gathers saved runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from p4qos._errors import InputError
from p4qos._lab.probe import HostTooSlow
from p4qos._laws.base import Law
from p4qos._results.comparison import COMPARISON_FILES, SEEDS_FILES, Comparison
from p4qos._results.folder import RUN_FILES, claimed, file_name, remove_run, replace_file, summary_bytes
from p4qos._results.saved import Results, read_results
from p4qos._results.schema import Summary
from p4qos._runs.cancelling import refuse_in_comparison
from p4qos._runs.own_law import unwrapped
from p4qos._runs.parcel import MOST_RUNS, Parcel, seeds_of, workers_for
from p4qos._runs.run import PathName, Plan, Progress, Request, execute, prepare_all, scenario_of
from p4qos._runs.workers import run_all

#: A service's name, or a law as `run` takes it. A name that ends in .py is a law's file.
Service = PathName | type[Law]

_BASELINES = ("fifo", "priority")


@dataclass(frozen=True)
class _Run:
    label: str
    parcel: Parcel
    seed: int


def plan_services(request: Request, services: Sequence[Service] | Mapping[str, Service]) -> dict[str, Plan]:
    """A plan for each service by its label, all checked before any runs."""
    if isinstance(services, Mapping):
        labels, chosen = list(map(str, services)), list(services.values())
    else:
        chosen = list(dict.fromkeys(services or (scenario_of(request).policy.service, *_BASELINES)))
        labels = _labels(list(map(_name_of, chosen)))
    if len(chosen) < 2:
        raise InputError(
            "there is only one service to compare", fix="name two, as in --services guarantees,fifo"
        )
    refuse_in_comparison(
        request.overrides, [each if isinstance(each, str) else _name_of(each) for each in chosen]
    )
    requests = [
        request.plus(f"policy.service={each}")
        if isinstance(each, str) and not each.endswith(".py")
        else replace(request, law=each)
        for each in chosen
    ]
    return dict(zip(labels, prepare_all(requests), strict=True))


def _name_of(service: Service) -> str:
    if isinstance(service, str | os.PathLike):
        return Path(service).stem
    return getattr(unwrapped(service), "__name__", "law")


def compare_services(
    plans: dict[str, Plan],
    out: Path | None,
    *,
    packets: bool = False,
    progress: Progress = lambda _: None,
    seeds: int = 1,
    jobs: int | None = 1,
    executor: Executor | None = None,
) -> Comparison:
    """Each label gets a folder inside `out`, with its first seed's files and the others' summaries.

    Only this process can write such files, so that seed runs here. After `HostTooSlow`, none is left.
    """
    first = next(iter(plans.values()))
    if (count := seeds * len(plans)) > MOST_RUNS:
        raise InputError(f"that is {count:,} runs, and the limit is {MOST_RUNS:,}", fix="use fewer seeds")
    parcels = {label: Parcel(plan, with_captures=executor is not None) for label, plan in plans.items()}
    # Seed by seed, so that in real time the two runs of a pair meet the host in the same state.
    runs = [_Run(label, parcels[label], seed) for seed in seeds_of(first, seeds) for label in plans]
    folders = (
        {label: out / name for label, name in zip(plans, _labels(list(plans)), strict=True)} if out else {}
    )
    names = (*COMPARISON_FILES, *SEEDS_FILES * (seeds > 1))
    names += tuple(f"{folder.name}/{name}" for folder in folders.values() for name in RUN_FILES)
    written: dict[str, Results] = {}
    summaries: dict[tuple[str, int], Summary] = {}

    def advance(time_s: float) -> None:
        progress((len(written) + len(summaries)) * first.scenario.duration_s + time_s)

    def keep(run: _Run, summary: Summary) -> None:
        summaries[run.label, run.seed] = summary
        advance(0)

    with claimed(out, names) if out else nullcontext():
        try:
            for label, folder in folders.items():
                written[label] = execute(plans[label], folder, packets=packets, progress=advance)
            run_all(_summary_of, runs[len(written) :], keep, workers_for(first, jobs), executor)
        except HostTooSlow:
            for label in written:
                remove_run(folders[label])
            raise
        later = [(run.label, summaries[run.label, run.seed]) for run in runs[len(plans) :]]
        firsts = written or {label: Results(summaries[label, first.scenario.seed]) for label in plans}
        comparison = Comparison(firsts, later)
        if out:
            for label, summary in later:
                replace_file(folders[label] / f"seed{summary['seed']}.json", summary_bytes(summary))
            comparison.write(out)
    return comparison


def _summary_of(run: _Run) -> Summary:
    return run.parcel.run(run.seed)


def compare_saved(paths: Sequence[str], out: Path) -> Comparison:
    runs = [read_results(path) for path in paths]
    labels = _labels([(results.folder or Path()).resolve().name for results in runs])
    comparison = Comparison(dict(zip(labels, runs, strict=True)))
    with claimed(out, COMPARISON_FILES):
        comparison.write(out)
    return comparison


def _labels(names: Sequence[str]) -> list[str]:
    """Distinct, and fit to name a folder."""
    labels = [file_name(name) for name in names]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{number}-{label}" for number, label in enumerate(labels, start=1)]
