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
from p4qos._policy.fields import KEYS, TABLE, Header
from p4qos._policy.load import load_policy
from p4qos._policy.model import Match, Policy
from p4qos._policy.ranges import Family
from p4qos._runs.classify import LOOP_OUT, Place, is_cut
from p4qos._runs.idle_switch import IdleSwitch, class_lookup
from p4qos._softswitch import Trace

_FIELDS = [field.name for field in TABLE if field.header]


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


def described_frame(words: Sequence[str], size_bytes: int = 128) -> Frame:
    """A UDP packet, but for the fields given as FIELD=VALUE. Values are written as in a policy's `match`."""
    given: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name not in _FIELDS:
            fix = f"write FIELD=VALUE, such as dscp=ef; the fields are {', '.join(_FIELDS)}"
            raise InputError(f"{word} is not a field of a packet", fix=fix)
        if given.setdefault(name, value) != value:
            raise InputError(f"{name}={given[name]} is cancelled by {word}", fix="give one of the two")
    classes = {"packet": {"match": given}, "rest": {"default": True}}
    try:
        policy = load_policy({"link": {"rate": "1Gbit", "buffer": "100 packets"}, "classes": classes})
    except InputError as error:
        raise InputError(
            error.cause.removeprefix("classes.packet.match").lstrip(".: "), fix=error.fix
        ) from None
    return Frame(0, _lowest_frame(policy.classes[0].matches[0], size_bytes), size_bytes)


def _lowest_frame(match: Match, size_bytes: int) -> bytes:
    """Each field that the match tests has the first value that it allows."""
    tested = [field for field in KEYS if getattr(match, field.name)]
    family: Family = 6 if any(each.version == 6 for each in match.src + match.dst) else 4
    headers = _plain_headers(family, size_bytes, is_tagged=any(field.header == "vlan" for field in tested))
    for field in tested:
        assert field.header
        asked, data = getattr(match, field.name)[0], headers[field.header]
        width = field.width(family)
        shift = 8 * len(data) - field.offset[family == 6] - width
        others = int.from_bytes(data) & ~((1 << width) - 1 << shift)
        headers[field.header] = (others | (asked[0] if field.bits else asked.low) << shift).to_bytes(
            len(data)
        )
    return b"".join(headers.values()).ljust(size_bytes, b"\0")


def _plain_headers(family: Family, size_bytes: int, *, is_tagged: bool) -> dict[Header, bytes]:
    """UDP between two of the addresses that are set aside for documentation."""
    ip_bytes = size_bytes - 14 - 4 * is_tagged
    if family == 6:
        ethertype, ip = b"\x86\xdd", struct.pack("!IHBB", 6 << 28, ip_bytes - 40, 17, 64)
        ip += IPv6Address("2001:db8::1").packed + IPv6Address("2001:db8::2").packed
    else:
        ethertype, ip = b"\x08\x00", struct.pack("!BBHIBBH", 0x45, 0, ip_bytes, 0, 64, 17, 0)
        ip += IPv4Address("192.0.2.1").packed + IPv4Address("192.0.2.2").packed
    return {
        "ethernet": bytes.fromhex("020000000002 020000000001") + (b"\x81\x00" if is_tagged else ethertype),
        "vlan": bytes(2) + ethertype if is_tagged else b"",
        "ip": ip,
        "ports": struct.pack("!HH", 49152, 49153),
    }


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
