"""Sets of header values, as ranges and as prefixes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Family = Literal[4, 6]
Ternary = tuple[int, int]  # (value, mask)
#: Inclusive (low, high) pairs. Empty means that the field is not tested.
Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class AddressRange:
    version: Family
    low: int
    high: int


def merge_ranges(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """The same values as sorted ranges that neither overlap nor touch."""
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(merged[-1][1], high))
        else:
            merged.append((low, high))
    return tuple(merged)


def prefixes(ranges: Iterable[tuple[int, int]], width: int) -> Iterator[Ternary]:
    """The fewest prefixes that cover exactly these values."""
    whole = 1 << width
    for low, high in merge_ranges(ranges):
        while low <= high:
            alignment = low & -low or whole
            size = min(alignment, 1 << (high - low + 1).bit_length() - 1)
            yield low, whole - size
            low += size
