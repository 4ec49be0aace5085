"""Random well-formed frames with tags, labels, PPPoE and tunnels, some of them deeper than the switch reads.

Each function gives the number that announces its header, and the bytes.
"""

import struct

PORTS = (40001, 40002, 40003)
TYPES = {4: 0x0800, 6: 0x86DD}


def transport(draw):
    ports, payload = (draw.choice(PORTS), draw.choice(PORTS)), bytes(draw.choice([0, 30, 200, 1200]))
    return draw.choice(
        [
            (17, struct.pack("!4H", *ports, 8 + len(payload), 0) + payload),
            (6, struct.pack("!2HIIBB3H", *ports, 1, 1, 5 << 4, 0x10, 999, 0, 0) + payload),
            (253, payload),
        ]
    )


def ip(draw, proto, payload):
    tos, fragment = draw.choice([0, 10, 46]) << 2 | draw.randrange(4), draw.choice([*[None] * 10, 0, 185])
    if draw.random() < 0.5:
        options = b"\x01" * draw.choice([0, 0, 0, 4, 36])  # tshark looks for no longer ones in GTP
        flags = 0 if fragment is None else 0x2000 | fragment
        fields = (0x45 + len(options) // 4, tos, 20 + len(options + payload), 1, flags, 64, proto, 0)
        addresses = (0x0A00_0000 + draw.randrange(4) for _ in range(2))
        return 4, struct.pack("!BBHHHBBHII", *fields, *addresses) + options + payload
    if fragment is not None:
        proto, payload = 44, struct.pack("!BxHI", proto, fragment << 3 | 1, 1) + payload
    for _ in range(draw.choice([0, 0, 0, 0, 1, 2, 3, 7])):
        size = draw.randrange(3)
        proto, payload = 60, bytes([proto, size, 1, 4 + 8 * size]) + bytes(4 + 8 * size) + payload
    addresses = b"".join((0xFD << 120 | draw.randrange(4)).to_bytes(16) for _ in range(2))
    return 6, struct.pack("!IHBB", 6 << 28 | tos << 20, len(payload), proto, 64) + addresses + payload


def ethernet(draw, ethertype, payload):
    for _ in range(draw.choice([0, 0, 0, 0, 1, 1, 2, 2, 3])):
        tag = struct.pack("!HH", draw.getrandbits(4) << 12 | draw.randrange(3), ethertype)
        ethertype, payload = draw.choice([0x8100, 0x88A8, 0x9100]), tag + payload
    stations = (bytes([2, 0, 0, 0, 0, draw.randrange(4)]) for _ in range(2))
    return b"".join(stations) + ethertype.to_bytes(2) + payload


def udp(draw, dport, payload):
    return 17, struct.pack("!4H", draw.choice(PORTS), dport, 8 + len(payload), 0) + payload


def vxlan(draw, version, packet):
    carried = (0x88CC, bytes(40)) if draw.random() < 0.1 else (TYPES[version], packet)
    header = struct.pack("!II", 8 << 24, draw.choice([0, 1, 2, 0xFFFFFF]) << 8)
    return udp(draw, 4789, header + ethernet(draw, *carried))


def gtpu(draw, _, packet):
    flags, kind = draw.choice([0, 0, 1, 2, 4, 4, 6, 7]), 0
    if flags & 4:
        for _ in range(draw.choice([0, 1, 1, 2, 3, 4])):
            size = draw.randint(1, 2)
            kind, packet = 0x85, bytes([size]) + bytes(4 * size - 2) + bytes([kind]) + packet
    packet = struct.pack("!HBB", 7, 0, kind) + packet if flags else packet
    if draw.random() < 0.1:
        flags, message, packet = 2, 1, bytes(4)  # an echo request
    else:
        message = 255
    teid = draw.choice([0, 1, 2, 0xFFFFFFFF])
    return udp(draw, 2152, struct.pack("!BBHI", 0x30 | flags, message, len(packet), teid) + packet)


def gre(draw, version, packet):
    options = draw.sample([0x8000, 0x2000, 0x1000], draw.randrange(4))
    ethertype = TYPES[version]
    if draw.random() < 0.3:
        ethertype, packet = 0x6558, ethernet(draw, ethertype, packet)
    return 47, struct.pack("!HH", sum(options), ethertype) + draw.randbytes(4 * len(options)) + packet


def ip_in_ip(_, version, packet):
    return {4: 4, 6: 41}[version], packet


def labels(draw, version, packet):
    if draw.random() < 0.15:  # a pseudowire with a control word, or an associated channel
        packet = draw.choice([bytes(4) + ethernet(draw, TYPES[version], packet), b"\x10" + bytes(30)])
    for depth in range(draw.choice([1, 1, 2, 3, 4, 5])):
        packet = (
            struct.pack("!I", 100 + depth << 12 | draw.randrange(8) << 9 | (depth == 0) << 8 | 64) + packet
        )
    return draw.choice([0x8847, 0x8847, 0x8848]), packet


def pppoe(draw, version, packet):
    protocol = {4: 0x21, 6: 0x57}[version]
    if (odd := draw.random()) < 0.1:
        protocol, packet = 0xC021, struct.pack("!BBHI", 9, 1, 8, 5)  # an LCP echo
    elif odd < 0.2:
        protocol, packet = 0x281, labels(draw, version, packet)[1]
    return 0x8864, struct.pack("!BBHHH", 0x11, 0, 1, 2 + len(packet), protocol) + packet


def frame(draw):
    packet = ip(draw, *transport(draw))
    if tunnel := draw.choice([None, vxlan, gtpu, gre, ip_in_ip]):
        packet = ip(draw, *tunnel(draw, *packet))
    wrapper = draw.choice([None, labels, pppoe])
    return ethernet(draw, *(wrapper(draw, *packet) if wrapper else (TYPES[packet[0]], packet[1])))


def damaged(draw):
    """Cut short, or with wrong bytes among its headers."""
    data = bytearray(frame(draw))
    if draw.random() < 0.5:
        return bytes(data[: draw.randrange(14, 200)])
    for _ in range(4):
        data[draw.randrange(12, min(len(data), 160))] = draw.choice([0, 1, 0x45, 0x60, draw.getrandbits(8)])
    return bytes(data)
