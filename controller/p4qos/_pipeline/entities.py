"""What the controller writes to a switch, by the names in the P4 source and in no target's encoding."""

from __future__ import annotations

from dataclasses import dataclass, field

#: An exact value, or the (value, mask) of a ternary field. A wildcard is left out of the match.
FieldMatch = int | tuple[int, int]


@dataclass(frozen=True, slots=True)
class TableEntry:
    """`table` and `action` are the last part of the P4Info name; the program keeps those unique."""

    table: str
    match: tuple[tuple[str, FieldMatch], ...]
    action: str
    params: tuple[tuple[str, int], ...] = ()
    priority: int = 0  # ternary tables only; the highest wins, as in P4Runtime
    origin: str = field(default="", compare=False)  # the policy rule behind it, for messages

    @property
    def key(self) -> tuple[object, ...]:
        return (self.table, self.match, self.priority)


@dataclass(frozen=True, slots=True)
class MeterEntry:
    """A byte meter with one bucket: the committed and the peak rate and burst are the same."""

    meter: str
    index: int
    rate_bytes_per_s: int
    burst_bytes: int

    @property
    def key(self) -> tuple[object, ...]:
        return (self.meter, self.index)


@dataclass(frozen=True, slots=True)
class MulticastGroup:
    group: int
    ports: tuple[int, ...]

    @property
    def key(self) -> tuple[object, ...]:
        return ("multicast", self.group)


@dataclass(frozen=True, slots=True)
class RegisterWrite:
    """Sets one cell. Where registers cannot be written, `probes.register_write` carries it."""

    register: str
    index: int
    value: int


Entity = TableEntry | MeterEntry | MulticastGroup
