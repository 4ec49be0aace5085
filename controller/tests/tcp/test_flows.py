"""Closed-loop sources on sim: what they send, what they report, and what is refused."""

import numpy as np
import pytest

import p4qos
from p4qos._control.witness import DROPPED, MARKED
from p4qos._errors import InputError
from p4qos._packets.closed_loop import plan_flows
from p4qos._softswitch import TCP_MODELS
from p4qos._targets.sim import Simulation
from support.simulated import Recording, record, scenario_of

EVERY_MODEL = pytest.mark.parametrize("cc", TCP_MODELS)
BOTH_WAYS = {
    "hosts": ["h1", "h2"],
    "switches": ["s1", "s2"],
    "links": [["h1", "s1:1"], {"from": "s1:3", "to": "s2:1", "delay": "5ms"}, ["s2:2", "h2"]],
    "managed": ["s1:3", "s2:1"],
}


def tcp(**keys):
    return {"kind": "tcp", "rtt": "20ms", **keys}


@EVERY_MODEL
@pytest.mark.parametrize(("headers", "payload"), [({}, 1448), ({"ipv6": True, "vlan": 7}, 1424)])
def test_greedy_flows_fill_the_link_with_full_frames(cc, headers, payload):
    run = record(scenario_of(tcp(cc=cc, flows=4, **headers), duration="8s", warmup="4s", buffer="40 packets"))
    assert run.at().size_bytes.max() == 1514
    assert sum(flow.goodput_bps for flow in run.flows) == pytest.approx(10e6 * payload / 1514, rel=0.015)
    assert all(0 < flow.loss < 0.05 and 0.03 < flow.delay_mean_s < 0.06 for flow in run.flows)


@pytest.mark.parametrize(("cc", "first_window"), [("newreno", 2), ("reno", 10), ("cubic", 10)])
def test_a_transfer_takes_a_handshake_and_the_rounds_of_slow_start(cc, first_window):
    web = {"kind": "web", "cc": cc, "arrivals": "5/s", "burst": 10, "shape": 3, "rtt": "100ms"}
    scenario = scenario_of(web | {"stop": "6s"}, rate="1Gbit", duration="7s")
    planned = [each for each in plan_flows(scenario)[0] if each["start_s"] < 5]
    assert len(planned) > 15
    for plan, flow in zip(planned, record(scenario).flows, strict=False):
        rounds = np.ceil(np.log2(np.ceil(plan["transfer_bytes"] / 1448) / first_window + 1))
        # The whole of a flow's own delay is on the way back, so the last round takes no time.
        assert flow.completion_s == pytest.approx(0.1 * rounds, abs=0.002)
        assert flow.goodput_bps * flow.completion_s == pytest.approx(8 * plan["transfer_bytes"])


@EVERY_MODEL
def test_every_transfer_ends_although_data_and_acks_are_lost(cc):
    web = {"kind": "web", "cc": cc, "arrivals": "2/s", "burst": 8, "shape": 3, "rtt": "30ms"}
    flood = {"kind": "poisson", "rate": "1.1Mbit", "size": "100B"}
    link = {"rate": "1Mbit", "buffer": "10 packets", "policy": {"interval": "1s"}}
    run = record(scenario_of(web, flood, flood | {"from": "h2"}, topology=BOTH_WAYS, duration="60s", **link))
    assert all((run.at(port).fate == DROPPED).mean() > 0.1 for port in BOTH_WAYS["managed"])
    assert all(flow.completion_s for flow in run.flows[:20])


def test_acks_are_classified_and_queued_at_a_managed_port_on_the_way_back():
    classes = {"answers": {"match": {"sport": 80}}, "rest": {"default": True}}
    run = record(scenario_of(tcp(dport=80), topology=BOTH_WAYS, classes=classes, duration="4s"))
    data, acks = run.at("s1:3"), run.at("s2:1")
    assert (set(data.traffic_class), set(acks.traffic_class)) == ({1}, {0})
    assert {66, 74, 78} <= set(acks.size_bytes) <= {66, 74, 78, 86, 94}  # with up to three SACK blocks
    assert 0.5 < len(acks.fate) / len(data.fate) < 0.7  # delayed, but not around a hole


def test_only_flows_that_ask_for_ecn_are_marked_and_they_slow_down_for_it():
    traffic = [tcp(dscp=1, ecn=True, flows=3), tcp(dscp=2, flows=3), tcp(cc="dctcp")]
    policy = {"service": "red", "red": {"thresholds": ["10%", "80%"], "ecn": True}, "interval": "10ms"}
    packets = record(scenario_of(*traffic, policy=policy, duration="8s")).at()
    settled = packets.arrival_s > 3
    assert set(packets.traffic_class[settled & (packets.fate == MARKED)]) == {0, 2}
    assert set(packets.traffic_class[settled & (packets.fate == DROPPED)]) == {1}


def test_marks_take_newreno_under_one_segment_a_round_trip_and_reno_to_two():
    def window(cc):
        run = Recording()
        simulation = Simulation(scenario_of(tcp(cc=cc, ecn=True), duration="20s", warmup="5s"), run)
        simulation.impair(0, 1, marks=True)
        simulation.finish()
        return run.flows[0].goodput_bps / 8 / 1448 * 0.02

    assert window("newreno") < 0.1
    assert 1 < window("reno") <= 2


@EVERY_MODEL
def test_a_flow_backs_off_in_an_outage_and_comes_back(cc):
    run = Recording()
    simulation = Simulation(scenario_of(tcp(cc=cc), duration="12s", buffer="30 packets"), run)
    simulation.run_until(2)
    simulation.impair(0, 1)
    simulation.run_until(6)
    simulation.impair(0, 0)
    simulation.finish()
    arrival_s = run.at().arrival_s
    assert 2 <= np.count_nonzero((arrival_s > 2.3) & (arrival_s < 6)) <= 5
    assert np.count_nonzero(arrival_s > 11) == pytest.approx(10e6 / 8 / 1514, rel=0.05)


def test_bursts_pause_and_a_source_keeps_to_its_times():
    run = record(scenario_of(tcp(burst=20, off="200ms", flows=20, start="1s", stop="9s"), duration="10s"))
    assert run.at().arrival_s.min() >= 1 and run.at().arrival_s.max() < 9
    cycle_s = 0.2 + 0.03  # the pause, and a round or two
    assert np.mean([flow.goodput_bps for flow in run.flows]) < 8 * 20 * 1448 / cycle_s
    assert all(flow.completion_s is None for flow in run.flows)


def test_a_green_flow_adds_a_packet_each_round_trip_and_backs_off_from_marks():
    free = {"kind": "green", "size": "100B", "rtt": "100ms", "to": "h2"}  # it meets no queue
    marked = {"kind": "green", "size": "1000B", "rtt": "20ms", "ecn": True}
    policy = {"service": "red", "red": {"thresholds": ["5%", "60%"], "weight": 0.05}, "interval": "10ms"}
    free, marked = record(scenario_of(free, marked, rate="5Mbit", policy=policy, duration="10s")).flows
    assert free.goodput_bps * 10 / 8 / 58 == pytest.approx(100 * 100 / 2, rel=0.03)
    assert marked.goodput_bps > 3e6
    assert marked.loss < 0.01


def test_the_switch_follows_the_rounds_of_the_models_by_their_timestamps():
    policy = {"marking": "reference", "heavy_hitters": {"threshold": "5kB"}, "interval": "10ms"}
    traffic = [tcp(cc=cc, ecn=True, rtt="30ms-120ms", flows=2) for cc in ("newreno", "reno", "cubic")]
    notes = record(scenario_of(*traffic, policy=policy, duration="8s"), tcp_sample_s=0.02).notes
    assert len(notes["tcp"]) == 6 and notes["rounds"].keys() == notes["tcp"].keys()
    for name, sender in notes["tcp"].items():
        time_s, _, rtt_s = np.array(notes["rounds"][name]).T
        assert np.median(abs(rtt_s / np.interp(time_s, sender["time_s"], sender["rtt_s"]) - 1)) < 0.1


def test_the_same_seed_gives_the_same_files(tmp_path):
    traffic = [tcp(cc=cc, ecn=True, flows=2, stagger="0.2s", rtt="10ms-50ms") for cc in TCP_MODELS]
    traffic += [{"kind": "web", "arrivals": "20/s"}, {"kind": "green", "flows": 2}]
    scenario = scenario_of(*traffic, policy={"marking": "heuristic"})

    def files(name, seed):
        p4qos.run(scenario, seed=seed, packets=True, out=tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    first = files("a", 1)
    assert first == files("b", 1)
    assert first["packets.csv"] != files("c", 2)["packets.csv"]


@pytest.mark.parametrize(
    ("source", "target", "cause", "fix"),
    [
        (tcp(cc="bbr"), "sim", "no model of the congestion control bbr", "--clock virtual"),
        (tcp(cc="newreno"), "embedded", "newreno is a model", "--target sim, or `cc: reno`"),
        (tcp(to="h2"), "sim", "crosses no managed port", "`managed`"),
    ],
)
def test_what_a_target_cannot_run_is_refused_with_a_fix(source, target, cause, fix):
    with pytest.raises(InputError, match=rf"traffic\.1: .*{cause}") as refusal:
        p4qos.run(scenario_of({"kind": "cbr", "rate": "1Mbit"}, source), target=target)
    assert fix in refusal.value.fix


def test_auto_runs_newreno_on_sim():
    assert p4qos.run(scenario_of(tcp(cc="newreno")), target="auto").summary["target"] == "sim"


@pytest.mark.parametrize("ipv6", [False, True])
def test_prague_sends_ect1_and_paces_its_first_window(ipv6):
    classes = {"l4s": {"match": {"ecn": "ect1"}}, "rest": {"default": True}}
    source = {"kind": "tcp", "cc": "prague", "rtt": "100ms", "ipv6": ipv6}
    packets = record(scenario_of(source, classes=classes, rate="1Gbit", duration="0.19s")).at()
    assert set(packets.traffic_class) == {0}
    sent_s = packets.arrival_s[packets.size_bytes > 1000]
    assert sent_s[1:] - sent_s[:-1] == pytest.approx([0.1 / 2 / 10] * 9, rel=0.01)
