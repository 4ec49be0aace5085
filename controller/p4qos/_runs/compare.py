"""Runs one scenario under several services, or gathers saved runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from p4qos._errors import InputError
from p4qos._lab.probe import HostTooSlow
from p4qos._results.comparison import COMPARISON_FILES, Comparison
from p4qos._results.folder import RUN_FILES, claimed, file_name, remove_run
from p4qos._results.saved import read_results
from p4qos._runs.cancelling import refuse_in_comparison
from p4qos._runs.run import Plan, Progress, Request, execute, prepare_all, scenario_of

_BASELINES = ("fifo", "priority")


def plan_services(request: Request, services: Sequence[str]) -> dict[str, Plan]:
    """A plan for each service, all checked before any runs. A name that ends in .py is a law's file."""
    services = list(dict.fromkeys(services or (scenario_of(request).policy.service, *_BASELINES)))
    if len(services) < 2:
        raise InputError(
            "there is only one service to compare", fix="name two, as in --services guarantees,fifo"
        )
    refuse_in_comparison(request.overrides, services)
    requests = [
        replace(request, law=name) if name.endswith(".py") else request.plus(f"policy.service={name}")
        for name in services
    ]
    labels = _labels([Path(name).stem if name.endswith(".py") else name for name in services])
    return dict(zip(labels, prepare_all(requests), strict=True))


def compare_services(plans: dict[str, Plan], out: Path, *, packets: bool, progress: Progress) -> Comparison:
    """Each run's files go into a folder of its own inside `out`. After `HostTooSlow`, none is left."""
    with claimed(out, (*COMPARISON_FILES, *(f"{label}/{name}" for label in plans for name in RUN_FILES))):
        runs = {}
        done_s = 0.0

        def advance(time_s: float) -> None:
            progress(done_s + time_s)

        for label, plan in plans.items():
            try:
                runs[label] = execute(plan, out / label, packets=packets, progress=advance)
            except HostTooSlow:
                for finished in runs:
                    remove_run(out / finished)
                raise
            done_s += plan.scenario.duration_s
        comparison = Comparison(runs)
        comparison.write(out)
    return comparison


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
