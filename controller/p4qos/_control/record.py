"""What a switch holds, in the terms in which it is written to. Only what differs from it is sent."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from operator import eq
from typing import Generic, TypeVar

_T = TypeVar("_T")


class Record(Generic[_T]):
    """A driver notes each write that the switch took, and corrects the record by what it reads back."""

    def __init__(self, key: Callable[[_T], Hashable], satisfies: Callable[[_T, _T], bool] = eq) -> None:
        """`satisfies` takes what is held and what is wanted under one key."""
        self._key = key
        self._satisfies = satisfies
        self._held: dict[Hashable, _T] = {}

    def __iter__(self) -> Iterator[_T]:
        return iter(self._held.values())

    def has_key_of(self, item: _T) -> bool:
        return self._key(item) in self._held

    def changes(self, wanted: Iterable[_T]) -> list[_T]:
        """Those that have to be written. Of several with one key, the last counts."""
        return [
            item
            for key, item in self._by_key(wanted).items()
            if key not in self._held or not self._satisfies(self._held[key], item)
        ]

    def among(self, unwanted: Iterable[_T]) -> list[_T]:
        """What is held under the keys of these."""
        return [self._held[key] for key in self._by_key(unwanted) if key in self._held]

    def besides(self, wanted: Iterable[_T]) -> list[_T]:
        """What is held under any other key."""
        keys = self._by_key(wanted)
        return [item for key, item in self._held.items() if key not in keys]

    def note(self, items: Iterable[_T]) -> None:
        for item in items:
            self._held[self._key(item)] = item

    def forget(self, items: Iterable[_T]) -> None:
        for key in self._by_key(items):
            del self._held[key]

    def reset(self, found: Iterable[_T] = ()) -> None:
        """Nothing is known to be held but this."""
        self._held = self._by_key(found)

    def _by_key(self, items: Iterable[_T]) -> dict[Hashable, _T]:
        return {self._key(item): item for item in items}
