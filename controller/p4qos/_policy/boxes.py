"""Sets of packets as boxes: for each header field, the values that it may have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from p4qos._policy.fields import FLAGS, KEYS, Field
from p4qos._policy.model import Match
from p4qos._policy.ranges import AddressRange, Family, Ranges, merge_ranges

#: In the order of `KEYS`. IPv6 addresses are numbered after those of IPv4, and -1 stands for no value.
Box = tuple[Ranges, ...]

_IPV6_BASE = 1 << 32
_ABSENT: Ranges = ((-1, -1),)
_ANYTHING: Ranges = ((-1, 1 << 129),)
_TCP_AND_UDP: Ranges = ((6, 6), (17, 17))


def _possible(field: Field, family: Family | None, *, has_ports: bool) -> Ranges:
    """The values that a field can have in one kind of packet."""
    if (field.header == "ip" and not family) or (field.header == "ports" and not has_ports):
        return _ABSENT
    if field.name == "proto" and has_ports:
        return _TCP_AND_UDP
    base = _IPV6_BASE if family == 6 and not field.bits else 0
    may_lack = field.header in FLAGS.keys() - {"ip", "ports"}
    return ((-1 if may_lack else base, base + (1 << field.width(family or 4)) - 1),)


_KINDS: tuple[tuple[Family | None, bool], ...] = ((None, False), (4, False), (4, True), (6, False), (6, True))
#: Every packet that there can be: not IP, and each IP version without and with ports.
PACKETS = tuple(
    tuple(_possible(field, family, has_ports=ports) for field in KEYS) for family, ports in _KINDS
)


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


def _complement(spans: Ranges) -> Ranges:
    starts = [_ANYTHING[0][0], *(high + 1 for _, high in spans)]
    ends = [*(low - 1 for low, _ in spans), _ANYTHING[0][1]]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)
