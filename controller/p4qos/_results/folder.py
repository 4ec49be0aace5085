"""Writes into a results folder so that a file is whole or absent, and earlier results stay as they were."""

from __future__ import annotations

import errno
import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from p4qos._errors import InputError, RunError
from p4qos._results.schema import Summary
from p4qos._results.tables import LAYOUTS

RUN_FILES = ("summary.json", "report.html", *(f"{name}.csv" for name in LAYOUTS))
_STAGE = ".p4qos-partial"
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ELSEWHERE = "name another folder with --out"


def default_folder(name: str) -> Path:
    """A new name under ./results, even for two runs that start in the same second."""
    return Path("results", f"{file_name(name)}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")


def file_name(text: str) -> str:
    return "".join(c if c.isalnum() or c in "-_" else "-" for c in text)[:48].strip("-") or "run"


def summary_bytes(summary: Summary) -> bytes:
    return json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into an error that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno in _FULL:
            fix = f"free some space, or {_ELSEWHERE}"
            raise RunError(f"the disk is full ({error.strerror})", file=str(path), fix=fix) from None
        raise RunError(f"cannot be written: {error.strerror}", file=str(path), fix=_ELSEWHERE) from None


@contextmanager
def claimed(folder: Path, results: Sequence[str] = ()) -> Iterator[None]:
    """Makes the folder, and keeps other commands out of it. It must hold none of the files in `results`."""
    with ExitStack() as stack:
        try:
            for made in [path for path in (folder, *folder.parents) if not path.exists()][::-1]:
                made.mkdir(exist_ok=True)
                _give_to_user(made)
                stack.callback(_remove_if_empty, made)
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            if error.errno in _FULL:
                with writing(folder):
                    raise
            cause = f"cannot be used as a folder: {error.strerror}"
            raise InputError(cause, file=str(folder), fix=_ELSEWHERE) from None
        stack.callback(os.close, handle)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another run is writing there", file=str(folder), fix=_ELSEWHERE) from None
        except OSError:
            pass  # some network file systems have no locks
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError("you may not write there", file=str(folder), fix=_ELSEWHERE)
        if held := [name for name in results if os.path.lexists(folder / name)]:
            fix = f"{_ELSEWHERE}, or remove this one"
            raise InputError(f"already holds results ({held[0]})", file=str(folder), fix=fix)
        yield


class Stage:
    """Files that appear in the folder only on `publish`, in the order in which they were opened."""

    def __init__(self, folder: Path) -> None:
        """The folder must have been claimed."""
        self._folder, self._path = folder, folder / _STAGE
        self._files: dict[str, BinaryIO] = {}

    def __enter__(self) -> Stage:
        shutil.rmtree(self._path, ignore_errors=True)  # left by a run that was killed
        with writing(self._folder):
            self._path.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._files.values():
            with suppress(OSError):
                file.close()
        shutil.rmtree(self._path, ignore_errors=True)

    def open(self, name: str) -> BinaryIO:
        self._files[name] = (self._path / name).open("wb")
        return self._files[name]

    def publish(self) -> None:
        for file in self._files.values():
            file.flush()
            os.fsync(file.fileno())
        for name in self._files:
            _give_to_user(self._path / name)
            (self._path / name).rename(self._folder / name)


def replace_file(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _give_to_user(partial)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def remove_run(folder: Path) -> None:
    """Only the files that a run writes, and the folder if they were all that it held."""
    for name in RUN_FILES:
        (folder / name).unlink(missing_ok=True)
    _remove_if_empty(folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _give_to_user(path: Path) -> None:
    """Under sudo, results belong to whoever typed the command."""
    if os.geteuid() == 0:
        with suppress(KeyError, ValueError, OSError):
            os.lchown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))
