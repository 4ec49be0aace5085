"""`p4qos reproduce`."""

from __future__ import annotations

import itertools
import json
import os
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli import options, show
from p4qos._cli.terminal import console, progress, table
from p4qos._errors import InputError, RunError
from p4qos._known_targets import IN_LAB, ON_SIM, SIM, Venue
from p4qos._lab import probe
from p4qos._lab.switch import installed
from p4qos._reproduce import experiments, report
from p4qos._reproduce.experiment import Experiment, Outcome, Trial
from p4qos._reproduce.runs import Store
from p4qos._results.charts import Chart
from p4qos._results.folder import claimed, remove_run, replace_file

_FOLDER = Path("results", "reproduce")
_LISTED = ("name", "title", "paper", "covers", "scale", "targets", "clock", "assumptions")


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="An experiment, the first word of several, or an id such as R12. Default: all but `peers`.",
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Short runs, whose figures are not judged.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another target than the experiment's first choice.")
    ] = None,
    clock: options.Clock = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the page here, and keep the runs' results.")
    ] = None,
    jobs: options.Jobs = None,
    export: options.Export = None,
    only_list: Annotated[bool, typer.Option("--list", help="Name the experiments, and run none.")] = False,
    as_json: options.Json = False,
) -> int:
    """Run the papers' experiments, and set their published figures beside ours.

    After an interruption, the same command goes on where it stopped. Exits with 1 if a goal was missed, and
    with 3 if a run proved nothing or could not start.
    """
    chosen = _choose(names or [], target, clock, only_list)
    if only_list:
        _list(chosen, as_json)
        return 0
    folder = out or _FOLDER
    with claimed(folder):
        store, trials = Store(folder / "runs"), list[Trial]()
        for each in chosen:
            venue, spare = _venues(each, target, clock)
            trials.append(Trial(venue, quick, store, out and out / each.name, spare))
        _run_ahead(chosen, trials, store, jobs, folder)
        outcomes, charts = list[Outcome](), dict[str, list[Chart]]()
        for each, trial in zip(chosen, trials, strict=True):
            outcome, charts[each.name] = _attempt(each, trial)
            outcomes.append(outcome)
            if not as_json:
                _show(outcome, quick)
        replace_file(folder / "reproduce.html", report.html(outcomes, charts, quick))
        replace_file(folder / "table.md", report.markdown(outcomes, quick))
        for outcome in outcomes:
            plots = folder / "plots"
            show.export_plots(console(stderr=True), [charts[outcome.name]], plots, export, str(outcome.venue))
        if out is None:  # so that the next command measures the code as it is then
            shutil.rmtree(folder / "runs", ignore_errors=True)
    if as_json:
        print(json.dumps({"quick": quick, "experiments": [asdict(outcome) for outcome in outcomes]}))
    last = f"\n{report.headline(outcomes, quick)}\nReport: {folder / 'reproduce.html'}"
    console(stderr=as_json).print(last, soft_wrap=True)
    if any(outcome.invalid for outcome in outcomes):
        return RunError.exit_status
    return int(not quick and any(row.met is False for outcome in outcomes for row in outcome.rows))


def _choose(names: list[str], target: str | None, clock: str | None, only_list: bool) -> list[Experiment]:
    chosen = [each for each in experiments(names) if names or only_list or not each.only_by_name]
    if target is not None:
        able = [each for each in chosen if target in each.targets]
        if not able:
            usable = sorted({name for each in chosen for name in each.targets})
            raise InputError(f"that does not run on {target}", fix=f"use --target {' or '.join(usable)}")
        chosen = able
    if clock == "real":
        chosen = [each for each in chosen if set(each.targets) & set(IN_LAB) and target != SIM.name]
        if not chosen:
            raise InputError("sim has only a virtual clock", fix="leave out --clock")
    # Those that need the kernel come with a paper only where they can run, and no target or clock is given.
    extras = [each for each in chosen if each.clock and each.name not in map(str.lower, names)]
    if only_list or len(extras) == len(chosen):
        return chosen
    for each in extras:
        obstacle = probe.guest_kernel() or (None if any(map(installed, each.targets)) else probe.bmv2())
        if obstacle or target or clock:
            chosen.remove(each)
        if obstacle and not (target or clock):
            show.warn(f"left out {each.name}: {obstacle.cause}")
    return chosen


def _list(chosen: list[Experiment], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"experiments": [{key: getattr(each, key) for key in _LISTED} for each in chosen]}))
        return
    grid = table("experiment", "covers", "targets", "shows")
    for each in chosen:
        grid.add_row(each.name, ", ".join(each.covers), ", ".join(each.targets), each.title)
    console().print(grid)


def _venues(experiment: Experiment, target: str | None, clock: str | None) -> tuple[Venue, Venue | None]:
    """Where it runs, and where it is repeated if the host is too slow. A clock asks for a lab."""
    clock = clock or experiment.clock
    labs = [each for each in experiment.targets if each in IN_LAB]
    wanted = labs if clock and labs else experiment.targets
    chosen = target or next(filter(installed, wanted), wanted[0])
    if chosen == SIM.name:
        return ON_SIM, None
    venue = Venue(chosen, "virtual" if clock == "virtual" else "real")
    if target or clock:
        return venue, None
    guest = None if probe.guest_kernel() else Venue(chosen, "virtual")
    spare = ON_SIM if SIM.name in experiment.targets else guest
    if spare and (obstacle := probe.namespaces()):
        show.warn(f"no real-time lab can run here: {obstacle.cause}")
        return spare, None
    return venue, spare


def _run_ahead(
    chosen: list[Experiment], trials: list[Trial], store: Store, jobs: int | None, folder: Path
) -> None:
    """Makes all the runs on a virtual clock. Runs in real time would disturb each other."""
    pairs = zip(chosen, trials, strict=True)
    runs = [run for each, trial in pairs if trial.venue.clock == "virtual" for run in each.runs(trial)]
    missing, total = store.missing(runs), len({run.key for run in runs})
    if kept := total - len(missing):
        console(stderr=True).print(f"{kept} of {total} runs are already done, in {folder}", soft_wrap=True)
    finished = itertools.count(1)
    try:
        with progress("reproduce", len(missing), "runs") as shown:
            store.make(missing, jobs or len(os.sched_getaffinity(0)), lambda: shown(next(finished)))
    except KeyboardInterrupt:
        show.warn("interrupted; the same command goes on from here")
        raise


def _attempt(experiment: Experiment, trial: Trial) -> tuple[Outcome, list[Chart]]:
    """An experiment that cannot run here does not stop the others. All its runs are in one venue."""
    if trial.venue.clock == "real":
        console(stderr=True).print(f"running {experiment.name} on {trial.venue}")
    scale = experiment.scale if trial.form == "full" else "reduced"
    outcome = Outcome(
        experiment.name,
        experiment.title,
        experiment.paper,
        experiment.covers,
        scale,
        *trial.venue,
        experiment.assumptions,
        invalid=trial.invalid,
    )
    try:
        outcome.rows.extend(experiment.rows(trial))
        return outcome, experiment.charts(trial)
    except probe.HostTooSlow as failure:
        assert trial.spare is not None
        advice = ". For Linux itself, add --clock virtual" if trial.spare == ON_SIM else ""
        show.warn(f"gave up on {trial.venue} in real time: {failure.cause}{advice}")
        for run in experiment.runs(trial):
            if run.out:
                remove_run(run.out)
        outcome, charts = _attempt(experiment, replace(trial, venue=trial.spare, spare=None, invalid=[]))
        outcome.fallback = {"target": trial.venue.target, "reason": failure.cause}
        return outcome, charts
    except RunError as error:
        outcome.invalid.append(str(error))
        return outcome, []


def _show(outcome: Outcome, quick: bool) -> None:
    print(f"\n{outcome.name}: {outcome.title}{' (short form)' if quick else ''}")
    grid = table("measure", "published", f"p4qos on {outcome.venue}", "goal", "")
    for row in outcome.rows:
        grid.add_row(row.measure, row.published, row.ours, row.goal, report.verdict(row, outcome, quick))
    console().print(grid)
    for row in outcome.rows:
        if row.cause and report.verdict(row, outcome, quick):
            console().print(f"Missed: {row.measure}. {row.cause}")
    for assumption in outcome.assumptions:
        console().print(f"- {assumption}")
    for reason in outcome.invalid:
        console().print(f"INVALID: {reason}")
