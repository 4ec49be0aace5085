"""The tables and digests of a switch, from the JSON in which BF Runtime describes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar


class _Named(Protocol):
    @property
    def id(self) -> int: ...

    @property
    def name(self) -> str: ...


_T = TypeVar("_T", bound=_Named)


class Names(Generic[_T]):
    """Finds an item by its id, by its name, or by any end of its name that only one has."""

    def __init__(self, items: Iterable[_T] = ()) -> None:
        self.by_name = {item.name: item for item in items}
        self.by_id = {item.id: item for item in self.by_name.values()}
        self._found = dict(self.by_name)

    def __getitem__(self, name: str) -> _T:
        if name not in self._found:
            found = [item for full, item in self.by_name.items() if full.endswith(f".{name}")]
            if len(found) != 1:
                raise KeyError(f"{'several are' if found else 'none is'} called {name}")
            self._found[name] = found[0]
        return self._found[name]

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True


@dataclass(frozen=True)
class Field:
    id: int
    name: str
    kind: str  # "number", "bool", "string", or one that p4qos does not use
    bits: int = 0
    choices: tuple[str, ...] = ()
    repeated: bool = False
    read_only: bool = False
    match: str = "Exact"

    @property
    def size_bytes(self) -> int:
        return (self.bits + 7) // 8

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Group:
    """An action, with its table's own fields too, or a digest."""

    id: int
    name: str
    fields: Names[Field]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Table:
    id: int
    name: str
    kind: str
    size: int
    key: Names[Field]
    data: Names[Field]
    actions: Names[Group] = field(default_factory=Names)
    operations: tuple[str, ...] = ()

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Schema:
    def __init__(self, program: Mapping[str, Any], fixed: Mapping[str, Any]) -> None:
        """`fixed` has the tables that every program has, such as the traffic manager's."""
        self._own = Names(map(_table, program["tables"]))
        self.tables = Names([*self._own.by_name.values(), *map(_table, fixed["tables"])])
        self.digests = Names(
            Group(each["id"], each["name"], Names(_fields(each["fields"])))
            for each in program.get("learn_filters", ())
        )

    def table(self, name: str) -> Table:
        """A fixed table goes by its whole name, so that none is taken for one of the program's."""
        return self.tables.by_name.get(name) or self._own[name]

    def has(self, name: str) -> bool:
        return name in self.tables.by_name or name in self._own


def _table(table: Mapping[str, Any]) -> Table:
    data = _fields(table.get("data", ()))
    actions = (
        Group(action["id"], action["name"], Names(data + _fields(action.get("data", ()))))
        for action in table.get("action_specs", ())
    )
    return Table(
        table["id"],
        table["name"],
        table.get("table_type", ""),
        table.get("size", 0),
        Names(_fields(table.get("key", ()))),
        Names(data),
        Names(actions),
        tuple(table.get("supported_operations", ())),
    )


def _fields(listed: Iterable[Mapping[str, Any]]) -> list[Field]:
    """Without the containers and the fields that exclude each other, which p4qos does not use."""
    found = []
    for outer in listed:
        inner = outer.get("singleton", outer)
        if "type" not in inner:
            continue
        kind, bits = inner["type"]["type"], inner["type"].get("width", 0)
        if kind.startswith("uint"):
            bits = int(kind.removeprefix("uint"))
        found.append(
            Field(
                inner["id"],
                inner["name"],
                "number" if kind.startswith(("uint", "bytes")) else kind,
                bits,
                tuple(inner["type"].get("choices", ())),
                inner.get("repeated", False),
                outer.get("read_only", False),
                inner.get("match_type", "Exact"),
            )
        )
    return found
