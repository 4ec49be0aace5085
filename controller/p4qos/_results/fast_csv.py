"""Writes CSV at millions of rows a second."""

from __future__ import annotations

import functools
import re
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from p4qos._results.tables import Columns, Labels, Layout, as_text

_PAD = b"\xff"


class CsvSink:
    """Formats whole columns at once, since Python's own formatting would be slower than the simulator.

    A row is built from four-byte cells, each a separator and three digits. Bytes that are not needed hold
    0xFF, which UTF-8 never does, and are deleted at the end. NaN is an empty field.
    """

    def __init__(self, layout: Layout, file: BinaryIO) -> None:
        self._layout = layout
        self._file = file
        file.write(",".join(layout).encode() + b"\n")

    def append(self, columns: Columns) -> None:
        cells: list[NDArray[np.uint32]] = []
        for name, places in self._layout.items():
            column, separator = columns[name], b"," if cells else b""
            if isinstance(column, Labels):
                cells += _text_cells(column, separator)
            else:
                cells += _number_cells(column, places or 0, separator)
        cells.append(np.full(len(cells[0]), _cell(b"\n"), dtype=np.uint32))
        self._file.write(np.array(cells).T.tobytes().translate(None, _PAD))


def _cell(text: bytes) -> np.uint32:
    cell: np.uint32 = np.frombuffer(text.ljust(4, _PAD), dtype=np.uint32)[0]
    return cell


@functools.cache
def _digits(prefix: bytes, units: bool) -> NDArray[np.uint32]:
    """The cells for 0-999: first with leading zeros, then without. Only the units show a lone zero."""
    texts = [b"%03d" % n for n in range(1000)] + [b"%d" % n if n or units else b"" for n in range(1000)]
    return np.frombuffer(b"".join((prefix + text).ljust(4, _PAD) for text in texts), dtype=np.uint32)


def _number_cells(values: NDArray[Any], places: int, separator: bytes) -> list[NDArray[np.uint32]]:
    scaled = np.rint(np.abs(values) * 10.0**places)
    odd = np.flatnonzero(~(scaled < 9e18))
    scaled[odd] = 0
    rest = scaled.astype(np.int64)
    fraction = places // 3
    count = max(fraction + 1, (len(str(rest.max(initial=0))) + 2) // 3)
    negative = (values < 0) & (rest > 0)
    signed = bool(negative.any())
    cells = []
    for group in range(count):
        above = rest // 1000
        digits = rest - above * 1000
        if group < fraction:
            cells.append(_digits(b"." if group == fraction - 1 else b"", True).take(digits))
        else:
            prefix = separator if group == count - 1 and not signed else b""
            cells.append(_digits(prefix, group == fraction).take(digits + 1000 * (above == 0)))
        rest = above
    if signed:
        cells.append(np.where(negative, _cell(separator + b"-"), _cell(separator)))
    if len(odd):
        for cell in cells:
            cell[odd] = _cell(b"")
        cells[-1][odd] = np.where(np.isnan(values[odd]), _cell(separator), _cell(separator + b"inf"))
    return cells[::-1]


def _text_cells(column: Labels, separator: bytes) -> list[NDArray[np.uint32]]:
    fields = [separator + _quoted(as_text(name)).encode(errors="replace") for name in column.names]
    width = max((len(field) + 3) // 4 for field in [b" ", *fields])
    padded = b"".join(field.ljust(4 * width, _PAD) for field in fields)
    codes = column.codes.astype(np.intp)
    return [cell.take(codes) for cell in np.frombuffer(padded, dtype=np.uint32).reshape(-1, width).T]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search('[",\r\n]', text) else text
