"""Tables of results: streamed to CSV or kept in memory, and read back as numpy columns."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from p4qos._errors import InputError

Table = dict[str, NDArray[Any]]

#: Each column's decimal places, a multiple of three; None for text.
Layout = Mapping[str, int | None]

_MEASURED: Layout = {
    "time_s": 6,
    "port": None,
    "class": None,
    "interval_s": 6,
    "offered_packets": 0,
    "sent_packets": 0,
    "dropped_packets": 0,
    "marked_packets": 0,
    "offered_bps": 0,
    "throughput_bps": 0,
    "delay_mean_s": 9,
    "delay_max_s": 9,
}
LAYOUTS: dict[str, Layout] = {
    "packets": {"class": None, "bytes": 0, "arrival_s": 9, "delay_s": 9, "fate": None},
    "flows": {
        "flow": None,
        "source": 0,
        "kind": None,
        "class": None,
        "goodput_bps": 0,
        "loss": 6,
        "delay_mean_s": 9,
        "completion_s": 6,
        "mos": 3,
        "bytes": 0,
        "start_s": 6,
        "stop_s": 6,
    },
    "series": {
        **_MEASURED,
        "backlog_packets": 0,
        "backlog_bytes": 0,
        "priority": 0,
        "assured_bps": 0,
        "share_bps": 0,
        "drop_weight": 6,
        "cap_bytes": 0,
        "deadline_s": 9,
        "flow_time_s": 6,
        "path_delay_s": 9,
        "path_loss": 9,
    },
    "timeline": {**_MEASURED, "charged_bps": 0},
    "delays": {"port": None, "class": None, "delay_s": 9, "share_above": 12},
}
#: By table, the columns that older results lack. They are read as empty.
_ADDED = {
    "flows": ("bytes", "start_s", "stop_s"),
    "series": ("path_delay_s", "path_loss"),
    "timeline": ("charged_bps",),
}


@dataclass(frozen=True)
class Labels:
    """A text column: row i holds `names[codes[i]]`."""

    codes: NDArray[np.integer[Any]]
    names: Sequence[str]


Columns = Mapping[str, NDArray[Any] | Labels]


class Sink(Protocol):
    def append(self, columns: Columns) -> None: ...


class MemorySink:
    def __init__(self, layout: Layout) -> None:
        self._chunks: dict[str, list[NDArray[Any]]] = {
            name: [np.array([], dtype=_dtype(places))] for name, places in layout.items()
        }

    def append(self, columns: Columns) -> None:
        for name, chunks in self._chunks.items():
            column = columns[name]
            if isinstance(column, Labels):
                chunks.append(np.array(column.names)[column.codes])
            else:
                chunks.append(column.astype(np.float64))

    def table(self) -> Table:
        return {name: np.concatenate(chunks) for name, chunks in self._chunks.items()}


def _dtype(places: int | None) -> type:
    return np.str_ if places is None else np.float64


# A spreadsheet runs a cell that starts like a formula, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_table(path: Path, layout: Layout) -> Table:
    """Numbers come back as floats, with NaN for an empty field."""
    fix = "repeat the run with `p4qos run summary.json`"
    chunks, added = MemorySink(layout), _ADDED.get(path.stem, ())
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file)
            header = next(reader, [])
            if missing := [name for name in layout if name not in (*header, *added)]:
                raise ValueError(f"it has no column {missing[0]}")
            rows = filter(None, reader)
            while block := [row for _, row in zip(range(1 << 16), rows, strict=False)]:
                if any(len(row) != len(header) for row in block):
                    raise ValueError("a row has the wrong number of fields")
                fields = dict.fromkeys(added, ("",) * len(block))
                fields.update(zip(header, zip(*block, strict=True), strict=True))
                chunks.append({name: _parse(fields[name], places) for name, places in layout.items()})
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path), fix=fix) from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"is damaged: {error}", file=str(path), fix=fix) from None
    return chunks.table()


def _parse(fields: Sequence[str], places: int | None) -> NDArray[Any] | Labels:
    if places is not None:
        return np.array([float(field or "nan") for field in fields])
    names, codes = np.unique(np.array(fields), return_inverse=True)
    return Labels(codes, [_from_text(name) for name in names.tolist()])
