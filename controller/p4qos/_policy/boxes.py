"""Sets of packets as boxes: for each header field, the values that it may have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from p4qos._policy.fields import FLAGS, KEYS, Field, Header
from p4qos._policy.model import Match
from p4qos._policy.ranges import AddressRange, Family, Ranges, merge_ranges

#: In the order of `KEYS`. IPv6 addresses are numbered after those of IPv4, and -1 stands for no value.
Box = tuple[Ranges, ...]

_IPV6_BASE = 1 << 32
_ABSENT: Ranges = ((-1, -1),)
_ANYTHING: Ranges = ((-1, 1 << 129),)
_TCP_AND_UDP: Ranges = ((6, 6), (17, 17))
_IPV4: Ranges = ((0, _IPV6_BASE - 1),)
_IPV6: Ranges = ((_IPV6_BASE, _IPV6_BASE + (1 << 128) - 1),)


def _complement(spans: Ranges) -> Ranges:
    starts = [_ANYTHING[0][0], *(high + 1 for _, high in spans)]
    ends = [*(low - 1 for low, _ in spans), _ANYTHING[0][1]]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


def _possible(field: Field, family: Family | None, *, has_ports: bool) -> Ranges:
    """The values that a field can have in one kind of packet."""
    if (field.header == "ip" and not family) or (field.header == "ports" and not has_ports):
        return _ABSENT
    if field.name == "proto" and has_ports:
        return _TCP_AND_UDP
    if field.is_inner and not field.bits:
        return ((-1, _IPV6[0][1]),)
    base = _IPV6_BASE if family == 6 and not field.bits else 0
    may_lack = field.header in FLAGS.keys() - {"ip", "ports"}
    return ((-1 if may_lack else base, base + (1 << field.width(family or 4)) - 1),)


_KINDS: tuple[tuple[Family | None, bool], ...] = ((None, False), (4, False), (4, True), (6, False), (6, True))
#: Every packet that there can be, and more: not IP, and each IP version without and with ports.
PACKETS = tuple(
    tuple(_possible(field, family, has_ports=ports) for field in KEYS) for family, ports in _KINDS
)


def _shape(has: Sequence[Header] = (), lacks: Sequence[Header] = (), **values: Ranges) -> Box:
    def spans(field: Field) -> Ranges:
        if field.header in lacks:
            return _ABSENT
        return values.get(field.name) or (_complement(_ABSENT) if field.header in has else _ANYTHING)

    return tuple(map(spans, KEYS))


def _values(*codes: int) -> Ranges:
    return tuple((code, code) for code in codes)


_INNER: tuple[Header, ...] = ("inner_ip", "inner_ports")
#: How one header depends on another. A real packet lies in one box of each group.
_LAYERS = (
    (_shape(lacks=["vlan"]), _shape(has=["vlan"])),
    (
        _shape(lacks=["mpls"], ethertype=_values(0x0800), src=_IPV4),
        _shape(lacks=["mpls"], ethertype=_values(0x86DD), src=_IPV6),
        _shape(has=["mpls"], ethertype=_values(0x8847, 0x8848)),
        _shape(ethertype=_values(0x8864)),
        _shape(lacks=["mpls", "ip"], ethertype=_complement(_values(0x0800, 0x86DD, 0x8847, 0x8848))),
    ),
    (
        _shape(lacks=["vxlan", "gtpu", *_INNER]),
        _shape(lacks=["vxlan", "gtpu"], proto=_values(4, 41, 47)),
        _shape(has=["vxlan"], lacks=["gtpu"], proto=_values(17), dport=_values(4789)),
        _shape(has=["gtpu"], lacks=["vxlan"], proto=_values(17), dport=_values(2152)),
    ),
    (
        _shape(lacks=_INNER),
        *(_shape(["inner_ip"], ["inner_ports"], inner_src=ip, inner_dst=ip) for ip in (_IPV4, _IPV6)),
        *(_shape(_INNER, inner_proto=_TCP_AND_UDP, inner_src=ip, inner_dst=ip) for ip in (_IPV4, _IPV6)),
    ),
)


def holds_a_packet(part: Box, layer: int = 0) -> bool:
    """For a box inside one of `parts`. There is no packet with, say, a `vni` and no UDP."""
    if layer == len(_LAYERS):
        return True
    narrowed = (common(part, shape) for shape in _LAYERS[layer])
    return any(each and holds_a_packet(each, layer + 1) for each in narrowed)


def is_empty(box: Box) -> bool:
    return not any(map(holds_a_packet, parts(box)))


def box_of(match: Match) -> Box:
    def numbered(field: Field) -> Ranges:
        ipv6 = () if field.bits else field.ranges(match, 6)
        return (*field.ranges(match, 4), *((low + _IPV6_BASE, high + _IPV6_BASE) for low, high in ipv6))

    return tuple(merge_ranges(numbered(field)) or _ANYTHING for field in KEYS)


def parts(box: Box) -> list[Box]:
    """The box, cut along the kinds of packet in PACKETS."""
    return [part for packets in PACKETS if (part := common(box, packets))]


def match_of(part: Box) -> Match | None:
    """The match for a box inside one of `parts` of an IP match. None if it holds only later fragments."""
    spans = {field.name: own for field, own in zip(KEYS, part, strict=True)}
    if spans["sport"] == _ABSENT:
        spans["proto"] = _intersect(spans["proto"], _complement(_TCP_AND_UDP))
    if not spans["proto"]:
        return None
    family: Family = 4 if spans["dst"][0][0] < _IPV6_BASE else 6
    base = 0 if family == 4 else _IPV6_BASE
    tested: dict[str, Any] = {}
    for field in KEYS:
        own = spans[field.name]
        # These two say which kind of packet it is.
        if field.name in ("proto", "dst") or own not in (_ABSENT, _possible(field, family, has_ports=True)):
            tested[field.name] = (
                own
                if field.bits
                else tuple(AddressRange(family, low - base, high - base) for low, high in own)
            )
    return Match(**tested)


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


def _intersect(first: Ranges, second: Ranges) -> Ranges:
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
