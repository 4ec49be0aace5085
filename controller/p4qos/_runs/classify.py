"""Puts single frames through the compiled program, set up as the controller would set it up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from p4qos._control.commands import Commands, ManagedPort, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._errors import InputError
from p4qos._packets.capture import Frame
from p4qos._packets.frames import HEAD_BYTES, read_headers
from p4qos._pipeline.entities import MeterEntry
from p4qos._pipeline.program import Program
from p4qos._policy.model import Policy
from p4qos._softswitch import Trace
from p4qos._targets.executor import Executor

LOOP_OUT, LOOP_IN = 300, 301
_MOST_PORTS = 255
_RECEIVER = "02:00:00:00:00:fe"


@dataclass(frozen=True)
class Place:
    """Where the frames come in, and the managed port that they are bound for."""

    switch: str
    in_port: int
    out_port: int

    @classmethod
    def of(cls, policy: Policy, in_port: int, at: str | None) -> Place:
        """`at` is "SWITCH:PORT" or "PORT". Without it, the frames go to a port that has no overrides."""
        if not 1 <= in_port <= _MOST_PORTS:
            raise InputError(f"there is no port {in_port}", fix=f"give --port from 1 to {_MOST_PORTS}")
        if at is None:
            taken = {key.rpartition(":")[2] for key, _ in policy.ports} | {str(in_port)}
            return cls("s1", in_port, next(n for n in range(1, LOOP_OUT) if str(n) not in taken))
        switch, _, port = at.rpartition(":")
        if not (port.isascii() and port.isdigit() and 1 <= int(port) <= _MOST_PORTS):
            raise InputError(f"--at {at} names no port", fix="write it as SWITCH:PORT, such as s2:3")
        if int(port) == in_port:
            raise InputError(
                f"a packet cannot leave by port {port}, by which it came in", fix="give another --port"
            )
        return cls(switch or "s1", in_port, int(port))


class IdleSwitch:
    """A switch whose queues are always empty. Every frame is bound for the managed port."""

    def __init__(self, policy: Policy, program: Program, place: Place, *, protect_neighbours: bool) -> None:
        managed = ManagedPort(place.out_port, LOOP_OUT, LOOP_IN)
        ports = (place.in_port, place.out_port)
        layout = SwitchLayout(place.switch, ports, (managed,), {_RECEIVER: place.out_port})
        self.policy = policy.at(place.switch, place.out_port)
        self.setup = Steering(policy, layout).setup()
        self.executor = Executor(program)
        self.executor.apply(self.setup)
        if not protect_neighbours:
            # With no share for ARP and ND, they are classified like any other frame.
            meters = [each for each in self.setup.writes if isinstance(each, MeterEntry)]
            starved = [replace(each, burst_bytes=1) for each in meters if each.meter == "neighbour_share"]
            self.executor.apply(Commands(writes=list(starved)))
        self._port = place.in_port
        self._receiver = bytes.fromhex(_RECEIVER.replace(":", ""))

    def addressed(self, head: bytes) -> bytes:
        """With the destination that leads to the managed port. No rule can match on it."""
        return self._receiver[: len(head)] + head[6:]

    def trace(self, frame: Frame) -> Trace:
        """The first pass. The second follows at once, so that the frame leaves no backlog."""
        switch = self.executor.switch
        trace = switch.trace(self._port, self.addressed(frame.head(HEAD_BYTES)), 0, frame.length)
        for port, stamped, length in trace.frames:
            if port == LOOP_OUT:
                switch.process(LOOP_IN, stamped, 0, length)
        return trace


def class_lookup(trace: Trace) -> tuple[str, int | None, str, dict[str, int]] | None:
    """The lookup that gave the frame its class. There is none for a frame that the switch refused."""
    return next((lookup for lookup in trace.lookups if lookup[2].rpartition(".")[2] == "set_class"), None)


@dataclass
class Count:
    packets: int = 0
    bytes: int = 0


@dataclass
class Counts:
    classes: dict[str, Count]
    refused: Count = field(default_factory=Count)  # malformed, or forged as the switch's own frames
    cut_packets: int = 0  # the capture ends before the last field that a rule can test

    @property
    def packets(self) -> int:
        return self.refused.packets + sum(count.packets for count in self.classes.values())


def count_classes(policy: Policy, frames: Iterable[Frame], program: Program, place: Place) -> Counts:
    switch = IdleSwitch(policy, program, place, protect_neighbours=False)
    counts = Counts({name: Count() for name in switch.policy.names})
    by_index = list(counts.classes.values())
    for frame in frames:
        lookup = class_lookup(switch.trace(frame))
        count = by_index[lookup[3]["traffic_class"]] if lookup else counts.refused
        count.packets += 1
        count.bytes += frame.length
        counts.cut_packets += is_cut(frame)
    return counts


def is_cut(frame: Frame) -> bool:
    """Whether the zeros that stand in for the rest of the frame are read as header fields."""
    return len(frame.data) < frame.length and read_headers(frame.data) != read_headers(frame.head(HEAD_BYTES))
