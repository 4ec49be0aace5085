"""Sets of packets as boxes: for each header field, the values that it may have."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy.model import AddressRange, Match
from p4qos._policy.rules import merge_ranges

Spans = tuple[tuple[int, int], ...]
#: dscp, proto, src, dst, sport, dport, vlan, port. IPv6 addresses are numbered after those of IPv4.
Box = tuple[Spans, ...]

_IPV6_BASE = 1 << 32
_ABSENT: Spans = ((-1, -1),)
_ANYTHING: Spans = ((-1, 1 << 129),)
_IPV4: Spans = ((0, _IPV6_BASE - 1),)
_IPV6: Spans = ((_IPV6_BASE, _IPV6_BASE + (1 << 128) - 1),)
_DSCPS: Spans = ((0, 63),)
_PROTOCOLS: Spans = ((0, 255),)
_PORTS: Spans = ((0, 65535),)
_TCP_AND_UDP: Spans = ((6, 6), (17, 17))
_VLAN_AND_PORT: Box = (((-1, 4095),), ((0, 511),))

#: Every packet that there can be: not IP, and each IP version without and with ports.
PACKETS: tuple[Box, ...] = (
    (*[_ABSENT] * 6, *_VLAN_AND_PORT),
    *(
        (_DSCPS, protocols, addresses, addresses, ports, ports, *_VLAN_AND_PORT)
        for addresses in (_IPV4, _IPV6)
        for protocols, ports in ((_PROTOCOLS, _ABSENT), (_TCP_AND_UDP, _PORTS))
    ),
)


def box_of(match: Match) -> Box:
    def numbered(addresses: tuple[AddressRange, ...]) -> Spans:
        bases = ((each, _IPV6_BASE if each.version == 6 else 0) for each in addresses)
        return tuple((each.low + base, each.high + base) for each, base in bases)

    fields = (match.dscp, match.proto, numbered(match.src), numbered(match.dst), match.sport, match.dport)
    return tuple(merge_ranges(spans) or _ANYTHING for spans in (*fields, match.vlan, match.port))


def parts(box: Box) -> list[Box]:
    """The box, cut along the kinds of packet in PACKETS."""
    return [part for packets in PACKETS if (part := common(box, packets))]


def match_of(part: Box) -> Match | None:
    """The match for a box inside one of `parts` of an IP match. None if it holds only later fragments."""
    dscp, proto, src, dst, sport, dport = part[:6]
    if sport == _ABSENT:
        proto, sport, dport = _intersect(proto, _complement(_TCP_AND_UDP)), _PORTS, _PORTS
    if not proto:
        return None

    def addresses(spans: Spans) -> tuple[AddressRange, ...]:
        if spans[0][0] < _IPV6_BASE:
            return tuple(AddressRange(4, low, high) for low, high in spans)
        return tuple(AddressRange(6, low - _IPV6_BASE, high - _IPV6_BASE) for low, high in spans)

    return Match(
        dscp=() if dscp == _DSCPS else dscp,
        proto=proto,
        src=() if src in (_IPV4, _IPV6) else addresses(src),
        dst=addresses(dst),
        sport=() if sport == _PORTS else sport,
        dport=() if dport == _PORTS else dport,
    )


def common(first: Box, second: Box) -> Box | None:
    fields = []
    for ours, theirs in zip(first, second, strict=True):
        fields.append(ours if theirs is _ANYTHING else _intersect(ours, theirs))
        if not fields[-1]:
            return None
    return tuple(fields)


def without(box: Box, inner: Box) -> Iterator[Box]:
    """What is left of a box once a box inside it is taken out, in pieces that do not overlap."""
    for field, spans in enumerate(box):
        if rest := _intersect(spans, _complement(inner[field])):
            yield (*inner[:field], rest, *box[field + 1 :])


def _intersect(first: Spans, second: Spans) -> Spans:
    shared = []
    ours = theirs = 0
    while ours < len(first) and theirs < len(second):
        low, high = max(first[ours][0], second[theirs][0]), min(first[ours][1], second[theirs][1])
        if low <= high:
            shared.append((low, high))
        if first[ours][1] == high:
            ours += 1
        else:
            theirs += 1
    return tuple(shared)


def _complement(spans: Spans) -> Spans:
    starts = [_ANYTHING[0][0], *(high + 1 for _, high in spans)]
    ends = [*(low - 1 for low, _ in spans), _ANYTHING[0][1]]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)
