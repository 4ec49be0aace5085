"""Runs one scenario: chooses the target, records the run, and keeps the results."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from p4qos._errors import InputError
from p4qos._known_targets import AUTO, IN_LAB, ON_SIM, SIM, Venue
from p4qos._lab.probe import HostTooSlow
from p4qos._lab.venue import Choice, advice, choose
from p4qos._laws.base import Law
from p4qos._packets.preview import traffic_warnings
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.ignored import NoLaw, under_own_law
from p4qos._policy.load import load_scenario
from p4qos._policy.reading import files
from p4qos._policy.reading.overrides import replacement
from p4qos._policy.reading.tree import Place
from p4qos._policy.scenario import Scenario
from p4qos._results.fast_csv import CsvSink
from p4qos._results.folder import RUN_FILES, Stage, claimed, summary_bytes, writing
from p4qos._results.recorder import Recorder
from p4qos._results.report import write_report
from p4qos._results.saved import Results, read_results
from p4qos._results.schema import Fallback, LawFile, Summary, venue_of
from p4qos._results.tables import LAYOUTS, Columns, MemorySink, Sink
from p4qos._runs import law_parameters
from p4qos._runs.cancelling import (
    refuse_overridden_service,
    refuse_parameters_without_law,
    refuse_service_with_law,
)
from p4qos._runs.own_law import OwnLaw

PathName = str | os.PathLike[str]
Progress = Callable[[float], None]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Request:
    """A run as it was asked for."""

    scenario: PathName | Mapping[str, Any] | Scenario
    target: str = "sim"
    seed: int | None = None
    overrides: tuple[str, ...] = ()
    law: type[Law] | PathName | None = None
    program: PathName | None = None
    tofino_model: bool = False
    clock: str | None = None

    def plus(self, *overrides: str) -> Request:
        kept = (each for each in self.overrides if not replacement(each, overrides))
        return replace(self, overrides=(*kept, *overrides))


@dataclass(frozen=True)
class Plan:
    """A run with all its input read and checked. Nothing has started."""

    request: Request
    scenario: Scenario
    venue: Venue
    reason: str  # why there
    spare: Venue | None  # where it is repeated if the host is too slow
    warnings: tuple[str, ...]
    program: Program
    own_program: str | None
    law: type[Law] | None
    law_file: LawFile | None
    fallback: Fallback | None = None  # set in such a repeat
    own_law: OwnLaw | None = None  # what `law` was loaded from


def run(
    scenario: PathName | Mapping[str, Any] | Scenario,
    *,
    target: str = "sim",
    seed: int | None = None,
    overrides: Sequence[str] = (),
    law: type[Law] | PathName | None = None,
    program: PathName | None = None,
    tofino_model: bool = False,
    packets: bool = False,
    out: PathName | None = None,
    clock: str | None = None,
) -> Results:
    """Runs a scenario, given as a file, a shipped name or a mapping. Without `out`, nothing is written.

    `clock="virtual"` runs bmv2 or embedded inside User-Mode Linux.
    """
    settings = (overrides,) if isinstance(overrides, str) else tuple(overrides)
    refuse_service_with_law(law, settings)
    plan = prepare(Request(scenario, target, seed, settings, law, program, tofino_model, clock))
    folder = None if out is None else Path(out)
    return to_a_verdict(
        [plan], lambda plans: execute(plans[0], folder, packets=packets), logging.getLogger("p4qos").warning
    )


def to_a_verdict(plans: list[Plan], work: Callable[[list[Plan]], _T], say: Callable[[str], None]) -> _T:
    """If the host proves too slow for one of the plans, all the work is done again on their spare."""
    try:
        return work(plans)
    except HostTooSlow as failure:
        first = plans[0]
        assert first.spare is not None
        more = advice(first.spare, [plan.scenario for plan in plans])
        say(
            f"gave up on {first.venue} in real time: {failure.cause}.\nStarting again on {first.spare}{more}."
        )
        return work(on_spare(plans, failure.cause))


def on_spare(plans: Sequence[Plan], cause: str) -> list[Plan]:
    venue, spare = plans[0].venue, plans[0].spare
    assert spare is not None
    fallback: Fallback = {"target": venue.target, "reason": cause}
    reason = f"this machine was too slow for {venue}"
    return [replace(plan, venue=spare, reason=reason, spare=None, fallback=fallback) for plan in plans]


def for_an_executor(plans: Sequence[Plan]) -> list[Plan]:
    """On a virtual clock, since runs in real time would disturb each other."""
    venue, spare = plans[0].venue, plans[0].spare
    if venue.clock != "real":
        return list(plans)
    if spare is None:
        cause = "runs in real time go one at a time on this machine, not on an executor or a cluster"
        raise InputError(cause, fix="use --target sim, or --clock virtual")
    return [replace(plan, venue=spare, reason="workers need a virtual clock", spare=None) for plan in plans]


def prepare(request: Request) -> Plan:
    return prepare_all([request])[0]


def prepare_all(requests: Sequence[Request]) -> list[Plan]:
    """The requests differ only in their overrides and laws. All get the same target and clock."""
    first = requests[0]
    scenarios = [scenario_of(request) for request in requests]
    earlier = _earlier_run(first.scenario)
    tofino_model = first.tofino_model or bool(earlier and earlier.get("tofino_model"))
    choice = _choose(replace(first, tofino_model=tofino_model), scenarios, earlier)
    own_program = None if first.program is None else os.fspath(first.program)
    program = load_program(None if own_program is None else Path(own_program))
    laws = {each.law: OwnLaw(each.law) for each in requests if each.law is not None}
    loaded = {given: own.load() for given, own in laws.items()}
    plans = []
    for request, scenario in zip(requests, scenarios, strict=True):
        refuse_overridden_service(scenario, request.overrides)
        if laws:
            law_parameters.check([parameters for _, parameters in loaded.values()], scenario.policies)
        else:
            refuse_parameters_without_law(request.overrides)
        own_law = None if request.law is None else laws[request.law]
        law, law_file = (
            (None, None) if request.law is None else (loaded[request.law][0], laws[request.law].record)
        )
        notes = under_own_law(scenario.notes) if law else scenario.notes
        warnings = [note for note in notes if not (laws and isinstance(note, NoLaw))]
        warnings += traffic_warnings(scenario)
        if tofino_model:
            warnings += _what_tofino_lacks(scenario)
        if earlier is not None:
            warnings += _differences(earlier, str(request.scenario), program, own_program, law_file)
        request = replace(request, tofino_model=tofino_model)
        plan = Plan(request, scenario, *choice, tuple(warnings), program, own_program, law, law_file)
        plans.append(replace(plan, own_law=own_law))
    return plans


def _choose(request: Request, scenarios: Sequence[Scenario], earlier: Summary | None) -> Choice:
    target, clock = request.target, request.clock
    if request.tofino_model and earlier is None and target == AUTO and clock != "real":
        return choose(SIM.name, clock, scenarios)._replace(reason="with Tofino's gate and rounding")
    if earlier is not None:
        before = venue_of(earlier)
        if before.in_guest and target != SIM.name:
            clock = clock or before.clock
        if target == AUTO and not (before == ON_SIM and clock == "real"):
            return choose(before.target, clock, scenarios)._replace(reason="the run that it repeats used it")
    return choose(target, clock, scenarios)


def _what_tofino_lacks(scenario: Scenario) -> list[str]:
    from p4qos._targets.tofino.fit import fit

    lacking = dict.fromkeys(each.value for policy in scenario.policies for each in fit(policy).unsupported)
    text = (
        f"a Tofino would refuse {', '.join(lacking)}: beside its admission, this run has them as on v1model"
    )
    return [text] if lacking else []


def scenario_of(request: Request) -> Scenario:
    source = request.scenario
    if isinstance(source, Scenario):
        if not request.overrides and request.seed is None:
            return source
        source = source.document
    if isinstance(source, os.PathLike):
        source = Path(source)
    return load_scenario(source, request.overrides, request.seed)


def _earlier_run(source: object) -> Summary | None:
    """The summary, if that is what the scenario is read from."""
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        path = files.find(os.fspath(source), Place(), "scenario")
        return read_results(path).summary if path.is_file() else None  # a pipe cannot be read twice
    except InputError:
        return None


def _differences(
    earlier: Summary, file: str, program: Program, own_program: str | None, law: LawFile | None
) -> list[str]:
    """Code that a summary names is never run unless the user names it too."""
    if earlier["law"] is not None and law is None:
        cause = f"that run was steered by the law in {earlier['law']['file']}"
        raise InputError(cause, file=file, fix="give that file with --law")
    if earlier["own_program"] is not None and own_program is None:
        cause = f"that run used the P4 program in {earlier['own_program']}"
        raise InputError(cause, file=file, fix="give that folder with --program")
    changed = {
        "P4 program": earlier["program_hash"] != program.hash,
        "law": (earlier["law"] and earlier["law"]["sha256"]) != (law and law["sha256"]),
    }
    return [f"the {what} is not the one that {file} was run with" for what in changed if changed[what]]


def execute(
    plan: Plan, out: Path | None, *, packets: bool = False, progress: Progress | None = None
) -> Results:
    """Writes the result files into `out`, or without it keeps the tables in memory.

    A plan that has a spare may raise `HostTooSlow`, and has then written nothing.
    """
    if out is None:
        kept: dict[str, MemorySink] = {}
        summary = _record(
            plan, lambda name: kept.setdefault(name, MemorySink(LAYOUTS[name])), packets, progress
        )
        return Results(summary, tables={name: sink.table() for name, sink in kept.items()})
    with claimed(out, RUN_FILES):
        with Stage(out) as stage:
            summary = _record(plan, lambda name: _FileSink(stage, name, out), packets, progress)
            with writing(out):
                stage.open("summary.json").write(summary_bytes(summary))
                stage.publish()
        results = Results(summary, out)
        write_report(results, out / "report.html")
    return results


class _FileSink:
    """Tells a failure to write apart from the target's own failures, through which it passes."""

    def __init__(self, stage: Stage, name: str, out: Path) -> None:
        self._out = out
        with writing(out):
            self._csv = CsvSink(LAYOUTS[name], stage.open(f"{name}.csv"))

    def append(self, columns: Columns) -> None:
        with writing(self._out):
            self._csv.append(columns)


def _record(plan: Plan, sink: Callable[[str], Sink], packets: bool, progress: Progress | None) -> Summary:
    target, clock = plan.venue
    recorder = Recorder(plan.scenario, target, sink, clock=clock, packets=packets, progress=progress)
    if plan.fallback is not None:
        recorder.note("fallback", plan.fallback)
    recorder.note("warnings", plan.warnings)
    tofino_model = plan.request.tofino_model
    recorder.note("tofino_model", tofino_model)
    if target not in IN_LAB:
        from p4qos._targets.sim import Simulation

        Simulation(
            plan.scenario, recorder, program=plan.program, law=plan.law, tofino_model=tofino_model
        ).finish()
    else:
        from p4qos._lab.run import emulate

        emulate(
            plan.scenario,
            target,
            recorder,
            clock=clock,
            impatient=plan.spare is not None,
            program=plan.program,
            law=plan.law,
            tofino_model=tofino_model,
        )
    return recorder.finish(plan.program.hash, plan.own_program, plan.law_file)
