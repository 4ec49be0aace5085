"""The feedback loop of the ports that share one law: snapshots in, commands out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from p4qos._control.actuation import Actuator
from p4qos._control.ceilings import shapers
from p4qos._control.commands import Commands, GroupListener, Listener, Snapshot
from p4qos._control.flows.watch import FlowWatch
from p4qos._control.gathering import Gathering
from p4qos._control.host_loss import HostLoss
from p4qos._control.rows import decisions_by_port, samples_by_port
from p4qos._control.sampling import Sampler
from p4qos._control.virtual_queue import VirtualQueues
from p4qos._errors import InputError, RunError
from p4qos._laws.base import Decision, Law
from p4qos._laws.memory import hand_over
from p4qos._pipeline.wire import slot_of


class Loop:
    def __init__(
        self,
        law: Law,
        slots: Sequence[int],
        switch: str,
        ports: Mapping[int, int],
        *,
        pipes: Sequence[int] = (),
    ) -> None:
        """`slots` gives each class's place in a row, and `ports` the port number of each row.

        With `pipes`, admission goes by their virtual queues.
        """
        self.policy = law.policy
        self.slots = tuple(slots)
        self.ports = dict(ports)
        self.counts_flows = law.standing.flow_limit_bps is not None or (
            law.standing._counts_flows and not pipes
        )
        self.guarded = law.standing._guard is not None
        self.has_aqm = law.standing._aqm is not None
        self.is_fifo = len(set(law.standing.queue)) == 1
        self.rows = tuple(ports)
        if self.has_aqm and pipes:
            raise InputError(
                f"Tofino's program has no service {law.policy.service}",
                fix="use `red` or `pi` there, or run it on another target and without --tofino-model",
            )
        self.slots_read = max(slots) + 1
        self.gathering = Gathering(self.rows, self.slots_read)
        self._law = law
        self._names = [f"{switch}:{port}" for port in ports.values()]
        self._virtual = VirtualQueues(law.policy, self.rows, slots, pipes) if pipes else None
        self._actuator = Actuator(law.policy, ports, slots)
        link_bps = law.policy.link.rate_bps
        self._sampler = Sampler(len(ports), slots, link_bps)
        self._host_loss = HostLoss(
            [[slot_of(row, slot) for slot in slots] for row in ports],
            link_bps,
            [rate for rate, _ in shapers(law.policy)],
        )
        self._carry_out(law.standing, Commands())

    def hand_over(self, law: Law, ports: Mapping[int, int]) -> None:
        """To the law that is to follow this one at some of its ports."""
        hand_over(self._law, law, same_ports=ports == self.ports)

    def go_on_from(self, old: Loop) -> None:
        if set(self.rows) <= set(old.rows):
            self._sampler.go_on_from(old._sampler, self.rows)
            self._host_loss.go_on_from(old._host_loss)

    def restate(self, commands: Commands) -> None:
        if self._virtual:
            self._virtual.restate(commands)
        self._actuator.restate(commands)

    def step(
        self,
        snapshot: Snapshot,
        now_s: float,
        latency_s: float,
        listener: Listener | None,
        flows: FlowWatch,
        commands: Commands,
    ) -> None:
        sample = self._sampler.take(snapshot, now_s, latency_s)
        if sample is None:
            return

        decision = self._law.step(sample)
        if not isinstance(decision, Decision):
            raise RunError(
                f"the law's step returned {type(decision).__name__}, not a Decision",
                fix="return dataclasses.replace(self.standing, ...)",
            )
        if self._virtual:
            self._virtual.observe(sample, snapshot)
        self._carry_out(decision, commands)
        count = len(self.rows)
        if count > 1 and isinstance(listener, GroupListener):
            listener.steps(self._names, sample, decision)
            listener = None
        if listener is not None or flows.ports:
            samples, decisions = samples_by_port(sample, count), decisions_by_port(decision, count)
            for row, name, seen, decided in zip(self.rows, self._names, samples, decisions, strict=True):
                flows.step(row, seen, decided, commands)
                if listener is not None:
                    listener(name, seen, decided)
        commands.registers += self._host_loss.check(self._sampler.counters, sample.interval_s, decision)

    def _carry_out(self, decision: Decision, commands: Commands) -> None:
        if self._virtual:
            decision = self._virtual.convert(decision, commands)
            self._actuator.buffers = self._virtual.buffer_bytes
        self._actuator.carry_out(decision, commands)
