"""Every ordinary way to save a capture gives the same frames, and a damaged file gives a clear error."""

import gzip
import random
import struct

import pytest

from p4qos._errors import InputError
from p4qos._packets.capture import Frame, read_capture
from support.captures import block, ethernet, interface, packet_block, pcap, pcapng, udp, udp6

FRAME = ethernet(udp())
PACKETS = [(5000.25, FRAME, len(FRAME)), (5001.5, FRAME[:37], 1500)]


def versioned(data, at, major, minor):
    return data[:at] + struct.pack("<HH", major, minor) + data[at + 4 :]


@pytest.fixture
def read(tmp_path):
    def frames(data):
        (tmp_path / "capture").write_bytes(data)
        return list(read_capture(tmp_path / "capture"))

    return frames


@pytest.mark.parametrize("write", [pcap, pcapng])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nanoseconds", [False, True])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_format_byte_order_resolution_and_compression_change_nothing(read, write, order, nanoseconds, pack):
    frames = read(pack(write(PACKETS, order=order, nanoseconds=nanoseconds)))
    assert frames == [Frame(5000_250_000_000, FRAME, 42), Frame(5001_500_000_000, FRAME[:37], 1500)]


@pytest.mark.parametrize(
    ("link_type", "header", "packet"),
    [
        (101, b"", udp()),
        (101, b"", udp6()),
        (228, b"", udp()),
        (229, b"", udp6()),
        (0, b"\2\0\0\0", udp()),
        (0, b"\0\0\0\x1e", udp6()),
        (108, b"\0\0\0\2", udp()),
        (113, bytes(14) + b"\x08\x00", udp()),
        (276, b"\x86\xdd" + bytes(18), udp6()),
    ],
)
def test_other_link_types_become_ethernet(read, link_type, header, packet):
    frames = read(pcap([(0, header + packet, len(header) + 1000)], link_type))
    assert frames == [Frame(0, ethernet(packet), 1014)]


def test_a_captured_fcs_is_not_counted(read):
    assert read(pcap([(0, FRAME + b"FCS!", 46)], 1 | 1 << 26 | 2 << 28)) == [Frame(0, FRAME, 42)]


def test_pcapng_may_mix_interfaces_sections_and_kinds_of_block(read):
    data = pcapng([]) + interface(101, resolution=0x80 | 10) + block(0xBAD, b"custom")
    data += packet_block(512, udp(), 28, number=1) + block(3, struct.pack("<I", 42) + FRAME)
    data += block(2, struct.pack("<HH4I", 0, 0, 0, 10**6, 42, 42) + FRAME)
    data += pcapng([(2, udp(), 28)], 228, ">")
    assert read(data) == [Frame(time_ms * 10**6, FRAME, 42) for time_ms in (500, 500, 1000, 2000)]


@pytest.mark.parametrize("write", [pcap, pcapng])
def test_a_capture_may_hold_no_packets(read, write):
    assert read(write([])) == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"12:00:00 IP a > b: UDP\n", "not a pcap or pcapng"),
        (b"\x28\xb5\x2f\xfd....", "compressed with zstd"),
        (pcap(PACKETS)[:-1], "cut short after 1 whole"),
        (pcapng(PACKETS)[:-1], "cut short after 1 whole"),
        (gzip.compress(pcap(PACKETS))[:-12], "cut short"),
        (pcap([]) + struct.pack("<4I", 0, 0, 2**31, 60), "a length of 2147483648"),
        (pcapng(PACKETS)[:-4] + bytes(4), "two lengths differ"),
        (pcapng([]) + packet_block(0, FRAME, 42, number=3), "interface 3"),
        (pcap([]) + struct.pack("<4I", 0, 0, 0, 2**32 - 1), "a packet of 4294967295 bytes"),
        (versioned(pcap(PACKETS), 4, 3, 0), "unknown major version: the file is pcap 3.0"),
        (versioned(pcapng(PACKETS), 12, 2, 0), "unknown major version: the file is pcapng 2.0"),
        (pcapng(PACKETS) + versioned(pcapng([]), 12, 0, 9), "unknown major version: the file is pcapng 0.9"),
        (pcap(PACKETS, 127), "link type 127"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(read, data, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(data)
    assert refusal.value.file.endswith("capture")
    assert refusal.value.fix


def test_a_later_minor_version_is_read(read):
    assert read(versioned(pcap(PACKETS), 4, 2, 5)) == read(versioned(pcapng(PACKETS), 12, 1, 2)) != []


def test_a_missing_file_says_so(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        list(read_capture(tmp_path / "absent"))


def test_no_damage_gives_any_other_error(read):
    draws, refused = random.Random(1), 0
    for _ in range(300):
        data = bytearray(
            draws.choice([pcap, pcapng])(PACKETS, draws.choice([0, 1, 101, 113]), nanoseconds=True)
        )
        for _ in range(3):
            data[draws.randrange(len(data))] = draws.choice([0, 1, 12, 255, draws.randrange(256)])
        try:
            assert all(frame.length >= len(frame.data) for frame in read(data))
        except InputError:
            refused += 1
    assert 50 < refused < 250
