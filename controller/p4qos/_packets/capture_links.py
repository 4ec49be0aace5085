"""The link types of a capture, each with the Ethernet header that stands in for its own."""

from __future__ import annotations

from collections.abc import Callable

# The switch needs two unicast addresses, and these link types keep at most one.
_ADDRESSES = bytes.fromhex("020000000002 020000000001")
_IPV4, _IPV6, _OTHER = b"\x08\x00", b"\x86\xdd", b"\x00\x00"
# AF_INET is 2 everywhere. AF_INET6 differs between Linux, Windows, NetBSD, FreeBSD and macOS.
_FAMILIES = {2: _IPV4, 10: _IPV6, 23: _IPV6, 24: _IPV6, 28: _IPV6, 30: _IPV6}


def _raw(data: bytes) -> tuple[bytes, int]:
    return _ADDRESSES + {4: _IPV4, 6: _IPV6}.get(data[0] >> 4 if data else 0, _OTHER), 0


def _loopback(data: bytes) -> tuple[bytes, int]:
    # The family is in the byte order of the machine that captured, which need not be the file's.
    family = min(int.from_bytes(data[:4], "big"), int.from_bytes(data[:4], "little"))
    return _ADDRESSES + _FAMILIES.get(family, _OTHER), 4


#: By the registry at tcpdump.org. Each gives the new header, and how many captured bytes it replaces.
LINK_TYPES: dict[int, Callable[[bytes], tuple[bytes, int]]] = {
    0: _loopback,
    1: lambda _: (b"", 0),
    12: _raw,
    14: _raw,
    101: _raw,
    108: _loopback,
    113: lambda data: (_ADDRESSES + data[14:16].ljust(2, b"\0"), 16),
    228: _raw,
    229: _raw,
    276: lambda data: (_ADDRESSES + data[:2].ljust(2, b"\0"), 20),
}
