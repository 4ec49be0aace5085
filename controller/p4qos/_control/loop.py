"""The feedback loop of the ports that share one law: snapshots in, commands out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from p4qos._control.actuation import Actuator
from p4qos._control.commands import Commands, Listener, Snapshot
from p4qos._control.flows.watch import FlowWatch
from p4qos._control.gathering import Gathering
from p4qos._control.host_loss import HostLoss
from p4qos._control.sampling import Sampler, by_port
from p4qos._control.virtual_queue import VirtualQueues
from p4qos._errors import RunError
from p4qos._laws.base import Decision, Guard, Law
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
        self.counts_flows = law.standing.flow_limit_bps is not None
        self.guarded = law.standing._guard is not None
        self.is_fifo = len(set(law.standing.queue)) == 1
        self.rows = tuple(ports)
        self.slots_read = max(slots) + 1
        self.gathering = Gathering(self.rows, self.slots_read)
        self._law = law
        self._names = [f"{switch}:{port}" for port in ports.values()]
        self._virtual = VirtualQueues(law.policy, self.rows, slots, pipes) if pipes else None
        self._actuators = [Actuator(law.policy, port, row, slots) for row, port in ports.items()]
        link_bps = law.policy.link.rate_bps
        self._sampler = Sampler(len(ports), slots, link_bps)
        self._host_loss = HostLoss([[slot_of(row, slot) for slot in slots] for row in ports], link_bps)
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
        for actuator in self._actuators:
            actuator.restate(commands)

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
        decisions = self._carry_out(decision, commands)
        samples = [sample] if len(self.rows) == 1 else by_port(sample)
        for position, (seen, decided) in enumerate(zip(samples, decisions, strict=True)):
            flows.step(self.rows[position], seen, decided, commands)
            if listener is not None:
                listener(self._names[position], seen, decided)
        commands.registers += self._host_loss.check(self._sampler.counters, sample.interval_s, decision)

    def _carry_out(self, decision: Decision, commands: Commands) -> list[Decision]:
        """Returns the law's decision for each port."""
        decisions = carried = _split(decision, len(self.rows))
        if self._virtual:
            carried = _split(self._virtual.convert(decision, commands), len(self.rows))
            for actuator, buffer in zip(self._actuators, self._virtual.buffer_bytes, strict=True):
                actuator.buffer = buffer
        for actuator, each in zip(self._actuators, carried, strict=True):
            actuator.carry_out(each, commands)
        return decisions


def _split(decision: Decision, ports: int) -> list[Decision]:
    if ports == 1:
        return [decision]
    guards = _rows(decision._guard, ports) if decision._guard else [{}] * ports
    decisions = []
    for row, (own, guard) in enumerate(zip(_rows(decision, ports), guards, strict=True)):
        own["relaxations"] = tuple(each for each in decision.relaxations if each.row == row)
        own["_guard"] = Guard(**guard) if guard else None
        decisions.append(type(decision)(**own))
    return decisions


def _rows(whole: Decision | Guard, ports: int) -> list[dict[str, Any]]:
    """A field without a port axis holds for every port."""
    values = {field.name: getattr(whole, field.name) for field in fields(whole)}
    by_row = [name for name, value in values.items() if getattr(value, "ndim", 0) == 2]
    return [values | {name: values[name][row] for name in by_row} for row in range(ports)]
