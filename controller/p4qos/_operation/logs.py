"""The log, as text or as JSON lines. A reader that stalls loses lines, and never holds up steering."""

from __future__ import annotations

import json
import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from p4qos._printable import printable

_MOST_WAITING_LINES = 10_000
_FLUSH_S = 2.0
_STANDARD = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


def as_text(record: logging.LogRecord) -> str:
    fields = _fields(record)
    place = ":".join(str(fields[name]) for name in ("switch", "port") if name in fields)
    message = record.getMessage().replace("\n  fix: ", "; fix: ")
    when = datetime.fromtimestamp(record.created).isoformat(" ", "milliseconds")
    return printable(f"{when} {record.levelname.lower():7} {f'{place}: ' if place else ''}{message}")


def as_json(record: logging.LogRecord) -> str:
    when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    line = {"time": when, "level": record.levelname.lower(), **_fields(record)}
    return json.dumps({**line, "message": record.getMessage()}, default=str)


class _Handler(logging.Handler):
    def __init__(self, records: queue.Queue[logging.LogRecord | None]) -> None:
        super().__init__()
        self._records = records

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._records.put_nowait(record)


@contextmanager
def logging_to(write: Callable[[str], None], form: Callable[[logging.LogRecord], str]) -> Iterator[None]:
    records: queue.Queue[logging.LogRecord | None] = queue.Queue(_MOST_WAITING_LINES)

    def copy() -> None:
        while (record := records.get()) is not None:
            with suppress(OSError):  # a full disk or a closed pipe is no reason to stop steering
                write(form(record))

    log, handler = logging.getLogger("p4qos"), _Handler(records)
    level = log.level
    writer = threading.Thread(target=copy, name="log", daemon=True)
    writer.start()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)
        with suppress(queue.Full):
            records.put_nowait(None)
        writer.join(_FLUSH_S)
