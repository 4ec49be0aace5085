"""The `p4qos` command: every failure becomes a message and an exit status."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from p4qos._errors import REINSTALL, Error
from p4qos._printable import printable_lines


def main(args: Sequence[str] | None = None) -> int:
    from p4qos._cli.app import build

    for stream in (sys.stdout, sys.stderr):
        # A class may be named in any script, whatever the terminal's encoding.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        build().main(args, prog_name="p4qos")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else _complain(stop.code)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as failure:
        if os.environ.get("P4QOS_DEBUG"):
            raise
        return _complain(failure)
    finally:
        signal.signal(signal.SIGTERM, before)
        _flush()
    return 0


def _terminate(number: int, _frame: FrameType | None) -> None:
    """Unwinds the stack, so that whatever was started is removed."""
    raise SystemExit(128 + number)


def _complain(failure: object) -> int:
    if failure is None:
        return 0
    while isinstance(failure, ExceptionGroup):
        failure = failure.exceptions[0]
    if isinstance(failure, Error):
        error = failure
    elif isinstance(failure, str):
        error = Error(failure)
    elif isinstance(failure, OSError):
        error = Error(failure.strerror or str(failure), file=str(failure.filename or ""))
    elif isinstance(failure, MemoryError):
        error = Error("out of memory", fix="use a shorter run or fewer flows")
    elif isinstance(failure, ImportError):
        error = Error(f"the installation is incomplete: {failure}", fix=REINSTALL)
    else:
        error = Error(
            f"internal error: {type(failure).__name__}: {failure}",
            fix="please report it, with what the same command prints under P4QOS_DEBUG=1",
        )
    print(printable_lines(f"error: {error}"), file=sys.stderr)
    return error.exit_status


def _flush() -> None:
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
