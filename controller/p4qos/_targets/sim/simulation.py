"""Runs a scenario on the virtual clock, whole or a step at a time."""

from __future__ import annotations

import math
from functools import partial
from typing import Literal

from p4qos._control.commands import GroupListener, Listener
from p4qos._control.flows.watch import notes
from p4qos._control.in_force import InForce
from p4qos._control.paths.ledger import Ledger
from p4qos._control.steering import Steering
from p4qos._control.witness import GroupWitness, Witness
from p4qos._laws.base import Decision, Law, Sample
from p4qos._packets.traffic import MOST_LISTED_FLOWS, tcp_sample_interval_s
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.model import Policy
from p4qos._policy.paths import managed_between
from p4qos._policy.scenario import Scenario
from p4qos._targets.layout import layouts
from p4qos._targets.sim.agenda import Agenda
from p4qos._targets.sim.closed_loop import ClosedLoopSource, TcpSamples, require_models
from p4qos._targets.sim.controller import Controller, Quantize
from p4qos._targets.sim.flows import flows_of
from p4qos._targets.sim.packet_log import PacketLog
from p4qos._targets.sim.wiring import Wiring
from p4qos._targets.tofino.model import ModelSteering

Gate = Literal["backlog", "meter"]

_PROGRESS_STEPS = 200


class Simulation:
    """A run that can be stopped at any instant, looked into and disturbed.

    `tofino_model` is all that `--tofino-model` does, of which `gate` is the admission alone.
    `quantize` alters every command on its way to a switch, as hardware with coarser settings would.
    `clock_start_s` is what the switches' clocks read at the start.
    `tcp_sample_s` spaces the note "tcp" of the senders' state, and adds "rounds", the switch's estimates.
    """

    def __init__(
        self,
        scenario: Scenario,
        witness: Witness,
        *,
        program: Program | None = None,
        law: type[Law] | None = None,
        tofino_model: bool = False,
        gate: Gate = "backlog",
        quantize: Quantize | None = None,
        clock_start_s: float = 0.0,
        tcp_sample_s: float | None = None,
    ) -> None:
        require_models(scenario)
        self._scenario = scenario
        self._witness = witness
        self._agenda = Agenda()
        self._wiring = Wiring(scenario, program or load_program(), round(clock_start_s * 1e9))
        self._network = self._wiring.network
        managed = scenario.topology.managed
        self._ports = [end.name for end in managed]
        self._logs = [PacketLog(partial(witness.packets, port)) for port in self._ports]
        self._in_force = {end.name: InForce(scenario, end) for end in managed}
        self._turn = 0
        listener: Listener = self._step if scenario.changes else witness.step
        if not scenario.changes and isinstance(witness, GroupWitness):
            listener = GroupListener(witness.step, witness.steps)
        ledger = Ledger.of_topology(scenario.topology)
        steer = ModelSteering if tofino_model else Steering
        #: By switch. Each has the switch's `executor`, and can be frozen, restarted or made to lose reports.
        self.controllers = {
            layout.name: Controller(
                partial(steer, layout=layout, listener=listener, law=law, gate=gate, ledger=ledger),
                scenario.policy,
                network=self._network,
                node=node,
                links={end.port: link for link, end in enumerate(managed) if end.node == layout.name},
                executor=self._wiring.executors[layout.name],
                agenda=self._agenda,
                latency_s=scenario.control_latency_s,
                quantize=quantize,
            )
            for node, layout in enumerate(layouts(scenario.topology))
        }
        self._by_node = list(self.controllers.values())
        for controller in self._by_node:
            controller.steering.flows.warm_s = scenario.warmup_s
            controller.steering.flows.estimates = [] if tcp_sample_s else None
        for (
            change
        ) in scenario.changes:  # behind a control step of the same instant, which ends the old policy
            self._agenda.at(change.at_s, partial(self._agenda.at, change.at_s, self._change))
        self._tcp: TcpSamples = {}
        if any(isinstance(source, ClosedLoopSource) for source in self._wiring.sources):
            sample_s = tcp_sample_s or tcp_sample_interval_s(scenario)
            self._agenda.at(sample_s, partial(self._sample, sample_s))

    @property
    def now_s(self) -> float:
        return self._network.now_s

    def run_until(self, time_s: float) -> None:
        """Includes what the controllers do at that very instant."""
        time_s = round(time_s, 12)
        while True:
            self._advance(min(self._agenda.next_s, time_s))
            if self._agenda.next_s > self.now_s:
                return
            self._agenda.run_next()
            self._serve_controllers()

    def finish(self) -> None:
        """Runs to the scenario's end, lets the queues drain under the last decision, and reports."""
        duration_s = self._scenario.duration_s
        try:
            for step in range(1, _PROGRESS_STEPS + 1):
                if (time_s := duration_s * step / _PROGRESS_STEPS) >= self.now_s:
                    self.run_until(time_s)
                    self._witness.progress(time_s)
            self._agenda.clear()
            for controller in self._by_node:
                controller.frozen = True
            self._advance(math.inf)
            for link, log in enumerate(self._logs):
                log.add(*self._network.take_log(link))
        finally:
            for log in self._logs:
                log.close()
        self._report_flows()
        if self._tcp:
            self._witness.note("tcp", self._tcp)
        for key, value in notes(controller.steering.flows for controller in self._by_node).items():
            self._witness.note(key, value)
        for link, port in enumerate(self._ports):
            if lost := self._network.overflows(link):
                self._witness.note(f"scheduler_drops {port}", lost)

    def change_policy(self, policy: Policy) -> None:
        """From now on, a packet's class is its position in the new policy."""
        for controller in self._by_node:
            controller.change_policy(policy)
        self._wiring.classify_by(policy)

    def backlog(self, port: str) -> list[tuple[int, int]]:
        """The packets and bytes that really wait in each queue of "SWITCH:PORT"."""
        return self._network.backlog(self._ports.index(port))

    def lose_in_loop(self, port: str, packets: int) -> None:
        """The next packets that are admitted vanish before the queue, as they can in a busy host."""
        self._network.lose(self._ports.index(port), packets)

    def impair(self, source: int, period: int, *, marks: bool = False) -> None:
        """One in `period` of a closed-loop source's packets is lost, or marked, at its receiver."""
        self._network.impair(source, period, marks)

    def _change(self) -> None:
        change = self._scenario.changes[self._turn]
        self._turn += 1
        for controller in self._by_node:
            controller.change_policy(change.policy)
        if not change.links_only:
            columns = [each.columns(self._turn) for each in self._in_force.values()]
            self._wiring.classify_by(change.policy, columns)

    def _step(self, port: str, sample: Sample, decision: Decision) -> None:
        self._witness.step(port, *self._in_force[port].spread(self._turn, sample, decision))

    def _sample(self, interval_s: float) -> None:
        for source in self._wiring.sources:
            if isinstance(source, ClosedLoopSource):
                source.sample(self._network, self._tcp)
        self._agenda.at(self.now_s + interval_s, partial(self._sample, interval_s))

    def _advance(self, time_s: float) -> None:
        """Up to `time_s`, or to a task that a controller has set for an earlier time on the way."""
        while not self._network.advance(min(time_s, self._agenda.next_s)):
            self._serve_controllers()
            for link, log in enumerate(self._logs):
                if self._network.log_is_full(link):
                    log.add(*self._network.take_log(link))

    def _serve_controllers(self) -> None:
        for node, payload in self._network.take_packet_ins():
            self._by_node[node].on_packet_in(payload)
        for controller in self._by_node:
            controller.take_digests()

    def _report_flows(self) -> None:
        scenario = self._scenario
        for index, source in enumerate(scenario.traffic):
            ends = managed_between(scenario.topology, source.src, source.dst)
            names = self._in_force[ends[0].name].names if ends else ()
            sender = self._wiring.sources[index]
            if isinstance(sender, ClosedLoopSource):
                flows = sender.results(self._network, names)
            else:
                flows = flows_of(scenario, index, sender, self._network.flows(index), names)
            is_silent = source.start_s >= scenario.warmup_s  # what it sent in the warm-up is in no flow
            for flow in flows:
                self._witness.flow(flow)
                is_silent = False
            if is_silent and source.flows <= MOST_LISTED_FLOWS:
                self._witness.invalid(
                    f"traffic.{index} ({source.kind}) sent nothing. "
                    "Start it earlier, raise its rate, or make the run longer"
                )
        if any(source.flows > MOST_LISTED_FLOWS for source in scenario.traffic):
            self._witness.note("flows_listed_per_source", MOST_LISTED_FLOWS)
