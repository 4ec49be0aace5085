"""Reads the fields that a policy can match from a frame, without the P4 program's help."""

from __future__ import annotations

import struct
from dataclasses import replace
from typing import Any

from p4qos._pipeline.flows import FlowKey
from p4qos._policy.classify import Headers
from p4qos._policy.fields import INNER
from p4qos._softswitch import frame_fields

#: How much of a captured frame goes through the executor: more than the longest headers that are parsed.
HEAD_BYTES = 1 << 14

# As `IpFields` and `Fields` in softswitch/lab/frame.h.
_IP = struct.Struct("=16s16s2H3B?")
FIELDS = struct.Struct(f"={_IP.size}s{_IP.size}s6s6sI3HB3?Bx")
_TUNNEL_IDS = (None, "vni", "teid")

#: Why a frame may hold IP fields that the switch does not read, in the order of `Unread` in frame.h.
UNREAD = {
    "vlan_tags": "more than 2 VLAN tags",
    "ethertype": "an ethertype that the switch does not know",
    "mpls_labels": "more than 4 MPLS labels",
    "mpls_payload": "MPLS that carries no IP, such as a pseudowire",
    "ppp_protocol": "PPPoE that carries no plain IP",
    "ipv6_extensions": "too many IPv6 extension headers",
    "fragment": "a later fragment, which has no ports",
    "tunnel_payload": "a tunnel whose inner IP packet was not found",
}


def read_headers(frame: bytes, port: int | None = None, length: int | None = None) -> Headers:
    """`length` is that of the whole frame, if these bytes are only its start."""
    return unpack_headers(frame_fields(frame), len(frame) if length is None else length, port=port)


def unpack_headers(fields: bytes, length: int | None, **known: int | None) -> Headers:
    outer, inner, dmac, smac, tunnel_id, ethertype, tag, port, exp, *has, id_kind = FIELDS.unpack(fields)
    has_ethernet, has_tag, has_label = has
    found: dict[str, Any] = _ip_fields(outer) | {
        INNER + name: value for name, value in _ip_fields(inner).items()
    }
    if has_ethernet:
        found |= {"dmac": int.from_bytes(dmac), "smac": int.from_bytes(smac), "ethertype": ethertype}
    if has_tag:
        found |= {"pcp": tag >> 13, "vlan": tag & 0xFFF}
    if has_label:
        found["exp"] = exp
    if name := _TUNNEL_IDS[id_kind]:
        found[name] = tunnel_id
    found |= {"port": port, "length": length, **known}
    return Headers(**found)


def _ip_fields(packed: bytes) -> dict[str, Any]:
    src, dst, sport, dport, version, tos, proto, has_ports = _IP.unpack(packed)
    if not version:
        return {}
    found = {"version": version, "dscp": tos >> 2, "ecn": tos & 3, "proto": proto}
    found |= {"src": int.from_bytes(src), "dst": int.from_bytes(dst)}
    return found | {"sport": sport, "dport": dport} if has_ports else found


def flow_of(headers: Headers) -> Headers:
    """Without the fields that change from one packet of a flow to the next."""
    return replace(headers, ecn=None, length=None)


def flow_name(headers: Headers) -> str:
    if not headers.version:
        return "not IP"
    return " carrying ".join(filter(None, (_five_tuple(headers, ""), _five_tuple(headers, INNER))))


def _five_tuple(headers: Headers, prefix: str) -> str:
    names = ("version", "src", "dst", "proto", "sport", "dport")
    version, *ends = (getattr(headers, prefix + name) for name in names)
    if not version:
        return ""
    return FlowKey(version, *(each or 0 for each in ends)).text(has_ports=ends[-1] is not None)
