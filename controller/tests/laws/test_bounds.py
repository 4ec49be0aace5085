import numpy as np
import pytest

import p4qos
from p4qos._services.guarantees.law import Guarantees
from p4qos._targets.sim import Simulation
from support.fake_switch import sample
from support.quality import Wires, chain, run, scenario
from support.simulated import Recording

VOICE = {"max_delay": "8ms", "max_loss": "1%"}


def test_bounds_hold_beside_ratios_and_fifo_misses_them():
    classes = [VOICE, *chain(3, first=1, delay=4, loss=2)]
    wires = run(scenario(classes, [0.26, 0.3, 0.3, 0.3], buffer="400 packets"))
    assert wires.longest_s(0) <= 0.008
    assert wires.loss[0] <= 0.01
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03

    fifo = run(scenario(classes, [0.26, 0.3, 0.3, 0.3], seconds=3, policy={"service": "fifo"}))
    assert fifo.delay_s[0] > 0.008
    assert fifo.loss[0] > 0.01


def test_the_shorter_bound_is_served_first_whatever_the_order():
    classes = [{"max_delay": "30ms", "max_loss": "2%"}, {"max_delay": "3ms", "max_loss": "0.1%"}, {}]
    wires = run(scenario(classes, [0.7, 0.15, 1.0], seconds=10))
    assert wires.longest_s(0) <= 0.03
    assert wires.longest_s(1) <= 0.003
    assert all(wires.loss[:2] <= [0.02, 0.001])


def test_a_flood_in_a_delay_bounded_class_is_dropped_before_the_queue_and_spares_the_floors():
    wires = run(scenario([{"max_delay": "8ms"}, {"min_rate": "8Mbit"}, {}], [2.0, 0.6, 0.3], seconds=10))
    assert wires.longest_s(0) <= 0.008
    assert wires.rate[1] >= 0.4 * 0.99
    assert wires.rate.sum() > 0.995


@pytest.mark.parametrize("load", [0.1, 0.6, 0.95])
def test_a_loss_bound_holds_alone(load):
    wires = run(scenario([{"max_loss": "0.5%"}, {}], [load, 1.5], seconds=10))
    assert wires.loss[0] <= 0.005


def test_a_delay_bound_inside_a_ratio_pulls_the_whole_group_down():
    classes = chain(3, delay=2, loss=2)
    classes[0] |= {"max_delay": "12ms"}
    wires = run(scenario(classes, [0.4] * 3, buffer="400 packets", seconds=10))
    assert wires.longest_s(0) <= 0.012
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03
    assert wires.rate.sum() > 0.99


def test_a_loss_bound_inside_a_ratio_moves_the_loss_to_a_class_without_promises():
    classes = [{"max_loss": "2%"}, {"loss": "2x c0"}, {}]
    wires = run(scenario(classes, [0.35, 0.35, 0.6]))
    assert wires.loss[0] <= 0.02
    assert wires.worst("loss") < 0.03


@pytest.mark.parametrize("kind", ["cbr", "poisson"])
def test_floors_that_fill_the_link_are_each_met(kind):
    classes = [{"min_rate": f"{floor}Mbit"} for floor in (4, 3, 2, 1)]
    case = scenario(
        classes, [(0.5, {"kind": kind, "size": "500B"})] * 4, mbit=10, buffer="800 packets", seconds=10
    )
    assert run(case).rate == pytest.approx([0.4, 0.3, 0.2, 0.1], rel=0.01)


@pytest.mark.parametrize("load", [0.3, 0.5, 0.53, 0.7, 1.0])
def test_a_floor_holds_against_a_flood(load):
    wires = run(scenario([{"min_rate": "10Mbit"}, {}], [load, 3.0], seconds=10))
    offered = wires.offered[0] * 1024 * 8 / 9 / 20e6
    # Just over its floor, a class starts with its whole part of the buffer, and gives some of that back.
    assert 0.99 <= wires.rate[0] / min(0.5, offered) <= 1.015


def test_a_floor_inside_a_delay_ratio_holds_with_it():
    classes = chain(3, delay=2)
    classes[0] |= {"min_rate": "9Mbit"}
    wires = run(scenario(classes, [0.6, 0.6, 0.6], seconds=10))
    assert wires.rate[0] >= 0.45 * 0.99
    assert wires.worst("delay") < 0.03


def test_a_floor_that_is_not_needed_leaves_the_ratios_alone():
    classes = chain(3, delay=2, loss=2)
    classes[0] |= {"min_rate": "4Mbit"}
    wires = run(scenario(classes, [0.4] * 3, seconds=10))
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03


def test_bounds_and_floors_hold_with_no_controller_at_all():
    case = scenario(
        [VOICE, {"min_rate": "7Mbit"}, *chain(2, first=2, loss=2)], [0.1, 0.5, 0.8, 0.8], seconds=10
    )
    simulation = Simulation(case, recording := Recording())
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    wires = Wires(recording.at(), case, 1, 10)
    assert not recording.samples
    assert wires.longest_s(0) <= 0.008
    assert wires.loss[0] <= 0.01
    assert wires.rate[1] >= 0.35 * 0.99
    assert wires.worst("loss") < 0.1


def test_a_floor_in_a_delay_ratio_does_not_reserve_the_buffer_while_its_partner_cannot_be_held_back():
    """TCP classes that are kept out of the buffer time out, and so never return to it."""
    law = Guarantees(scenario([{"min_rate": "7Mbit"}, {"delay": "2x c0"}], [1, 1]).policy)
    packets, size = np.array([12, 0.5]), np.array([12_000, 500])  # a full link, for 5 ms
    counts = {"offered_packets": packets, "sent_packets": packets, "delay_sum_s": packets * [0.06, 0]}
    amounts = {"offered_bytes": size, "admitted_bytes": size, "sent_bytes": size}
    full = sample(2, 0.005, **counts, **amounts, backlog_packets=[150, 0], backlog_bytes=[150_000, 0])
    for _ in range(1000):
        decision = law.step(full)
    assert decision.reserve[0] == pytest.approx(decision.gate[0] * 7 / 20, rel=0.1)


def test_tcp_that_fills_its_bound_loses_a_packet_or_two_a_time_and_none_after_it_has_used_the_link():
    policy = {
        "link": {"rate": "5Mbit", "buffer": "100ms"},
        "classes": {"all": {"default": True, "max_delay": "30ms"}},
    }
    traffic = [{"kind": "tcp", "cc": "cubic", "rtt": "100ms"}]
    results = p4qos.run({"policy": policy, "duration": "20s", "warmup": "5s", "traffic": traffic})
    assert results.verdict == "pass" and results.summary["utilization"] > 0.97
    assert results.classes["all"]["loss"] < 0.0015
    assert results.summary["ports"]["s1:3"]["accounting"]["all"]["registers"]["deadline_drops"] <= 2
