"""An offloaded segment is cut into the frames that scapy builds for the same payload."""

import random
import struct

import pytest
from scapy.contrib.geneve import GENEVE
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrSegmentRouting
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q, Ether
from scapy.layers.ppp import PPP, PPPoE
from scapy.layers.vxlan import VXLAN

from p4qos._packets.capture import Frame
from p4qos._packets.offloads import Segment

PAYLOAD = random.Random(1).randbytes(5001)
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
V4, V6 = IP(src="10.0.0.1", dst="10.0.0.2", tos=0xBA, id=65535), IPv6(src="fd00::1", dst="fd00::2", tc=0xBA)
DATA = TCP(
    sport=7, dport=9, seq=2**32 - 2000, flags="APFC", options=[("NOP", None)] * 2 + [("Timestamp", (1, 2))]
)
DATAGRAM = UDP(sport=7, dport=9)
HEADERS = {
    "tcp": ETHER / V4 / DATA,
    "udp": ETHER / V4 / DATAGRAM,
    "udp without a checksum": ETHER / V4 / UDP(sport=7, dport=9, chksum=0),
    "options": ETHER / IP(src="10.0.0.1", dst="10.0.0.2", options=[IPOption_NOP()] * 4) / DATA,
    "tcp6": ETHER / V6 / DATA,
    "extensions": ETHER / V6 / IPv6ExtHdrDestOpt() / DATAGRAM,
    "srv6": ETHER / V6 / IPv6ExtHdrSegmentRouting(addresses=["fd00::9", "fd00::2"], segleft=1) / DATA,
    "vlans": ETHER / Dot1AD(vlan=1) / Dot1Q(vlan=2) / V4 / DATA,
    "mpls": ETHER / MPLS(s=0) / MPLS(s=1) / V6 / DATA,
    "pppoe": ETHER / PPPoE() / PPP(b"\x00\x21") / V4 / DATA,
    "ip in ip": ETHER / V4 / V6 / DATA,
    "gre": ETHER / V4 / GRE(key_present=1) / V4 / DATA,
    "vxlan": ETHER / V6 / UDP(sport=7, dport=4789) / VXLAN() / ETHER / V4 / DATA,
    "geneve": ETHER / V4 / UDP(sport=7, dport=6081) / GENEVE(proto=0x6558) / ETHER / V4 / DATA,
}


def cut(data, length=None, mtu=1500):
    return list(Segment.of(Frame(5, data, length or len(data))).frames(mtu))


def on_the_wire(headers, payload=PAYLOAD, mtu=1500):
    first_ip = next(layer for layer in headers.iterpayloads() if type(layer) in (IP, IPv6))
    room, frames = mtu - len(first_ip), []
    for number, sent in enumerate(range(0, len(payload), room)):
        packet = headers / payload[sent : sent + room]
        for layer in packet.iterpayloads():
            if type(layer) is IP:
                layer.id = (layer.id + number) % 2**16
            elif type(layer) is TCP:
                layer.seq = (layer.seq + sent) % 2**32
                layer.flags = "A" + "C" * (number == 0) + "PF" * (sent + room >= len(payload))
        frames.append(Frame(5, bytes(packet), len(packet)))
    return frames


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize("mtu", [1500, 1280])
def test_every_header_is_valid(name, mtu):
    assert cut(bytes(HEADERS[name] / PAYLOAD), mtu=mtu) == on_the_wire(HEADERS[name], mtu=mtu)


@pytest.mark.parametrize(("name", "at"), [("tcp", 16), ("tcp6", 18)])
@pytest.mark.parametrize("stated", [0, 1500])
def test_a_length_of_zero_or_of_one_frame_gives_way_to_the_captures(name, at, stated):
    data = bytes(HEADERS[name] / PAYLOAD)
    assert cut(data[:at] + stated.to_bytes(2) + data[at + 2 :]) == on_the_wire(HEADERS[name])


def test_big_tcp_loses_its_jumbo_header():
    data, length = bytes(HEADERS["tcp6"]), 94 + 100_000
    jumbo = struct.pack("!4BI", 6, 0, 0xC2, 4, length - 54)
    frames = cut(data[:18] + bytes(3) + data[21:54] + jumbo + data[54:] + b"abc", length)
    expected = on_the_wire(HEADERS["tcp6"], b"abc".ljust(100_000, b"\0"))
    assert [frame.head(2000) for frame in frames] == [frame.data for frame in expected]


@pytest.mark.parametrize("snap_bytes", [66, 97, 2000])
def test_what_the_snap_length_left_out_is_zeros_under_a_right_checksum(snap_bytes):
    data = bytes(HEADERS["tcp"] / PAYLOAD)
    expected = on_the_wire(HEADERS["tcp"], data[66:snap_bytes].ljust(len(PAYLOAD), b"\0"))
    assert [frame.head(2000) for frame in cut(data[:snap_bytes], len(data))] == [f.data for f in expected]


def test_a_tcp_header_that_was_not_captured_has_no_options():
    frames = cut(bytes(HEADERS["tcp"] / PAYLOAD)[:38], 54 + 2 * 1460)
    assert [(frame.length, Ether(frame.data)[TCP].dataofs) for frame in frames] == [(1514, 5)] * 2


def test_a_trailer_is_no_payload():
    data = bytes(HEADERS["tcp"] / PAYLOAD[:1448]) + b"FCS!"
    assert Segment.of(Frame(0, data, len(data))).ip_bytes == 1500


@pytest.mark.parametrize(
    "headers", [ETHER / V4 / ICMP(), ETHER / IP(src="10.0.0.1", dst="10.0.0.2", flags="MF") / DATAGRAM, ETHER]
)
def test_no_offload_makes_other_packets(headers):
    data = bytes(headers / PAYLOAD)
    assert Segment.of(Frame(0, data, len(data))) is None


def test_damaged_headers_are_left_alone_or_cut_to_size():
    draws, originals, cuts = random.Random(2), [bytes(each / PAYLOAD) for each in HEADERS.values()], 0
    for _ in range(1500):
        data = bytearray(draws.choice(originals)[: draws.choice([20, 40, 90, 600])])
        for _ in range(3):
            data[draws.randrange(min(len(data), 130))] = draws.choice(
                [0, 4, 17, 43, 255, draws.randrange(256)]
            )
        if segment := Segment.of(Frame(0, bytes(data), 3000)):
            cuts += 1
            assert all(len(frame.data) <= frame.length <= 576 + 100 for frame in segment.frames(576))
    assert 300 < cuts < 1400
