"""Counts frames by the class that the compiled program gives them.

The program runs at full speed, and its own registers count. It gets the policy's rules and no law, so that
the command need not load the controller or numpy: that would take longer than most captures do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from p4qos._errors import InputError
from p4qos._packets.capture import Frame, read_capture
from p4qos._packets.frames import HEAD_BYTES, UNREAD
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity, MulticastGroup
from p4qos._pipeline.program import Program
from p4qos._pipeline.wire import BANKS, FLOOD_GROUP, ROWS, SLOTS_PER_ROW, slot_of
from p4qos._policy.classify import edges
from p4qos._policy.model import Policy
from p4qos._policy.rules import expand
from p4qos._softswitch import Feeder, Switch, frame_fields
from p4qos._targets.executor import Executor

LOOP_OUT, LOOP_IN = 300, 301
#: A destination that leads to the managed port.
RECEIVER = bytes.fromhex("0200000000fe")
_MOST_PORTS = 255
_TALLY = 1 << 32  # a register has the bytes above this, and the packets below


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


@dataclass
class Count:
    packets: int = 0
    bytes: int = 0

    def add(self, packets: int, more_bytes: int) -> None:
        self.packets += packets
        self.bytes += more_bytes


@dataclass
class Counts:
    classes: dict[str, Count]
    refused: Count = field(default_factory=Count)  # malformed, or forged as the switch's own frames
    cut_packets: int = 0  # the capture ends before the last field that a rule can test
    #: Packets that may hold IP fields which the switch does not read, by the keys of `UNREAD`.
    unread: dict[str, int] = field(default_factory=dict)

    @property
    def packets(self) -> int:
        return self.refused.packets + sum(count.packets for count in self.classes.values())


def count_classes(
    policy: Policy,
    capture: Path,
    program: Program,
    place: Place,
    progress: Callable[[int], None] | None = None,
) -> Counts:
    local = policy.at(place.switch, place.out_port)
    executor = Executor(program)
    executor.write(_entities(local, place, untrusted=policy.at(place.switch, place.in_port).untrusted))
    counts = Counts({name: Count() for name in local.names})
    # A frame that keeps its own destination is flooded to the managed port, which takes a pass more.
    destination = b"" if edges([local], "dmac") else RECEIVER
    feeder = Feeder(executor.switch, place.in_port, destination, HEAD_BYTES)
    for frame in read_capture(capture, progress, partial(feeder.send_records, most_bytes=_TALLY - 1)):
        if feeder.total_bytes + frame.length >= _TALLY:
            _collect(executor.switch, feeder, counts)
        feeder.send(frame.data, frame.length)
    _collect(executor.switch, feeder, counts)
    counts.cut_packets = feeder.cut_packets
    unread = zip(UNREAD, feeder.unread_packets[1:], strict=True)
    counts.unread = {reason: packets for reason, packets in unread if packets}
    return counts


def _entities(policy: Policy, place: Place, *, untrusted: bool) -> Iterator[Entity]:
    """Each class has a limit of 0, so a frame is counted and then dropped, and needs no second pass."""
    yield tables.edge_port(place.in_port, untrusted=untrusted)
    yield tables.forward(int.from_bytes(RECEIVER), place.out_port)
    yield MulticastGroup(FLOOD_GROUP, (place.out_port,))
    rules = expand(policy)
    ruleset = tables.ruleset_numbers(rules)[0]
    yield tables.managed_port(place.out_port, 0, LOOP_OUT, ruleset, buffer_in_bytes=False)
    # With no share for ARP and ND, they are classified like any other frame.
    yield replace(tables.neighbour_share(0, policy.link.rate_bps), burst_bytes=1)
    yield from tables.classifier(ruleset, rules, range(len(policy.classes)))
    for slot, each in enumerate(policy.classes):
        levels = len(each.precedences) or 1
        for level in range(levels):
            yield tables.profile(0, slot, tables.Treatment(limit=0), precedence=level, precedences=levels)


def _collect(switch: Switch, feeder: Feeder, counts: Counts) -> None:
    """Empties the registers into `counts`. What was sent and reached no class was refused."""
    tallies = switch.read_registers("arrivals")
    fates = len(tallies) // (BANKS * ROWS * SLOTS_PER_ROW)
    for place, count in enumerate(counts.classes.values()):
        slot = slot_of(0, place)
        cells = range(slot * fates, (slot + 1) * fates)
        class_bytes, packets = divmod(sum(tallies[cell] for cell in cells), _TALLY)
        count.add(packets, class_bytes)
        counts.refused.add(-packets, -class_bytes)
        for cell in cells:
            switch.write_register("arrivals", cell, 0)
    counts.refused.add(feeder.packets, feeder.total_bytes)
    feeder.packets = feeder.total_bytes = 0


def is_cut(frame: Frame) -> bool:
    """Whether the zeros that stand in for the rest of the frame are read as header fields."""
    return len(frame.data) < frame.length and frame_fields(frame.data) != frame_fields(frame.head(HEAD_BYTES))
