"""Hands a managed port's packets to the witness in order of arrival, although they end in another order."""

from __future__ import annotations

import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from numpy.typing import NDArray

from p4qos._control.witness import Packets

# As in softswitch/sim/log.h.
_WAITING = 3
RECORD = np.dtype(
    [
        ("arrival_s", "f8"),
        ("delay_s", "f8"),
        ("journey", "u8"),
        ("bytes", "u4"),
        ("traffic_class", "u1"),
        ("fate", "u1"),
        ("moved", "?"),
    ],
    align=True,
)
OUTCOME = np.dtype([("number", "u8"), ("delay_s", "f8"), ("fate", "u1")], align=True)

Records = NDArray[np.void]


@dataclass
class _Batch:
    first: int
    count: int
    waiting: int
    records: Records | int  # or where they are in the spill file
    outcomes: list[Records] = field(default_factory=list)


class PacketLog:
    """A starved packet holds up every later one, maybe to the end of the run. Those wait on disk."""

    def __init__(self, deliver: Callable[[Packets], None], most_held: int = 1 << 20) -> None:
        self._deliver = deliver
        self._most_held = most_held
        self._held = 0
        self._next = 0
        self._batches: deque[_Batch] = deque()
        self._unfinished: list[_Batch] = []
        self._spill: IO[bytes] | None = None

    def add(self, new_records: bytes, new_outcomes: bytes) -> None:
        outcomes = np.frombuffer(new_outcomes, OUTCOME)
        for batch in self._unfinished:
            numbers = outcomes["number"]
            mine = outcomes[(numbers >= batch.first) & (numbers < batch.first + batch.count)]
            if len(mine):
                batch.waiting -= len(mine)
                batch.outcomes.append(mine)
                self._settle(batch)
        if new_records:
            self._append(np.frombuffer(bytearray(new_records), RECORD))
        self._unfinished = [batch for batch in self._unfinished if batch.waiting]
        while self._batches and not self._batches[0].waiting:
            self._release(self._batches.popleft())
        if not self._batches:
            self.close()

    def close(self) -> None:
        if self._spill:
            self._spill.close()
            self._spill = None

    def _append(self, records: Records) -> None:
        waiting = int(np.count_nonzero(records["fate"] == _WAITING))
        batch = _Batch(self._next, len(records), waiting, records)
        self._next += len(records)
        if self._held < self._most_held:
            self._held += len(records)
        else:
            self._spill = self._spill or tempfile.TemporaryFile()  # noqa: SIM115
            batch.records = self._spill.seek(0, 2)
            self._spill.write(records.tobytes())
        self._batches.append(batch)
        self._unfinished.append(batch)

    def _settle(self, batch: _Batch) -> None:
        """Writes the outcomes into the records: at once in memory, and on disk when the last has come."""
        if batch.waiting and isinstance(batch.records, int):
            return
        records = self._load(batch)
        while batch.outcomes:
            outcomes = batch.outcomes.pop()
            rows = outcomes["number"] - batch.first
            records["delay_s"][rows] = outcomes["delay_s"]
            records["fate"][rows] = outcomes["fate"]
        if self._spill and isinstance(batch.records, int):
            self._spill.seek(batch.records)
            self._spill.write(records.tobytes())

    def _load(self, batch: _Batch) -> Records:
        if not isinstance(batch.records, int):
            return batch.records
        assert self._spill
        self._spill.seek(batch.records)
        return np.frombuffer(bytearray(self._spill.read(batch.count * RECORD.itemsize)), RECORD)

    def _release(self, batch: _Batch) -> None:
        records = self._load(batch)
        if not isinstance(batch.records, int):
            self._held -= batch.count
        columns = ("traffic_class", "bytes", "arrival_s", "delay_s", "fate", "moved", "journey")
        self._deliver(Packets(*(records[name] for name in columns)))
