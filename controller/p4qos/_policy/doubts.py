"""Warnings about settings that are possible, but unlikely to do what their author meant."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import combinations

from p4qos._policy.conflicts import frame_time_s, tied_to, ties
from p4qos._policy.model import JUDGED_FRAME_TIMES, Match, Policy
from p4qos._policy.reading.header_fields import DSCP_NAMES, PORT_NAMES, show_dscp

_ECN_BITS, _ECT0 = 0b11, 0b10

PORT_ADVICE = (
    "`port` is the switch port that a packet came in by, and a TCP or UDP port is `dport` or `sport`"
)
_MOST_FRONT_PORTS = 52  # a switch may well have a port 22, and seldom a port 443


def find_doubts(policy: Policy) -> Iterator[tuple[str, str]]:
    """Each warning with the class that it concerns."""
    yield from _full_booking(policy)
    yield from _high_ceilings(policy)
    yield from _loss_ratios(policy)
    yield from _short_delays(policy)
    yield from _idle_precedences(policy)
    yield from _transport_ports(policy)


def meant_as_transport_port(match: Match) -> int | None:
    """A well-known TCP or UDP port among those under `port`, where that is the likelier meaning."""
    has_ports = any(low <= code <= high for low, high in match.proto for code in (6, 17))
    if match.sport or match.dport:
        return None
    known = (low for low, high in match.port if low == high and low in PORT_NAMES.values())
    return next((port for port in known if has_ports or port > _MOST_FRONT_PORTS), None)


def _transport_ports(policy: Policy) -> Iterator[tuple[str, str]]:
    for each in policy.classes:
        for port in filter(None, map(meant_as_transport_port, each.matches)):
            yield (
                each.name,
                f"class {each.name!r} has `port: {port}`; did you mean `dport: {port}`? {PORT_ADVICE}",
            )


def doubt_about_tos(low: int, high: int) -> str:
    """For a match on these TOS bytes, if it seems to ask for ECN bits."""
    if not low & _ECN_BITS and high & _ECN_BITS in (0, _ECN_BITS):
        return ""
    if low == high and (text := _dscp_as_tos(low)):
        return text
    written = f"{low:#04x}" if low == high else f"{low:#04x}-{high:#04x}"
    codes = show_dscp(low >> 2) + (f" to {show_dscp(high >> 2)}" if high >> 2 > low >> 2 else "")
    return f"the ECN bits of `tos: {written}` do not count, so it matches every packet of DSCP {codes}"


def doubt_about_sent_tos(byte: int) -> str:
    """For a source, whose `tos` sends no ECN code but ECT(0)."""
    if byte & _ECN_BITS in (0, _ECT0):
        return _dscp_as_tos(byte)
    sent = f"`tos: {byte:#04x}` is sent as DSCP {show_dscp(byte >> 2)} with ECT(0)"
    return _dscp_as_tos(byte) or sent + "; for ECT(1), write `dscp` and `ecn: ect1`" * (byte & _ECN_BITS == 1)


def _dscp_as_tos(byte: int) -> str:
    if byte & _ECN_BITS and byte > _ECN_BITS and byte in DSCP_NAMES.values():
        return f"`tos: {byte}` is DSCP {byte >> 2} with an ECN bit set; did you mean `dscp: {byte}`?"
    return ""


def _full_booking(policy: Policy) -> Iterator[tuple[str, str]]:
    if sum(each.min_rate_bps or 0 for each in policy.classes) >= policy.link.rate_bps:
        for each in policy.classes:
            if not each.min_rate_bps:
                yield each.name, f"the floors take the whole link, so class {each.name!r} may get nothing"


def _high_ceilings(policy: Policy) -> Iterator[tuple[str, str]]:
    for each in policy.classes:
        if (each.max_rate_bps or 0) > policy.link.rate_bps:
            yield each.name, f"the ceiling of class {each.name!r} is above the link's rate"


def _loss_ratios(policy: Policy) -> Iterator[tuple[str, str]]:
    by_loss, by_rate = ties(policy, "loss"), ties(policy, "rate")
    for first, second in combinations(policy.names, 2):
        if second in tied_to(first, by_loss) and second in tied_to(first, by_rate):
            yield (
                second,
                f"{first!r} and {second!r} have a loss and a rate ratio; both hold only at some loads",
            )
    for each in policy.classes:
        if each.max_loss == 0 and len(tied_to(each.name, by_loss)) > 1:
            yield (
                each.name,
                f"class {each.name!r} may lose nothing, so its loss ratio gives way in any overload",
            )


def _short_delays(policy: Policy) -> Iterator[tuple[str, str]]:
    for each in policy.classes:
        group = tied_to(each.name, ties(policy, "delay"))
        shortest = min(multiple for multiple, _ in group.values())
        longest_s = each.max_delay_s or math.inf
        if len(group) > 1 and longest_s * shortest < JUDGED_FRAME_TIMES * frame_time_s(policy):
            yield (
                each.name,
                f"the bound on {each.name!r} and its delay ratios leave a class under "
                f"{JUDGED_FRAME_TIMES} frame times of delay, where a ratio is not judged",
            )


def _idle_precedences(policy: Policy) -> Iterator[tuple[str, str]]:
    for each in policy.classes:
        if each.default or not all(match.dscp for match in each.matches):
            continue
        for level in each.precedences:
            if not any(low <= level.dscp <= high for match in each.matches for low, high in match.dscp):
                yield (
                    each.name,
                    f"class {each.name!r} never matches DSCP {show_dscp(level.dscp)} of its precedences",
                )
