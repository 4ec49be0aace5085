"""Reads the fields that a policy can match from a frame, without the P4 program's help."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address

from p4qos._policy.classify import Headers

#: How much of a captured frame goes through the executor: more than the longest headers that are parsed.
HEAD_BYTES = 1 << 14

_VLAN_TYPES = (0x8100, 0x88A8, 0x9100)
_OPTION_HEADERS = (0, 43, 60)  # hop-by-hop, routing, destination
_FRAGMENT = 44
_WITH_PORTS = {6: "tcp", 17: "udp"}


def read_headers(frame: bytes, port: int | None = None) -> Headers:
    def number(at: int, size: int) -> int:
        return int.from_bytes(frame[at : at + size])

    at = 12
    vlan = number(14, 2) & 0xFFF if number(12, 2) in _VLAN_TYPES else None
    while number(at, 2) in _VLAN_TYPES:
        at += 4
    ethertype, ip = number(at, 2), at + 2
    if ethertype == 0x0800 and len(frame) >= ip + 20:
        ipv6, tos, proto = False, frame[ip + 1], frame[ip + 9]
        src, dst = number(ip + 12, 4), number(ip + 16, 4)
        at, later_fragment = ip + 4 * (frame[ip] & 15), bool(number(ip + 6, 2) & 0x1FFF)
    elif ethertype == 0x86DD and len(frame) >= ip + 40:
        ipv6, tos, proto = True, number(ip, 2) >> 4 & 0xFF, frame[ip + 6]
        src, dst = number(ip + 8, 16), number(ip + 24, 16)
        at, later_fragment = ip + 40, False
        while proto in (*_OPTION_HEADERS, _FRAGMENT) and not later_fragment and len(frame) >= at + 8:
            later_fragment = proto == _FRAGMENT and number(at + 2, 2) >= 8
            proto, at = frame[at], at + (8 if proto == _FRAGMENT else 8 + 8 * frame[at + 1])
    else:
        return Headers(vlan=vlan, port=port)
    has_ports = proto in _WITH_PORTS and not later_fragment and len(frame) >= at + 4
    sport, dport = (number(at, 2), number(at + 2, 2)) if has_ports else (None, None)
    return Headers(6 if ipv6 else 4, tos >> 2, proto, src, dst, sport, dport, vlan, port)


def flow_name(headers: Headers) -> str:
    """As in "10.0.0.1:5001>10.0.0.2:6001/udp"."""
    if headers.src is None or headers.dst is None:
        return "not IP"

    def end(address: int, port: int | None) -> str:
        text = str(IPv4Address(address)) if headers.version == 4 else f"[{IPv6Address(address)}]"
        return text if port is None else f"{text}:{port}"

    proto = _WITH_PORTS.get(headers.proto or 0, headers.proto)
    return f"{end(headers.src, headers.sport)}>{end(headers.dst, headers.dport)}/{proto}"
