"""The Tofino driver's CPU time, over gRPC to a stand-in in another process.

The stand-in forwards nothing. Its counters replay what `sim` counted at 64 overloaded ports, so the law
decides, and the driver writes, as much as they would for that traffic. Each port's load enters by all
four pipes.
"""

from __future__ import annotations

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection

import numpy as np

from p4qos._bench.figures import Figure
from p4qos._bench.simulated import SIZE, discarding_recorder, many_ports
from p4qos._bench.workloads import FRAME_BYTES
from p4qos._control.rows import samples_by_port
from p4qos._errors import RunError
from p4qos._laws.base import Decision, Sample
from p4qos._pipeline.wire import slot_of
from p4qos._policy.reading.tree import Place
from p4qos._policy.scenario import Scenario
from p4qos._targets.sim import Simulation
from p4qos._targets.tofino.chip import TOFINO1
from p4qos._targets.tofino.driver import Session, TofinoDriver
from p4qos._targets.tofino.entries import ALL_PIPES
from p4qos._targets.tofino.schema import Table
from p4qos._targets.tofino.site import Port, Site
from p4qos._targets.tofino.snapshots import DEPARTURES, DROPS, FATES
from p4qos._targets.tofino.stand_in import Server, StandIn
from p4qos._targets.tofino.stand_in.switch import PIPES

_GBPS = 100
_FILLING_S = 0.5  # until the buffers are full
_WARMUP_STEPS = 2  # in which the driver learns the layout of the answers


def tofino(quick: bool) -> Iterator[Figure]:
    scenario = many_ports()
    steps, interval_s = 2 if quick else 100, scenario.policy.interval_s
    samples = _simulated(scenario, 0.0 if quick else _FILLING_S, _WARMUP_STEPS + steps)
    dev_ports = [128 * (row % PIPES) + 4 * (row // PIPES) for row in range(len(samples[0]))]
    place = Place("bench", 1)
    ports = {n: Port(n, dev_port, _GBPS * 1e9, True, place) for n, dev_port in enumerate(dev_ports, 1)}
    with _stand_in(dev_ports, samples) as address:
        site = Site(address, TOFINO1, ports)
        steering = TofinoDriver(site).steering(scenario.policy, None, None)
        session = Session(site)
        with closing(session.connection):
            session.switch.install(steering.links, steering.setup())
            marks = []
            for step in range(_WARMUP_STEPS + steps):
                updates, started = session.switch.updates, time.process_time()
                snapshot = session.snapshots.take(steering.slots_read)
                histograms = session.histograms(steering.histogram_slots(), interval_s)
                session.digests(0.0)
                read = time.process_time()
                for histogram in histograms:
                    steering.on_histogram(histogram)
                now_s = step * interval_s  # the stand-in is too slow for the real time
                commands = steering.on_snapshot(snapshot._replace(time_us=round(now_s * 1e6)), now_s)
                decided = time.process_time()
                session.apply(commands)
                session.review(interval_s)
                written = time.process_time()
                marks.append(
                    (read - started, decided - read, written - decided, session.switch.updates - updates)
                )
    read_s, decide_s, write_s, entries = (
        sum(each) / steps for each in zip(*marks[_WARMUP_STEPS:], strict=True)
    )
    yield Figure(f"snapshot and its writes, {SIZE}", 1e3 * (read_s + write_s), "ms", most=20)
    yield Figure("of that, the snapshot", 1e3 * read_s, "ms")
    yield Figure("entries written in a step", entries, "entries")
    yield Figure("steering between the two", 1e3 * decide_s, "ms")


def _simulated(scenario: Scenario, skipped_s: float, steps: int) -> list[list[Sample]]:
    """By step and port."""
    samples = []

    def keep(ports: Sequence[str], sample: Sample, decision: Decision) -> None:
        samples.append(samples_by_port(sample, len(ports)))

    recorder = discarding_recorder(scenario)
    recorder.steps = keep  # type: ignore[method-assign]
    Simulation(scenario, recorder).run_until(skipped_s + steps * scenario.policy.interval_s)
    return samples[-steps:]


@contextmanager
def _stand_in(dev_ports: list[int], samples: list[list[Sample]]) -> Iterator[str]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, dev_ports, samples), daemon=True)
    process.start()
    theirs.close()
    try:
        try:
            address = ours.recv()
        except EOFError:
            raise RunError("the stand-in for a Tofino did not start") from None
        yield address
    finally:
        ours.close()
        process.join()


def _serve(parent: Connection, dev_ports: list[int], samples: list[list[Sample]]) -> None:
    """Until the parent closes the pipe."""
    server = Server(_Replay(dev_ports, samples))
    parent.send(server.address)
    parent.poll(None)
    server.stop()


class _Replay(StandIn):
    """Counts the next interval's traffic whenever a snapshot begins."""

    def __init__(self, dev_ports: list[int], samples: list[list[Sample]]) -> None:
        super().__init__(TOFINO1.name, dict.fromkeys(dev_ports, _GBPS))
        self._dev_ports = dev_ports
        self._steps = iter(samples)
        self._chance = np.random.default_rng(1)

    def execute(self, table: Table, operation: str) -> None:
        if table.short_name == "virtual_backlog":
            for row, sample in enumerate(next(self._steps)):
                self._count_port(row, sample)
        super().execute(table, operation)

    def _count_port(self, row: int, sample: Sample) -> None:
        size, pipe = FRAME_BYTES, row % PIPES
        cell = {"$REGISTER_INDEX": row}
        levels = self.read(self.schema.table("virtual_backlog"), ALL_PIPES, cell, from_hw=True)[1]["f1"]
        for entry, level in enumerate(levels):
            self.add_to_register(
                "virtual_backlog", row, entry, f1=int(sample.backlog_bytes.sum() / PIPES) - level
            )
        for place, sent in enumerate(sample.sent_packets.astype(int).tolist()):
            slot = slot_of(row, place)
            packets = self._chance.multinomial(int(sample.offered_packets[place]), [1 / PIPES] * PIPES)
            for entry, count in enumerate(packets.tolist()):
                self.add_to_register("offered_bytes", slot, entry, f1=count * size)
            self.count("admitted", slot, int(sample.admitted_bytes[place]) // size, size)
            for name, fate in DROPS.items():
                self.count("dropped", slot * FATES + fate, int(getattr(sample, name)[place]), size)
            self.count("departures", slot * FATES + DEPARTURES["sent"], sent, size)
            self.add_to_register(
                "delays", slot, pipe, sum_us=int(sample.delay_sum_s[place] * 1e6), packets=sent
            )
            self.add_to_register("delay_max_us", slot, pipe, f1=int(sample.delay_max_s[place] * 1e6))
            cells = int(sample.backlog_packets[place] * self.chip.frame_cells(size))
            self.queue("counter.queue", self._dev_ports[row], place)["usage_cells"] = cells
