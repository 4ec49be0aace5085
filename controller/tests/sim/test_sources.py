"""Each kind of source gives the traffic that it declares."""

import numpy as np
import pytest
from pytest import approx

from support.captures import ethernet, pcap, udp
from support.simulated import record, scenario_of


def run(*traffic, **options):
    return record(scenario_of(*traffic, rate="10Gbit", **options))


def offered_bps(packets, start_s, stop_s):
    within = (packets.arrival_s >= start_s) & (packets.arrival_s < stop_s)
    return 8 * packets.size_bytes[within].sum() / (stop_s - start_s)


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "cbr"},
        {"kind": "cbr", "size": {"64B": "70%", "1500B": "30%"}},
        {"kind": "poisson", "flows": 7},
        {"kind": "pareto", "flows": 500},
        {"kind": "pareto", "flows": 100_000},
        {"kind": "onoff", "flows": 200, "on": "5ms", "off": "15ms"},
        {"kind": "onoff", "flows": 200, "burst": "4 packets", "off": "20ms"},
        {"kind": "onoff", "flows": 500, "on": "5ms", "off": "15ms", "shape": 1.9},
        {"kind": "onoff", "flows": 500, "burst": "4 packets", "off": "20ms", "shape": 1.9},
    ],
    ids=str,
)
def test_the_mean_rate_is_the_declared_one(source):
    assert offered_bps(run(source | {"rate": "100Mbit"}).at(), 0, 2) == approx(100e6, rel=0.03)


def test_constant_rate_gaps_are_equal():
    arrivals = run({"kind": "cbr", "rate": "8Mbit", "size": "1000B", "flows": 3}).at().arrival_s
    assert np.diff(arrivals) == approx(0.001)


def test_poisson_gaps_are_exponential():
    gaps = np.diff(run({"kind": "poisson", "rate": "80Mbit", "size": "1000B"}).at().arrival_s)
    assert [np.mean(gaps > k * 1e-4) for k in (0.5, 1, 2)] == approx(np.exp([-0.5, -1, -2]), rel=0.05)


def test_pareto_gaps_have_their_least_value_and_their_tail():
    gaps = np.diff(run({"kind": "pareto", "rate": "80Mbit", "size": "1000B", "shape": 2}).at().arrival_s)
    assert gaps.min() == approx(5e-5, rel=0.001)
    assert [np.mean(gaps > k * 5e-5) for k in (2, 4)] == approx([1 / 4, 1 / 16], rel=0.1)


def test_bursts_have_their_length_and_their_pause():
    source = {"kind": "onoff", "rate": "8Mbit", "size": "1000B", "burst": "10 packets", "off": "9ms"}
    gaps = np.diff(run(source, duration="20s").at().arrival_s)
    pauses = np.flatnonzero(gaps > 1.00001e-4)
    assert set(np.diff(pauses)) == {10}
    assert gaps[pauses].mean() == approx(0.0091, rel=0.07)


@pytest.mark.parametrize(("codec", "size"), [("g711", 214), ("g729a", 74), ("amr", 87)])
def test_a_call_sends_one_frame_every_20_ms(codec, size):
    packets = run({"kind": "voip", "codec": codec, "flows": 5}).at()
    assert set(packets.size_bytes) == {size}
    assert packets.arrival_s[5:] - packets.arrival_s[:-5] == approx(0.02)
    assert len(packets.arrival_s) == 500


def test_sizes_come_in_their_shares():
    sizes = run({"kind": "poisson", "rate": "30Mbit", "size": {"64B": "70%", "1500B": "30%"}}).at().size_bytes
    assert [np.mean(sizes == 64), np.mean(sizes == 1500)] == approx([0.7, 0.3], abs=0.015)


def test_a_wave_swings_the_rate():
    packets = run({"kind": "cbr", "rate": "50Mbit", "wave": {"low": 0, "high": 2, "period": "1s"}}).at()
    halves = [offered_bps(packets, start_s, start_s + 0.5) for start_s in (0, 0.5, 1)]
    high, low = 50e6 * (1 + 2 / np.pi), 50e6 * (1 - 2 / np.pi)
    assert halves == approx([high, low, high], rel=0.002)


@pytest.mark.parametrize("kind", ["cbr", "poisson", "pareto"])
def test_staggered_flows_ramp_up_between_start_and_stop(kind):
    source = {"kind": kind, "rate": "100Mbit", "flows": 2000, "start": "1s", "stagger": "1s", "stop": "3s"}
    packets = run(source, duration="4s").at()
    assert [offered_bps(packets, t, t + 1) for t in range(4)] == approx([0, 50e6, 100e6, 0], rel=0.06)


def test_the_switch_sees_the_header_fields_that_a_source_names():
    classes = {
        "tagged": {"match": {"vlan": 7}},
        "six": {"match": {"src": "fd00::/64", "dport": 5060}},
        "second": {"match": {"sport": 7001}},
        "rest": {"default": True},
    }
    base = {"kind": "cbr", "rate": "800kbit", "size": "1000B"}
    traffic = base | {"vlan": 7}, base | {"ipv6": True, "dport": 5060}, base | {"sport": 7000, "flows": 4}
    recording = run(*traffic, classes=classes)
    in_the_switch = sum(sample.offered_packets for sample in recording.samples["s1:3"])
    assert list(np.bincount(recording.at().traffic_class)) == list(in_the_switch) == [200, 200, 50, 150]


@pytest.mark.parametrize("ports", [{}, {"dport": 53}])
def test_a_million_flows_are_sent_and_some_are_listed(ports):
    recording = run({"kind": "cbr", "rate": "20Mbit", "size": "100B", "flows": 1_000_000, **ports})
    assert len(recording.at().fate) == 50_000
    assert len({flow.name for flow in recording.flows}) == recording.notes["flows_listed_per_source"]


def test_a_capture_is_replayed_with_its_times_lengths_and_fields(tmp_path):
    frames = [(1000.0, ethernet(udp(dscp=1)), 900), (1000.25, ethernet(udp(dscp=2)), 100), (1009.0, b"", 60)]
    (tmp_path / "a.pcap").write_bytes(pcap(frames))
    recording = run({"kind": "capture", "file": str(tmp_path / "a.pcap"), "start": "1s"})
    packets = recording.at()
    assert list(packets.arrival_s) == [1, 1.25]
    assert list(packets.size_bytes) == [900, 100]
    assert [(flow.traffic_class, flow.loss) for flow in recording.flows] == [("a", 0), ("b", 0)]


def test_pareto_pauses_have_their_least_value_and_their_tail():
    source = {"kind": "onoff", "rate": "8Mbit", "size": "1000B", "on": "1ms", "off": "3ms", "shape": 2}
    gaps = np.diff(run(source, duration="20s").at().arrival_s)
    pauses = gaps[gaps > 0.0003] - 0.00025
    assert pauses.min() == approx(0.0015, rel=0.01)
    assert [np.mean(pauses > k * 0.0015) for k in (2, 4)] == approx([1 / 4, 1 / 16], rel=0.15)


def test_telnet_sends_small_segments_with_pareto_pauses():
    packets = run({"kind": "telnet", "rtt": "10ms", "off": "60ms", "shape": 2}, duration="100s").at()
    assert packets.size_bytes.max() == 142
    gaps = np.diff(packets.arrival_s)
    pauses = gaps[gaps > 0.001]
    assert (pauses.mean(), np.quantile(pauses, 0.02)) == approx((0.065, 0.035), rel=0.15)
