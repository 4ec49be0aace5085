"""Reads a file of numbers in columns, as programs and spreadsheets write one."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from p4qos._policy.reading import units
from p4qos._policy.reading.text import read_text
from p4qos._policy.reading.tree import Place, Problem, quote

MAX_DATA_BYTES = 32_000_000

_COMMENT = re.compile(r"(?:#|//|^%|^```)+")
_DATA = re.compile(r"""[\s"',;|]*[-+\u2212]?[.,]?[0-9]""")
_ENDS_IN_A_NUMBER = re.compile(r"[,;\t][0-9.]+$")  # under the headings, a row whose first cell is damaged
_BETWEEN_NUMBERS = re.compile(r"\s+(?=[-+\u2212.]?[0-9])")
_BETWEEN_NAMES = re.compile(r"\s+(?![\s(\[])")
_PLAIN = re.compile(r"[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Column:
    file: str
    heading: str  # empty if there is none
    cells: tuple[str, ...]
    lines: tuple[int, ...]

    def place(self, row: int) -> Place:
        return Place(self.file, self.lines[row])

    def is_named(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.heading, re.IGNORECASE))

    def stated_unit(self, read: Callable[[str], float]) -> float | None:
        """What a bare 1 stands for, if the heading says so, as in `time_ms` or `Rate (Mbit/s)`."""
        words = re.split(r"[\s_(\[\])]+", self.heading.strip(" )]"))
        for unit in ("/".join(words[-2:]), words[-1]):
            # In a heading, mbps is never tc's megabytes.
            unit = (
                re.sub(r"^([kmg])bps$", r"\1bit", unit.lower()) if unit.islower() or unit.isupper() else unit
            )
            try:
                return read(f"1 {unit}") if unit else None
            except Problem:
                continue
        return None

    def values(self, read: Callable[[str], float], unit: float | None, fix: str = "") -> list[float]:
        """A bare number is in `unit`, and `read` takes any other. `fix` says how to give a missing unit."""
        found: list[float] = []
        try:
            for cell in self.cells:
                if not cell:
                    raise Problem("a cell is empty", "fill it in, or remove the row")
                amount, written = (cell, "") if _PLAIN.fullmatch(cell) else units.split(cell, "12.5")
                if not written and unit is None and float(amount):
                    raise Problem(f"{quote(cell)} has no unit", fix)
                value = read(cell) if written else float(amount) * (unit or 0)
                if not math.isfinite(value):
                    raise Problem(f"{quote(cell)} is too large", "correct it")
                found.append(value)
        except Problem as problem:
            raise self.place(len(found)).error(problem.cause, problem.fix) from None
        return found


def read_columns(path: Path) -> list[Column]:
    """Comments, empty rows and columns, and whatever stands above the headings are passed over."""
    file, above = str(path), ""
    rows: dict[int, str] = {}
    for number, line in enumerate(read_text(path, MAX_DATA_BYTES).split("\n"), 1):
        text = _COMMENT.split(line, 1)[0].strip(" \xa0")
        if (
            (rows and text.strip("\t\"',;| "))
            or _DATA.match(text)
            or (above and _ENDS_IN_A_NUMBER.search(text))
        ):
            rows[number] = text
        elif not rows and line.strip("\t\"',;| "):
            above = text or _COMMENT.sub("", line).strip()
    if not rows:
        raise Place(file).error("holds no numbers", "check that this is the right file")
    first = next(iter(rows.values()))
    separator = _separator(first)
    width = len(_cells(first, separator, _BETWEEN_NUMBERS))
    table = []
    for number, text in rows.items():
        table.append(cells := _cells(text, separator, _BETWEEN_NUMBERS))
        if len(cells) != width:
            cause = f"{quote(text)} does not have the {width} columns of the first row"
            raise Place(file, number).error(cause, "correct the row, or put # in front of it")
    headings = _cells(above, separator, _BETWEEN_NAMES) if width > 1 else [above.strip("\t\"',; ")]
    named = zip(headings if len(headings) == width else [""] * width, zip(*table, strict=True), strict=True)
    return [Column(file, heading, cells, tuple(rows)) for heading, cells in named if any(cells)]


def _separator(row: str) -> str:
    """Empty for spaces. A comma between digits is a decimal one if something else separates the numbers."""
    if found := next((each for each in ";|" if each in row), ""):
        return found
    if "\t" in row.strip():
        return "\t" if '"' in row else ""
    return "," if "," in row and ('"' in row or not re.search(r"[^\s,]\s+[0-9]", row)) else ""


def _cells(row: str, separator: str, between: re.Pattern[str]) -> list[str]:
    if not separator:
        cells = row.split("\t") if between is _BETWEEN_NAMES and "\t" in row else between.split(row.strip())
    else:
        cells = next(csv.reader([row[:10_000]], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip().strip("\"'") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
