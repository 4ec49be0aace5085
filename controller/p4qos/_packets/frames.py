"""Reads the fields that a policy can match from a frame, without the P4 program's help."""

from __future__ import annotations

import struct
from dataclasses import replace

from p4qos._pipeline.flows import FlowKey
from p4qos._policy.classify import Headers
from p4qos._softswitch import frame_fields

#: How much of a captured frame goes through the executor: more than the longest headers that are parsed.
HEAD_BYTES = 1 << 14

#: As `Fields` in softswitch/lab/frame.h.
FIELDS = struct.Struct("=16s16s4H3B?")

_NO_VLAN = 0xFFFF


def read_headers(frame: bytes, port: int | None = None) -> Headers:
    return replace(unpack_headers(frame_fields(frame)), port=port)


def unpack_headers(fields: bytes) -> Headers:
    src, dst, sport, dport, vlan, port, version, dscp, proto, has_ports = FIELDS.unpack(fields)
    vlan = None if vlan == _NO_VLAN else vlan
    if not version:
        return Headers(vlan=vlan, port=port)
    if not has_ports:
        sport = dport = None
    return Headers(version, dscp, proto, int.from_bytes(src), int.from_bytes(dst), sport, dport, vlan, port)


def flow_name(headers: Headers) -> str:
    if not headers.version:
        return "not IP"
    ends = (headers.src, headers.dst, headers.proto, headers.sport, headers.dport)
    return FlowKey(headers.version, *(each or 0 for each in ends)).text(has_ports=headers.sport is not None)
