"""The table of match fields, from which the schema, the rules, `explain` and the manual are made."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeVar

from p4qos._policy.ranges import Family, Ranges
from p4qos._policy.reading import header_fields as written

_Class = TypeVar("_Class", bound=type)

#: "frame" is the whole, "ethernet" its two addresses, and "type" the two bytes behind the VLAN tags.
Header = Literal[
    "frame", "ethernet", "vlan", "type", "mpls", "ip", "ports", "vxlan", "gtpu", "inner_ip", "inner_ports"
]
#: For each header that a packet may lack, the tables' key that says that it is there.
FLAGS: dict[Header, str] = {
    "ip": "is_ip",
    "ports": "has_ports",
    "vlan": "has_vlan",
    "mpls": "has_mpls",
    "vxlan": "has_vni",
    "gtpu": "has_teid",
    "inner_ip": "inner_is_ip",
    "inner_ports": "inner_has_ports",
}
#: The headers whose fields a policy can also give under `inner`, and what they are called in a tunnel.
IN_A_TUNNEL: dict[Header | None, Header] = {"ip": "inner_ip", "ports": "inner_ports"}
INNER = "inner_"


@dataclass(frozen=True)
class Field:
    name: str  # in `Match`, in `Headers` and among the keys of the classifier tables
    meaning: str
    title: str  # what the manual calls its values
    read: Callable[[Any], Any]  # from what a policy writes to ranges
    header: Header | None  # None for what is not in the frame
    bits: int | None  # None for an IP address, whose ranges are `AddressRange`
    offset: tuple[int, int] = (0, 0)  # in bits from the header's start, under IPv4 and under IPv6
    show: Callable[[int], str] = str
    synonyms: tuple[str, ...] = ()  # suggested, not accepted
    is_key: bool = True  # or else another way to write a field that is
    is_basic: bool = False  # the small classifier tables have it, and not only the wide ones
    spell: Callable[[int], int | str] = int  # one value, as a policy writes it

    @property
    def is_inner(self) -> bool:
        return self.header in IN_A_TUNNEL.values()

    @property
    def path(self) -> str:
        """Its keys in a policy's `match`, such as `inner.dscp`."""
        return self.name.replace(INNER, "inner.", 1) if self.is_inner else self.name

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
        is_basic=True,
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
        "ecn",
        "The two ECN bits, as the packet came in.",
        "`not-ect`, `ect0`, `ect1` or `ce`",
        _numbers(written.ecn),
        "ip",
        bits=2,
        offset=(14, 10),
        show=written.show_ecn,
        synonyms=("ect", "ipecn"),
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
        is_basic=True,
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
        is_basic=True,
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
        is_basic=True,
    ),
    Field(
        "sport",
        "TCP or UDP source port. A later fragment has none.",
        "0 to 65535, or a name",
        _numbers(written.transport_port),
        "ports",
        bits=16,
        synonyms=("srcport", "sourceport"),
        is_basic=True,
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
        is_basic=True,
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
        is_basic=True,
    ),
    Field(
        "pcp",
        "The priority in the outer tag (802.1p). An untagged frame has none.",
        "0 to 7",
        _numbers(written.number_of("VLAN priority", 3, "5")),
        "vlan",
        bits=3,
        synonyms=("cos", "dot1p", "8021p", "pbit", "pbits", "vlanpcp", "vlanprio", "vlanpriority"),
    ),
    Field(
        "exp",
        "The traffic class of the top MPLS label.",
        "0 to 7",
        _numbers(written.number_of("label's traffic class", 3, "5")),
        "mpls",
        bits=3,
        offset=(20, 20),
        synonyms=("mplsexp", "mplstc", "experimental"),
    ),
    Field(
        "smac",
        "The source MAC address: one, a prefix or a range.",
        "MAC addresses",
        written.macs,
        "ethernet",
        bits=48,
        offset=(48, 48),
        show=written.show_mac,
        synonyms=("srcmac", "sourcemac", "macsrc", "macsource", "ethsrc", "ethersrc", "dlsrc"),
        spell=written.show_mac,
    ),
    Field(
        "dmac",
        "The destination MAC address.",
        "MAC addresses",
        written.macs,
        "ethernet",
        bits=48,
        show=written.show_mac,
        synonyms=("dstmac", "destmac", "destinationmac", "macdst", "ethdst", "etherdst", "dldst"),
        spell=written.show_mac,
    ),
    Field(
        "ethertype",
        "The type behind the VLAN tags. IP behind labels is `mpls`, and in a session `pppoe`.",
        "0x0600 to 0xffff, or a name",
        written.ethertypes,
        "type",
        bits=16,
        show=written.show_ethertype,
        synonyms=("ethtype", "etype", "dltype", "etherproto"),
        spell="{:#06x}".format,
    ),
    Field(
        "length",
        "The Ethernet frame's size, without FCS and without the link's `overhead`.",
        "sizes",
        _numbers(written.frame_length),
        "frame",
        bits=32,
        synonyms=("size", "len", "bytes", "framesize", "framelength", "packetsize", "packetlength", "pktlen"),
    ),
    Field(
        "vni",
        "The network identifier of VXLAN, to UDP port 4789.",
        "0 to 16777215",
        _numbers(written.number_of("VXLAN identifier", 24, "5001")),
        "vxlan",
        bits=24,
        offset=(32, 32),
        synonyms=("vxlan", "vxlanid", "vxlanvni", "vnid"),
    ),
    Field(
        "teid",
        "The tunnel identifier of GTP-U, to UDP port 2152.",
        "0 to 0xffffffff",
        _numbers(written.number_of("GTP tunnel identifier", 32, "0x1a2b")),
        "gtpu",
        bits=32,
        offset=(32, 32),
        synonyms=("gtp", "gtpu", "gtpteid"),
    ),
    Field(
        "port",
        "The switch port that the frame came in by.",
        "0 to 511",
        _numbers(written.switch_port),
        None,
        bits=9,
        synonyms=("inport", "ingress"),
        is_basic=True,
    ),
)
#: What a match can give under `inner`.
INNER_FIELDS = tuple(field for field in TABLE if field.header in IN_A_TUNNEL)
#: Those of the outer packet, and then those of the inner one.
KEYS = tuple(field for field in TABLE if field.is_key) + tuple(
    replace(field, name=INNER + field.name, header=IN_A_TUNNEL[field.header], is_basic=False)
    for field in INNER_FIELDS
    if field.is_key
)


def tested(match: object) -> list[Field]:
    return [field for field in KEYS if getattr(match, field.name)]


def with_attributes(annotation: str, defaults: Mapping[str, object]) -> Callable[[_Class], _Class]:
    """Gives a dataclass these attributes. Only those that typed code names are written out in it."""

    def add(record: _Class) -> _Class:
        for name, default in defaults.items():
            if name not in record.__annotations__:
                record.__annotations__[name] = annotation
                setattr(record, name, default)
        return record

    return add
