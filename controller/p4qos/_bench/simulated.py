"""Benchmarks that need no namespace. They count CPU time, which a busy machine disturbs least."""

from __future__ import annotations

import multiprocessing
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from p4qos._bench import workloads
from p4qos._bench.figures import Figure, Skipped
from p4qos._laws import law_for
from p4qos._laws.base import Decision, Sample
from p4qos._packets.described import described_frame
from p4qos._pipeline.program import load_program
from p4qos._policy.load import load_policy, load_scenario
from p4qos._policy.scenario import Cable, End, Host, Scenario, Topology
from p4qos._results.recorder import Recorder
from p4qos._results.tables import Columns
from p4qos._runs.classify import LOOP_IN, Place
from p4qos._runs.idle_switch import IdleSwitch
from p4qos._softswitch import circulate
from p4qos._targets.sim import Simulation

_GIGABIT = 1e9
_PORTS, _CLASSES = 64, 8
SIZE = f"{_PORTS} ports × {_CLASSES} classes"


class _Discard:
    def append(self, columns: Columns) -> None:
        pass


def discarding_recorder(scenario: Scenario) -> Recorder:
    """As in `p4qos run`, but for the files."""
    return Recorder(scenario, "sim", lambda _: _Discard())


def executor_rate_pps(quick: bool) -> float:
    policy = load_policy(workloads.ratio_policy(_GIGABIT, "10ms"))
    switch = IdleSwitch(policy, load_program(), Place("s1", 1, 2), protect_neighbours=True)
    frame = switch.addressed(described_frame(["dscp=2", f"length={workloads.FRAME_BYTES}"]).data)
    count = 50_000 if quick else 1_000_000
    started = time.process_time()
    forwarded = circulate(switch.executor.switch, frame, 1, LOOP_IN, count)
    return forwarded / (time.process_time() - started)


def executor(quick: bool) -> Iterator[Figure]:
    yield Figure("executor alone, both passes", executor_rate_pps(quick), "packets/s")


def sim(quick: bool) -> Iterator[Figure]:
    scenario = load_scenario(workloads.overload(_GIGABIT, "10ms", 1 if quick else 20))
    packets, seconds = timed_run(scenario)
    yield Figure("sim at 1 Gbit/s", packets / seconds, "packets/s", least=1e6)
    steps_s = control_steps_s(
        Simulation(scenario, discarding_recorder(scenario)), 0.010, 50 if quick else 500
    )
    yield Figure("control step, 4 classes", 1e6 * statistics.median(steps_s), "µs", most=300)


def scaling(quick: bool) -> Iterator[Figure | Skipped]:
    duration_s = 0.5 if quick else 10
    # A fresh process for each, or the first one's peak of memory would hide the second's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        (short_s, short_mb), (long_s, long_mb) = pool.map(_cost, (duration_s, 10 * duration_s))
    yield Figure("time for ten times the duration", long_s / short_s, "×", most=10)
    if short_mb is None or long_mb is None:
        yield Skipped("peak memory", "this system has no /proc")
    else:
        yield Figure(f"peak memory, {duration_s:g} s", short_mb, "MB")
        yield Figure(f"peak memory, {10 * duration_s:g} s", long_mb, "MB", most=300)


def law(quick: bool) -> Iterator[Figure]:
    scenario = many_ports()
    steps = 30 if quick else 300
    spent_s: dict[float, float] = {}  # by the time of the sample
    service = law_for(scenario.policy)

    class Timed(service):  # type: ignore[valid-type, misc]
        batched = service.batched

        def step(self, sample: Sample) -> Decision:
            started = time.process_time()
            decision: Decision = super().step(sample)
            spent_s[sample.time_s] = spent_s.get(sample.time_s, 0) + time.process_time() - started
            return decision

    whole_s = control_steps_s(Simulation(scenario, discarding_recorder(scenario), law=Timed), 0.010, steps)
    yield Figure(f"law, {SIZE}", 1e3 * statistics.median(spent_s.values()), "ms", most=2)
    yield Figure(f"whole control step, {SIZE}", 1e3 * statistics.median(whole_s), "ms", most=3)


def timed_run(scenario: Scenario) -> tuple[float, float]:
    """The packets offered and the CPU seconds, from loading the program to the verdicts."""
    started = time.process_time()
    program, recorder = load_program(), discarding_recorder(scenario)
    Simulation(scenario, recorder, program=program).finish()
    summary = recorder.finish(program.hash)
    seconds = time.process_time() - started
    judged = sum(each["offered_packets"] for each in summary["classes"].values())
    return judged * scenario.duration_s / (scenario.duration_s - scenario.warmup_s), seconds


def _cost(duration_s: float) -> tuple[float, float | None]:
    """A whole process's CPU seconds, and its peak memory in MB."""
    timed_run(load_scenario(workloads.overload(_GIGABIT, "10ms", duration_s)))
    return time.process_time(), peak_memory_mb()


def peak_memory_mb() -> float | None:
    """Of this process. Unlike `ru_maxrss`, it is not inherited from the parent."""
    status = Path("/proc/self/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(peak[1]) * 1024 / 1e6 if peak else None


def control_steps_s(simulation: Simulation, interval_s: float, count: int) -> list[float]:
    """Each step's cost, from sending the probes to the last write, with the series recorded."""
    costs_s = []
    for step in range(1, count + 1):
        simulation.run_until(step * interval_s - 1e-9)
        started = time.process_time()
        simulation.run_until(step * interval_s)
        costs_s.append(time.process_time() - started)
    return costs_s


def many_ports() -> Scenario:
    """One switch with a host on every port. Each host overloads the next one's port."""
    rate_bps = 20e6
    policy = workloads.ratio_policy(rate_bps, "10ms", _CLASSES)
    traffic = workloads.poisson_sources(rate_bps, _CLASSES)
    one = load_scenario({"policy": policy, "traffic": traffic, "duration": "10s", "warmup": "0s"})
    numbers = range(1, _PORTS + 1)
    topology = Topology(
        tuple(Host(f"h{n}", f"02:00:00:00:00:{n:02x}", f"10.0.0.{n}", f"fd00::{n}") for n in numbers),
        ("s1",),
        tuple(Cable(End(f"h{n}", 0), End("s1", n)) for n in numbers),
        tuple(End("s1", n) for n in numbers),
    )
    sources = [replace(each, src=f"h{n}", dst=f"h{n % _PORTS + 1}") for n in numbers for each in one.traffic]
    return replace(one, topology=topology, traffic=tuple(sources))
