"""The switch, the judge and `check` agree on the class of wrapped traffic, and on every match field."""

import random
from collections import Counter

import numpy as np
import pytest

from p4qos._control.witness import MARKED
from p4qos._packets.frames import read_headers
from p4qos._packets.preview import loads, traffic_warnings
from p4qos._policy.classify import classify
from support import captures, wrapped_frames
from support.simulated import fixed_law, record, scenario_of

UDP = {"kind": "cbr", "rate": "2Mbit"}
TCP = {"kind": "tcp", "rtt": "20ms"}


def matching(match, *traffic, **more):
    classes = {"hit": {"match": match, "max_loss": "50%"}, "rest": {"default": True}}
    return scenario_of(*traffic, classes=classes, duration="1s", **more)


def offered(scenario):
    """By class, as the judge saw it on the wires. The switch's registers must have counted the same."""
    recording = record(scenario)
    packets, samples = recording.at(), recording.samples["s1:3"]
    counted = sum(sample.offered_packets for sample in samples)
    assert np.bincount(packets.traffic_class, minlength=2) == pytest.approx(counted, rel=0.15, abs=3)
    return np.bincount(packets.traffic_class, minlength=2)


@pytest.mark.parametrize(
    ("match", "source", "share"),
    [
        ({"pcp": 5}, UDP | {"pcp": 5}, 1),
        ({"pcp": 0}, UDP, 0),
        ({"exp": 3, "dport": 53, "vlan": 7}, UDP | {"exp": 3, "pppoe": True, "vlan": 7, "dport": 53}, 1),
        ({"dscp": "ef", "ethertype": "pppoe"}, TCP | {"dscp": "ef", "pppoe": True, "ipv6": True}, 1),
        ({"length": "0-200B"}, UDP | {"size": {"200B": "30%", "201B": "70%"}}, 0.3),
        ({"length": "0-200B"}, UDP | {"size": "201B"}, 0),
        (
            {"length": "0-100B"},
            TCP | {"from": "h3", "to": "h1", "size": "1000B", "burst": 50, "off": "100ms"},
            1,
        ),  # its acknowledgements
        ({"ecn": "ect0"}, TCP | {"ecn": True, "burst": 20, "off": "100ms"}, 1),  # what is sent again has none
        ({"ecn": "ect0"}, UDP, 0),
        ({"smac": "02:00:00:00:00:02", "dmac": "02:00:00:00:00:03"}, UDP | {"from": "h2"}, 1),
    ],
    ids=str,
)
def test_a_source_lands_where_check_says(match, source, share):
    scenario = matching(match, source)
    packets = offered(scenario)
    assert packets[0] / packets.sum() == pytest.approx(share, abs=0.05)
    assert bool(traffic_warnings(scenario)) == (share == 0)


def test_the_load_of_calls_counts_their_wrapping():
    scenario = matching({"exp": 5}, {"kind": "voip", "codec": "g711", "exp": 5, "pppoe": True, "pcp": 5})
    assert set(record(scenario).at().size_bytes) == {214 + 4 + 8 + 4}
    assert loads(scenario)["s1:3"].declared_bps == 230 * 8 * 50


@pytest.mark.parametrize("wrapping", [{"pppoe": True}, {"exp": 0}], ids=str)
def test_tcp_hears_of_a_mark_behind_the_wrapping(wrapping):
    law = fixed_law(drop_weight=[1.0, 1.0], gate=[5, 5], mark_ecn=True)
    packets = record(matching({"dscp": 0}, TCP | {"ecn": True} | wrapping), law=law).at()
    assert 0 < np.mean(packets.fate == MARKED) < 0.2
    assert not np.isnan(packets.delay_s).any()


@pytest.mark.parametrize(
    "match",
    [
        {"inner": {"dscp": "ef"}},
        [{"vni": 1}, {"teid": 2}, {"exp": "0-3", "ecn": "ce"}],
        {"smac": "02:00:00:00:00:01", "length": "0-300B"},
        {"dmac": "02:00:00:00:00:00"},
    ],
    ids=str,
)
def test_a_replayed_frame_has_the_class_that_it_has_in_the_file(match, tmp_path):
    draw = random.Random(2)
    frames = [
        frame for frame in (wrapped_frames.frame(draw) for _ in range(400)) if b"\xc0\x21" not in frame[:32]
    ]
    (tmp_path / "a.pcap").write_bytes(
        captures.pcap([(n / 1000, each, len(each)) for n, each in enumerate(frames)])
    )
    scenario = matching(match, {"kind": "capture", "file": str(tmp_path / "a.pcap")})
    expected = Counter(classify(scenario.policy, read_headers(frame)).class_index for frame in frames)
    recording = record(scenario)
    assert Counter(recording.at().traffic_class.tolist()) == expected
    assert sum(sample.offered_packets for sample in recording.samples["s1:3"]).tolist() == [
        expected[0],
        expected[1],
    ]
    assert expected[0] > 10
    assert not [text for text in traffic_warnings(scenario) if "no source" in text]


def test_a_destination_that_is_another_hosts_is_warned_of(tmp_path):
    frame = captures.ethernet(captures.udp())  # to the address of h2
    (tmp_path / "a.pcap").write_bytes(captures.pcap([(0, frame, len(frame))]))
    scenario = matching({"dmac": "02:00:00:00:00:02"}, {"kind": "capture", "file": str(tmp_path / "a.pcap")})
    lost, untested = traffic_warnings(scenario)
    assert "frames to 02:00:00:00:00:02 get the MAC address of h3" in lost
    assert "no source matches class 'hit'" in untested
