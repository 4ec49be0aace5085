"""Parts a sample or a decision of several ports into one for each."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache, partial
from itertools import repeat
from typing import Any, TypeVar

from p4qos._laws.base import Decision, Guard, Relaxation, Sample

_T = TypeVar("_T", Sample, Decision, Guard)


def samples_by_port(sample: Sample, ports: int) -> list[Sample]:
    return [sample] if ports == 1 else _rows(sample, ports, {})


def decisions_by_port(decision: Decision, ports: int) -> list[Decision]:
    if ports == 1:
        return [decision]
    guards = _rows(decision._guard, ports, {}) if decision._guard else repeat(None)
    return _rows(decision, ports, {"relaxations": relaxations_by_port(decision, ports), "_guard": guards})


def relaxations_by_port(decision: Decision, ports: int) -> list[tuple[Relaxation, ...]]:
    relaxations: list[tuple[Relaxation, ...]] = [()] * ports
    for each in decision.relaxations:
        if 0 <= each.row < ports:
            relaxations[each.row] += (each,)
    return relaxations


def _rows(whole: _T, ports: int, given: Mapping[str, Iterable[Any]]) -> list[_T]:
    """A field without a port axis holds for every port.

    They are filled in a field at a time, by loops that stay in C. Their constructors would take as long as
    the law does.
    """
    kind: Any = type(whole)
    rows = list(map(object.__new__, repeat(kind, ports)))
    for name, assign in _assigners(kind):
        value = getattr(whole, name)
        values = given.get(name) or (value if getattr(value, "ndim", 0) == 2 else repeat(value))
        deque(map(assign, rows, values), maxlen=0)
    return rows


@cache
def _assigners(kind: Any) -> list[tuple[str, Any]]:
    """A law may return a subclass, with fields that are not slots."""

    def assign(name: str, row: object, value: object) -> None:
        object.__setattr__(row, name, value)

    names = [field.name for field in fields(kind)]
    return [(name, getattr(getattr(kind, name, None), "__set__", partial(assign, name))) for name in names]
