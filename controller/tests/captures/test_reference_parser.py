"""The parser that the verdicts rest on reads from a frame what the switch reads."""

import random
import struct

import pytest

from p4qos._packets.frames import read_headers
from p4qos._pipeline.program import load_program
from p4qos._softswitch import Switch
from support import seeded_frames


@pytest.fixture(scope="module")
def switch():
    return Switch(load_program().json_text)


def as_the_switch_reads(switch, frame):
    """None for a frame that it cannot parse."""
    trace = switch.trace(1, frame)
    if trace.parser_error not in ("", "NoError") or "ethernet" not in dict(trace.headers):
        return None
    headers = dict(trace.headers)
    if "stamp" in headers:
        return None
    key = {name.rpartition("key_")[2].rstrip("0123456789"): value for name, value in trace.metadata.items()}
    found = {"vlan": key["vlan"]} if key["has_vlan"] else {}
    if key["is_ip"]:
        ip = headers.get("ipv4") or headers["ipv6"]
        found |= {"version": ip["version"], "src": ip["src"], "dst": ip["dst"]}
        found |= {"dscp": key["dscp"], "proto": key["proto"]}
    if key["has_ports"]:
        found |= {"sport": key["sport"], "dport": key["dport"]}
    return type(read_headers(frame))(**found)


def test_frames_of_every_shape_are_read_alike(switch):
    draw = random.Random(1)
    frames = [seeded_frames.frame(draw, 2) for _ in range(3000)]
    parsed = [(frame, headers) for frame in frames if (headers := as_the_switch_reads(switch, frame))]
    assert len(parsed) > 2000
    for frame, headers in parsed:
        assert read_headers(frame) == headers, frame.hex()


def test_both_stop_at_an_authentication_header(switch):
    payload = bytes([17, 4]) + bytes(22) + struct.pack("!HHHH", 5060, 5060, 8, 0)
    frame = bytes(12) + struct.pack("!HIHBB", 0x86DD, 6 << 28, len(payload), 51, 64) + bytes(32) + payload
    headers = read_headers(frame)
    assert (headers.proto, headers.dport) == (51, None)
    assert headers == as_the_switch_reads(switch, frame)
