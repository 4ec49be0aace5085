"""Runs a scenario at one load after another, to find the largest at which its bounds and floors hold."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from p4qos._errors import InputError
from p4qos._known_targets import AUTO, ON_SIM, SIM
from p4qos._lab.venue import best_switch, spare_for
from p4qos._policy.formats.scenario import MOST_LOAD
from p4qos._policy.scenario import Scenario, Source
from p4qos._promises import kinds
from p4qos._results.folder import claimed
from p4qos._results.margin import FILES, Margin, Trial
from p4qos._results.paths import budgeted_classes
from p4qos._results.schema import Summary
from p4qos._runs.cancelling import refuse_service_with_law
from p4qos._runs.load_search import next_loads
from p4qos._runs.parcel import workers_for
from p4qos._runs.run import Plan, Request, execute, prepare, scenario_of
from p4qos._runs.workers import run_all

LEAST_LOAD = 0.01


class _Run(NamedTuple):
    traffic: tuple[Source, ...]
    seed: int
    plan: Plan


def prepare_search(request: Request, most: float) -> Plan:
    """`auto` takes sim where it can: a search needs many runs, at loads beyond any real-time lab."""
    refuse_service_with_law(request.law, request.overrides)
    if not LEAST_LOAD <= most <= MOST_LOAD:
        raise InputError(f"--max-load {most:g} is out of range", fix=f"use {LEAST_LOAD} to {MOST_LOAD}")
    scenario = scenario_of(request)
    if not _has_bounds(scenario):
        raise InputError(
            "the policy has no bound and no floor, so it has no margin",
            fix="give a class one, like `max_loss: 1%`; for ratios and shares, use `sweep --vary load=...`",
            file=os.fspath(request.scenario) if isinstance(request.scenario, str | Path) else "",
        )
    if request.target == AUTO and request.clock is None and spare_for(best_switch()[0], [scenario]) == ON_SIM:
        return replace(prepare(replace(request, target=SIM.name)), reason="the fastest for a search")
    return prepare(request)


def find_margin(
    plan: Plan, out: Path, *, most: float, seeds: int, jobs: int | None, tell: Callable[[Trial], None]
) -> Margin:
    """A load holds if it does with every seed. `tell` is given each load's outcome as it is known."""
    workers = workers_for(plan, jobs)
    first = min(max(plan.scenario.load, LEAST_LOAD), most)
    trials: dict[float, Trial] = {}
    known: dict[tuple[Source, ...], list[Summary]] = {}  # rounding can make two loads the same traffic
    with claimed(out, FILES):
        while loads := next_loads(
            {load: each.state for load, each in trials.items()}, first, LEAST_LOAD, most
        ):
            for trial in _try(plan, loads, seeds, workers, known):
                trials[trial.load] = trial
                tell(trial)
        margin = Margin(plan.scenario, plan.venue, list(trials.values()))
        margin.write(out)
    return margin


def _try(
    plan: Plan,
    loads: Sequence[float],
    seeds: int,
    workers: int,
    known: dict[tuple[Source, ...], list[Summary]],
) -> list[Trial]:
    traffic: dict[float, tuple[Source, ...]] = {}
    refusals, runs = {}, []
    for load in loads:
        request = replace(plan.request, scenario=plan.scenario, overrides=(f"load={load!r}",))
        try:
            scenarios = [scenario_of(replace(request, seed=plan.scenario.seed + n)) for n in range(seeds)]
        except InputError as error:  # more flows than a run can have
            refusals[load] = error.cause
            continue
        traffic[load] = scenarios[0].traffic
        if traffic[load] not in known:
            known[traffic[load]] = []
            runs += [
                _Run(each.traffic, each.seed, replace(plan, scenario=each, law=None)) for each in scenarios
            ]
    run_all(_summary_of, runs, lambda run, summary: known[run.traffic].append(summary), workers)
    return [
        Trial.of(load, traffic[load], known[traffic[load]])
        if load in traffic
        else Trial(load, "invalid", reason=refusals[load])
        for load in loads
    ]


def _summary_of(run: _Run) -> Summary:
    """A loaded law cannot be sent to a worker, which loads it again."""
    own = run.plan.own_law
    return execute(replace(run.plan, law=None if own is None else own.load()[0]), None).summary


def _has_bounds(scenario: Scenario) -> bool:
    if any(each.has_path_budget for policy in scenario.policies for each in policy.classes):
        return True  # no one port promises it
    policies = (
        policy.at(end.node, end.port) for policy in scenario.policies for end in scenario.topology.managed
    )
    bounds = (kind.promises(each) for each in policies for kind in kinds().values() if kind.is_bound)
    return any(map(any, bounds)) or bool(budgeted_classes(scenario))
