"""One packet's way through the compiled program."""

from __future__ import annotations

from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from p4qos._control.commands import QueueSetting
from p4qos._errors import InputError
from p4qos._packets.capture import Frame, read_capture
from p4qos._packets.frames import HEAD_BYTES, UNREAD, read_headers
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.program import Program
from p4qos._pipeline.wire import QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.fields import KEYS
from p4qos._policy.model import Policy
from p4qos._runs.classify import LOOP_OUT, Place, is_cut
from p4qos._runs.idle_switch import IdleSwitch, class_lookup
from p4qos._softswitch import Trace, frame_unread

_KEYS = {field.name: field for field in KEYS}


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
    unread: str | None = None  # why the frame may hold IP fields that were not read


def explain(policy: Policy, frame: Frame, program: Program, place: Place) -> Explanation:
    switch = IdleSwitch(policy, program, place, protect_neighbours=True)
    trace = switch.trace(frame)
    tables = [(_short(table), _short(action)) for table, _, action, _ in trace.lookups]
    unread = [None, *UNREAD.values()][frame_unread(frame.head(HEAD_BYTES))]
    result = Explanation(frame.length, is_cut(frame), _headers(trace, frame), tables, unread=unread)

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


def _short(name: str) -> str:
    return name.rpartition(".")[2]


def _headers(trace: Trace, frame: Frame) -> list[tuple[str, dict[str, int | str]]]:
    headers = [
        (name, {field: _shown(name, field, value) for field, value in fields.items()})
        for name, fields in trace.headers
    ]
    fields = read_headers(frame.head(HEAD_BYTES))
    if (
        fields.inner_sport is not None and fields.inner_dport is not None
    ):  # the parser only looks ahead at them
        headers.append(("inner_ports", {"sport": fields.inner_sport, "dport": fields.inner_dport}))
    return headers


def _shown(header: str, field: str, value: int) -> int | str:
    if field in ("src", "dst") and header.endswith("ethernet"):
        return value.to_bytes(6).hex(":")
    if field in ("src", "dst") and header.endswith(("ipv4", "ipv6")):
        return str(IPv4Address(value) if header.endswith("4") else IPv6Address(value))
    return f"0x{value:04x}" if field in ("ether_type", "checksum") or value >> 32 else value


def _rule(entry: TableEntry) -> Rule:
    """Each field as the value, prefix or range that its mask stands for."""
    match = {}
    inner = "ipv6" if ("inner_is_ipv6", (1, 1)) in entry.match else "ipv4"
    for name, wanted in entry.match:
        if isinstance(wanted, int):
            continue  # the ruleset, which only says which port's policy this is
        (value, mask), field = wanted, _KEYS.get(name)
        if field and not field.bits:
            low = _shown(inner if field.is_inner else entry.table, "src", value)
            match[name] = f"{low}/{mask.bit_count()}"
        else:
            ends = dict.fromkeys((value, value + (mask & -mask) - 1))
            match[name] = "-".join(str(field.spell(end) if field else end) for end in ends)
    return Rule(entry.table, entry.origin, match)
