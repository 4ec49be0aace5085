"""A folder of submissions, and the CSV file of their marks."""

from __future__ import annotations

import codecs
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Outcome
from p4qos._course.handout import lab_in
from p4qos._course.submission import is_clutter
from p4qos._errors import InputError
from p4qos._printable import printable
from p4qos._results.folder import replace_file
from p4qos._results.tables import as_text
from p4qos._results.tidy import csv_bytes

HEADINGS = ("submission", "lab", "target", "status", "score", "problems")
_LONGEST_CELL = 2000
# Where a spreadsheet may find a formula: it may trim spaces, take wide signs, or split a row at semicolons.
_BEFORE_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")


def submissions_in(lab: Lab, folder: Path) -> list[Path]:
    """Every entry gets a row, so that nobody goes missing unnoticed. A CSV file is a roster, or marks."""
    fix = "name a folder that holds a folder, a zip archive or a file for each student"
    try:
        entries = sorted(folder.iterdir(), key=lambda path: (path.name.casefold(), path.name))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(folder), fix=fix) from None
    if lab_in(folder) == lab and (folder / lab.files[0]).exists():
        raise InputError("is one student's folder", file=str(folder), fix=f"use `p4qos lab check`, or {fix}")
    found = [path for path in entries if not is_clutter(path.name) and path.suffix.casefold() != ".csv"]
    if not found:
        raise InputError("holds no submission", file=str(folder), fix=fix)
    return found


def seed_of(submissions: Sequence[Path]) -> int:
    """The same whenever this folder is graded, and unknown to a student."""
    return zlib.crc32(b"/".join(os.fsencode(path.name) for path in submissions))


def require_writable(out: Path, *, replace: bool) -> None:
    """Before the work starts. An earlier file may hold the instructor's own marks."""
    fix = "name another file with --out"
    if out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise InputError("cannot be written", file=str(out), fix=fix)
    if out.exists() and not replace:
        raise InputError("already exists", file=str(out), fix=f"{fix}, or give --force to replace it")


def write_grades(lab: Lab, outcomes: Mapping[Path, Outcome], out: Path) -> None:
    rows = [
        (_cell(path.name), lab.slug, "sim", outcome.status, outcome.score, _cell(_problems(outcome)))
        for path, outcome in outcomes.items()
    ]
    # Without the mark, Excel reads a name with an accent in the local code page.
    content = csv_bytes(HEADINGS, rows)
    replace_file(out, content if content.isascii() else codecs.BOM_UTF8 + content)


def _cell(text: str) -> str:
    """What a student wrote. `csv_bytes` escapes a plain formula at the start itself."""
    text = printable(text)
    return _BEFORE_FORMULA.sub(lambda at: "'" if at.start() or as_text(text) == text else "", text)


def _problems(outcome: Outcome) -> str:
    missed = (": ".join(filter(None, (each.goal, each.seen))) for each in outcome.findings if not each.met)
    return " ".join(" | ".join(filter(None, (*missed, outcome.cause))).split())[:_LONGEST_CELL]
