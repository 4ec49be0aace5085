"""Header values by name or number, alone, as ranges and as lists."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

from p4qos._policy.ranges import AddressRange, Ranges, merge_ranges
from p4qos._policy.reading import units
from p4qos._policy.reading.tree import Problem, as_text, fold, nearest, quote

Item = TypeVar("Item")

DSCP_NAMES = {"be": 0, "df": 0, "default": 0, "le": 1, "va": 44, "voice-admit": 44, "nqb": 45, "ef": 46}
DSCP_NAMES |= {f"cs{level}": 8 * level for level in range(8)}
DSCP_NAMES |= {f"af{rank}{drop}": 8 * rank + 2 * drop for rank in range(1, 5) for drop in range(1, 4)}
PROTOCOLS = {"icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "udp": 17, "dccp": 33, "ipv6": 41, "rsvp": 46}
PROTOCOLS |= {"gre": 47, "esp": 50, "ah": 51, "icmpv6": 58, "icmp6": 58, "ipv6-icmp": 58, "ospf": 89}
PROTOCOLS |= {"pim": 103, "vrrp": 112, "l2tp": 115, "sctp": 132, "udplite": 136}
# Built in, because /etc/services differs between machines.
PORT_NAMES = {"ftp-data": 20, "ftp": 21, "ssh": 22, "telnet": 23, "smtp": 25, "dns": 53, "domain": 53}
PORT_NAMES |= {"http": 80, "www": 80, "pop3": 110, "ntp": 123, "imap": 143, "snmp": 161, "bgp": 179}
PORT_NAMES |= {"https": 443, "rtsp": 554, "nfs": 2049, "sip": 5060, "sips": 5061}
ECN_NAMES = {"not-ect": 0, "ect1": 1, "ect0": 2, "ce": 3}
ETHERTYPES = {"ipv4": 0x0800, "arp": 0x0806, "ipv6": 0x86DD, "lacp": 0x8809, "mpls": 0x8847}
ETHERTYPES |= {"mpls-multicast": 0x8848, "pppoe-discovery": 0x8863, "pppoe": 0x8864, "eapol": 0x888E}
ETHERTYPES |= {"lldp": 0x88CC, "macsec": 0x88E5, "ptp": 0x88F7, "cfm": 0x8902, "fcoe": 0x8906}
LEAST_ETHERTYPE = 0x0600  # anything less is a length
LONGEST_FRAME_BYTES = 1_000_000  # more than any segment in a capture

_NAMES = {*DSCP_NAMES, *PROTOCOLS, *PORT_NAMES, *ECN_NAMES, *ETHERTYPES}
_TAGS = {"vlan": 0x8100, "qinq": 0x88A8, "0x9100": 0x9100}
_MAC = r"[0-9a-f]{1,2}(?::[0-9a-f]{1,2}){5}|[0-9a-f]{2}(?:-[0-9a-f]{2}){5}|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}"
_MAC_BITS = 48

#: Other names of the same values, as routers and the RFCs have them. They are suggested, not accepted.
_SYNONYMS = {"nc": "cs6", "nc1": "cs6", "nc2": "cs7", "besteffort": "be", "lowereffort": "le"}
_SYNONYMS |= {"expedited": "ef", "expeditedforwarding": "ef", "icmpv4": "icmp", "ipinip": "ipip"}
_SYNONYMS |= {"notect": "not-ect", "nonect": "not-ect", "l4s": "ect1", "ip": "ipv4", "ip6": "ipv6"}
_SYNONYMS |= {"pppoes": "pppoe", "pppoesession": "pppoe", "pppoed": "pppoe-discovery"}
_DASH = re.compile(r"\.\.|[-\u2010-\u2015\u2212]|\sto\s")
_ANY = ("any", "all", "*")


def integer(value: Any) -> int:
    text = as_text(value).lower().replace("_", "")
    if re.fullmatch(r"0x[0-9a-f]{1,32}|0b[01]{1,64}|0o[0-7]{1,32}", text):
        return int(text, 0)
    if re.fullmatch(r"[-+]?[0-9]{1,30}(\.0+)?", text):
        return int(text.partition(".")[0])
    raise Problem(f"{quote(value)} is not a whole number", "write digits alone, like 6")


def _named(text: str, what: str, highest: int, names: Mapping[str, int], example: str) -> int:
    if text.lower() in names:
        return names[text.lower()]
    try:
        code = integer(text)
    except Problem:
        close = synonym if (synonym := _SYNONYMS.get(fold(text))) in names else nearest(text, names)
        fix = f"did you mean {close!r}?" if close else f"write it like {example}"
        raise Problem(f"{quote(text)} is not a {what}", fix) from None
    if not 0 <= code <= highest:
        raise Problem(f"{quote(text)} is out of range for a {what}", f"use 0 to {highest}")
    return code


def dscp(value: Any) -> int:
    text = as_text(value)
    if re.fullmatch(r"[01]{6}", text):  # as the RFCs print a code point
        return int(text, 2)
    if re.fullmatch(r"[0-9]{2,3}|0[xX][0-9a-fA-F]{2}", text) and 63 < (byte := integer(text)) < 256:
        raise Problem(
            f"{text} is above 63, the highest DSCP; it looks like a TOS byte",
            f"write `dscp: {byte >> 2}` or `tos: {byte:#x}`",
        )
    text = re.sub(r"(?i)^(af|cs)[ _]", r"\1", text)
    return _named(text, "DSCP", 63, DSCP_NAMES, "ef, af41, cs1 or 46")


def tos(value: Any) -> int:
    """The whole byte, ECN bits included."""
    text = as_text(value)
    if text.lower() in DSCP_NAMES:
        return DSCP_NAMES[text.lower()] << 2
    return int(text, 2) if re.fullmatch(r"[01]{8}", text) else _named(text, "TOS byte", 255, {}, "0xb8")


def protocol(value: Any) -> int:
    return _named(as_text(value), "protocol", 255, PROTOCOLS, "tcp, udp or 47")


def transport_port(value: Any) -> int:
    return _named(as_text(value), "TCP or UDP port", 65535, PORT_NAMES, "5060 or 5000-5100")


def vlan(value: Any) -> int:
    return _named(as_text(value), "VLAN identifier", 4095, {}, "100")


def ecn(value: Any) -> int:
    text = as_text(value).lower()
    if text in ("ect", "true", "yes", "on"):
        raise Problem(f"{quote(value)} is not one ECN code", "write [ect0, ect1, ce] for any capable packet")
    if re.fullmatch(r"[01]{2}", text):  # as the RFCs print a code point
        return int(text, 2)
    text = re.sub(r"^ect\(([01])\)$", r"ect\1", text)
    return _named(text, "code of the ECN field", 3, ECN_NAMES, "not-ect, ect0, ect1 or ce")


def number_of(what: str, bits: int, example: str) -> Callable[[Any], int]:
    return lambda value: _named(as_text(value), what, (1 << bits) - 1, {}, example)


def ethertypes(value: Any) -> Ranges:
    def one(text: Any) -> int:
        code = _named(as_text(text), "type of Ethernet frame", 0xFFFF, ETHERTYPES | _TAGS, "ipv6 or 0x88f7")
        if code < LEAST_ETHERTYPE:
            fix = f"use {LEAST_ETHERTYPE:#06x} or more, and write hexadecimal as in 0x0800"
            raise Problem(f"{quote(text)} is a length, and not a type", fix)
        return code

    found = ranges(value, one)
    if any(low == high and low in _TAGS.values() for low, high in found):
        raise Problem("the type is read behind the VLAN tags", "write `vlan: 0-4095` for any tagged frame")
    return found


def frame_length(value: Any) -> int:
    try:
        size = units.size_bytes(value, bare=True)
    except Problem as problem:
        raise Problem(problem.cause, "write it like 1514B, or 0-200B for a range") from None
    if not 0 <= size <= LONGEST_FRAME_BYTES:
        raise Problem(f"{quote(value)} is out of range for a frame", f"use 0 to {LONGEST_FRAME_BYTES} B")
    return size


def switch_port(value: Any) -> int:
    try:
        return _named(as_text(value), "switch port", 511, {}, "3")
    except Problem as problem:
        raise Problem(
            problem.cause, f"{problem.fix}; for a TCP or UDP port, use `sport` or `dport`"
        ) from None


def _each(value: Any, read: Callable[[str], Item]) -> Iterator[Item]:
    """The entries of a list, or of text with commas. `any` yields nothing."""
    if value == []:
        raise Problem("the list is empty, so nothing would match", "add a value, or remove the key")
    entries = value if isinstance(value, list) else [value]
    for index, entry in enumerate(entries):
        try:
            text = as_text(entry)
            if len(entries) == 1 and text.lower() in _ANY:
                return
            if re.fullmatch(r"[0-9]{1,2},[0-9]{3}", text):
                raise Problem(
                    f"{quote(text)} is ambiguous: it may be one number or two",
                    f"write {text.replace(',', '')} or [{text.replace(',', ', ')}]",
                )
            yield from (read(part.strip()) for part in text.split(","))
        except Problem as problem:
            raise Problem(problem.cause, problem.fix, at=index) from None


def _backwards(text: str) -> Problem:
    return Problem(f"the range {quote(text)} runs backwards", "put the lower end first")


def ranges(value: Any, read: Callable[[Any], int]) -> Ranges:
    def one(text: str) -> tuple[int, int]:
        ends = _DASH.split(text.replace(":", "-"))  # iptables writes a range as 5000:5100
        is_name = text.lower() in _NAMES or fold(text) in _SYNONYMS
        if len(ends) != 2 or not all(ends) or is_name:
            return (code := read(text)), code
        low, high = read(ends[0]), read(ends[1])
        if low > high:
            raise _backwards(text)
        return low, high

    return merge_ranges(_each(value, one))


def addresses(value: Any) -> tuple[AddressRange, ...]:
    return tuple(_each(value, _address_range))


def _address_range(text: str) -> AddressRange:
    try:
        if len(ends := _DASH.split(text)) == 2:
            low, high = (ipaddress.ip_address(end.strip()) for end in ends)
        else:
            written = ipaddress.ip_interface(text.replace(" /", "/").replace("/ ", "/"))
            low, high = written.network.network_address, written.network.broadcast_address
            if int(written.ip) != int(low):
                raise Problem(
                    f"{quote(text)} is ambiguous: it has bits set beyond its prefix",
                    f"write {written.network} for the network, or {written.ip} for the host",
                )
    except Problem:
        raise
    except ValueError:
        fix = "write it like 10.0.1.5, 10.0.1.0/24, 10.0.1.5-10.0.1.9 or 2001:db8::/32"
        raise Problem(f"{quote(text)} is not an IP address, prefix or range", fix) from None
    if low.version != high.version:
        raise Problem(f"the range {quote(text)} mixes IPv4 and IPv6", "give each version its own entry")
    if int(low) > int(high):
        raise _backwards(text)
    return AddressRange(4 if low.version == 4 else 6, int(low), int(high))


def macs(value: Any) -> Ranges:
    return merge_ranges(_each(value, _mac_range))


def _mac_range(text: str) -> tuple[int, int]:
    written = "ff:ff:ff:ff:ff:ff" if text.lower() == "broadcast" else text.lower()
    found = re.fullmatch(rf"({_MAC})\s*(?:/\s*([0-9]{{1,2}})|(?:{_DASH.pattern})\s*({_MAC}))?", written)
    if not found or int(found[2] or 0) > _MAC_BITS:
        fix = "write it like 02:00:00:00:00:01, or 00:1b:54:00:00:00/24 for one maker's"
        raise Problem(f"{quote(text)} is not a MAC address, prefix or range", fix)
    low, high = (
        int("".join(part.zfill(2) for part in re.split(r"[-:.]", end)), 16)
        for end in (found[1], found[3] or found[1])
    )
    rest = (1 << _MAC_BITS - int(found[2] or _MAC_BITS)) - 1
    if low & rest:
        raise Problem(
            f"{quote(text)} is ambiguous: it has bits set beyond its prefix",
            f"write {show_mac(low & ~rest)}/{found[2]} for the prefix, or {show_mac(low)} for the station",
        )
    if low > high:
        raise _backwards(text)
    return low, high | rest


def show_mac(address: int) -> str:
    return address.to_bytes(6).hex(":")


def show_ethertype(code: int) -> str:
    return _with_name(ETHERTYPES, code).replace(str(code), f"{code:#06x}", 1)


def _with_name(names: Mapping[str, int], code: int) -> str:
    return next((f"{code} ({name})" for name, value in names.items() if value == code), str(code))


show_dscp = partial(_with_name, DSCP_NAMES)
show_protocol = partial(_with_name, PROTOCOLS)
show_ecn = partial(_with_name, ECN_NAMES)


def show_addresses(span: AddressRange) -> str:
    address = ipaddress.IPv4Address if span.version == 4 else ipaddress.IPv6Address
    size = span.high - span.low + 1
    if size == 1:
        return str(address(span.low))
    if size.bit_count() == 1 and span.low % size == 0:
        return f"{address(span.low)}/{address(0).max_prefixlen - size.bit_length() + 1}"
    return f"{address(span.low)}-{address(span.high)}"
