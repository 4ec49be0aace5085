"""`p4qos classify` and `p4qos explain`, as a user runs them."""

import json

import pytest

from p4qos._cli import main
from p4qos._packets.frames import read_headers
from p4qos._policy.classify import classify
from p4qos._policy.load import load_policy
from support.captures import ethernet, pcap, udp, udp6

POLICY = """\
link: {rate: 20Mbit, buffer: 5 packets}
classes:
  voice: {match: {dscp: ef}}
  sip: {match: {dport: 5060}, set_dscp: cs3}
  lab: {match: [{vlan: 7}, {port: 4}]}
  rest: {default: true}
ports:
  s2:3: {classes: {lab: {match: {port: 1}}}}
"""
ARP = ethernet(bytes(28), ethertype=0x0806)


@pytest.fixture
def p4qos(tmp_path, capsys):
    """Runs a command on a capture of the frames, if there are any. Gives its status, output and errors."""
    (tmp_path / "policy.yaml").write_text(POLICY)

    def run(command, frames, *options, length=0):
        paths = [tmp_path / "policy.yaml"]
        if frames is not None:
            paths.append(tmp_path / "a.pcap")
            paths[1].write_bytes(pcap([(0, frame, length or len(frame)) for frame in frames]))
        return main([command, *map(str, paths), *options]), *capsys.readouterr()

    return run


def counted(output):
    return {
        name: count["packets"] for name, count in json.loads(output)["classes"].items() if count["packets"]
    }


def test_classify_counts_packets_and_whole_frames_however_small_the_buffer(p4qos):
    status, output, errors = p4qos("classify", [ethernet(udp(46))] * 20 + [ARP], "--json", length=100)
    none = {"packets": 0, "bytes": 0}
    classes = {"voice": {"packets": 20, "bytes": 2000}, "sip": none, "lab": none}
    assert json.loads(output) == {"packets": 21, "classes": classes | {"rest": {"packets": 1, "bytes": 100}}}
    assert (status, errors) == (0, "")


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        (ethernet(udp6(46)), "voice"),
        (ethernet(udp(46), [(0x88A8, 1), (0x8100, 2)]), "voice"),
        (ethernet(udp(46, fragment_offset=9)), "voice"),
        (ethernet(udp(dport=5060, options=bytes(40))), "sip"),
        (ethernet(udp6(dport=5060, hop_by_hop=True)), "sip"),
        (ethernet(udp(dport=5060, fragment_offset=9)), "rest"),
        (ethernet(bytes(28), [(0x8100, 7)], 0x0806), "lab"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_program_and_the_wire_observer_give_one_class(p4qos, tmp_path, frame, name):
    assert counted(p4qos("classify", [frame], "--json")[1]) == {name: 1}
    policy = load_policy(tmp_path / "policy.yaml")
    assert policy.names[classify(policy, read_headers(frame, 1)).class_index] == name


def test_the_ports_can_be_chosen(p4qos):
    assert counted(p4qos("classify", [ARP], "--json", "--port", "4")[1]) == {"lab": 1}
    assert counted(p4qos("classify", [ARP], "--json", "--at", "s2:3")[1]) == {"lab": 1}


def test_malformed_frames_are_counted_apart(p4qos):
    output = p4qos("classify", [b"", b"abc", ethernet(udp())[:20], ARP], "--json")[1]
    assert json.loads(output)["refused"] == {"packets": 3, "bytes": 23}
    assert (json.loads(output)["packets"], counted(output)) == (4, {"rest": 1})


def test_a_capture_cut_within_the_headers_keeps_its_dscp_and_is_warned_of(p4qos):
    _, output, errors = p4qos("classify", [ethernet(udp(46))[:20]], "--json", length=1000)
    assert counted(output) == {"voice": 1}
    assert "cut 1 packets within their headers" in errors


def test_explain_shows_headers_rule_class_and_queue(p4qos):
    status, output, _ = p4qos("explain", [ARP, ethernet(udp(dport=5060))], "--packet", "2")
    assert status == 0
    for text in ("dst=02:00:00:00:00:02", "src=10.0.0.1", "policy.yaml:4", "sip", "set to 24", "Queue"):
        assert text in output


def test_explain_shows_that_arp_has_its_own_queue(p4qos):
    result = json.loads(p4qos("explain", [ARP], "--json")[1])
    assert (result["class"], result["queue"]) == ("rest", 8)


def test_explain_says_why_a_frame_is_dropped(p4qos):
    assert "malformed (PacketTooShort)" in p4qos("explain", [ethernet(udp())[:20]])[1]


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ("dscp=ef", "voice"),
        ("tos=0xb8 src=fd00::1", "voice"),
        ("proto=tcp dport=5060", "sip"),
        ("vlan=7", "lab"),
    ],
)
def test_explain_takes_a_described_packet(p4qos, fields, name):
    assert json.loads(p4qos("explain", None, *fields.split(), "--json")[1])["class"] == name


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([ARP], ["--packet", "2"], "from 1 to 1"),
        ([ARP], ["--at", "s2"], "SWITCH:PORT"),
        ([ARP], ["--port", "0"], "no port 0"),
        (None, ["colour=red"], "FIELD=VALUE"),
        (None, ["dscp=184"], "46"),
        (None, ["absent.pcap"], "No such file"),
    ],
)
def test_bad_input_exits_2_with_a_fix(p4qos, frames, options, message):
    status, _, errors = p4qos("explain", frames, *options)
    assert status == 2
    assert message in errors
