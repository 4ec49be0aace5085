"""`p4qos reproduce`."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli import options, show
from p4qos._cli.terminal import console, table
from p4qos._errors import InputError, RunError
from p4qos._known_targets import IN_LAB, ON_SIM, SIM, Clock, Venue
from p4qos._lab import probe
from p4qos._lab.switch import installed
from p4qos._reproduce import experiments
from p4qos._reproduce.experiment import Experiment, Row, Trial
from p4qos._results.schema import Fallback


@dataclass
class _Outcome:
    name: str
    title: str
    target: str
    clock: Clock
    assumptions: tuple[str, ...]
    rows: list[Row] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    fallback: Fallback | None = None


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="An experiment, or the first word of several. Default: all."
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Short runs, whose figures are not judged.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another target than the experiment's first choice.")
    ] = None,
    clock: options.Clock = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep each run's results here.")] = None,
    only_list: Annotated[bool, typer.Option("--list", help="Name the experiments, and run none.")] = False,
    as_json: options.Json = False,
) -> int:
    """Run a paper's experiment, and print its published figures beside ours.

    Exits with 1 if a goal was missed, and with 3 if a run proved nothing or could not start.
    """
    chosen = experiments(names or [])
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
    if only_list:
        grid = table("experiment", "targets", "shows")
        for each in chosen:
            grid.add_row(each.name, ", ".join(each.targets), each.title)
        console().print(grid)
        return 0

    outcomes = []
    for each in chosen:
        outcomes.append(_attempt(each, *_venues(each, target, clock), quick, out))
        if not as_json:
            _show(outcomes[-1], quick)
    if as_json:
        print(json.dumps({"quick": quick, "experiments": [asdict(outcome) for outcome in outcomes]}))
    if any(outcome.invalid for outcome in outcomes):
        return RunError.exit_status
    return int(not quick and any(row.met is False for outcome in outcomes for row in outcome.rows))


def _venues(experiment: Experiment, target: str | None, clock: str | None) -> tuple[Venue, Venue | None]:
    """Where it runs, and where it is repeated if the host is too slow. A clock asks for a lab."""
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


def _attempt(
    experiment: Experiment, venue: Venue, spare: Venue | None, quick: bool, out: Path | None
) -> _Outcome:
    """An experiment that cannot run here does not stop the others. All its runs are in one venue."""
    console(stderr=True).print(f"running {experiment.name} on {venue}")
    trial = Trial(*venue, quick=quick, out=out and out / experiment.name, spare=spare)
    outcome = _Outcome(
        experiment.name, experiment.title, *venue, experiment.assumptions, invalid=trial.invalid
    )
    try:
        outcome.rows.extend(experiment.measure(trial))
    except probe.HostTooSlow as failure:
        assert spare is not None
        advice = ". For Linux itself, add --clock virtual" if spare == ON_SIM else ""
        show.warn(f"gave up on {venue} in real time: {failure.cause}{advice}")
        trial.discard()
        outcome = _attempt(experiment, spare, None, quick, out)
        outcome.fallback = {"target": venue.target, "reason": failure.cause}
    except RunError as error:
        outcome.invalid.append(str(error))
    return outcome


def _show(outcome: _Outcome, quick: bool) -> None:
    print(f"\n{outcome.name}: {outcome.title}{' (short form)' if quick else ''}")
    grid = table("measure", "published", f"p4qos on {Venue(outcome.target, outcome.clock)}", "goal", "")
    for row in outcome.rows:
        verdict = "" if quick or outcome.invalid or row.met is None else "met" if row.met else "missed"
        grid.add_row(row.measure, row.published, row.ours, row.goal, verdict)
    console().print(grid)
    for assumption in outcome.assumptions:
        console().print(f"- {assumption}")
    for reason in outcome.invalid:
        console().print(f"INVALID: {reason}")
