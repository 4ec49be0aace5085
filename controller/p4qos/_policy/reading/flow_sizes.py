"""Reads a file of flow sizes: a list of them, or a cumulative distribution."""

from __future__ import annotations

import math
import re
from pathlib import Path

from p4qos._policy.reading import units
from p4qos._policy.reading.columns import Column, read_columns
from p4qos._policy.reading.tree import quote
from p4qos._policy.scenario import FlowSizes

_MOST_BYTES = 2**50
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_SIZES = "size|byte|length|packet"
_SHARES = "cdf|cum|prob|share|frac|percent|%"
_FORMS = "give one size a row, or a size and the share of flows up to it, rising to 1 or to 100"
_UNIT = "say what it counts, as in `flow_sizes: {file: ..., unit: 1460B}`"


def read_flow_sizes(path: Path, unit_bytes: int | None) -> FlowSizes:
    columns = read_columns(path)
    if len(columns) == 1:
        return FlowSizes(path, _listed(columns[0], unit_bytes))
    sizes, shares = _size_and_share(columns, unit_bytes)
    sizes_bytes, up_to = _sizes_bytes(sizes, unit_bytes), shares.values(units.fraction, 1)
    for column, values in ((sizes, sizes_bytes), (shares, up_to)):
        if row := next((row for row in range(1, len(values)) if values[row] < values[row - 1]), 0):
            raise column.place(row).error(f"{quote(column.cells[row])} is less than the row above", _FORMS)
    if not any(math.isclose(up_to[-1], whole, rel_tol=1e-3) for whole in (1, 100)):
        raise shares.place(-1).error(f"the distribution ends at {quote(shares.cells[-1])}", _FORMS)
    if not sizes_bytes[-1]:
        raise sizes.place(-1).error("every flow is empty", _FORMS)
    return FlowSizes(path, tuple(sizes_bytes), tuple(each / up_to[-1] for each in up_to))


def _listed(column: Column, unit_bytes: int | None) -> tuple[float, ...]:
    if column.is_named("cdf|cumul"):
        raise column.place(0).error("the distribution has only one column", _FORMS)
    listed = _sizes_bytes(column, unit_bytes)
    if 0 in listed:
        raise column.place(listed.index(0)).error("a flow cannot be empty", "remove the row")
    return tuple(listed)


def _size_and_share(columns: list[Column], unit_bytes: int | None) -> tuple[Column, Column]:
    shares = [each for each in columns if each.is_named(_SHARES)]
    sizes = [each for each in columns if each not in shares and (len(columns) == 2 or each.is_named(_SIZES))]
    if len(sizes) == len(shares) == 1:
        return sizes[0], shares[0]
    if len(columns) > 3 or (len(columns) == 3 and len(set(columns[1].cells)) > 1):
        raise columns[0].place(0).error(f"has {len(columns)} columns", _FORMS)
    if len(columns) == 3 and unit_bytes is None:
        raise columns[0].place(0).error("with three columns, as for ns-2, a size may be in packets", _UNIT)
    return columns[0], columns[-1]


def _sizes_bytes(column: Column, unit_bytes: int | None) -> list[float]:
    usual = None if column.is_named("packet|pkt|segment|mss") else 1
    unit = unit_bytes or column.stated_unit(units.size_bytes) or usual
    found = column.values(units.size_bytes, unit, _UNIT)
    if unit == 1 and (cell := next(filter(_GROUPED.fullmatch, column.cells), None)):
        cause = f"{quote(cell)} is ambiguous: the point may mark thousands"
        raise column.place(column.cells.index(cell)).error(cause, "write whole bytes with digits alone")
    if max(found) > _MOST_BYTES:
        row = found.index(max(found))
        raise column.place(row).error(
            f"{quote(column.cells[row])} is too large", "check the row and the unit"
        )
    return found
