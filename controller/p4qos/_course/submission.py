"""Copies what a lab judges out of a submission, which is a folder, a zip archive or a single file."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from p4qos._course.catalogue import Lab
from p4qos._course.handout import lab_in
from p4qos._errors import InputError
from p4qos._policy.reading.files import MAX_SUMMARY_BYTES
from p4qos._policy.reading.text import decode, too_large

_DEEPEST = 6

Opener = Callable[[], IO[bytes]]


def gather(lab: Lab, submission: Path, into: Path) -> None:
    """The lab's files are written as UTF-8 under their own names."""
    try:
        members = dict(_members(lab, submission))
        for name in lab.files:
            text = decode(_read(name, members[_choose(name, list(members))]), name)
            (into / name).write_text(text, encoding="utf-8")
    except (OSError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"the submission cannot be read: {cause}", fix="hand it in again") from None


def is_clutter(name: str) -> bool:
    """What editors and archivers leave behind. `..` is among them, so no name leads out of a folder."""
    return name.startswith((".", "/")) or name in ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _members(lab: Lab, submission: Path) -> Iterator[tuple[PurePath, Opener]]:
    if submission.is_dir():
        for parent, folders, names in os.walk(submission):
            here = Path(parent).relative_to(submission)
            wanted = (name for name in folders if not is_clutter(name) and len(here.parts) < _DEEPEST)
            folders[:] = [name for name in wanted if lab_in(Path(parent, name)) in (None, lab)]
            for name in names:
                if not is_clutter(name) and Path(parent, name).is_file():
                    yield here / name, partial(_open, Path(parent, name))
    elif submission.suffix.casefold() == ".zip":
        archive = zipfile.ZipFile(submission)
        for entry in archive.infolist():
            path = PurePath(entry.filename.replace("\\", "/"))
            if not entry.is_dir() and not any(map(is_clutter, path.parts)):
                yield path, partial(archive.open, entry)
    elif submission.is_file():
        suffix = PurePath(_plain(submission.name)).suffix
        for name in lab.files:
            if name.endswith(suffix or name):
                yield PurePath(name), partial(_open, submission)


def _plain(name: str) -> str:
    name = name.casefold().removesuffix(".txt")
    return name.removesuffix(".yml") + ".yaml" if name.endswith(".yml") else name


def _choose(name: str, paths: list[PurePath]) -> PurePath:
    """The one nearest to the top, and among those the one that is spelled exactly."""
    ranks = {path: (len(path.parts), path.name != name) for path in paths if _plain(path.name) == name}
    if not ranks:
        raise InputError(f"{name} is missing", fix="keep the names of the files that `p4qos lab start` made")
    best = sorted(path for path, rank in ranks.items() if rank == min(ranks.values()))
    if len(best) > 1:
        raise InputError(f"there is both {best[0]} and {best[1]}", fix=f"keep one {name}")
    return best[0]


def _read(name: str, opener: Opener) -> bytes:
    with opener() as stream:
        data = stream.read(MAX_SUMMARY_BYTES + 1)
    if len(data) > MAX_SUMMARY_BYTES:
        raise too_large(name, MAX_SUMMARY_BYTES)
    return data
