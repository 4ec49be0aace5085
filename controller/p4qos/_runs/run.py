"""Runs one scenario: chooses the target, records the run, and keeps the results."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from p4qos._errors import InputError
from p4qos._known_targets import AUTO, IN_LAB, SIM
from p4qos._lab import probe
from p4qos._laws.base import Law
from p4qos._packets.preview import traffic_warnings
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.ignored import under_own_law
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
from p4qos._results.schema import LawFile, Summary
from p4qos._results.tables import LAYOUTS, Columns, MemorySink, Sink
from p4qos._runs.cancelling import refuse_overridden_service, refuse_service_with_law
from p4qos._runs.own_law import take_law

PathName = str | os.PathLike[str]
Progress = Callable[[float], None]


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

    def plus(self, *overrides: str) -> Request:
        kept = (each for each in self.overrides if not replacement(each, overrides))
        return replace(self, overrides=(*kept, *overrides))


@dataclass(frozen=True)
class Plan:
    """A run with all its input read and checked. Nothing has started."""

    request: Request  # with the target and the scenario that were chosen
    scenario: Scenario
    target: str
    reason: str  # why this target
    warnings: tuple[str, ...]
    program: Program
    own_program: str | None
    law: type[Law] | None
    law_file: LawFile | None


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
) -> Results:
    """Runs a scenario, given as a file, a shipped name or a mapping. Without `out`, nothing is written."""
    settings = (overrides,) if isinstance(overrides, str) else tuple(overrides)
    refuse_service_with_law(law, settings)
    plan = prepare(Request(scenario, target, seed, settings, law, program, tofino_model))
    return execute(plan, None if out is None else Path(out), packets=packets)


def prepare(request: Request) -> Plan:
    scenario = _load(request.scenario, request)
    earlier = _earlier_run(request.scenario)
    if earlier is not None and earlier.get("tofino_model") and request.target in (AUTO, SIM.name):
        request = replace(request, tofino_model=True)
    if request.tofino_model:
        if request.target not in (AUTO, SIM.name):
            raise InputError("--tofino-model works only on sim", fix="leave out --target")
        target, reason = SIM.name, "with Tofino's gate and rounding"
    elif request.target == AUTO and earlier is not None:
        target, reason = (
            probe.choose_target(earlier["target"], scenario)[0],
            "the run that it repeats used it",
        )
    else:
        target, reason = probe.choose_target(request.target, scenario)

    refuse_overridden_service(scenario, request.overrides)
    law, law_file = (None, None) if request.law is None else take_law(request.law)
    own_program = None if request.program is None else os.fspath(request.program)
    program = load_program(None if own_program is None else Path(own_program))
    warnings = list(under_own_law(scenario.notes) if law else scenario.notes)
    warnings += traffic_warnings(scenario)
    if earlier is not None:
        warnings += _differences(earlier, str(request.scenario), program, own_program, law_file)
    request = replace(request, target=target)
    return Plan(request, scenario, target, reason, tuple(warnings), program, own_program, law, law_file)


def _load(source: PathName | Mapping[str, Any] | Scenario, request: Request) -> Scenario:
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
    """Writes the result files into `out`, or without it keeps the tables in memory."""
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
    recorder = Recorder(plan.scenario, plan.target, sink, packets=packets, progress=progress)
    if plan.target not in IN_LAB:
        from p4qos._targets.sim import Simulation

        model: dict[str, Any] = {}
        if plan.request.tofino_model:
            from p4qos._targets.tofino.rounding import quantize

            model = {"gate": "meter", "quantize": quantize}
            recorder.note("tofino_model", True)
        Simulation(plan.scenario, recorder, program=plan.program, law=plan.law, **model).finish()
    else:
        from p4qos._lab.run import emulate

        emulate(plan.scenario, plan.target, recorder, program=plan.program, law=plan.law)
    return recorder.finish(plan.program.hash, plan.own_program, plan.law_file)
