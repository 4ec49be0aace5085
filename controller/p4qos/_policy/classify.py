"""The reference classifier: a policy's matches, applied as written to plain header fields.

It shares only the table of fields with the expansion into rules, so each checks the other.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from p4qos._policy.fields import KEYS, with_attributes
from p4qos._policy.model import Match, Policy


@dataclass(frozen=True)
@with_attributes("int | None", {key.name: None for key in KEYS})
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
    ecn: int | None = None
    smac: int | None = None
    dmac: int | None = None
    length: int | None = None
    inner_version: Literal[4, 6] | None = None
    inner_sport: int | None = None
    inner_dport: int | None = None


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
    for field in KEYS:
        if getattr(match, field.name):
            version = headers.inner_version if field.is_inner else headers.version
            value, ranges = getattr(headers, field.name), field.ranges(match, version or 4)
            if value is None or not any(low <= value <= high for low, high in ranges):
                return False
    return True


def edges(policies: Iterable[Policy], *names: str) -> list[int]:
    """The values of these fields, in order, at which a packet's class can change. Empty if none is tested."""
    asked = (match for policy in policies for each in policy.classes for match in each.matches)
    spans = (span for match in asked for name in names for span in getattr(match, name))
    return sorted({edge for low, high in spans for edge in (low, high + 1)})
