"""`guarantees` takes nothing from a class that it does not need for a promise."""

from dataclasses import replace

import numpy as np
import pytest

import p4qos
from p4qos._laws.base import Law
from p4qos._targets.sim import Simulation
from support import harm
from support.quality import Wires, run, scenario
from support.simulated import Recording

BURSTS = {"kind": "onoff", "burst": 12, "off": "40ms", "size": "1400B"}


def under(service, case):
    return run(replace(case, policy=replace(case.policy, service=service)))


@pytest.mark.parametrize("seed", range(1, 13))
def test_random_policies_and_traffic_fare_no_worse_than_under_a_baseline(seed):
    assert not any(harm.faults(harm.draw(seed)).values())


@pytest.mark.parametrize("seed", [9, 11, 22])
def test_bounds_hold_that_earliest_deadline_first_keeps_and_a_fixed_order_misses(seed):
    case = harm.deadlines_case(seed)
    assert harm.missed(case) == []
    case["policy"]["interval"] = "10s"
    assert harm.missed(case) != []


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_loss_ratios_hold_under_on_off_traffic(seed):
    outcome = harm.Outcome(harm.on_off_ratio_case(seed), "guarantees")
    assert outcome.verdict == "pass"


@pytest.mark.parametrize("interval", ["5ms", "10s"], ids=["steered", "never sampled"])
def test_an_unused_floor_costs_a_bounded_class_nothing(interval):
    classes = [{"max_delay": "12ms"}, {"min_rate": "18Mbit"}]
    case = scenario(classes, [(0.15, BURSTS), 0.05], seconds=5, interval=interval)
    assert under("fifo", case).longest_s(0) < 0.012
    assert run(case).loss[0] <= (0 if interval == "5ms" else 0.05)


def test_idle_classes_have_no_share():
    wires = run(scenario([{"max_delay": "40ms"}, {}, {}, {}, {}, {}], [0.4], sources=[(5, 2.5)], seconds=4))
    assert wires.loss[0] == 0


@pytest.mark.parametrize("floor", [0.7, 0.96])
@pytest.mark.parametrize("start", ["0s", "2s"])
def test_a_bounded_class_gets_all_that_a_floor_leaves_and_in_time(floor, start):
    classes = [{"max_delay": "6ms"}, {"min_rate": f"{floor * 8}Mbit"}]
    case = scenario(classes, [(0.5, {"kind": "cbr", "start": start}), 1.8], mbit=8, seconds=6)
    wires = run(case).between(3, 6)
    assert wires.longest_s(0) <= 0.006
    assert all(wires.rate >= [(1 - floor) * 0.95, floor * 0.99])


@pytest.mark.parametrize("buffer", ["30 packets", "200 packets", "40kB"])
def test_a_bound_of_little_more_than_one_frame_loses_nothing_on_a_slow_link(buffer):
    calls = (0.3, {"kind": "cbr", "size": "160B"})
    case = scenario(
        [{"max_delay": "7ms"}, {}], [calls, (1.4, {"size": "1514B"})], mbit=2, buffer=buffer, seconds=8
    )
    assert run(case).loss[0] == 0


@pytest.mark.parametrize("promise", [{"max_delay": "60ms", "max_loss": "1%"}, {"min_rate": "12Mbit"}])
def test_bursts_that_a_fifo_would_hold_cost_the_others_nothing(promise):
    volleys = [
        (0, (1.9, {"kind": "cbr", "start": f"{at}ms", "stop": f"{at + 30}ms"})) for at in range(0, 3000, 150)
    ]
    case = scenario([promise, {}], [0.001, 0.25], sources=volleys, buffer="120 packets", seconds=3)
    assert under("fifo", case).dropped.sum() == 0
    assert run(case).dropped.sum() == 0


@pytest.mark.parametrize("flood", [{}, {"start": "2s"}, {"kind": "onoff", "on": "200ms", "off": "200ms"}])
def test_a_class_under_its_floor_loses_nothing_from_the_first_packet(flood):
    levels = {"match": {"dscp": [3, 4]}, "precedences": {"3": "100%", "4": "60%"}}
    classes = [
        {"min_rate": "8Mbit"},
        {"max_delay": "50ms"},
        {"min_rate": "1Mbit", **levels},
        {"match": {"dscp": 9}},
    ]
    case = scenario(
        classes, [(0.2, BURSTS), (1.5, flood), (2.0, flood)], sources=[(8, (2.0, flood))], seconds=6
    )
    assert run(case).between(0, 6).loss[0] < 0.01
    assert under("fifo", case).loss[0] > 0.2


@pytest.mark.parametrize("promise", [{"min_rate": "8Mbit"}, {}, {"max_delay": "20ms"}])
def test_the_worse_precedence_is_dropped_while_the_better_fits_the_rate(promise):
    levels = {"match": {"dscp": ["af31", "af33"]}, "precedences": {"af31": "100%", "af33": "50%"}}
    other = {"default": True, "min_rate": "11Mbit"}
    rates = (("af31", "5Mbit"), ("af33", "9Mbit"), (0, "14Mbit"))
    results = p4qos.run(
        {
            "policy": {
                "link": {"rate": "20Mbit", "buffer": "80ms"},
                "classes": {"af": levels | promise, "be": other},
            },
            "traffic": [{"kind": "poisson", "dscp": dscp, "rate": rate} for dscp, rate in rates],
            "duration": "4s",
            "warmup": "1s",
        }
    )
    better, worse, _ = results.table("flows")["loss"]
    assert better < 0.01
    assert 0.5 < worse < 0.7


@pytest.mark.parametrize("dies_s", [0, 1.5])
def test_a_floor_and_a_bound_hold_when_their_loads_change_after_the_controller_has_died(dies_s):
    classes = [{"max_delay": "10ms"}, {"max_delay": "30ms"}, {"min_rate": "12Mbit"}, {}]
    later = [(index, (load, {"start": "2s"})) for index, load in ((0, 1.5), (1, 0.1), (2, 0.5), (3, 1.0))]
    case = scenario(classes, [0.3], sources=later, seconds=6)
    simulation = Simulation(case, recording := Recording())
    simulation.run_until(dies_s)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    wires = Wires(recording.at(), case, 2.5, 6)
    assert wires.longest_s(0) <= 0.01
    assert wires.longest_s(1) <= 0.03
    assert all(wires.loss[1:3] < 0.01)
    assert wires.rate.sum() > 0.98


def law_with(**fields):
    class Fixed(Law):
        def __init__(self, policy):
            super().__init__(policy)
            arrays = {name: np.broadcast_to(value, 2) for name, value in fields.items()}
            self.standing = replace(self.standing, **arrays)

    return Fixed


@pytest.mark.parametrize("gate", ["backlog", "meter"])
@pytest.mark.parametrize("queue", [[0, 0], [0, 1]])
def test_a_law_with_only_a_deadline_keeps_the_link_full_of_packets_in_time(queue, gate):
    wires = run(
        scenario([{}, {}], [0.2, 1.3], seconds=4), law=law_with(deadline_s=0.03, queue=queue), gate=gate
    )
    assert max(wires.longest_s(0), wires.longest_s(1)) <= 0.030001  # the switch counts in µs
    assert wires.rate.sum() > 0.97


@pytest.mark.parametrize("weight", [0.98, 0.99, 0.998])
def test_a_drop_weight_near_1_is_exact(weight):
    alone = run(scenario([{}, {}], [2.0], seconds=4), law=law_with(drop_weight=weight, gate=0))
    assert alone.sent[0] / alone.offered[0] == pytest.approx(1 - weight, rel=0.05)


@pytest.mark.parametrize(
    "bounds", [{"max_loss": "2%"}, {"max_delay": "150ms"}, {"max_delay": "200ms", "max_loss": "3%"}]
)
@pytest.mark.parametrize(
    "other", [{"kind": "tcp", "flows": 4, "rtt": "30ms"}, {"kind": "poisson", "rate": "5Mbit"}]
)
def test_tcp_in_a_bounded_class_does_not_eat_a_floor(bounds, other):
    traffic = [{"kind": "tcp", "dscp": 1, "flows": 6, "rtt": "20ms-50ms"}, other]
    case = harm.document([bounds, {"min_rate": "6Mbit"}], traffic, 20, "150 packets", seed=1)
    outcome = harm.Outcome(case | {"duration": "8s", "warmup": "2s"}, "guarantees")
    assert outcome.failed == []
    assert outcome.use > 0.98


def test_a_long_delay_bound_does_not_keep_a_floor_waiting_that_long():
    classes = [{"max_delay": "3s"}, {"min_rate": "14Mbit"}]
    wires = run(scenario(classes, [(0.6, {"start": "2s"}), 1.5], seconds=4))
    assert wires.between(2, 4).rate[1] > 0.7 * 0.97


@pytest.mark.parametrize("interval", ["5ms", "10s"], ids=["steered", "never sampled"])
def test_a_floor_holds_when_its_buffer_is_too_short_for_it_to_wait_long(interval):
    classes = [{"max_delay": "40ms"}, {"min_rate": "15Mbit"}]
    loads = [0.45, (1.6, {"size": "300B"})]
    assert (
        run(scenario(classes, loads, buffer="60 packets", interval=interval, seconds=3)).rate[1] > 0.75 * 0.99
    )
