"""Makes a frame from a description of its fields."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from p4qos._errors import InputError
from p4qos._packets.capture import Frame
from p4qos._policy.fields import INNER_FIELDS, TABLE, Header, tested
from p4qos._policy.load import load_policy
from p4qos._policy.model import Match
from p4qos._policy.ranges import Family
from p4qos._policy.reading.header_fields import ETHERTYPES, PROTOCOLS
from p4qos._policy.reading.tree import fold

_PATHS = {field.name: field for field in TABLE if field.header}
_PATHS |= {f"inner.{field.name}": field for field in INNER_FIELDS}
_SYNONYMS = {word: field.name for field in TABLE if field.header for word in field.synonyms}

_USUAL_BYTES = 128
_UDP, _GRE = PROTOCOLS["udp"], PROTOCOLS["gre"]
_GTPU_PORT, _VXLAN_PORT = 2152, 4789
_TYPES = {4: ETHERTYPES["ipv4"], 6: ETHERTYPES["ipv6"]}
_PPP = {4: 0x21, 6: 0x57, "mpls": 0x281}
_STATIONS = bytes.fromhex("020000000002 020000000001")

#: Headers in the order of the frame. Those that hold no match field have other names.
_Layers = dict[Header | str, bytes]


def described_frame(words: Sequence[str]) -> Frame:
    """A UDP packet, but for the fields given as FIELD=VALUE. Values are written as in a policy's `match`."""
    given: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name not in _PATHS:
            fix = f"write FIELD=VALUE, such as dscp=ef; the fields are {', '.join(_PATHS)}"
            meant = equals and _SYNONYMS.get(fold(name))
            raise InputError(
                f"{word} is not a field of a packet", fix=f"did you mean {meant}={value}?" if meant else fix
            )
        if given.setdefault(name, value) != value:
            raise InputError(f"{name}={given[name]} is cancelled by {word}", fix="give one of the two")
    match: dict[str, Any] = {}
    for path, value in given.items():
        inner, _, name = path.rpartition(".")
        (match.setdefault(inner, {}) if inner else match)[name] = value
    classes = {"packet": {"match": match}, "rest": {"default": True}}
    try:
        policy = load_policy({"link": {"rate": "1Gbit", "buffer": "100 packets"}, "classes": classes})
    except InputError as error:
        raise InputError(
            error.cause.removeprefix("classes.packet.match").lstrip(".: "), fix=error.fix
        ) from None
    data = _lowest_frame(policy.classes[0].matches[0])
    return Frame(0, data, len(data))


def _lowest_frame(match: Match) -> bytes:
    """Each field that the match tests has the first value that it allows."""
    fields = tested(match)
    firsts = {field.name: getattr(match, field.name)[0] for field in fields}
    values = {name: first[0] if isinstance(first, tuple) else first.low for name, first in firsts.items()}
    sixes = [each for each in fields if not each.bits and firsts[each.name].version == 6]
    is_ipv6 = values.get("ethertype") == _TYPES[6] or any(not each.is_inner for each in sixes)
    family: Family = 6 if is_ipv6 else 4
    is_inner_ipv6 = values.get("proto") == PROTOCOLS["ipv6"] or any(each.is_inner for each in sixes)
    inner: Family = 6 if is_inner_ipv6 else 4

    headers = {field.header for field in fields}
    layers = _link(family, values.get("ethertype"), headers) | _network(family, inner, values, headers)
    size_bytes = values.get("length", max(_USUAL_BYTES, len(b"".join(layers.values()))))
    _set_lengths(layers, size_bytes)
    for field in (each for each in fields if each.header in layers):
        assert field.header
        own = inner if field.is_inner else family
        layers[field.header] = _with_bits(
            layers[field.header], field.offset[own == 6], field.width(own), values[field.name]
        )
    return b"".join(layers.values()).ljust(size_bytes, b"\0")[:size_bytes]


def _with_bits(data: bytes, offset: int, width: int, value: int) -> bytes:
    shift, mask = 8 * len(data) - offset - width, (1 << width) - 1
    return (int.from_bytes(data) & ~(mask << shift) | (value & mask) << shift).to_bytes(len(data))


def _link(family: Family, ethertype: int | None, headers: set[Header | None]) -> _Layers:
    is_labelled = "mpls" in headers or ethertype in (ETHERTYPES["mpls"], ETHERTYPES["mpls-multicast"])
    layers: _Layers = {"ethernet": _STATIONS}
    if "vlan" in headers:
        layers |= {"tag": b"\x81\x00", "vlan": bytes(2)}
    layers["type"] = (ETHERTYPES["mpls"] if is_labelled else _TYPES[family]).to_bytes(2)
    if ethertype == ETHERTYPES["pppoe"]:
        layers["pppoe"] = struct.pack("!BBHHH", 0x11, 0, 1, 0, _PPP["mpls" if is_labelled else family])
    if is_labelled:
        layers["mpls"] = struct.pack("!I", 16 << 12 | 1 << 8 | 64)
    return layers


def _network(family: Family, inner: Family, values: dict[str, int], headers: set[Header | None]) -> _Layers:
    """An inner packet goes in VXLAN, unless the other fields name another tunnel."""
    layers: _Layers = {"ip": _ip(family)}
    packet: _Layers = {"inner_ip": _ip(inner), "inner_ports": _udp(49153)}
    if not headers & {"vxlan", "gtpu", "inner_ip", "inner_ports"}:
        return layers | {"ports": _udp(49153)}
    if values.get("proto", _UDP) == _GRE:
        return layers | {"gre": struct.pack("!HH", 0, _TYPES[inner])} | packet
    if values.get("proto", _UDP) != _UDP:
        return layers | packet
    if "gtpu" in headers or values.get("dport") == _GTPU_PORT:
        return layers | {"ports": _udp(_GTPU_PORT), "gtpu": b"\x30\xff" + bytes(6)} | packet
    bridged = _STATIONS + _TYPES[inner].to_bytes(2)
    return layers | {"ports": _udp(_VXLAN_PORT), "vxlan": b"\x08" + bytes(7), "bridged": bridged} | packet


def _ip(family: Family) -> bytes:
    """UDP between two of the addresses that are set aside for documentation."""
    if family == 6:
        addresses = IPv6Address("2001:db8::1").packed + IPv6Address("2001:db8::2").packed
        return struct.pack("!IHBB", 6 << 28, 0, _UDP, 64) + addresses
    addresses = IPv4Address("192.0.2.1").packed + IPv4Address("192.0.2.2").packed
    return struct.pack("!BBHIBBH", 0x45, 0, 0, 0, 64, _UDP, 0) + addresses


def _udp(dport: int) -> bytes:
    return struct.pack("!HHI", 49152, dport, 0)


def _set_lengths(layers: _Layers, left_bytes: int) -> None:
    for name, data in layers.items():
        # Where a header has its length, and how many of its own bytes that leaves out.
        places = {
            "pppoe": (4, 6),
            "gtpu": (2, 8),
            "ports": (4, 0),
            "ip": (2, 0) if len(data) == 20 else (4, 40),
        }
        if place := places.get(name.removeprefix("inner_")):
            layers[name] = _with_bits(data, 8 * place[0], 16, max(left_bytes - place[1], 0))
        left_bytes -= len(data)
