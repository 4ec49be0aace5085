"""Puts single frames through the compiled program, set up as the controller would set it up."""

from __future__ import annotations

from dataclasses import replace

from p4qos._control.commands import Commands, ManagedPort, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._packets.capture import Frame
from p4qos._packets.frames import HEAD_BYTES
from p4qos._pipeline import tables
from p4qos._pipeline.entities import MeterEntry
from p4qos._pipeline.program import Program
from p4qos._policy.model import Policy
from p4qos._runs.classify import LOOP_IN, LOOP_OUT, RECEIVER, Place
from p4qos._softswitch import Trace
from p4qos._targets.executor import Executor


class IdleSwitch:
    """A switch whose queues are always empty. Every frame is bound for the managed port."""

    def __init__(self, policy: Policy, program: Program, place: Place, *, protect_neighbours: bool) -> None:
        managed = ManagedPort(place.out_port, LOOP_OUT, LOOP_IN)
        ports = (place.in_port, place.out_port)
        layout = SwitchLayout(place.switch, ports, (managed,), {RECEIVER.hex(":"): place.out_port})
        self.policy = policy.at(place.switch, place.out_port)
        self.setup = Steering(policy, layout).setup()
        self.executor = Executor(program)
        self.executor.apply(self.setup)
        if not protect_neighbours:
            # With no share for ARP and ND, they are classified like any other frame.
            meters = [each for each in self.setup.writes if isinstance(each, MeterEntry)]
            starved = [replace(each, burst_bytes=1) for each in meters if each.meter == "neighbour_share"]
            self.executor.apply(Commands(writes=list(starved)))
        self._place = place

    def addressed(self, head: bytes) -> bytes:
        """With a destination that leads to the managed port, for frames that are sent without `trace`."""
        return RECEIVER[: len(head)] + head[6:]

    def trace(self, frame: Frame) -> Trace:
        """The first pass. The second follows at once, so that the frame leaves no backlog."""
        self.executor.write([tables.forward(int.from_bytes(frame.head(6)), self._place.out_port)])
        switch = self.executor.switch
        trace = switch.trace(self._place.in_port, frame.head(HEAD_BYTES), 0, frame.length)
        for port, stamped, length in trace.frames:
            if port == LOOP_OUT:
                switch.process(LOOP_IN, stamped, 0, length)
        return trace


def class_lookup(trace: Trace) -> tuple[str, int | None, str, dict[str, int]] | None:
    """The lookup that gave the frame its class. There is none for a frame that the switch refused."""
    actions = ("set_class", "set_wide_class")
    return next((lookup for lookup in trace.lookups if lookup[2].rpartition(".")[2] in actions), None)
