"""The reference classifier: a policy's matches, applied as written to plain header fields.

It shares nothing with the expansion into table rules, so each checks the other.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from p4qos._policy.model import AddressRange, Match, Policy, Ranges


@dataclass(frozen=True)
class Headers:
    """One packet's fields. None means that the packet has no such field."""

    version: Literal[4, 6] | None = None
    dscp: int | None = None
    proto: int | None = None  # after any IPv6 extension headers
    src: int | None = None
    dst: int | None = None
    sport: int | None = None  # TCP and UDP only, and not in a later fragment
    dport: int | None = None
    vlan: int | None = None  # of the outer tag
    port: int | None = None


class Classification(NamedTuple):
    class_index: int
    precedence: int


def classify(policy: Policy, headers: Headers) -> Classification:
    """The first class that matches, or else the default class."""
    classes = list(enumerate(policy.classes))
    matching = (index for index, each in classes if any(matches(match, headers) for match in each.matches))
    index = next(matching, next(index for index, each in classes if each.default))
    levels = [precedence.dscp for precedence in policy.classes[index].precedences]
    listed = headers.dscp is not None and headers.dscp in levels
    return Classification(index, levels.index(headers.dscp or 0) if listed else 0)


def matches(match: Match, headers: Headers) -> bool:
    return (
        _within(headers.dscp, match.dscp)
        and _within(headers.proto, match.proto)
        and _address_within(headers.version, headers.src, match.src)
        and _address_within(headers.version, headers.dst, match.dst)
        and _within(headers.sport, match.sport)
        and _within(headers.dport, match.dport)
        and _within(headers.vlan, match.vlan)
        and _within(headers.port, match.port)
    )


def _within(value: int | None, ranges: Ranges) -> bool:
    return not ranges or (value is not None and any(low <= value <= high for low, high in ranges))


def _address_within(version: int | None, value: int | None, ranges: tuple[AddressRange, ...]) -> bool:
    if not ranges:
        return True
    return value is not None and any(
        each.version == version and each.low <= value <= each.high for each in ranges
    )
