"""The feedback loop of the ports that share one law: snapshots in, commands out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from p4qos._control.actuation import Actuator
from p4qos._control.commands import Commands, Listener
from p4qos._control.flows.watch import FlowWatch
from p4qos._control.host_loss import HostLoss
from p4qos._control.sampling import Sampler, one_port
from p4qos._control.virtual_queue import VirtualActuator
from p4qos._errors import RunError
from p4qos._laws.base import Decision, Law
from p4qos._pipeline import probes
from p4qos._pipeline.probes import Snapshot
from p4qos._pipeline.wire import SLOTS_PER_ROW


class Loop:
    def __init__(
        self, law: Law, slots: Sequence[int], switch: str, ports: Mapping[int, int], *, virtual: bool = False
    ) -> None:
        """`slots` gives each class's place in a row, and `ports` the port number of each row."""
        self.policy = law.policy
        self.slots = tuple(slots)
        self.ports = dict(ports)
        self.counts_flows = law.standing.flow_limit_bps is not None
        self._law = law
        self._names = [f"{switch}:{port}" for port in ports.values()]
        kind = VirtualActuator if virtual else Actuator
        self._actuators = [kind(law.policy, port, row, slots) for row, port in ports.items()]
        self._virtual_backlogs = dict.fromkeys(ports, 0)
        link_bps = law.policy.link.rate_bps
        self._sampler = Sampler(len(ports), slots, link_bps)
        self._host_loss = HostLoss(
            [[row * SLOTS_PER_ROW + slot for slot in slots] for row in ports], link_bps
        )
        self._slots_read = max(slots) + 1
        self._serial = 0  # the newest that has been seen
        self._gathered: dict[int, bytes] | None = None  # None: this serial has been used
        for actuator in self._actuators:
            actuator.carry_out(law.standing, Commands())

    def restate(self, commands: Commands) -> None:
        for actuator in self._actuators:
            actuator.restate(commands)

    def probes(self, serial: int) -> list[bytes]:
        return [probes.snapshot_probe(row, self._slots_read, serial) for row in self.ports]

    def on_snapshot(
        self,
        snapshot: Snapshot,
        now_s: float,
        latency_s: float,
        listener: Listener | None,
        flows: FlowWatch,
    ) -> Commands:
        commands = Commands()
        classes = self._gather(snapshot)
        if classes is None:
            return commands
        sample = self._sampler.take(classes, snapshot.switch.time_us, now_s, latency_s)
        if sample is None:
            return commands

        decision = self._law.step(sample)
        if not isinstance(decision, Decision):
            raise RunError(
                f"the law's step returned {type(decision).__name__}, not a Decision",
                fix="return dataclasses.replace(self.standing, ...)",
            )
        alone = len(self._actuators) == 1
        for position, (row, actuator, name) in enumerate(
            zip(self.ports, self._actuators, self._names, strict=True)
        ):
            own = decision if alone else _decision_at(decision, position)
            if isinstance(actuator, VirtualActuator):
                level = self._virtual_backlogs[actuator.row]
                actuator.observe(sample if alone else one_port(sample, position), level)
            actuator.carry_out(own, commands)
            if row in flows.ports:
                flows.step(row, sample if alone else one_port(sample, position), own, commands)
            if listener is not None:
                listener(name, sample if alone else one_port(sample, position), own)
        commands.registers += self._host_loss.check(
            self._sampler.counters, sample.interval_s, decision.assured_bps
        )
        return commands

    def _gather(self, snapshot: Snapshot) -> bytes | None:
        """All the ports' counters, once each has answered the same probe. Late and doubled ones are
        ignored."""
        if snapshot.serial > self._serial:
            self._serial, self._gathered = snapshot.serial, {}
        whole = len(snapshot.classes) == self._slots_read * len(probes.CLASS_COLUMNS) * 8
        if snapshot.serial < self._serial or self._gathered is None or not whole:
            return None
        self._gathered[snapshot.row] = snapshot.classes
        self._virtual_backlogs[snapshot.row] = snapshot.switch.virtual_backlog
        if len(self._gathered) < len(self.ports):
            return None
        gathered, self._gathered = self._gathered, None
        return b"".join(gathered[row] for row in self.ports)


def _decision_at(decision: Decision, row: int) -> Decision:
    """A field without a port axis holds for every port."""
    values = ((field.name, getattr(decision, field.name)) for field in fields(decision))
    arrays = {name: value[row] for name, value in values if getattr(value, "ndim", 0) == 2}
    relaxations = tuple(relaxation for relaxation in decision.relaxations if relaxation.row == row)
    return replace(decision, relaxations=relaxations, **arrays)
