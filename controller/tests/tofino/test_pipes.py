"""The guarantees on sim under `--tofino-model`, with a port's load entering by four pipes."""

from itertools import pairwise

import numpy as np
import pytest

from p4qos._control.overload import Admission, settle
from p4qos._control.pipes import Pipes
from p4qos._targets.sim import Simulation
from support import quality
from support.quality import Wires, chain, scenario
from support.simulated import Recording, record

# By class, and then by pipe.
EVEN = [[0.25] * 4] * 4
UNEVEN = [[0.7, 0.2, 0.07, 0.03]] * 4
LAST = [[0, 0, 0, 1]] * 4
APART = np.eye(4).tolist()

#: The buffer lasts eight intervals on the first link, and a tenth of one on the second.
SLOW = {"mbit": 20, "buffer": "200 packets"}
FAST = {"mbit": 1000, "buffer": "1ms", "control_latency": "2ms"}
OVERLOAD = (0.1, 0.4, 0.375, 0.375)


def shifting(link, loads, phases, phase_s):
    bound = "8ms" if link is SLOW else "100us"
    classes = [{"max_delay": bound, "max_loss": "1%"}, {"min_rate": "35%"}, *chain(2, 2, delay=2, loss=2)]
    sources = [
        (
            index,
            (
                load * part,
                {"from": f"h{pipe}", "start": f"{at * phase_s}s", "stop": f"{(at + 1) * phase_s}s"},
            ),
        )
        for at, phase in enumerate(phases)
        for index, load in enumerate(loads)
        for pipe, part in enumerate(phase[index], 1)
        if part
    ]
    seconds = len(phases) * phase_s
    return scenario(
        classes, [], sources=sources, seconds=seconds, interval="10ms", topology="four-pipes", **link
    )


def run(case):
    return quality.run(case, tofino_model=True)


def lowest_rate(wires, index, window_s):
    edges = np.arange(wires.start_s, wires.stop_s + 1e-9, window_s)
    return min(wires.between(*window).rate[index] for window in pairwise(edges))


@pytest.mark.parametrize(("link", "phase_s"), [(SLOW, 1.25), (FAST, 1.0)], ids=["slow", "fast"])
def test_bounds_and_ratios_hold_while_the_load_shifts(link, phase_s):
    wires = run(shifting(link, OVERLOAD, [EVEN, APART, LAST, UNEVEN], phase_s))
    assert wires.longest_s(0) < wires.case.policy.classes[0].max_delay_s
    assert wires.loss[0] == 0
    assert lowest_rate(wires, 1, phase_s / 5) > 0.35 * 0.98
    assert wires.worst("delay") < 0.05
    assert wires.worst("loss") < 0.05
    assert wires.rate.sum() > 0.99


def test_pipes_that_each_admit_as_if_alone_miss_the_loss_ratio_and_overfill_the_buffer(monkeypatch):
    monkeypatch.setattr(Pipes, "count", lambda *_: None)  # so each has the whole link
    wires = run(shifting(FAST, OVERLOAD, [EVEN, APART], 0.375))
    assert wires.worst("loss") > 0.2 or wires.worst("delay") > 0.2
    assert wires.delay_s @ wires.rate > 2e-3


def test_a_shift_on_a_link_with_room_drops_next_to_nothing():
    wires = run(shifting(FAST, (0.1, 0.3, 0.2, 0.2), [UNEVEN, LAST, APART], 0.125))
    assert wires.loss[:2].tolist() == [0, 0]
    assert wires.loss.max() < 0.005


@pytest.mark.parametrize(("link", "phase_s"), [(SLOW, 1.0), (FAST, 0.25)], ids=["slow", "fast"])
def test_bounds_hold_when_all_moves_into_the_smallest_pipe_of_a_dead_controller(link, phase_s):
    case, recording = shifting(link, (0.1, 0.3, 0.45, 0.45), [UNEVEN, LAST], phase_s), Recording()
    simulation = Simulation(case, recording, tofino_model=True)
    simulation.run_until(phase_s - 0.02)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    wires = Wires(recording.at(), case, phase_s, 2 * phase_s)
    assert wires.longest_s(0) < case.policy.classes[0].max_delay_s
    assert wires.loss[:2].tolist() == [0, 0]


def test_a_snapshot_is_not_of_one_instant():
    def unexplained_bytes(**options):
        samples = record(shifting(SLOW, (0.1, 0.3, 0.2, 0.2), [EVEN], 0.25), **options).samples["s1:3"]
        growth = np.diff([each.backlog_bytes for each in samples], axis=0)
        return np.abs(growth - [each.admitted_bytes - each.sent_bytes for each in samples[1:]]).sum()

    assert unexplained_bytes() == 0 < unexplained_bytes(tofino_model=True)


@pytest.mark.parametrize(
    ("offered", "admitted"),
    [
        ([30, 30, 30], [30, 30, 30]),
        ([40, 40, 35], [35, 30, 35]),  # the weights take it, and spare the reserve
        ([300, 40, 35], [65, 0, 35]),  # they cannot, so the limit takes the rest
    ],
)
def test_a_steady_overload_meets_the_weights_and_then_the_limit(offered, admitted):
    each, floor = np.ones(3), np.array([0, 0, 35.0])
    how = Admission(np.array([0.5, 1, 1]), 80 * each, 100 * each, each, np.inf * each, floor, floor)
    assert settle(np.array(offered, float), how, 100.0, np.array([5.0])).admitted == pytest.approx(admitted)
