"""The table of match fields, from which the schema, the rules, `explain` and the manual are made."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from p4qos._policy.ranges import Family, Ranges
from p4qos._policy.reading import header_fields as written

_Class = TypeVar("_Class", bound=type)

Header = Literal["ethernet", "vlan", "ip", "ports"]
#: For each header that a packet may lack, the tables' key that says that it is there.
FLAGS: dict[Header, str] = {"ip": "is_ip", "ports": "has_ports", "vlan": "has_vlan"}


@dataclass(frozen=True)
class Field:
    name: str  # in a policy, in `Match`, in `Headers` and among the keys of the classifier tables
    meaning: str
    title: str  # what the manual calls its values
    read: Callable[[Any], Any]  # from what a policy writes to ranges
    header: Header | None  # None for what is not in the frame
    bits: int | None  # None for an IP address, whose ranges are `AddressRange`
    offset: tuple[int, int] = (0, 0)  # in bits from the header's start, under IPv4 and under IPv6
    show: Callable[[int], str] = str
    synonyms: tuple[str, ...] = ()  # suggested, not accepted
    is_key: bool = True  # or else another way to write a field that is

    def width(self, family: Family) -> int:
        return self.bits or (32 if family == 4 else 128)

    def ranges(self, match: object, family: Family) -> Ranges:
        """What a match asks of this field in packets of one IP version."""
        asked = getattr(match, self.name)
        return (
            asked if self.bits else tuple((each.low, each.high) for each in asked if each.version == family)
        )


def _numbers(read: Callable[[Any], int]) -> Callable[[Any], Ranges]:
    return partial(written.ranges, read=read)


TABLE = (
    Field(
        "dscp",
        "The upper six bits of the TOS or traffic class byte.",
        "0 to 63, or a name",
        _numbers(written.dscp),
        "ip",
        bits=6,
        offset=(8, 4),
        show=written.show_dscp,
    ),
    Field(
        "tos",
        "The whole byte, in place of `dscp`. Its two ECN bits never count.",
        "0 to 255",
        _numbers(written.tos),
        "ip",
        bits=8,
        is_key=False,
    ),
    Field(
        "proto",
        "The IP protocol, after any IPv6 extension headers.",
        "0 to 255, or a name",
        _numbers(written.protocol),
        "ip",
        bits=8,
        offset=(72, 48),
        show=written.show_protocol,
        synonyms=("protocol", "ipproto", "nextheader"),
    ),
    Field(
        "src",
        "IPv4 or IPv6 source: an address, a prefix or a range.",
        "addresses",
        written.addresses,
        "ip",
        bits=None,
        offset=(96, 64),
        synonyms=("source", "saddr", "srcip", "srcaddr", "from"),
    ),
    Field(
        "dst",
        "IPv4 or IPv6 destination.",
        "addresses",
        written.addresses,
        "ip",
        bits=None,
        offset=(128, 192),
        synonyms=("destination", "daddr", "dstip", "dstaddr", "dest", "to"),
    ),
    Field(
        "sport",
        "TCP or UDP source port. A later fragment has none.",
        "0 to 65535, or a name",
        _numbers(written.transport_port),
        "ports",
        bits=16,
        synonyms=("srcport", "sourceport"),
    ),
    Field(
        "dport",
        "TCP or UDP destination port.",
        "0 to 65535, or a name",
        _numbers(written.transport_port),
        "ports",
        bits=16,
        offset=(16, 16),
        synonyms=("dstport", "destport", "destinationport"),
    ),
    Field(
        "vlan",
        "The identifier in the outer tag. An untagged frame has none.",
        "0 to 4095",
        _numbers(written.vlan),
        "vlan",
        bits=12,
        offset=(4, 4),
        synonyms=("vid", "vlanid"),
    ),
    Field(
        "port",
        "The switch port that the frame came in by.",
        "0 to 511",
        _numbers(written.switch_port),
        None,
        bits=9,
        synonyms=("inport", "ingress"),
    ),
)
KEYS = tuple(field for field in TABLE if field.is_key)


def with_attributes(annotation: str, defaults: Mapping[str, object]) -> Callable[[_Class], _Class]:
    """Gives a dataclass these attributes. Only those that typed code names are written out in it."""

    def add(record: _Class) -> _Class:
        for name, default in defaults.items():
            if name not in record.__annotations__:
                record.__annotations__[name] = annotation
                setattr(record, name, default)
        return record

    return add
