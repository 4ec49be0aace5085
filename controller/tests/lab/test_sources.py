"""Every kind of source at once, on a link with room for them."""

from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.witness import DROPPED, MARKED
from p4qos._errors import InputError, RunError
from p4qos._lab.traffic import TrafficPlan
from p4qos._laws.base import Law
from p4qos._policy.load import load_scenario
from support import captures
from support.emulated import TARGETS, document, observe, undisturbed
from support.simulated import record

NAMES = ["tagged", "captured", "small", "bursts", "web", "rest"]
CLASSES = {
    "tagged": {"match": {"vlan": 7}},
    "captured": {"match": {"dport": 5060}},
    "small": {"match": {"proto": "tcp", "dscp": 3}},
    "bursts": {"match": {"dscp": 4}},
    "web": {"match": {"dscp": 5}},
    "rest": {"default": True},
}
TAGGED = {"kind": "pareto", "vlan": 7, "rate": "1Mbit", "flows": 3, "size": "300B"}


@pytest.fixture(scope="module", params=TARGETS)
def mixed(request, tmp_path_factory):
    file = tmp_path_factory.mktemp("capture") / "same.pcap"
    frame = captures.ethernet(captures.udp(dport=5060))
    file.write_bytes(captures.pcap([(number / 100, frame, len(frame)) for number in range(150)]))
    traffic = (
        TAGGED,
        {"kind": "capture", "file": str(file)},
        {"kind": "tcp", "dscp": 3, "size": "500B", "burst": 5, "off": "50ms", "rtt": "40ms", "ipv6": True},
        {
            "kind": "onoff",
            "dscp": 4,
            "rate": "500kbit",
            "burst": 5,
            "off": "50ms",
            "ipv6": True,
            "from": "h2",
        },
        {"kind": "web", "dscp": 5, "arrivals": "20/s", "burst": 4, "rtt": "100ms", "from": "h2"},
        {"kind": "voip", "flows": 2, "codec": "g711", "rtt": "200ms", "start": "1s"},
    )
    link = {"rate": "20Mbit", "buffer": "1000 packets"}  # room for all that gathers while the host stalls
    scenario = document(*traffic, warmup="0s", policy={"classes": CLASSES, "link": link})
    observed = undisturbed(
        lambda: observe(scenario, request.param, tcp_sample_s=0.25), lambda seen: seen.faults
    )
    assert not observed.faults
    return observed


def of_class(observed, name, column):
    packets = observed.at()
    return getattr(packets, column)[packets.traffic_class == NAMES.index(name)]


def test_the_switch_and_the_reference_classifier_agree_on_every_packet(mixed):
    account = mixed.notes["accounting"]["s1:3"]
    assert account["registers_match_wires"]
    assert all(account["classes"][name]["wires"]["sent"] > 0 for name in NAMES)


def test_one_seed_gives_the_arrivals_that_it_gives_on_sim(mixed):
    simulated = record(load_scenario(document(TAGGED, warmup="0s"))).at().arrival_s
    real = of_class(mixed, "tagged", "arrival_s")
    assert len(real) == pytest.approx(len(simulated), rel=0.02)
    assert np.median(np.abs(real[:100] - simulated[:100])) < 0.01
    assert set(of_class(mixed, "tagged", "size_bytes")) == {300}
    assert [flow.loss for flow in mixed.flows_of(0)] == [0, 0, 0]


def test_a_capture_of_identical_frames_is_replayed_at_its_own_pace(mixed):
    arrival_s = of_class(mixed, "captured", "arrival_s")
    assert len(arrival_s) == pytest.approx(150, abs=3)
    assert np.median(np.diff(arrival_s)) == pytest.approx(0.01, rel=0.2)
    assert DROPPED not in of_class(mixed, "captured", "fate")
    assert [flow.traffic_class for flow in mixed.flows_of(1)] == ["captured"]


def test_tcp_has_its_own_frame_size_and_round_trip(mixed):
    (flow,) = mixed.flows_of(2)
    assert flow.name.startswith("[fd00::1]:") and flow.goodput_bps > 0
    assert of_class(mixed, "small", "size_bytes").max() == 500
    assert 0.040 <= np.median(mixed.notes["tcp"][flow.name]["rtt_s"]) < 0.090


def test_web_transfers_take_a_handshake_and_at_least_half_a_round_trip_more(mixed):
    completions_s = [flow.completion_s for flow in mixed.flows_of(4) if flow.completion_s]
    assert len(completions_s) > 20
    assert 0.100 <= min(completions_s) <= np.median(completions_s) < 0.250


def test_voice_starts_late_and_has_its_codec_s_rate(mixed):
    flows = mixed.flows_of(5)
    assert [flow.goodput_bps for flow in flows] == pytest.approx([50 * 8 * 172] * 2, rel=0.1)
    assert [flow.delay_mean_s for flow in flows] == pytest.approx([0.1] * 2, abs=0.02)
    assert of_class(mixed, "rest", "arrival_s").min() >= 1


@pytest.mark.realtime
def test_only_flows_that_ask_for_ecn_are_marked_and_together_they_fill_the_link():
    class Marking(Law):
        def __init__(self, policy):
            super().__init__(policy)
            self.standing = replace(
                self.standing, drop_weight=np.full(3, 0.02), gate=np.zeros(3), mark_ecn=True
            )

    traffic = [{"kind": "tcp", "dscp": dscp, "ecn": dscp == 1, "flows": 5, "rtt": "10ms"} for dscp in (1, 2)]
    observed = observe(document(*traffic), law=Marking)
    packets = observed.at()
    assert not observed.faults
    assert set(packets.traffic_class[packets.fate == MARKED]) == {0}
    assert packets.size_bytes.max() == 1514
    assert 7e6 < sum(flow.goodput_bps for flow in observed.flows) < 10.5e6


def test_tcp_sources_on_one_host_never_share_a_port():
    traffic = [{"kind": "tcp", "dport": 80, "flows": 3}] * 2 + [{"kind": "tcp", "dport": 80, "sport": 10001}]
    with TrafficPlan(load_scenario(document(*traffic))) as plan:
        assert len({flow.headers.sport for flow in plan.tcp}) == 7


def test_a_vlan_tag_on_tcp_is_refused():
    with pytest.raises(InputError, match=r"(?i)vlan"):
        TrafficPlan(load_scenario(document({"kind": "tcp", "vlan": 3})))


@pytest.mark.realtime
def test_an_unknown_congestion_control_is_refused_with_the_known_ones():
    with pytest.raises(RunError, match=r"(?s)no congestion control named absent.*reno"):
        observe(document({"kind": "tcp", "cc": "absent"}))
