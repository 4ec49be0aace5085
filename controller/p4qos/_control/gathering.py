"""Joins the reports that answer one round of probes into a snapshot."""

from __future__ import annotations

import numpy as np

from p4qos._control.commands import Snapshot
from p4qos._pipeline.probes import CLASS_COLUMNS, PortReport

_BIG_ENDIAN = np.dtype(">u8")


class Gathering:
    """Late, doubled and cut reports are ignored."""

    def __init__(self, rows: tuple[int, ...], slots: int) -> None:
        self._rows = rows
        self._shape = (len(rows), slots, len(CLASS_COLUMNS))
        self._report_bytes = slots * len(CLASS_COLUMNS) * 8
        self._serial = 0  # the newest that has been seen
        self._awaited: dict[int, int] = {}  # the position of each row that has yet to answer that serial
        self._positions = {row: position for position, row in enumerate(rows)}
        self._classes = [b""] * len(rows)
        self._levels = [0] * len(rows)

    def add(self, report: PortReport) -> Snapshot | None:
        """The snapshot, once each row has answered the same probe."""
        if report.serial > self._serial:
            self._serial, self._awaited = report.serial, self._positions.copy()
        if report.serial < self._serial or len(report.classes) != self._report_bytes:
            return None
        if (position := self._awaited.pop(report.row, None)) is None:
            return None
        self._classes[position], self._levels[position] = report.classes, report.switch.virtual_backlog
        if self._awaited:
            return None
        classes = np.ndarray(self._shape, _BIG_ENDIAN, b"".join(self._classes))
        return Snapshot(self._rows, report.switch.time_us, classes, tuple(self._levels))
