"""`p4qos classify` and `p4qos explain`, as a user runs them."""

import gzip
import json
import os
import pty
import random
import subprocess
import sys

import pytest

from p4qos._cli import main
from p4qos._errors import InputError
from p4qos._packets.capture import read_capture
from p4qos._packets.frames import read_headers
from p4qos._pipeline.program import load_program
from p4qos._policy.classify import classify
from p4qos._policy.load import load_policy
from p4qos._runs.classify import Place, count_classes
from p4qos._softswitch import Feeder
from p4qos._targets.executor import Executor
from support.captures import ethernet, pcap, pcapng, udp, udp6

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


def test_classify_gives_the_class_that_explain_finds_under_the_whole_controller(p4qos, tmp_path):
    (tmp_path / "policy.yaml").write_text(
        POLICY.replace("dscp: ef}", "dscp: [ef, af11, af13]}, precedences: {af11: 100%, af13: 50%}")
        + "  s1:5: {untrusted: true}\n"
    )
    frames = [ethernet(udp(14)), ethernet(udp6(dport=5060)), ethernet(udp(46))]  # the last is not trusted
    for frame, port, name in zip(frames, "115", ("voice", "sip", "rest"), strict=True):
        assert json.loads(p4qos("explain", [frame], "--json", "--port", port)[1])["class"] == name
        assert counted(p4qos("classify", [frame], "--json", "--port", port)[1]) == {name: 1}


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_the_native_shortcut_counts_as_the_reader_does(tmp_path, write):
    """It takes only files in the machine's byte order. These are longer than the reader's buffer."""
    kinds = [ethernet(udp(46)), ethernet(udp6(dport=5060)), ethernet(udp(dport=5060))[:35], ARP, b"abc"]
    packets = [(0, frame, 400 if len(frame) > 3 else 0) for frame in kinds] * 400
    (tmp_path / "policy.yaml").write_text(POLICY)
    policy, found = load_policy(tmp_path / "policy.yaml"), []
    for data in (write(packets, order=">"), write(packets), gzip.compress(write(packets))):
        (tmp_path / "a").write_bytes(data)
        found.append(count_classes(policy, tmp_path / "a", load_program(), Place.of(policy, 1, None)))
    assert found[0] == found[1] == found[2]
    assert (found[0].packets, found[0].classes["sip"].bytes, found[0].cut_packets) == (2000, 160_000, 400)


def test_the_native_shortcut_hides_no_damage(tmp_path):
    switch, draws, taken = Executor(load_program()).switch, random.Random(3), []

    def outcome(*, is_native):
        feeder = Feeder(switch, 1, bytes(6), 2000)

        def shortcut(data, interfaces):
            taken.append(feeder.send_records(data, interfaces, 2**32) if is_native else (0, 0))
            return taken[-1]

        try:
            for frame in read_capture(tmp_path / "a", shortcut=shortcut):
                feeder.send(frame.data, frame.length)
        except InputError as error:
            return error.cause
        return feeder.packets, feeder.total_bytes, feeder.cut_packets

    for _ in range(400):
        data = bytearray(draws.choice([pcap, pcapng])([(0, ethernet(udp())[:36], 90)] * 5))
        for _ in range(2):
            data[draws.randrange(len(data))] = draws.choice([0, 1, 12, 255, draws.randrange(256)])
        (tmp_path / "a").write_bytes(data[: draws.choice([len(data), draws.randrange(len(data))])])
        assert outcome(is_native=True) == outcome(is_native=False)
    assert sum(packets for _, packets in taken) > 400


def test_more_bytes_than_a_register_holds_are_counted(p4qos):
    output = p4qos("classify", [ethernet(udp(46)), ARP] * 10_000, "--json", length=500_000)[1]
    assert json.loads(output)["classes"]["voice"] == {"packets": 10_000, "bytes": 5 * 10**9}
    assert "refused" not in output


def test_classify_shows_a_bar_on_a_terminal_and_never_loads_numpy(p4qos, tmp_path):
    assert p4qos("classify", [ARP] * 5000)[2] == ""
    script = "import sys, p4qos._cli as cli; sys.exit(cli.main() or 'numpy' in sys.modules)"
    command = [sys.executable, "-c", script, "classify", "policy.yaml", "a.pcap", "--json"]
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb") as errors:
        output = subprocess.check_output(
            command, cwd=tmp_path, stderr=errors, env=os.environ | {"TERM": "xterm"}
        )
        assert b"Classifying" in shown.read(4096)
    assert counted(output) == {"rest": 5000}


def test_explain_shows_headers_rule_class_and_queue(p4qos):
    status, output, _ = p4qos("explain", [ARP, ethernet(udp(dport=5060))], "--packet", "2")
    assert status == 0
    for text in ("dst=02:00:00:00:00:02", "src=10.0.0.1", "policy.yaml:4", "sip", "set to 24", "Queue"):
        assert text in output


def test_explain_shows_that_arp_has_its_own_queue(p4qos):
    result = json.loads(p4qos("explain", [ARP], "--json")[1])
    assert (result["class"], result["queue"]) == ("rest", 16)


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
