"""Mends the samples of a port that has one of Linux's own queues.

The registers take a class for a FIFO, and see neither that queue's drops nor its marks. So those and the
backlog come from the wires. These do not show when a packet was dropped: it counts as dropped on arrival.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p4qos._control.witness import DROPPED, MARKED, Packets
from p4qos._lab.observer import PortRecords
from p4qos._laws.base import Decision, Floats, Sample


class Recount:
    def __init__(self, port: PortRecords) -> None:
        self._port = port
        self._steps: list[tuple[Sample, Decision]] = []
        self._batches: list[Packets] = []

    def hold(self, sample: Sample, decision: Decision) -> None:
        """Until the fates of its packets are known."""
        self._steps.append((sample, decision))

    def add(self, packets: Packets) -> None:
        self._batches.append(packets)

    def steps(self) -> Iterator[tuple[Sample, Decision]]:
        ends_s, in_force = np.array([sample.time_s for sample, _ in self._steps]), self._port.in_force
        # By step and class, with a last row for what came after them all.
        dropped, marked, packets, octets = np.zeros((4, len(ends_s) + 1, len(in_force.names)))
        for batch in self._batches:
            classes = self._port.queued_in(
                batch.traffic_class, batch.moved, in_force.stage_at(batch.arrival_s)
            )
            came = ends_s.searchsorted(batch.arrival_s), classes
            left = ends_s.searchsorted(batch.arrival_s + np.nan_to_num(batch.delay_s)), classes
            np.add.at(dropped, came, batch.fate == DROPPED)
            np.add.at(marked, left, batch.fate == MARKED)
            sizes: Floats = in_force.charged(batch.size_bytes.astype(np.float64), batch.arrival_s)
            for level, amount in ((packets, np.ones(len(sizes))), (octets, sizes)):
                np.add.at(level, came, amount)
                np.subtract.at(level, left, amount)
        packets, octets = packets.cumsum(axis=0), octets.cumsum(axis=0)
        for at, (sample, decision) in enumerate(self._steps):
            counts = replace(sample, dropped_packets=dropped[at], marked_packets=marked[at])
            levels = replace(counts, backlog_packets=packets[at], backlog_bytes=octets[at])
            yield replace(levels, host_drops=np.zeros(len(in_force.names))), decision
