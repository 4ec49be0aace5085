"""The speed of TCP on sim: beside ns-2, and with many flows. All of it is CPU time."""

from __future__ import annotations

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from p4qos._bench import ns2_script, workloads
from p4qos._bench.figures import Figure, Skipped
from p4qos._bench.simulated import peak_memory_mb, timed_run
from p4qos._policy.load import load_scenario
from p4qos._policy.scenario import Scenario

_RTT = "104ms-300ms"
_FEW, _MANY = 100, 10_000


def ns2(quick: bool) -> Iterator[Figure]:
    """ns-2's drop-tail queue has no controller. Ours samples even a FIFO, so the interval counts too."""
    duration_s = 7 if quick else 70
    seldom, usual = (
        load_scenario(workloads.drop_tail(100e6, 1000, _FEW, _RTT, duration_s, interval))
        for interval in ("100ms", "5ms")
    )
    theirs = ns2_script.run(seldom)
    their_pps = theirs.data_packets / theirs.cpu_s
    yield Figure(f"ns-2, {_FEW} flows at 100 Mbit/s", their_pps, "packets/s")
    for name, scenario in (("sampled every 100 ms", seldom), ("sampled every 5 ms", usual)):
        packets, seconds = timed_run(_whole(scenario))
        yield Figure(f"sim, {name}", packets / seconds, "packets/s")
        yield Figure(f"sim against ns-2, {name}", packets / seconds / their_pps, "×", least=1)


def flows(quick: bool) -> Iterator[Figure | Skipped]:
    duration_s = 4 if quick else 21
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        (few_s, _), (many_s, many_mb) = pool.map(_cost, (_FEW, _MANY), (duration_s, duration_s))
    yield Figure(f"a packet, {_FEW} flows at 1 Gbit/s", 1e6 * few_s, "µs")
    yield Figure(f"a packet, {_MANY:,} flows against {_FEW}", many_s / few_s, "×", most=2)
    if many_mb is None:
        yield Skipped("peak memory", "this system has no /proc")
    else:
        yield Figure(f"peak memory, {_MANY:,} flows", many_mb, "MB", most=500)


def _whole(scenario: Scenario) -> Scenario:
    """So that the packets of slow start are counted, and not estimated."""
    return replace(scenario, warmup_s=0.0)


def _cost(count: int, duration_s: float) -> tuple[float, float | None]:
    """The CPU seconds of a data packet, and the whole process's peak memory in MB."""
    scenario = workloads.drop_tail(1e9, 10_000, count, _RTT, duration_s, "100ms")
    packets, seconds = timed_run(_whole(load_scenario(scenario, ["traffic.0.cc=reno"])))
    return seconds / packets, peak_memory_mb()
