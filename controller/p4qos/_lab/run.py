"""Runs a scenario on a software switch in Mininet, in real time or on a virtual clock."""

from __future__ import annotations

import fcntl
import os
import select
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import cast

import numpy as np

from p4qos._control.witness import Witness
from p4qos._errors import Error
from p4qos._known_targets import TARGETS, Clock, Venue
from p4qos._lab.accounts import Account
from p4qos._lab.flows import flows, tcp_samples
from p4qos._lab.job import Job, Outcome, Steps, pack_law, unpack
from p4qos._lab.launch import launch
from p4qos._lab.observer import RECORD, PortRecords
from p4qos._lab.peers import for_the_switches, ports_with_qdiscs
from p4qos._lab.probe import HostTooSlow, require
from p4qos._lab.process import Process
from p4qos._lab.recount import Recount
from p4qos._lab.reports import Reports
from p4qos._lab.switch import bmv2_says
from p4qos._lab.traffic import TrafficPlan
from p4qos._lab.validity import SOURCE_SHORTFALL, beyond_saving, faults, late_changes
from p4qos._laws.base import Decision, Law, Sample
from p4qos._packets.traffic import tcp_sample_interval_s
from p4qos._pipeline.program import Program
from p4qos._policy.scenario import Scenario

_PIPE_BYTES = 1 << 20


def emulate(
    scenario: Scenario,
    target: str,
    witness: Witness,
    *,
    clock: Clock = "real",
    impatient: bool = False,
    program: Program | None = None,
    law: type[Law] | None = None,
    tcp_sample_s: float | None = None,
    tofino_model: bool = False,
) -> None:
    """`target` is "bmv2" or "embedded". `tcp_sample_s` spaces the note "tcp", and adds the note "rounds".

    The network, the switches and the controller run in a sandbox. Only this process calls the witness.
    An `impatient` run raises `HostTooSlow` as soon as it is clear that the host will make it invalid.
    """
    venue = Venue(target, clock)
    require(venue, [scenario])
    steered = for_the_switches(scenario, law)
    collector = _Collector(scenario, venue, witness, impatient)
    sample_s = tcp_sample_s or tcp_sample_interval_s(scenario)
    with TrafficPlan(scenario, sample_s) as plan:
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb", buffering=0) as records, os.fdopen(writing, "wb") as their_records:
            with suppress(OSError):
                fcntl.fcntl(reading, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            lines = (*plan.lines, *[f"shortfall {SOURCE_SHORTFALL}"] * impatient)
            job = Job(steered, target, program, pack_law(law), plan.needs(), lines, tuple(plan.replay_fds))
            job = replace(job, records_fd=writing, keeps_rounds=bool(tcp_sample_s), clock=clock)
            job = replace(job, tofino_model=tofino_model)
            with (
                launch(job) as (command, fds, messages, theirs),
                Process("the lab", command, pass_fds=fds) as lab,
            ):
                theirs.close()
                their_records.close()
                try:
                    outcome = collector.collect(messages, records.fileno())
                except EOFError:
                    raise lab.failure() from None
                if not venue.in_guest:  # a guest's last records are still on their way, and it ends by itself
                    lab.popen.terminate()
                while data := records.read(_PIPE_BYTES):
                    collector.add_records(data)
        collector.conclude(plan, outcome)


class _Collector:
    def __init__(self, scenario: Scenario, venue: Venue, witness: Witness, impatient: bool) -> None:
        self._scenario = scenario
        self._venue = venue
        self._impatient = impatient
        self._witness = witness
        self._ports = [PortRecords(scenario, end) for end in scenario.topology.managed]
        self._accounts = {port.name: Account(port) for port in self._ports}
        with_qdiscs = [end.name for end in ports_with_qdiscs(scenario)]
        self._recounts = {port.name: Recount(port) for port in self._ports if port.name in with_qdiscs}
        self._start_s = 0.0
        self._partial = b""

    def collect(self, connection: Connection, records: int) -> Outcome:
        while True:
            message = connection.recv()
            if isinstance(message, Error):
                raise message
            if isinstance(message, Outcome):
                return message
            if isinstance(message, Steps):
                self._add_steps(message)
            else:
                self._start_s = message
            # Steps come ten times a second. Records wait for them, so that numpy gets them in large batches.
            while select.select([records], [], [], 0)[0] and (data := os.read(records, _PIPE_BYTES)):
                self.add_records(data)
            if self._impatient and isinstance(message, Steps):
                accounts = list(self._accounts.values())
                if signs := "; ".join(beyond_saving(self._scenario, accounts, message.time_s)):
                    raise HostTooSlow(f"after {message.time_s:.1f} s, {signs}")

    def _add_steps(self, steps: Steps) -> None:
        for port, packed_sample, packed_decision in steps.packed:
            sample = Sample(*unpack(packed_sample))
            time_s = sample.time_s - self._start_s
            if time_s > 0:
                self._accounts[port].add(sample)
            if 0 < time_s <= self._scenario.duration_s:
                step = replace(sample, time_s=time_s), Decision(*unpack(packed_decision))
                if port in self._recounts:
                    self._recounts[port].hold(*step)
                else:
                    self._witness.step(port, *step)
        self._witness.progress(min(max(steps.time_s, 0), self._scenario.duration_s))

    def add_records(self, data: bytes) -> None:
        data = self._partial + data
        records = np.frombuffer(data, RECORD, len(data) // RECORD.itemsize)
        self._partial = data[records.nbytes :]
        for index, port in enumerate(self._ports):
            own = records[records["managed"] == index]
            if len(own) and len((packets := port.add(own)).fate):
                self._witness.packets(port.name, packets)
                if port.name in self._recounts:
                    self._recounts[port.name].add(packets)

    def conclude(self, plan: TrafficPlan, outcome: Outcome) -> None:
        witness, reports = self._witness, Reports(outcome.reports)
        for name, recount in self._recounts.items():
            self._accounts[name].qdisc_drops = outcome.qdisc_drops[name]
            for step in recount.steps():
                witness.step(name, *step)
        for flow in flows(self._scenario, plan, reports, self._ports):
            witness.flow(flow)
        witness.note("accounting", {name: account.summary() for name, account in self._accounts.items()})
        witness.note("control", outcome.intervals)
        passes = {p.name: {"p50": p.passes_s(0.5), "p99": p.passes_s(0.99)} for p in self._ports}
        host = {
            "cores": len(os.sched_getaffinity(0)),
            "realtime_priority": outcome.prioritised,
            "cpu_s": outcome.cpu_s,
        }
        target, in_guest = self._venue.target, self._venue.in_guest
        witness.note("host", ({} if in_guest else host) | {"switch_latency_s": passes})
        bmv2 = {target: bmv2_says("--version")} if TARGETS[target].executable else {}
        witness.note("versions", {"linux": outcome.linux, **bmv2})
        for key, value in outcome.notes.items():
            witness.note(key, value)
        witness.note("tcp", tcp_samples(plan, reports))
        accounts = list(self._accounts.values())
        found = faults(self._scenario, plan, reports, accounts, outcome.intervals, real_time=not in_guest)
        lags_s = cast(list[float], outcome.notes.get("change_lags_s", []))
        for fault in found or late_changes(self._scenario, lags_s, real_time=not in_guest):
            if self._impatient and fault.is_the_hosts:
                raise HostTooSlow(fault.cause)
            witness.invalid(str(fault))
