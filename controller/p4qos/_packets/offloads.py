"""Cuts an offloaded segment into the frames that the wire carried.

With TSO, GSO or GRO on, a capture shows one TCP or UDP packet of tens of kilobytes where the link had many.
Each of those had the same headers, with its own lengths, sequence number and checksums.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from p4qos._packets.capture import Frame

_MOST_SEGMENT_BYTES = 1 << 19  # Linux's limit, with BIG TCP
_MOST_HEADER_BYTES = 512
_MOST_TRAILER_BYTES = 64  # an FCS that the file does not declare, or what a tap appends

_IPV4, _IPV6, _PPPOE, _BRIDGED = 0x0800, 0x86DD, 0x8864, 0x6558
_TAGS, _MPLS = (0x8100, 0x88A8, 0x9100), (0x8847, 0x8848)
_BY_VERSION = {4: _IPV4, 6: _IPV6}
_BY_PPP = {0x21: _IPV4, 0x57: _IPV6}
_IN_IP = {4: _IPV4, 41: _IPV6}
_HOP_BY_HOP, _TCP, _UDP, _ROUTING, _GRE, _DESTINATION = 0, 6, 17, 43, 47, 60
_VXLAN_PORTS, _GENEVE_PORT = (4789, 8472), 6081
_FIN, _PSH, _CWR = 0x01, 0x08, 0x80
_JUMBO_OPTION = b"\x00\xc2\x04"  # from a hop-by-hop header's second byte: it holds that option alone


class _Header(NamedTuple):
    """One that differs from frame to frame."""

    kind: Literal["pppoe", "ipv4", "ipv6", "udp", "tcp"]
    at: int
    addresses: bytes = b""  # what a TCP or UDP checksum covers of the IP header


class Segment:
    """A frame that holds TCP or UDP. Make one with `of`."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._head = bytearray(frame.data[:_MOST_HEADER_BYTES].ljust(_MOST_HEADER_BYTES, b"\0"))
        self._headers: list[_Header] = []
        self._ip_starts: list[int] = []
        self._end = frame.length
        self._removed_bytes = 0

    @classmethod
    def of(cls, frame: Frame) -> Segment | None:
        """None for a frame that no offload could have made."""
        segment = cls(frame)
        try:
            payload = segment._read_link(14, segment._word(12))
        except IndexError:
            return None
        if payload is None or payload > min(len(segment._head), segment._end):
            return None
        del segment._head[payload:]
        return segment if frame.length <= _MOST_SEGMENT_BYTES else None

    @property
    def ip_bytes(self) -> int:
        """Of the innermost IP packet: the network under a tunnel may have a larger MTU for its sake."""
        return self._end - self._ip_starts[-1]

    def frames(self, mtu_bytes: int) -> Iterator[Frame]:
        """They all have the segment's time. `mtu_bytes` must be more than any headers."""
        start = len(self._head)
        room = mtu_bytes - (start - self._ip_starts[0])
        captured, payload_bytes = self._frame.data[start + self._removed_bytes :], self._end - start
        for number, sent in enumerate(range(0, payload_bytes, room)):
            size = min(room, payload_bytes - sent)
            data = self._head + captured[sent : sent + size]
            for header in reversed(self._headers):  # an outer checksum covers the inner ones
                _rewrite(data, header, start + size, number, sent, is_last=sent + size == payload_bytes)
            yield Frame(self._frame.time_ns, bytes(data), start + size)

    def _word(self, at: int) -> int:
        return self._head[at] << 8 | self._head[at + 1]

    # Each of these gives the start of the payload.

    def _read_link(self, at: int, ethertype: int) -> int | None:
        if ethertype in _TAGS:
            return self._read_link(at + 4, self._word(at + 2))
        if ethertype in _MPLS:
            is_last = self._head[at + 2] & 1
            return self._read_link(
                at + 4, _BY_VERSION.get(self._head[at + 4] >> 4, 0) if is_last else ethertype
            )
        if ethertype == _PPPOE:
            self._headers.append(_Header("pppoe", at))
            return self._read_link(at + 8, _BY_PPP.get(self._word(at + 6), 0))
        if ethertype == _BRIDGED:
            return self._read_link(at + 14, self._word(at + 12))
        if ethertype != _BY_VERSION.get(self._head[at] >> 4):
            return None
        return self._read_ipv4(at) if ethertype == _IPV4 else self._read_ipv6(at)

    def _read_ipv4(self, at: int) -> int | None:
        header_bytes, is_fragment = 4 * (self._head[at] & 15), self._word(at + 6) & 0x3FFF
        if header_bytes < 20 or is_fragment:
            return None
        self._add_ip(_Header("ipv4", at), self._word(at + 2))
        return self._read_transport(
            at + header_bytes, self._head[at + 9], bytes(self._head[at + 12 : at + 20])
        )

    def _read_ipv6(self, at: int) -> int | None:
        head = self._head
        if head[at + 6] == _HOP_BY_HOP and head[at + 41 : at + 44] == _JUMBO_OPTION:
            # BIG TCP keeps its length there, and the driver takes the header out.
            head[at + 6] = head[at + 40]
            del head[at + 40 : at + 48]
            self._removed_bytes += 8
            self._end -= 8
        self._add_ip(_Header("ipv6", at), 40 + self._word(at + 4))
        src, dst, proto = head[at + 8 : at + 24], head[at + 24 : at + 40], head[at + 6]
        at += 40
        while proto in (_HOP_BY_HOP, _ROUTING, _DESTINATION):
            end = at + 8 + 8 * head[at + 1]
            if proto == _ROUTING and head[at + 3]:  # the checksum has the last stop, which SRv6 lists first
                dst = head[at + 8 : at + 24] if head[at + 2] == 4 else head[end - 16 : end]
            proto, at = head[at], end
        return self._read_transport(at, proto, bytes(src + dst))

    def _add_ip(self, header: _Header, stated_bytes: int) -> None:
        """An offloaded packet may state a length of 0, or that of its first frame. The capture's counts."""
        if 0 < self._end - header.at - stated_bytes <= _MOST_TRAILER_BYTES:
            self._end = header.at + stated_bytes
        self._headers.append(header)
        self._ip_starts.append(header.at)

    def _read_transport(self, at: int, proto: int, addresses: bytes) -> int | None:
        head = self._head
        if proto in _IN_IP:
            return self._read_link(at, _IN_IP[proto])
        if proto == _GRE and self._word(at) in (0, 0x2000):  # plain, or with a key
            return self._read_link(at + (8 if head[at] else 4), self._word(at + 2))
        if proto == _TCP:
            self._headers.append(_Header("tcp", at, addresses))
            head[at + 12] = max(head[at + 12], 5 << 4)  # the capture may end before the header's length
            return at + 4 * (head[at + 12] >> 4)
        if proto != _UDP:
            return None
        self._headers.append(_Header("udp", at, addresses))
        outer = len(self._headers), len(self._ip_starts)
        inner = None
        if self._word(at + 2) in _VXLAN_PORTS:
            inner = self._read_link(at + 16, _BRIDGED)
        elif self._word(at + 2) == _GENEVE_PORT:
            inner = self._read_link(at + 16 + 4 * (head[at + 8] & 63), self._word(at + 10))
        if inner is None:
            del self._headers[outer[0] :], self._ip_starts[outer[1] :]
        return inner or at + 8


def _rewrite(data: bytearray, header: _Header, length: int, number: int, sent: int, *, is_last: bool) -> None:
    """For frame `number` of `length` bytes, which has `sent` bytes of payload before it."""
    kind, at, addresses = header

    def get(offset: int, size: int = 2) -> int:
        return int.from_bytes(data[at + offset : at + offset + size])

    def put(offset: int, value: int, size: int = 2) -> None:
        data[at + offset : at + offset + size] = (value % 256**size).to_bytes(size)

    def put_checksum(offset: int, proto: int) -> None:
        put(offset, 0)
        put(offset, _checksum(addresses + data[at:], proto + length - at) or 0xFFFF * (proto == _UDP))

    if kind == "pppoe":
        put(4, length - at - 6)
    elif kind == "ipv6":
        put(4, length - at - 40)
    elif kind == "ipv4":
        put(2, length - at)
        put(4, get(4) + number)
        put(10, 0)
        put(10, _checksum(bytes(data[at : at + 4 * (data[at] & 15)])))
    elif kind == "tcp":
        put(4, get(4, 4) + sent, 4)
        data[at + 13] &= ~((0 if is_last else _FIN | _PSH) | (_CWR if number else 0))
        put_checksum(16, _TCP)
    else:
        put(4, length - at)
        if get(6) or len(addresses) > 8:  # over IPv4, 0 means that there is none
            put_checksum(6, _UDP)


def _checksum(data: bytes, more: int = 0) -> int:
    """RFC 1071's. What the capture left out is sent as zeros, which add nothing."""
    return -(int.from_bytes(data + bytes(len(data) % 2)) + more) % 0xFFFF
