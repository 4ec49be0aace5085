"""`--tofino-model`: steers the v1model program as a Tofino is steered, and shows it what a Tofino would.

Admission goes by the virtual queues of four pipes, every command is rounded to Tofino 1's steps, and a
snapshot is put together from reads that are made one after another.
"""

from __future__ import annotations

import random
from dataclasses import replace
from typing import Any

import numpy as np

from p4qos._control.commands import Commands, PipeCounts, Snapshot, SwitchLayout
from p4qos._control.meters import METERS
from p4qos._control.steering import Steering
from p4qos._pipeline import probes
from p4qos._pipeline.entities import Entity, MeterEntry
from p4qos._pipeline.probes import CLASS_COLUMNS, PipeReport, PortReport
from p4qos._pipeline.wire import BANKS, PIPE_SLOTS, PORTS_PER_PIPE
from p4qos._policy.model import Policy
from p4qos._targets.tofino.rounding import quantize

#: A snapshot's reads, in the driver's order: the arrivals, the other counters, the pipes, and the queues.
_ARRIVALS, _OTHERS, _PIPES, _QUEUES = range(4)
_READS = 4
_LONGEST_GAP = 0.12  # of the interval, from one read to the next
_ADMITTED, _BACKLOG, _LONGEST = map(CLASS_COLUMNS.index, ("admitted", "backlog", "delay_max_us"))


def with_pipes(layout: SwitchLayout) -> SwitchLayout:
    """Ports 1 to 16 are in pipe 0, 17 to 32 in pipe 1, and so on."""
    return replace(layout, pipes=tuple(sorted({(port - 1) // PORTS_PER_PIPE for port in layout.ports})))


class ModelSteering(Steering):
    def __init__(self, policy: Policy, layout: SwitchLayout, **options: Any) -> None:
        layout = with_pipes(layout)
        # A pipe's probe reads the first bank of slots.
        options |= {"gate": "meter", "banks": BANKS if len(layout.pipes) == 1 else 1}
        super().__init__(policy, layout, **options)
        self._chance = random.Random(layout.name)
        self._round = 0  # the newest that has begun to be answered
        self._answers: dict[tuple[int, int, int], PortReport | PipeReport] = {}  # by read, row and pipe

    def setup(self) -> Commands:
        return self._as_on_the_chip(super().setup())

    def change_policy(self, policy: Policy) -> Commands:
        self._round, self._answers = self._serial // _READS, {}  # what was asked before may lack some slots
        return super().change_policy(policy)

    def reads(self, now_s: float | None = None) -> list[tuple[float, list[bytes]]]:
        """Each read has a serial of its own."""
        reads = [(0.0, self.probes(now_s))]
        for read in range(1, _READS):
            if read == _PIPES:
                self._serial += 1
                rows, pipes = self.slots_read, self.layout.pipes
                asked = [probes.pipe_probe(row, pipe, self._serial) for row in rows for pipe in pipes]
            else:
                asked = self.probes()
            reads.append((self._chance.uniform(0, _LONGEST_GAP * self.interval_s), asked))
        return reads

    def on_report(self, payload: bytes, now_s: float) -> Commands:
        report, asked = probes.read_report(payload), self.slots_read
        if not isinstance(report, PortReport | PipeReport):
            return super().on_report(payload, now_s)
        own_round, read = divmod(report.serial - 1, _READS)
        if own_round < self._round or report.serial > self._serial or report.row not in asked:
            return Commands()
        if own_round > self._round:
            self._round, self._answers = own_round, {}
        if isinstance(report, PipeReport) != (read == _PIPES):
            return Commands()
        if isinstance(report, PortReport):
            if len(report.classes) != asked[report.row] * len(CLASS_COLUMNS) * 8:  # it was cut
                return Commands()
            self.switch_report = report.switch
            self._latency.answered(report.serial, now_s)
        self._answers[read, report.row, report.pipe if isinstance(report, PipeReport) else 0] = report
        if len(self._answers) < len(asked) * (_READS - 1 + len(self.layout.pipes)):
            return Commands()
        snapshot, self._answers = self._snapshot(tuple(asked)), {}
        self._round += 1
        return self._as_on_the_chip(self.on_snapshot(snapshot, now_s))

    def _snapshot(self, rows: tuple[int, ...]) -> Snapshot:
        answers: dict[tuple[int, int, int], Any] = self._answers
        read = np.zeros((_READS, len(rows), self._places, len(CLASS_COLUMNS)), np.uint64)
        for position, row in enumerate(rows):
            for which in (_ARRIVALS, _OTHERS, _QUEUES):
                values = np.frombuffer(answers[which, row, 0].classes, ">u8").reshape(-1, len(CLASS_COLUMNS))
                read[which, position, : len(values)] = values
        classes = read[_OTHERS]
        classes[..., _ADMITTED] = read[_ARRIVALS, ..., _ADMITTED]
        classes[..., _BACKLOG] = read[_QUEUES, ..., _BACKLOG]
        classes[..., _LONGEST] = read[..., _LONGEST].max(axis=0)  # each read clears it
        by_pipe = [[answers[_PIPES, row, pipe] for pipe in self.layout.pipes] for row in rows]
        levels = np.array([[each.virtual_backlog for each in line] for line in by_pipe], np.float64)
        offered = np.array([[each.offered_bytes for each in line] for line in by_pipe], np.uint32)
        time_us = answers[_ARRIVALS, rows[0], 0].switch.time_us
        return Snapshot(rows, time_us, classes, levels.sum(axis=1).tolist(), PipeCounts(levels, offered))

    def _as_on_the_chip(self, commands: Commands) -> Commands:
        """There, one write sets a meter in every pipe."""
        commands = quantize(commands)
        writes: list[Entity] = []
        for entity in commands.writes:
            if isinstance(entity, MeterEntry) and entity.meter in METERS:
                writes += [
                    replace(entity, index=pipe * PIPE_SLOTS + entity.index) for pipe in self.layout.pipes
                ]
            else:
                writes.append(entity)
        return replace(commands, writes=writes)
