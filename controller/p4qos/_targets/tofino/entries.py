"""An entry of a BF Runtime table, and what the driver needs of a connection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from p4qos._errors import RunError
from p4qos._pipeline.entities import FieldMatch

ALL_PIPES = 0xFFFF


class Refused(RunError):
    """The switch would not take a request, or lacks what it names."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A table, action or field goes by the end of its name, which the program keeps unique."""

    table: str
    key: Mapping[str, FieldMatch | str]
    data: Mapping[str, Any] = field(default_factory=dict)
    action: str | None = None
    pipe: int = ALL_PIPES

    def identity(self) -> tuple[object, ...]:
        return (self.table, self.pipe, *sorted(self.key.items()))

    def satisfies(self, wanted: Entry) -> bool:
        """A read gives more fields than a write has to."""
        return self.action == wanted.action and wanted.data.items() <= self.data.items()

    def __str__(self) -> str:
        def show(fields: Mapping[str, Any]) -> list[str]:
            return [
                f"{name}={value[0]:#x}&{value[1]:#x}" if isinstance(value, tuple) else f"{name}={value}"
                for name, value in fields.items()
                if value != (0, 0)
            ]

        pipe = [] if self.pipe == ALL_PIPES else [f"pipe={self.pipe}"]
        result = [*([self.action] if self.action else []), *show(self.data)]
        return " ".join([self.table, *pipe, *show(self.key), *(["->", *result] if result else [])])


class Cells(NamedTuple):
    """Entries of one table, and the fields to read from each."""

    entries: Sequence[Entry]
    fields: Sequence[str]


class Connection(Protocol):
    """Each call is one request, in the order of its entries. One that fails does not hold back the rest."""

    def add(self, entries: Sequence[Entry]) -> None: ...

    def modify(self, entries: Sequence[Entry]) -> None: ...

    def delete(self, entries: Sequence[Entry]) -> None: ...

    def read(self, entries: Sequence[Entry], *, from_hw: bool = True) -> list[Entry]:
        """The same entries with their data."""

    def read_all(self, table: str, fields: Iterable[str] = ()) -> list[Entry]:
        """With only these fields, if any are named."""

    def has(self, table: str) -> bool:
        """Whether the loaded program has this table, which only some profiles do."""
