"""Finds classes that can get no packet, because the classes above them take all that they match."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy.model import Match, Policy
from p4qos._policy.rules import merge_ranges

_Span = tuple[int, int]
_Spans = tuple[_Span, ...]
#: A set of packets: the values of each field. IPv6 addresses are numbered after those of IPv4.
_Box = tuple[_Spans, ...]

# Covering a box by others is hard in general. Past this many comparisons the search gives no warning.
_MAX_COMPARISONS = 20_000

_ABSENT = ((-1, -1),)
_IPV6_BASE = 1 << 32
_ANYTHING = ((-1, 1 << 129),)
_IPV4, _IPV6 = ((0, _IPV6_BASE - 1),), ((_IPV6_BASE, _IPV6_BASE + (1 << 128) - 1),)
_VLAN_AND_PORT = (((-1, 4095),), ((0, 511),))
#: Every packet that there can be: not IP, and each IP version without and with ports.
_PACKETS: tuple[_Box, ...] = (
    (*[_ABSENT] * 6, *_VLAN_AND_PORT),
    *(
        (((0, 63),), protocols, addresses, addresses, ports, ports, *_VLAN_AND_PORT)
        for addresses in (_IPV4, _IPV6)
        for protocols, ports in ((((0, 255),), _ABSENT), (((6, 6), (17, 17)), ((0, 65535),)))
    ),
)


def find_shadows(policy: Policy) -> Iterator[tuple[str, str]]:
    """Each warning with the class that it concerns."""
    above: list[tuple[str, _Box]] = []
    for each in policy.classes:
        boxes = [_box(match) for match in each.matches]
        if not each.default and (takers := _covered(boxes, above)):
            names = ", ".join(repr(name) for name in policy.names if name in takers)
            yield (
                each.name,
                f"class {each.name!r} is shadowed and gets no packets: all that it matches goes to {names}; "
                "put the narrower class first",
            )
        above += [(each.name, box) for box in boxes]


def _box(match: Match) -> _Box:
    def numbered(field: str) -> _Spans:
        spans = ((each, _IPV6_BASE if each.version == 6 else 0) for each in getattr(match, field))
        return tuple((each.low + base, each.high + base) for each, base in spans)

    fields = (match.dscp, match.proto, numbered("src"), numbered("dst"), match.sport, match.dport)
    return tuple(merge_ranges(spans) or _ANYTHING for spans in (*fields, match.vlan, match.port))


def _covered(boxes: list[_Box], above: list[tuple[str, _Box]]) -> set[str]:
    """The classes that between them take all of `boxes`; none if a packet is left."""
    takers = set()
    comparisons = 0
    for box in boxes:
        pending = [(part, 0) for packets in _PACKETS if (part := _common(box, packets))]
        while pending:
            part, index = pending.pop()
            comparisons += max(map(len, part))
            if index == len(above) or comparisons > _MAX_COMPARISONS:
                return set()
            name, other = above[index]
            shared = _common(part, other)
            if shared is None:
                pending.append((part, index + 1))
                continue
            takers.add(name)
            for field, spans in enumerate(part):
                if rest := _intersect(spans, _complement(shared[field])):
                    pending.append(((*shared[:field], rest, *part[field + 1 :]), index + 1))
    return takers


def _common(first: _Box, second: _Box) -> _Box | None:
    fields = []
    for ours, theirs in zip(first, second, strict=True):
        fields.append(ours if theirs is _ANYTHING else _intersect(ours, theirs))
        if not fields[-1]:
            return None
    return tuple(fields)


def _intersect(first: _Spans, second: _Spans) -> _Spans:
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


def _complement(spans: _Spans) -> _Spans:
    starts = [_ANYTHING[0][0], *(high + 1 for _, high in spans)]
    ends = [*(low - 1 for low, _ in spans), _ANYTHING[0][1]]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)
