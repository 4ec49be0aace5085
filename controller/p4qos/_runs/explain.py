"""One packet's way through the compiled program, from a capture or from a description."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from p4qos._control.commands import QueueSetting
from p4qos._errors import InputError
from p4qos._packets.capture import Frame, read_capture
from p4qos._packets.frames import read_headers
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.program import Program
from p4qos._pipeline.wire import QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.load import load_policy
from p4qos._policy.model import Policy, Ranges
from p4qos._runs.classify import LOOP_OUT, IdleSwitch, Place, class_lookup, is_cut
from p4qos._softswitch import Trace

_DESCRIBED_BYTES = 128
_FIELDS = ("dscp", "tos", "proto", "src", "dst", "sport", "dport", "vlan")


@dataclass(frozen=True)
class Rule:
    table: str
    origin: str  # the policy's line
    match: dict[str, str]


@dataclass(frozen=True)
class Explanation:
    bytes: int
    cut: bool  # the capture ends within the headers
    headers: list[tuple[str, dict[str, int | str]]]
    tables: list[tuple[str, str]]  # each table that was applied, and the action that ran
    refusal: str | None = None
    rule: Rule | None = None
    traffic_class: str | None = None
    precedence: int | None = None
    queue: int | None = None
    service: QueueSetting | None = None  # until the controller's first decision
    dscp_out: int | None = None  # if the switch changes it


def explain(policy: Policy, frame: Frame, program: Program, place: Place) -> Explanation:
    switch = IdleSwitch(policy, program, place, protect_neighbours=True)
    trace = switch.trace(frame)
    tables = [(_short(table), _short(action)) for table, _, action, _ in trace.lookups]
    result = Explanation(frame.length, is_cut(frame), _headers(trace, frame), tables)

    # ARP and ND pass the classifier by, as long as they keep within their share.
    unprotected = IdleSwitch(policy, program, place, protect_neighbours=False)
    lookup = class_lookup(unprotected.trace(frame))
    if lookup is None:
        malformed = trace.parser_error not in ("", "NoError")
        reason = (
            f"it is malformed ({trace.parser_error})" if malformed else "it has the switch's own ethertype"
        )
        return replace(result, refusal=reason)
    _, number, _, params = lookup
    result = replace(
        result,
        rule=None if number is None else _rule(unprotected.executor.entries[number]),
        traffic_class=switch.policy.names[params["traffic_class"]],
        precedence=params["precedence"],
    )
    stamped = next((data for port, data, _ in trace.frames if port == LOOP_OUT), None)
    if stamped is None:
        return replace(result, refusal="it does not fit the empty buffer")
    queue = stamped[QUEUE_OFFSET]
    service = next((each for each in switch.setup.queues[place.out_port] if each.queue == queue), None)
    dscp_out = read_headers(stamped[STAMP_BYTES:]).dscp
    changed = dscp_out != read_headers(frame.head(len(stamped))).dscp
    return replace(result, queue=queue, service=service, dscp_out=dscp_out if changed else None)


def numbered_frame(path: Path, number: int) -> Frame:
    """Counted from 1, as Wireshark does."""
    count = 0
    for count, frame in enumerate(read_capture(path), 1):
        if count == number:
            return frame
    fix = f"give --packet from 1 to {count}" if count else "name a capture that has packets"
    raise InputError(f"there is no packet {number}: the capture holds {count}", fix=fix, file=str(path))


def described_frame(words: Sequence[str]) -> Frame:
    """A UDP packet, but for the fields given as FIELD=VALUE. Values are written as in a policy's `match`."""
    given: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name not in _FIELDS:
            fix = f"write FIELD=VALUE, such as dscp=ef; the fields are {', '.join(_FIELDS)}"
            raise InputError(f"{word} is not a field of a packet", fix=fix)
        given[name] = value
    classes = {"packet": {"match": given}, "rest": {"default": True}}
    try:
        policy = load_policy({"link": {"rate": "1Gbit", "buffer": "100 packets"}, "classes": classes})
    except InputError as error:
        raise InputError(
            error.cause.removeprefix("classes.packet.match").lstrip(".: "), fix=error.fix
        ) from None
    match = policy.classes[0].matches[0]

    def first(ranges: Ranges, otherwise: int) -> int:
        return ranges[0][0] if ranges else otherwise

    ipv6 = any(each.version == 6 for each in match.src + match.dst)
    documentation = 0x20010DB8 << 96 if ipv6 else 0xC0000200
    src, dst = (
        (given_range[0].low if given_range else documentation + host).to_bytes(16 if ipv6 else 4)
        for host, given_range in enumerate((match.src, match.dst), 1)
    )
    tos, proto = first(match.dscp, 0) << 2, first(match.proto, 17)
    data = bytes.fromhex("020000000002 020000000001")
    if match.vlan:
        data += struct.pack("!HH", 0x8100, first(match.vlan, 0))
    ip_bytes = _DESCRIBED_BYTES - len(data) - 2
    if ipv6:
        data += struct.pack("!HIHBB", 0x86DD, 6 << 28 | tos << 20, ip_bytes - 40, proto, 64)
    else:
        data += struct.pack("!HBBHIBBH", 0x0800, 0x45, tos, ip_bytes, 0, 64, proto, 0)
    data += src + dst + struct.pack("!HH", first(match.sport, 49152), first(match.dport, 49153))
    return Frame(0, data.ljust(_DESCRIBED_BYTES, b"\0"), _DESCRIBED_BYTES)


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _headers(trace: Trace, frame: Frame) -> list[tuple[str, dict[str, int | str]]]:
    headers = []
    for name, fields in trace.headers:
        if name == "ethernet":  # the switch was given another, which it has a route for
            fields = fields | {"dst": int.from_bytes(frame.head(6))}
        headers.append((name, {field: _shown(name, field, value) for field, value in fields.items()}))
    return headers


def _shown(header: str, field: str, value: int) -> int | str:
    if field in ("src", "dst") and header == "ethernet":
        return value.to_bytes(6).hex(":")
    if field in ("src", "dst") and header.endswith(("ipv4", "ipv6")):
        return str(IPv4Address(value) if header.endswith("4") else IPv6Address(value))
    return f"0x{value:04x}" if field in ("ether_type", "checksum") or value >> 32 else value


def _rule(entry: TableEntry) -> Rule:
    """Each field as the value, prefix or range that its mask stands for."""
    match = {}
    for field, wanted in entry.match:
        if isinstance(wanted, int):
            continue  # the ruleset, which only says which port's policy this is
        value, mask = wanted
        low = _shown(entry.table, field, value)
        if field in ("src", "dst"):
            match[field] = f"{low}/{mask.bit_count()}"
        else:
            size = mask & -mask
            match[field] = f"{value}-{value + size - 1}" if size > 1 else str(value)
    return Rule(entry.table, entry.origin, match)
