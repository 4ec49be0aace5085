"""What the guarantees paper's four policy sets cost."""

from __future__ import annotations

import time
from collections.abc import Iterator

from p4qos._bench.simulated import control_steps_s, discarding_recorder
from p4qos._policy.load import load_scenario
from p4qos._reproduce.experiment import Experiment, Row, Trial
from p4qos._services.guarantees.experiments.quality import four_classes
from p4qos._targets.sim import Simulation

_BOUNDS = [{"max_delay": "8ms", "max_loss": "1%"}, {"min_rate": "35Mbit"}, {}, {}]
_RATIOS = [{}, {}, *({"delay": f"2x c{k}", "loss": f"2x c{k}"} for k in (1, 2))]
#: With the paper's mean cycles to enqueue and dequeue a packet, at 1 GHz.
_SETS: dict[str, tuple[list[dict[str, str]], int]] = {
    "1, bounds and ratios": (
        [bounds | ratios for bounds, ratios in zip(_BOUNDS, _RATIOS, strict=True)],
        12380,
    ),
    "2, ratios": (_RATIOS, 11815),
    "3, bounds": (_BOUNDS, 4177),
    "4, neither": ([{}] * 4, 3651),
}
_MBITS = (13, 40, 30, 30)
_INTERVAL_S = 0.005
_FRAME_BYTES = 451


def _cost(trial: Trial) -> Iterator[Row]:
    steps = 100 if trial.quick else 2000
    traffic = [{"kind": "poisson", "rate": f"{mbit}Mbit", "size": f"{_FRAME_BYTES}B"} for mbit in _MBITS]
    packets = sum(_MBITS) * 1e6 / 8 / _FRAME_BYTES * steps * _INTERVAL_S
    for name, (promises, cycles) in _SETS.items():
        scenario = load_scenario(four_classes(promises, traffic, rate="100Mbit", buffer="200 packets"))
        simulation = Simulation(scenario, discarding_recorder(scenario))
        started = time.process_time()
        control_s = sum(control_steps_s(simulation, _INTERVAL_S, steps))
        switch_s = time.process_time() - started - control_s
        yield Row(f"Set {name}: per packet", f"{cycles / 1e3:.1f} µs", f"{switch_s / packets * 1e6:.2f} µs")
        yield Row(f"Set {name}: per control step", "", f"{control_s / steps * 1e6:.0f} µs")


COST = Experiment(
    "guarantees-cost",
    "The processing cost of the four policy sets",
    ("sim",),
    (
        "The paper timed a 1 GHz Pentium III; this is CPU time on this machine. Compare the sets, "
        "not the columns.",
        "A packet's time is both passes of the P4 program on the executor, with the simulator's "
        "sources and queues.",
        "The load is Poisson at 113 %, in the paper's mean packet of 451 bytes, with a step every 5 ms.",
    ),
    _cost,
)
