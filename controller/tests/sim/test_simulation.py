"""Whole runs: repeatable, seen alike by the wires and the registers, and open to faults."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import p4qos._cli
from p4qos._control.witness import DROPPED, MARKED, SENT
from p4qos._targets.sim import Simulation
from p4qos._targets.sim.packet_log import OUTCOME, RECORD, PacketLog
from support.simulated import CLASSES, Recording, fixed_law, record, scenario_of, sent_bps

OVERLOAD = [{"kind": "poisson", "dscp": dscp, "rate": "6Mbit"} for dscp in (1, 2)]


def test_one_seed_gives_the_same_packets_csv_and_another_does_not(tmp_path):
    (tmp_path / "scenario.yaml").write_text(
        "policy: {link: {rate: 10Mbit, buffer: 100 packets},\n"
        "         classes: {a: {match: {dscp: 1}}, b: {default: true, delay: 2x a, loss: 2x a}}}\n"
        "duration: 1s\nwarmup: 0s\n"
        "traffic: [{kind: poisson, dscp: 1, rate: 7Mbit}, {kind: pareto, rate: 7Mbit, flows: 9}]\n"
    )

    def packets_csv(name, seed):
        options = ["--target", "sim", "--packets", "--seed", seed, "--out", str(tmp_path / name)]
        assert p4qos._cli.main(["run", str(tmp_path / "scenario.yaml"), *options]) in (0, 1)
        return (tmp_path / name / "packets.csv").read_bytes()

    assert packets_csv("first", "5") == packets_csv("again", "5") != packets_csv("other", "6")


def test_a_source_sends_the_same_whatever_the_service_and_the_later_sources():
    alone = record(scenario_of(OVERLOAD[0])).at()
    together = record(scenario_of(*OVERLOAD, policy={"service": "priority"})).at()
    assert list(together.arrival_s[together.traffic_class == 0]) == list(alone.arrival_s)
    assert together.arrival_s[together.traffic_class == 1][0] != alone.arrival_s[0]


def test_the_wires_and_the_registers_agree():
    recording = record(scenario_of(*(source | {"stop": "1.5s"} for source in OVERLOAD)))
    packets, samples = recording.at(), recording.samples["s1:3"]
    for index in (0, 1):
        mine = packets.traffic_class == index
        assert (
            sum(each.dropped_packets[index] for each in samples) == (packets.fate[mine] == DROPPED).sum() > 0
        )
        assert sum(each.delay_sum_s[index] for each in samples) == approx(
            np.nansum(packets.delay_s[mine]), 1e-4
        )


def test_only_a_packet_that_gains_ce_is_marked():
    law = fixed_law(drop_weight=[0.2, 0.2, 0], gate=[0.0] * 3, mark_ecn=True)
    traffic = (
        {"kind": "cbr", "dscp": 1, "rate": "4Mbit", "ecn": True},
        {"kind": "cbr", "dscp": 2, "rate": "4Mbit"},
    )
    packets = record(scenario_of(*traffic), law=law).at()
    capable, other = (packets.fate[packets.traffic_class == index] for index in (0, 1))
    assert [np.mean(capable == MARKED), np.mean(capable == SENT)] == approx([0.2, 0.8], abs=0.02)
    assert [np.mean(other == DROPPED), np.mean(other == SENT)] == approx([0.2, 0.8], abs=0.02)


def test_the_second_bottleneck_is_offered_what_the_first_sent_as_rewritten():
    classes = CLASSES | {"a": {"match": {"dscp": 1}, "set_dscp": 2}}
    source = {"kind": "cbr", "dscp": 1, "rate": "20Mbit", "size": "1000B", "from": "h1", "to": "h4"}
    recording = record(scenario_of(source, topology="line", classes=classes))
    first, second = recording.at("s1:3"), recording.at("s2:3")
    assert np.diff(second.arrival_s) == approx(0.0008)
    assert len(second.fate) == (first.fate == SENT).sum()
    assert (set(first.traffic_class), set(second.traffic_class)) == ({0}, {1})
    assert recording.flows[0].loss == approx(np.mean(first.fate == DROPPED))


def test_a_flow_takes_the_cables_delay_and_its_transmission():
    scenario = scenario_of({"kind": "cbr", "rate": "800kbit", "size": "1000B", "sport": 7, "dport": 9})
    cables = tuple(replace(cable, delay_s=0.005) for cable in scenario.topology.cables)
    (flow,) = record(replace(scenario, topology=replace(scenario.topology, cables=cables))).flows
    assert flow.name == "10.0.0.1:7>10.0.0.3:9/udp"
    assert (flow.delay_mean_s, flow.goodput_bps, flow.loss) == approx((0.0108, 100 * 8 * 958, 0))


def test_quantize_changes_what_the_switch_is_given():
    def equal_shares(commands):
        queues = {
            port: tuple(replace(q, share_bps=1) for q in each) for port, each in commands.queues.items()
        }
        return replace(commands, queues=queues)

    law = fixed_law(share_bps=[9e6, 1e6, 1])
    packets = record(scenario_of(*OVERLOAD), law=law, quantize=equal_shares).at()
    assert sent_bps(packets, 1, 2) == approx([5e6, 5e6, 0], rel=0.02)


def test_a_frozen_controller_takes_no_steps_and_a_restarted_one_does():
    recording = Recording()
    simulation = Simulation(scenario_of(*OVERLOAD), recording)
    simulation.run_until(0.5)
    simulation.controllers["s1"].frozen = True
    simulation.run_until(1.55)
    assert sum(packets for packets, _ in simulation.backlog("s1:3")) > 80
    simulation.controllers["s1"].restart()
    simulation.finish()
    times_s = [sample.time_s for sample in recording.samples["s1:3"]]
    assert times_s == approx([0.1, 0.2, 0.3, 0.4, 0.5, 1.7, 1.8, 1.9, 2.0])


def test_packets_lost_in_the_loop_are_seen_as_dropped():
    recording = Recording()
    simulation = Simulation(scenario_of(OVERLOAD[0]), recording)
    simulation.run_until(1)
    simulation.lose_in_loop("s1:3", 7)
    simulation.finish()
    assert (recording.at().fate == DROPPED).sum() == 7


def test_a_changed_policy_changes_the_link_and_the_classes():
    recording = Recording()
    simulation = Simulation(scenario_of({"kind": "cbr", "dscp": 1, "rate": "20Mbit"}), recording)
    simulation.run_until(1)
    swapped = CLASSES | {"a": CLASSES["b"], "b": CLASSES["a"]}
    simulation.change_policy(scenario_of(OVERLOAD[0], rate="15Mbit", classes=swapped).policy)
    simulation.finish()
    assert sent_bps(recording.at(), 0.5, 1) == approx([10e6, 0, 0], rel=0.01)
    assert sent_bps(recording.at(), 1.5, 2) == approx([0, 15e6, 0], rel=0.01)


def test_the_switch_clock_can_start_before_its_wrap():
    recording = Recording()
    simulation = Simulation(scenario_of(*OVERLOAD), recording, clock_start_s=2**48 / 1e6 - 1)
    simulation.finish()
    assert 0.05 < max(sample.delay_max_s.max() for sample in recording.samples["s1:3"]) < 0.1


@pytest.mark.parametrize("most_held", [1, 1000])
def test_packets_behind_a_starved_one_come_back_whole_from_memory_or_disk(most_held):
    def records(*rows):
        return np.array([(time_s, np.nan, 0, 100, 0, fate, False) for time_s, fate in rows], RECORD).tobytes()

    def outcomes(*numbers):
        return np.array([(number, number + 0.5, SENT) for number in numbers], OUTCOME).tobytes()

    waiting, batches = 3, []
    log = PacketLog(batches.append, most_held)
    log.add(records((0, waiting), (1, DROPPED)), b"")
    log.add(records((2, waiting), (3, waiting)), b"")
    log.add(records((4, waiting)), outcomes(3))
    log.add(b"", outcomes(4, 2))
    assert not batches
    log.add(b"", outcomes(0))
    assert list(np.concatenate([batch.arrival_s for batch in batches])) == [0, 1, 2, 3, 4]
    delays_s = np.concatenate([batch.delay_s for batch in batches])
    assert delays_s == approx([0.5, np.nan, 2.5, 3.5, 4.5], nan_ok=True)
