"""The guarantees on sim, with Tofino's admission and its rounding."""

from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.witness import DROPPED
from p4qos._targets.sim import Simulation
from p4qos._targets.tofino.rounding import quantize
from support import quality
from support.quality import Wires, chain, scenario
from support.simulated import Recording

TOFINO = {"gate": "meter", "quantize": quantize}
RATIOS = chain(4, delay=2, loss=2)
VOICE = {"max_delay": "8ms", "max_loss": "1%"}


def run(case, **options):
    return quality.run(case, **TOFINO | options)


def run_with_dead_controller(case, from_s):
    recording = Recording()
    simulation = Simulation(case, recording, **TOFINO)
    simulation.run_until(from_s)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    return Wires(recording.at(), case, from_s, case.duration_s)


def test_delay_and_loss_ratios_hold_on_a_full_link():
    wires = run(scenario(RATIOS, [0.3] * 4, seconds=10))
    assert wires.worst("delay") < 0.05
    assert wires.worst("loss") < 0.10
    assert wires.rate.sum() > 0.97


def test_a_delay_and_loss_bound_holds_where_fifo_misses_it():
    wires = run(scenario([VOICE, {}], [0.1, 1.1], seconds=4))
    assert wires.longest_s(0) < 0.008
    assert wires.loss[0] <= 0.01
    fifo = run(scenario([VOICE, {}], [0.1, 1.1], seconds=4, policy={"service": "fifo"}))
    assert fifo.delay_s[0] > 0.05
    assert fifo.loss[0] > 0.1


def test_a_floor_holds_where_fifo_would_give_less():
    wires = run(scenario([{"min_rate": "12Mbit"}, {}], [0.7, 1.05], seconds=5))
    assert wires.rate[0] > 0.6 * 0.98
    assert wires.rate.sum() > 0.97


def test_a_rate_ratio_holds_beside_a_class_outside_it():
    wires = run(scenario([{}, {"rate": "2x c0"}, {}], [0.5] * 3, seconds=8))
    assert wires.worst("rate") < 0.05
    assert wires.rate[2] > 0.25


def test_a_class_over_the_link_rate_is_capped_before_the_queue():
    case = scenario([{"max_delay": "8ms"}, {}], [1.2, 0.25], seconds=3)
    recording = Recording()
    Simulation(case, recording, **TOFINO).finish()
    samples = recording.samples["s1:3"]
    assert Wires(recording.at(), case, 0, 3).longest_s(0) <= 0.008
    assert sum(s.deadline_drops[0] for s in samples) < 0.005 * sum(s.sent_packets.sum() for s in samples)


def test_a_buffer_of_one_millisecond_is_steered_every_ten():
    classes = [
        {"max_delay": "100us", "max_loss": "1%"},
        {"min_rate": "3.5Gbit"},
        *chain(2, 2, delay=2, loss=2),
    ]
    loads = [(load, {"size": "1500B"}) for load in (0.1, 0.4, 0.375, 0.375)]
    case = scenario(classes, loads, mbit=10_000, buffer="1ms", interval="10ms", seconds=0.6)
    wires = run(case).between(0.2, 0.6)
    assert wires.longest_s(0) < 100e-6
    assert wires.loss[0] == 0
    assert wires.rate[1] > 0.35 * 0.98
    assert wires.worst("delay") < 0.05
    assert wires.worst("loss") < 0.10
    assert wires.rate.sum() > 0.97


@pytest.mark.parametrize("size", ["200B", "1500B"])
def test_a_buffer_in_packets_holds_that_many_of_any_size(size):
    case = scenario(
        [{}], [(1.3, {"size": size})], mbit=5, buffer="100 packets", seconds=6, policy={"service": "fifo"}
    )
    waiting = run(case).between(4, 6).delay_s[0] * 5e6 / 8 / int(size[:-1])
    assert 88 < waiting < 102


@pytest.mark.parametrize("error", [0.985, 1.015])
def test_the_controller_corrects_a_drain_that_is_off(error):
    def miscount(commands):
        def scaled(entity):
            if getattr(entity, "table", "") != "pace":
                return entity
            params = dict(entity.params)
            return replace(entity, params=tuple((params | {"drain": round(params["drain"] * error)}).items()))

        return replace(commands, writes=[scaled(entity) for entity in commands.writes])

    case = scenario([{}], [1.2], buffer="50ms", seconds=6, policy={"service": "fifo"})
    assert run(case, quantize=miscount).between(4, 6).delay_s[0] == pytest.approx(0.048, abs=0.004)
    unaided = Recording()
    simulation = Simulation(case, unaided, gate="meter", quantize=miscount)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    assert Wires(unaided.at(), case, 4, 6).delay_s[0] != pytest.approx(0.048, abs=0.02)


@pytest.mark.parametrize("size", ["64B", "1500B"])
def test_a_dead_controller_leaves_no_drops_on_a_link_with_room(size):
    overload = [(0.6, {"stop": "2s"})] * 2
    later = [(index, (0.25, {"start": "2.2s", "size": size})) for index in range(2)]
    case = scenario(chain(2, delay=2, loss=2), overload, sources=later, seconds=4)
    wires = run_with_dead_controller(case, 1.9)
    assert wires.between(1.9, 2).dropped.sum() > 0
    assert wires.between(2.2, 4).dropped.sum() == 0


def test_bounds_hold_with_a_dead_controller():
    case = scenario([VOICE, {"min_rate": "7Mbit"}, {}], [0.1, 0.4, (1.5, {"start": "1s"})], seconds=5)
    wires = run_with_dead_controller(case, 0.5).between(1.5, 5)
    assert wires.longest_s(0) < 0.008
    assert wires.loss[0] <= 0.01
    assert wires.rate[1] > 0.35 * 0.98


def test_a_wrap_of_the_clock_changes_little():
    case = scenario([{}], [1.2], buffer="50ms", seconds=3, policy={"service": "fifo"})
    recording = Recording()
    Simulation(case, recording, clock_start_s=2**32 * 1e-6 - 1.5, **TOFINO).finish()
    packets = recording.at()
    late = packets.delay_s[(packets.arrival_s > 1) & (packets.fate != DROPPED)]
    assert 0.03 < np.min(late) < np.max(late) < 0.058
