"""The two errors that reach a user, and the exit status of each."""

from __future__ import annotations

REINSTALL = "run `make`, or install p4qos again"


class Error(Exception):
    """A failure with a cause and, where one is known, a fix. It is shown without a traceback."""

    exit_status = 3

    def __init__(self, cause: str, *, fix: str = "", file: str = "", line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        text = f"{place}: {self.cause}" if place else self.cause
        return f"{text}\n  fix: {self.fix}" if self.fix else text


class InputError(Error):
    """Something that the user wrote or named cannot be used."""

    exit_status = 2


class RunError(Error):
    """A run could not start or go on."""
