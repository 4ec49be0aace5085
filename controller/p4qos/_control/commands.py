"""What passes between the control loop and a target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Decision, Sample
from p4qos._pipeline.entities import Entity, RegisterWrite
from p4qos._policy.framing import Framing

NO_CEILING = (0.0, 0.0)


@dataclass(frozen=True)
class ManagedPort:
    """An output that the policy governs, and the two ports of its queue loop."""

    port: int
    loop_out: int = 0  # the first pass sends here
    loop_in: int = 0  # the second pass starts here


@dataclass(frozen=True)
class SwitchLayout:
    name: str
    ports: tuple[int, ...]  # every port that carries traffic; no loop port
    managed: tuple[ManagedPort, ...]  # a port's position here is its row in the registers
    routes: Mapping[str, int] = field(default_factory=dict)  # MAC address to port; empty: learn them
    flood_ports: tuple[int, ...] | None = None  # the spanning tree's ports; None: all
    pipes: tuple[int, ...] = (0,)  # those that the ports are in; each has virtual queues of its own


class PipeCounts(NamedTuple):
    """By row, and then by position in the layout's `pipes`."""

    levels: NDArray[np.float64]  # of the virtual queues, in bytes
    offered_bytes: NDArray[np.uint32]  # by slot as well; running totals


class Snapshot(NamedTuple):
    """The counters of some of a switch's ports."""

    rows: tuple[int, ...]
    time_us: int  # modulo CLOCK_WRAP_US
    classes: NDArray[np.uint64]  # by row, slot and `probes.CLASS_COLUMNS`
    virtual_backlog: Sequence[int]  # in bytes, by row
    pipes: PipeCounts | None = None  # needed where there are several

    def of(self, rows: tuple[int, ...]) -> Snapshot:
        if rows == self.rows:
            return self
        positions = [self.rows.index(row) for row in rows]
        levels = [self.virtual_backlog[position] for position in positions]
        pipes = None if self.pipes is None else PipeCounts._make(each[positions] for each in self.pipes)
        return Snapshot(rows, self.time_us, self.classes[positions], levels, pipes)


@dataclass(slots=True)  # not frozen, which would make hundreds of them cost a step more than its law does
class QueueSetting:
    """One queue of a port's scheduler. `Decision` gives the order of service."""

    queue: int
    priority: int
    assured_bps: float
    burst_bytes: float  # how far the queue may run ahead of `assured_bps`
    share_bps: float
    ceiling: tuple[float, float] = NO_CEILING  # its bit/s and its burst in bytes
    steered: bool = True  # the share changes with each step, so it must take effect soon


@dataclass(slots=True)
class Commands:
    """To be carried out in this order. A write inserts its entity, or replaces the one with its key."""

    queues: dict[int, tuple[QueueSetting, ...]] = field(default_factory=dict)  # by port
    writes: list[Entity] = field(default_factory=list)
    deletes: list[Entity] = field(default_factory=list)
    registers: list[RegisterWrite] = field(default_factory=list)
    receipts: list[Callable[[], None]] = field(default_factory=list)  # to call once the switch holds the rest


@dataclass
class Batch:
    """Several commands as one, without their queues. A later value replaces an earlier."""

    writes: dict[tuple[object, ...], Entity] = field(default_factory=dict)
    deletes: dict[tuple[object, ...], Entity] = field(default_factory=dict)
    registers: dict[tuple[str, int], RegisterWrite] = field(default_factory=dict)
    receipts: list[Callable[[], None]] = field(default_factory=list)

    def merge(self, commands: Commands) -> None:
        for entity in commands.writes:
            self.deletes.pop(entity.key, None)
            self.writes[entity.key] = entity
        for entity in commands.deletes:
            self.writes.pop(entity.key, None)
            self.deletes[entity.key] = entity
        for write in commands.registers:
            self.registers[write.register, write.index] = write
        self.receipts += commands.receipts

    def commands(self) -> Commands:
        writes, deletes = [*self.writes.values()], [*self.deletes.values()]
        return Commands({}, writes, deletes, [*self.registers.values()], self.receipts)


class Scheduler(Protocol):
    """Sets queue service, which is outside P4Runtime on every target."""

    def configure(self, port: int, rate_bps: float, buffer_bytes: int, framing: Framing) -> None:
        """Gives the port its link, and a queue for each slot that is able to hold the whole buffer."""

    def update(self, queues: Mapping[int, Sequence[QueueSetting]]) -> None: ...


class Listener(Protocol):
    """Is told of every step. `port` is "SWITCH:PORT"."""

    def __call__(self, port: str, sample: Sample, decision: Decision) -> None: ...


@dataclass(frozen=True)
class GroupListener:
    """A `Listener` that can also be told of several ports at once, as the rows of a sample and a decision."""

    step: Listener
    steps: Callable[[Sequence[str], Sample, Decision], None]

    def __call__(self, port: str, sample: Sample, decision: Decision) -> None:
        self.step(port, sample, decision)
