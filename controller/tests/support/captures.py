"""Writes packets and capture files byte by byte. A packet is (seconds, captured bytes, whole length)."""

import struct


def udp(dscp=0, dport=9, options=b"", fragment_offset=0):
    """An IPv4 packet."""
    length = 28 + len(options)
    ip = struct.pack("!BBHHHBBH", 0x45 + len(options) // 4, dscp << 2, length, 0, fragment_offset, 64, 17, 0)
    return ip + bytes([10, 0, 0, 1, 10, 0, 0, 2]) + options + struct.pack("!4H", 7, dport, 8, 0)


def udp6(dscp=0, dport=9, hop_by_hop=False):
    extension = bytes([17, 0, 1, 4, 0, 0, 0, 0]) if hop_by_hop else b""
    ip = struct.pack("!IHBB", 6 << 28 | dscp << 22, 8 + len(extension), 0 if hop_by_hop else 17, 64)
    return ip + (1).to_bytes(16) + (2).to_bytes(16) + extension + struct.pack("!4H", 7, dport, 8, 0)


def ethernet(packet, tags=(), ethertype=None):
    """`tags` are (type, identifier) pairs."""
    ethertype = ethertype or {4: 0x0800, 6: 0x86DD}[packet[0] >> 4]
    tagging = b"".join(struct.pack("!HH", *tag) for tag in tags)
    return bytes.fromhex("020000000002 020000000001") + tagging + ethertype.to_bytes(2) + packet


def pcap(packets, link_type=1, order="<", nanoseconds=False):
    ticks = 10**9 if nanoseconds else 10**6
    data = struct.pack(
        order + "IHHiIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type
    )
    for time_s, captured, length in packets:
        data += struct.pack(order + "4I", *divmod(round(time_s * ticks), ticks), len(captured), length)
        data += captured
    return data


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(order + "I", len(body) + 12)
    return struct.pack(order + "I", kind) + length + body + length


def interface(link_type=1, order="<", resolution=None):
    option = b"" if resolution is None else struct.pack(order + "HHB3x4x", 9, 1, resolution)
    return block(1, struct.pack(order + "HHI", link_type, 0, 0) + option, order)


def packet_block(ticks, captured, length, order="<", number=0):
    return block(
        6, struct.pack(order + "5I", number, *divmod(ticks, 2**32), len(captured), length) + captured, order
    )


def pcapng(packets, link_type=1, order="<", nanoseconds=False):
    data = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    data += interface(link_type, order, 9 if nanoseconds else None)
    ticks = 10**9 if nanoseconds else 10**6
    return data + b"".join(packet_block(round(t * ticks), *rest, order) for t, *rest in packets)
