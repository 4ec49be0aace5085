"""P4Runtime's numbers, and the objects of a P4Info by their ids."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

from finsy.proto import p4i
from grpc import StatusCode

from p4qos._targets.embedded.refusal import Refusal, invalid


def decode(value: bytes, bitwidth: int, name: str) -> int:
    number = int.from_bytes(value)
    if not value:
        raise invalid(f"{name} is an empty byte string")
    if number >> bitwidth:
        raise invalid(f"{name} does not fit in {bitwidth} bits")
    return number


class _Described(Protocol):
    @property
    def preamble(self) -> p4i.Preamble: ...


T = TypeVar("T", bound=_Described)


class Catalogue(Generic[T]):
    def __init__(self, kind: str, objects: Iterable[T]) -> None:
        self._kind = kind
        self._by_id = {each.preamble.id: each for each in objects}

    def __getitem__(self, identifier: int) -> T:
        if identifier == 0:
            raise invalid(f"the {self._kind} id is not set")
        if identifier not in self._by_id:
            raise Refusal(StatusCode.NOT_FOUND, f"the P4Info has no {self._kind} with id {identifier}")
        return self._by_id[identifier]

    def select(self, identifier: int) -> list[T]:
        """In a Read, id 0 means all of them."""
        return [self[identifier]] if identifier else list(self._by_id.values())
