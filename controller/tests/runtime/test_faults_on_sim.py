"""The controller's faults on the virtual clock, where the margins can be tight."""

import random
from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.witness import DROPPED
from p4qos._pipeline.wire import CLOCK_WRAP_US
from p4qos._policy.load import load_policy, load_scenario
from p4qos._targets.sim.simulation import Simulation
from support.quality import Wires
from support.simulated import Recording

VOICE, VIDEO, WEB, BULK = range(4)
PORT = "s1:3"
LINK_BPS = 20e6
CLASSES = {
    "voice": {"match": {"dscp": 46}, "max_delay": "8ms", "max_loss": "1%"},
    "video": {"match": {"dscp": 34}, "min_rate": "7Mbit"},
    "web": {"match": {"dscp": 18}},
    "bulk": {"default": True, "delay": "2x web", "loss": "2x web"},
}
POLICY = {"link": {"rate": "20Mbit", "buffer": "200 packets"}, "classes": CLASSES}
OVERLOAD_MBIT = {46: 2, 34: 8, 18: 7, 0: 7}


def sources(rates_mbit, **keys):
    return [{"kind": "poisson", "dscp": dscp, "rate": f"{n}Mbit", **keys} for dscp, n in rates_mbit.items()]


class Run:
    def __init__(self, seconds, traffic=None, policy=POLICY, latency="0s", **options):
        traffic = traffic or sources(OVERLOAD_MBIT)
        times = {"duration": f"{seconds}s", "control_latency": latency}
        self.scenario = load_scenario({"policy": policy, "traffic": traffic, **times})
        self.recording = Recording()
        self.simulation = Simulation(self.scenario, self.recording, **options)
        self.controller = self.simulation.controllers["s1"]
        self.switch = self.controller.executor.switch

    def finish(self, start_s=0.0):
        self.simulation.finish()
        return Wires(self.recording.at(), self.scenario, start_s, self.scenario.duration_s)

    def assert_samples_are_true(self):
        """Together they count no packet twice, and each is possible on its own."""
        samples = self.recording.samples[PORT]
        for sample in samples:
            assert 8 * sample.sent_bytes.sum() <= LINK_BPS * sample.interval_s + 8 * 2 * 1514
            assert sample.backlog_packets.sum() <= 200
            assert sample.delay_max_s.max() < 1
        offered = sum(sample.offered_packets.sum() for sample in samples)
        assert 0.98 <= offered / len(self.recording.at().fate) <= 1


def assert_bounds_hold(wires):
    assert wires.longest_s(VOICE) <= 0.008
    assert wires.loss[VOICE] <= 0.01
    assert wires.rate[VIDEO] * LINK_BPS >= 0.98 * 7e6


@pytest.mark.parametrize("frozen_s", [0.0, 1.0])
def test_the_bounds_hold_with_the_controller_frozen_while_the_overload_grows(frozen_s):
    run = Run(4, sources(OVERLOAD_MBIT) + sources({0: 30}, start="1.5s"))
    run.simulation.run_until(frozen_s)
    run.controller.frozen = True
    wires = run.finish(1.0)
    assert_bounds_hold(wires)
    assert wires.rate.sum() > 0.99


def test_fifo_misses_those_bounds():
    wires = Run(2, sources(OVERLOAD_MBIT) + sources({0: 30}), POLICY | {"service": "fifo"}).finish(1.0)
    assert wires.longest_s(VOICE) > 0.05
    assert wires.rate[VIDEO] * LINK_BPS < 5e6


def test_stale_weights_drop_nothing_once_the_link_has_room():
    run = Run(4, sources({46: 2, 34: 4, 18: 4, 0: 4}) + sources({18: 6, 0: 6}, stop="1.5s"))
    run.simulation.run_until(1.4)
    run.controller.frozen = True
    profiles = [e for e in run.controller.executor.entries.values() if getattr(e, "table", "") == "profile"]
    assert any(dict(entry.params)["drop_odds"] for entry in profiles)
    assert run.finish(2.0).dropped.sum() == 0


def test_a_restart_steers_within_a_second_with_no_reset_and_no_burst_of_loss():
    undisturbed, run = Run(6).finish(), Run(6)
    run.simulation.run_until(2.0)
    run.controller.frozen = True
    run.simulation.run_until(2.5)
    counted = run.switch.read_registers("arrivals")
    run.controller.restart()
    assert run.switch.read_registers("arrivals") == counted
    wires = run.finish(1.0)

    assert_bounds_hold(wires)
    assert wires.between(3.0, 4.0).worst("delay") < 0.1
    assert wires.between(3.0, 6.0).worst("loss") < 0.1
    windows = [(start_s, start_s + 0.1) for start_s in np.arange(2.0, 3.5, 0.1)]
    worst, usual = (max(w.between(*each).dropped.sum() for each in windows) for w in (wires, undisturbed))
    assert worst <= 1.25 * usual


def test_lost_late_and_doubled_reports_give_no_wrong_sample():
    chance, held = random.Random(1), []

    def deliver(report):
        fate = chance.choice(["lost", "late", "doubled", "whole", "whole"])
        if fate == "late":
            held.append(report)
        if fate in ("lost", "late"):
            return []
        return [report] * (2 if fate == "doubled" else 1) + ([held.pop(0)] if held else [])

    run = Run(6)
    run.controller.deliver = deliver
    wires = run.finish(1.0)
    run.assert_samples_are_true()
    assert_bounds_hold(wires)
    assert wires.worst("delay") < 0.05


def test_the_clock_and_the_counters_wrap_without_a_trace():
    plain = Run(3).finish(1.0)
    run = Run(3, clock_start_s=CLOCK_WRAP_US / 1e6 - 1.5)
    near_the_end = (2**32 - 500_000) << 32 | 2**32 - 300  # bytes and packets
    for register in ("arrivals", "departures", "departed", "delay_sum_us"):
        for index in range(len(run.switch.read_registers(register))):
            run.switch.write_register(register, index, near_the_end)
    wires = run.finish(1.0)

    assert min(run.switch.read_registers("arrivals")) < near_the_end
    run.assert_samples_are_true()
    assert_bounds_hold(wires)
    assert wires.delay_s == pytest.approx(plain.delay_s, rel=0.02)
    assert wires.loss == pytest.approx(plain.loss, abs=0.005)


def test_a_million_flows_add_no_state_and_the_guarantees_hold():
    policy = POLICY | {"link": {"rate": "1Gbit", "buffer": "2000 packets"}}
    crowd = sources({0: 700}, size="64B", flows=999_997)
    run = Run(1.0, sources({46: 20, 34: 8, 18: 400}) + crowd, policy)
    entries = set(run.controller.executor.entries)
    wires = run.finish(0.2)

    assert len(wires.packets.fate) > 1_000_000
    assert set(run.controller.executor.entries) == entries
    assert wires.longest_s(VOICE) <= 0.008
    assert wires.loss[VOICE] <= 0.01
    assert wires.worst("delay") < 0.1
    assert wires.worst("loss") < 0.15


def test_a_live_change_in_overload_keeps_the_bounds_and_takes_effect():
    changed = {"voice": CLASSES["voice"] | {"match": {"dscp": [46, 44]}}}
    changed["bulk"] = CLASSES["bulk"] | {"delay": "3x web"}
    policy = load_policy(POLICY | {"classes": CLASSES | changed})
    run = Run(6, latency="2ms")
    run.simulation.run_until(2.0)
    run.simulation.change_policy(policy)
    wires = run.finish(1.0)

    assert_bounds_hold(wires)
    assert Wires(wires.packets, replace(run.scenario, policy=policy), 3.0, 6.0).worst("delay") < 0.05
    assert not any(sample.host_drops.any() for sample in run.recording.samples[PORT])


def test_a_live_change_on_a_link_with_room_loses_nothing():
    run = Run(2, sources({46: 2, 34: 5, 18: 5, 0: 5}), latency="2ms")
    for turn, service in enumerate(["priority", "fifo", "guarantees"] * 3, 1):
        run.simulation.run_until(turn / 5)
        classes = CLASSES | {"web": {"match": {"dscp": [18, turn]}}}
        run.simulation.change_policy(load_policy(POLICY | {"service": service, "classes": classes}))
    assert DROPPED not in run.finish().packets.fate
