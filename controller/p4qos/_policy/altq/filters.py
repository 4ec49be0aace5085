"""One `filter` or `filter6` command to a Match."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from p4qos._policy.altq.words import Words, c_integer
from p4qos._policy.model import Match
from p4qos._policy.ranges import AddressRange, Ranges, merge_ranges
from p4qos._policy.reading.header_fields import PORT_NAMES, PROTOCOLS
from p4qos._policy.reading.tree import Place, Problem, quote

_ECN_BITS = 0x03


class Inexpressible(Exception):
    """A filter that ALTQ accepts and a policy cannot state."""


@dataclass(frozen=True)
class Filter:
    class_name: str
    rule_number: int
    match: Match
    place: Place
    tests_ecn: bool  # ALTQ would also want the ECN bits clear
    unheeded: str = ""  # what the line says and ALTQ passes over


def read_filter(class_name: str, words: Words, place: Place, *, ipv6: bool) -> Filter:
    rule_number = 0
    while words.peek().lower() in ("name", "ruleno"):
        if words.after("name") is None:
            rule_number = c_integer(words.after("ruleno") or "")
    dst = _address(words, "the destination address", ipv6=ipv6)
    dport = _code(words.take("the destination port"), PORT_NAMES, 65535)
    src = _address(words, "the source address", ipv6=ipv6)
    sport = _code(words.take("the source port"), PORT_NAMES, 65535)
    proto = _code(words.take("the protocol"), PROTOCOLS, 255)
    byte = "tclass" if ipv6 else "tos"
    given = {}
    for option in words.options((byte, f"{byte}mask", "gpi", "flowlabel", "dontwarn")):
        if option != "dontwarn":
            given[option] = c_integer(
                words.take(f"a value after `{option}`"), 255 if byte in option else 2**32 - 1
            )
    if given.get("gpi") or given.get("flowlabel"):
        raise Inexpressible("a policy cannot match gpi or flowlabel")
    if (sport or dport) and proto and proto[0][0] not in (6, 17):
        raise Inexpressible("only TCP and UDP ports can be matched")
    value = given.get(byte, 0)
    mask, unheeded = _mask(given, byte)
    if value & ~mask:  # ALTQ masks the packet's byte, and not the filter's
        raise Inexpressible(f"{byte} {value:#04x} has bits outside its mask, so in ALTQ it matches nothing")
    if value & _ECN_BITS:
        raise Inexpressible(f"{byte} {value:#04x} tests the ECN bits, which never choose a class")
    codes = [code for code in range(64) if code << 2 & mask == value]
    dscp = merge_ranges((code, code) for code in codes) if len(codes) < 64 else ()
    # Even when it is a wildcard, the destination keeps the filter to its own IP version.
    everything = (AddressRange(6, 0, 2**128 - 1),) if ipv6 else (AddressRange(4, 0, 2**32 - 1),)
    match = Match(dscp, proto, src, dst or (() if src else everything), sport, dport)
    return Filter(class_name, rule_number, match, place, bool(mask & _ECN_BITS), unheeded)


def _mask(given: Mapping[str, int], byte: str) -> tuple[int, str]:
    """The bits that ALTQ's kernel compares, and what it ignores of the options, which are in their order."""
    name = f"{byte}mask"
    if not given.get(byte):
        return 0, f"{name}: with {byte} 0 or none, ALTQ matches any {byte}" if given.get(name) else ""
    if (byte, name) in pairwise(given):
        return given[name], ""
    return 0xFF, f"{name}: ALTQ reads it only straight after `{byte}`" if name in given else ""


def _code(word: str, names: Mapping[str, int], highest: int) -> Ranges:
    """Zero matches anything."""
    if word.lower() not in names and word[0].isalpha():
        raise Inexpressible(f"the name {quote(word)} is not known here; write its number")
    code = names.get(word.lower()) or c_integer(word, highest)
    return ((code, code),) if code else ()


def _address(words: Words, what: str, *, ipv6: bool) -> tuple[AddressRange, ...]:
    word = words.take(what)
    mask = None if ipv6 else words.after("netmask")
    if word == "0":
        return ()
    if re.fullmatch(r"[A-Za-z][\w.-]*", word):
        raise Inexpressible(f"the host name {quote(word)} is not looked up; write its address")
    try:
        if mask is not None:
            word += f"/{_prefix_length(mask) or 32}"  # to ALTQ, a netmask of 0 is none
        network = (ipaddress.IPv6Network if ipv6 else ipaddress.IPv4Network)(word, strict=False)
    except Problem:
        raise
    except ValueError:
        fix = f"write it like {'2001:db8::/32' if ipv6 else '10.0.1.0 netmask 0xffffff00'}, or 0 for any"
        raise Problem(f"cannot read {quote(word)} as {what}", fix) from None
    # Address 0 matches anything. ALTQ looks at an IPv6 address after masking it, and at an IPv4 one before.
    if not network.prefixlen or not int(network.network_address if ipv6 else ipaddress.ip_interface(word).ip):
        return ()
    return (AddressRange(6 if ipv6 else 4, int(network.network_address), int(network.broadcast_address)),)


def _prefix_length(mask: str) -> int:
    bits = int(ipaddress.IPv4Address(mask)) if "." in mask else c_integer(mask)
    if bits != 2**32 - 2 ** (32 - bits.bit_count()):
        raise Inexpressible(f"the netmask {mask} has holes")
    return bits.bit_count()
