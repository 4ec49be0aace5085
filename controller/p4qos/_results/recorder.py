"""The witness of a run: streams what it is told into tables, and ends with the summary."""

from __future__ import annotations

import math
import platform
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np

import p4qos
from p4qos._control.in_force import InForce
from p4qos._control.rows import relaxations_by_port
from p4qos._control.witness import Flow, Packets
from p4qos._figures import figure
from p4qos._known_targets import TARGETS, Clock
from p4qos._laws.base import Decision, Sample
from p4qos._policy.paths import managed_between
from p4qos._policy.scenario import Scenario, Source
from p4qos._promises.measurements import Measurements
from p4qos._results import verdicts
from p4qos._results.demand import flows_at
from p4qos._results.flow_figures import FlowFigures
from p4qos._results.paths import PathRecords, budgeted_classes
from p4qos._results.port import PortRecord
from p4qos._results.schema import Guarantee, InvalidCause, LawFile, Summary
from p4qos._results.series import Series
from p4qos._results.tables import Labels, Sink
from p4qos._results.voice import CallLog

RATES_COUNT = "Ethernet frames without preamble and FCS"
_FRAMED = ", but the link's use and the guarantees count its framing too"
_BATCH_STEPS = 256  # few enough that writing them holds up a control step by about a millisecond
_BATCH_FLOWS = 1024
_MOST_REASONS = 20
_MOST_UNEXERCISED = 3


class Recorder:
    """Implements `Witness`. Its methods may be called from several threads."""

    def __init__(
        self,
        scenario: Scenario,
        target: str,
        sink: Callable[[str], Sink],
        *,
        clock: Clock | None = None,
        packets: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """`sink` opens a table by its name. `clock` is by default the target's own."""
        self._scenario, self._target, self._progress = scenario, target, progress
        self._clock = clock or TARGETS[target].clock
        records = [
            PortRecord(
                end.name,
                InForce(scenario, end),
                scenario.duration_s,
                scenario.warmup_s,
                real_time=self._clock == "real",
            )
            for end in scenario.topology.managed
        ]
        self._ports = {record.name: record for record in records}
        self._paths = (
            PathRecords(scenario, self._ports, real_time=self._clock == "real")
            if budgeted_classes(scenario)
            else None
        )
        self._sinks = {name: sink(name) for name in ("series", "flows", "timeline", "delays")}
        if packets:
            records[0].packet_sink = sink("packets")
        self._step_lock, self._packet_lock = threading.Lock(), threading.Lock()
        self._waiting_steps = 0
        self._flows: list[Flow] = []
        self._flow_figures = FlowFigures(scenario)
        self._calls: dict[int, CallLog] = {}  # by source
        self._captured: Counter[tuple[int, str]] = Counter()  # flows, by source and class
        self._invalid: list[str] = []
        self._notes: dict[str, object] = {}

    def step(self, port: str, sample: Sample, decision: Decision) -> None:
        record = self._ports[port]
        with self._step_lock:
            record.series.add(sample, decision)
            record.relaxations.step(sample.time_s, decision.relaxations)
            self._count_steps(1)

    def steps(self, ports: Sequence[str], sample: Sample, decision: Decision) -> None:
        """As `step` for each port, with its row of the arrays."""
        records = [self._ports[port] for port in ports]
        with self._step_lock:
            Series.add_rows([record.series for record in records], sample, decision)
            for record, own in zip(records, relaxations_by_port(decision, len(ports)), strict=True):
                record.relaxations.step(sample.time_s, own)
            self._count_steps(len(ports))

    def packets(self, port: str, packets: Packets) -> None:
        with self._packet_lock:
            self._ports[port].add(packets)

    def flow(self, flow: Flow) -> None:
        with self._packet_lock:
            self._flows.append(flow)
            self._flow_figures.add(flow)
            if len(self._flows) >= _BATCH_FLOWS:
                self._write_flows()

    def invalid(self, reason: str) -> None:
        if reason not in self._invalid and len(self._invalid) < _MOST_REASONS:
            self._invalid.append(reason)

    def note(self, key: str, value: object) -> None:
        self._notes[key] = value

    def progress(self, time_s: float) -> None:
        if self._progress is not None:
            self._progress(time_s)

    def finish(
        self, program_hash: str, own_program: str | None = None, law: LawFile | None = None
    ) -> Summary:
        self._write_steps(final=True)
        self._write_flows()
        scenario, records = self._scenario, list(self._ports.values())
        for record in records:
            record.flush()
            record.relaxations.close()
        for reason in self._paths.close() if self._paths else ():
            self.invalid(reason)
        for record in records + (self._paths.records if self._paths else []):
            self._sinks["timeline"].append(record.wires.timeline(record.name))
            for index in range(len(record.policy.classes)):
                self._sinks["delays"].append(record.wires.distribution(record.name, index))
        seen = self._measurements()
        guarantees = [
            g for r in records for g in verdicts.guarantees_of(r, seen[r.name], own_law=law is not None)
        ]
        of_paths, paths = self._paths.conclude(seen, own_law=law is not None) if self._paths else ([], {})
        guarantees += of_paths
        invalid_cause = self._check_validity(seen, guarantees)
        missed = any(guarantee["verdict"] == "fail" for guarantee in guarantees)
        relaxations = [entry for record in records for entry in record.relaxation_entries()]
        ports = {record.name: record.figures(seen[record.name]) for record in records}
        self._flow_figures.add_to(ports)
        versions = {"p4qos": p4qos.__version__, "python": platform.python_version(), "numpy": np.__version__}
        versions |= cast(dict[str, str], self._notes.pop("versions", {}))
        summary: Summary = {
            "format": 1,
            "name": scenario.name,
            "target": self._target,
            "clock": self._clock,
            "verdict": "invalid" if self._invalid else "fail" if missed else "pass",
            "invalid": self._invalid,
            "invalid_cause": invalid_cause,
            "utilization": ports[records[0].name]["utilization"],
            "classes": ports[records[0].name]["classes"],
            "ports": ports,
            "guarantees": guarantees,
            "relaxations": sorted(relaxations, key=lambda entry: entry["start_s"]),
            "duration_s": scenario.duration_s,
            "warmup_s": scenario.warmup_s,
            "rates_count": RATES_COUNT + _FRAMED * any(each.in_force.is_framed for each in records),
            "scenario": scenario.document,
            "seed": scenario.seed,
            "versions": versions,
            "program_hash": program_hash,
            "own_program": own_program,
            "law": law,
            "tofino_model": bool(self._notes.get("tofino_model")),
            "tcp": cast(dict[str, dict[str, list[float]]], self._notes.get("tcp", {})),
        }
        if self._paths:
            summary["paths"] = paths
        if scenario.changes:
            summary["changes"] = [{"at_s": each.at_s, "set": each.settings} for each in scenario.changes]
        if self._calls:
            summary["voice"] = [calls.figures() for calls in self._calls.values()]
        notes = {key: value for key, value in self._notes.items() if key not in summary}
        return cast(Summary, _plain({**summary, **notes}))

    def _measurements(self) -> dict[str, Measurements]:
        wires = {end: self._ports[end.name].wires for end in self._scenario.topology.managed}
        history = {end: each.history() for end, each in wires.items()}
        in_force = {end: self._ports[end.name].in_force for end in wires}
        flows = flows_at(self._scenario, history, self._captured, in_force)
        return {end.name: each.measurements(flows[end]) for end, each in wires.items()}

    def _check_validity(
        self, seen: dict[str, Measurements], guarantees: list[Guarantee]
    ) -> InvalidCause | None:
        """A run that went wrong may have exercised nothing for that very reason, so that is said last."""
        for port, each in seen.items():
            if each.link_use > 1.05 + 10 * each.frame_time_s / each.seconds:
                share = figure(each.link_use, "share")
                self.invalid(f"{port} sent {share} of its link rate, so its scheduler did not limit it")
        if not self._invalid and not any(each.offered_packets.any() for each in seen.values()):
            self.invalid(
                "no packet reached a managed port after the warm-up; check each source's hosts and times"
            )
        if self._invalid:
            return "run"
        if guarantees and all(each["verdict"] == "not_exercised" for each in guarantees):
            why = dict.fromkeys(f"{each['class']}: {each['reason']}" for each in guarantees)
            self.invalid(f"no guarantee was exercised ({'; '.join(list(why)[:_MOST_UNEXERCISED])})")
            return "nothing_exercised"
        return None

    def _count_steps(self, count: int) -> None:
        self._waiting_steps += count
        if self._waiting_steps >= max(_BATCH_STEPS, 32 * len(self._ports)):
            self._write_steps(final=False)

    def _write_steps(self, *, final: bool) -> None:
        self._waiting_steps = 0
        taken = [(record, record.series.take(final=final)) for record in self._ports.values()]
        parts = [(record, columns) for record, columns in taken if columns is not None]
        if not parts:
            return
        # Every class of every port gets a code, and the ports' rows are merged in order of time.
        ports: list[str] = []
        classes: list[str] = []
        codes = []
        for record, columns in parts:
            names = record.policy.names
            codes.append(len(classes) + np.arange(len(columns["time_s"])) % len(names))
            ports += [record.name] * len(names)
            classes += names
        joined = {name: np.concatenate([columns[name] for _, columns in parts]) for name in parts[0][1]}
        order = np.argsort(joined["time_s"], kind="stable")
        if self._scenario.changes:  # a class has no rows while the policy lacks it
            order = order[(~np.isnan(joined["priority"]) | (joined["offered_packets"] > 0))[order]]
        code = np.concatenate(codes)[order]
        numbers = {name: column[order] for name, column in joined.items()}
        self._sinks["series"].append({"port": Labels(code, ports), "class": Labels(code, classes), **numbers})

    def _write_flows(self) -> None:
        flows, self._flows = self._flows, []
        if not flows:
            return
        self._captured.update((f.source, f.traffic_class) for f in flows if f.kind == "capture")
        texts = {"flow": "name", "kind": "kind", "class": "traffic_class"}
        numbers = ("source", "goodput_bps", "loss", "delay_mean_s", "completion_s", "start_s", "stop_s")
        rows = np.arange(len(flows))
        self._sinks["flows"].append(
            {
                **{column: Labels(rows, [getattr(f, name) for f in flows]) for column, name in texts.items()},
                **{name: np.array([getattr(f, name) for f in flows], dtype=np.float64) for name in numbers},
                "mos": np.array([self._rate_call(f) if f.kind == "voip" else math.nan for f in flows]),
                "bytes": np.array([f.transfer_bytes for f in flows], dtype=np.float64),
            }
        )

    def _on_the_way(self, source: Source) -> list[PortRecord]:
        return [
            self._ports[end.name] for end in managed_between(self._scenario.topology, source.src, source.dst)
        ]

    def _rate_call(self, flow: Flow) -> float:
        if flow.source not in self._calls:
            source = self._scenario.traffic[flow.source]
            records = self._on_the_way(source)
            for record in records:
                record.flush()
            self._calls[flow.source] = CallLog(flow.source, source, [record.wires for record in records])
        return self._calls[flow.source].rate(flow)


def _plain(value: Any) -> Any:
    """The same in strict JSON's types: a number that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
