import numpy as np
import pytest

from p4qos._control.witness import DROPPED, MARKED
from p4qos._targets.sim import Simulation
from support.simulated import Recording, record, scenario_of, sent_bps

POLICY = {"service": "dualpi2", "interval": "5ms"}
L, C = 0, 2  # the classes of `both`


def both(rtt="25ms", flows=5, scalable="prague"):
    common = {"kind": "tcp", "rtt": rtt, "flows": flows}
    return [common | {"cc": scalable, "dscp": 1}, common | {"cc": "reno", "from": "h2"}]


def waits_s(packets, position, from_s):
    chosen = (packets.traffic_class == position) & (packets.arrival_s > from_s)
    return packets.delay_s[chosen]


@pytest.mark.parametrize("rtt_s", [0.005, 0.025])
def test_l_waits_little_and_loses_nothing_and_the_rates_are_coupled(rtt_s):
    from_s = 5
    scenario = scenario_of(*both(f"{rtt_s}s"), rate="100Mbit", buffer="250ms", duration="12s", policy=POLICY)
    packets = record(scenario).at()
    in_l_s = waits_s(packets, L, from_s)
    assert in_l_s.mean() < 0.001 and np.quantile(in_l_s, 0.99) < 0.002  # a drop would make them NaN
    assert np.nanmean(waits_s(packets, C, from_s)) == pytest.approx(0.015, rel=0.15)
    rates = sent_bps(packets, from_s, 12)
    assert rates.sum() > 99e6
    # RFC 9332, C.2, without its 0.85 for the sawtooth of one flow.
    assert rates[L] / rates[C] == pytest.approx((rtt_s + 0.015) / 1.22 / 0.025, rel=0.15)


def test_in_one_fifo_the_same_sender_waits_long():
    packets = record(scenario_of(*both(), buffer="250ms", duration="3s")).at()
    assert np.nanmean(waits_s(packets, L, 2)) > 0.1


@pytest.mark.parametrize("ecn", ["ect1", True, False])
def test_a_flood_is_held_at_the_target_by_drops(ecn):
    flood = {"kind": "cbr", "rate": "20Mbit", "dscp": 2, "ecn": ecn, "stop": "4s"}
    packets = record(scenario_of(*both(flows=1), flood, buffer="250ms", duration="4s", policy=POLICY)).at()
    assert np.nanmean(waits_s(packets, 1, 2)) == pytest.approx(0.015, rel=0.15)
    assert sent_bps(packets, 2, 4).sum() > 9.9e6


def test_two_equal_streams_lose_alike():
    traffic = [{"kind": "cbr", "rate": "10Mbit", "dscp": dscp} for dscp in (1, 2)]
    first, second, _ = sent_bps(record(scenario_of(*traffic, duration="4s", policy=POLICY)).at(), 2, 4)
    assert first == pytest.approx(second, rel=0.1)


def test_c_keeps_its_share_of_the_scheduler():
    traffic = [{"kind": "cbr", "rate": "10Mbit", "dscp": 1, "ecn": "ect1"}, {"kind": "cbr", "rate": "10Mbit"}]
    policy = POLICY | {"dualpi2": {"classic_share": "30%", "target": "10s", "rtt": "10s"}}
    packets = record(scenario_of(*traffic, buffer="10MB", duration="1s", policy=policy)).at()
    assert sent_bps(packets, 0.1, 1)[C] == pytest.approx(3e6, rel=0.02)


@pytest.mark.parametrize("any_ect", [False, True])
def test_dctcp_is_in_l_only_with_any_ect(any_ect):
    policy = POLICY | {"dualpi2": {"any_ect": any_ect}}
    packets = record(scenario_of(*both(flows=1, scalable="dctcp"), duration="4s", policy=policy)).at()
    assert (np.nanmean(waits_s(packets, L, 2)) < 0.004) == any_ect
    assert MARKED in packets.fate[packets.traffic_class == L]


def test_one_class_in_both_queues_is_counted_right_and_host_loss_is_found():
    traffic = [{"kind": "poisson", "rate": "6Mbit", "ecn": ecn, "stop": "1s"} for ecn in ("ect1", False)]
    scenario = scenario_of(*traffic, classes={"all": {"default": True}}, duration="1.5s", policy=POLICY)
    simulation = Simulation(scenario, recording := Recording())
    simulation.run_until(0.5)
    samples = recording.samples["s1:3"]
    assert samples[-1].backlog_bytes[0] == sum(held for _, held in simulation.backlog("s1:3")) > 0
    assert not any(each.host_drops.any() for each in samples)
    simulation.lose_in_loop("s1:3", 10)
    simulation.run_until(1.5)
    assert (sum(each.host_drops[0] for each in samples), samples[-1].backlog_bytes[0]) == (10, 0)


def test_after_a_flood_l_is_short_again():
    flood = {"kind": "cbr", "rate": "40Mbit", "dscp": 2, "ecn": "ect1", "stop": "1s"}
    call = {"kind": "poisson", "rate": "1Mbit", "dscp": 1, "ecn": "ect1"}
    packets = record(scenario_of(flood, call, duration="3s", policy=POLICY)).at()
    assert DROPPED in packets.fate[packets.traffic_class == L]
    assert waits_s(packets, L, 1.2).mean() < 0.001
