"""Random frames of every shape that the shipped parser knows, a fifth of them damaged."""

import struct

from support import wrapped_frames

PORTS = (53, 80, 443, 5004)


def transport(draw):
    return struct.pack("!HH", draw.choice(PORTS), draw.choice(PORTS)) + draw.randbytes(
        draw.choice([4, 16, 60, 900])
    )


def ipv4(draw):
    words = draw.choice([5, 5, 5, 6, 15])
    fragment, proto = draw.choice([0, 0, 0x4000, 0x2000, 185]), draw.choice([1, 6, 17, 17])
    payload = draw.randbytes(4 * (words - 5)) + transport(draw)
    fields = (
        0x40 | words,
        draw.getrandbits(8),
        20 + len(payload),
        1,
        fragment,
        64,
        proto,
        draw.getrandbits(16),
    )
    addresses = (0x0A00_0000 + draw.randrange(4) for _ in range(2))
    return b"\x08\x00" + struct.pack("!BBHHHBBHII", *fields, *addresses) + payload


def ipv6(draw):
    proto = draw.choice([6, 17, 58])
    payload = bytes([draw.randrange(132, 138)]) + bytes(23) if proto == 58 else transport(draw)
    for _ in range(draw.choice([0, 0, 0, 1, 2, 6, 7])):
        kind = draw.choice([0, 43, 44, 60])
        size = 0 if kind == 44 else draw.randrange(3)
        payload = struct.pack("!BBH", proto, size, draw.choice([0, 1, 8])) + bytes(4 + 8 * size) + payload
        proto = kind
    addresses = b"".join((0xFD << 120 | draw.randrange(4)).to_bytes(16) for _ in range(2))
    start = struct.pack("!IHBB", 6 << 28 | draw.getrandbits(28), len(payload), proto, draw.choice([64, 255]))
    return b"\x86\xdd" + start + addresses + payload


def other(draw):
    return draw.choice([b"\x08\x06", b"\x08\x06", b"\x88\xcc", b"\x88\xb5", b"\x88\xb6"]) + draw.randbytes(28)


def frame(draw, destination):
    """Damage spares the destination, which decides whether the frame is flooded."""
    tags = b"".join(
        struct.pack(
            "!HH", draw.choice([0x8100, 0x88A8, 0x9100]), draw.getrandbits(4) << 12 | draw.randrange(3)
        )
        for _ in range(draw.choice([0, 0, 0, 0, 1, 1, 2, 3]))
    )
    rest = bytearray(
        draw.randrange(8).to_bytes(6) + tags + draw.choice([ipv4, ipv4, ipv4, ipv6, ipv6, other])(draw)
    )
    if draw.random() < 0.25:
        rest[6:] = wrapped_frames.frame(draw)[12:]
    damage = draw.random()
    if damage < 0.1:
        for _ in range(3):
            rest[draw.randrange(min(len(rest), 60))] = draw.getrandbits(8)
    whole = destination.to_bytes(6) + rest
    return whole[: draw.randrange(1, 100)] if damage > 0.9 else whole
