"""The keys of a topology."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from p4qos._policy.formats import values
from p4qos._policy.formats.values import Flag, Format, Remark
from p4qos._policy.reading.parser import doubled
from p4qos._policy.reading.sections import Section, Value, key
from p4qos._policy.reading.tree import Map, Problem, Seq, as_text, quote

MAX_HOSTS = 250
MAX_SWITCHES = 64
MAX_LINKS = 1024
MAX_PORT = 64

_NODE = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
_STRINGS = {"type": ["array", "string"], "items": {"type": "string"}}


def node_name(value: Any) -> str:
    text = as_text(value)
    if not re.fullmatch(_NODE, text):
        fix = "use up to 32 letters, digits, - and _, with a letter first"
        raise Problem(f"{quote(text)} cannot name a host or a switch", fix)
    return text


def _end(value: Any) -> tuple[str, int | None]:
    if isinstance(value, dict) and len(value) == 1:  # `s1: 3`, which YAML reads as a mapping
        value = ":".join(as_text(part) for part in next(iter(value.items())))
    node, colon, port = as_text(value).partition(":")
    if colon and not (re.fullmatch(r" ?[0-9]{1,4}", port) and 1 <= int(port) <= MAX_PORT):
        raise Problem(f"{quote(port)} is not a switch port", f"use 1 to {MAX_PORT}, as in s1:3")
    return node_name(node), int(port) if colon else None


def _mac(value: Any) -> str:
    text = as_text(value).lower().replace("-", ":")
    if not re.fullmatch(r"[0-9a-f][02468ace](:[0-9a-f]{2}){5}", text) or text == ":".join(["00"] * 6):
        raise Problem(f"{quote(text)} is not a unicast MAC address", "write it like 02:00:00:00:00:01")
    return text


def _address(value: Any, version: int, example: str) -> str:
    """A prefix length is accepted and has no effect: all hosts are on one link."""
    try:
        address = ipaddress.ip_interface(as_text(value)).ip
    except ValueError:
        address = None
    if (
        address is None
        or address.version != version
        or any((address.is_multicast, address.is_loopback, address.is_unspecified, address.is_reserved))
        or address.is_link_local
    ):
        raise Problem(f"{quote(value)} is not an IPv{version} address for a host", f"write it like {example}")
    return str(address)


def _hosts(value: Any) -> Map:
    """A list of names becomes a mapping of hosts without settings."""
    if not isinstance(value, Map | Seq) or not 2 <= len(value) <= MAX_HOSTS:
        raise Problem(
            f"takes 2 to {MAX_HOSTS} hosts", "write it like [h1, h2] or {h1: {ipv4: 10.0.1.1}, h2: {}}"
        )
    hosts = Map(value.place)
    if isinstance(value, Map):
        for name, settings in value.items():
            hosts.put(name, Map(value.places[name]) if settings is None else settings, value.places[name])
        list(values.entries(value, lambda name, _: node_name(name)))
        return hosts
    for name, place in zip(values.items(value, node_name), value.places, strict=True):
        if name in hosts:
            raise doubled(hosts.places[name], place)
        hosts.put(name, Map(place), place)
    return hosts


def _switches(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict) and not any(value.values()):
        value = list(value)
    names = tuple(values.items(value, node_name))
    if not 1 <= len(names) <= MAX_SWITCHES:
        raise Problem(f"takes 1 to {MAX_SWITCHES} switches", "write it like [s1, s2]")
    return names


def _pairs_as_mappings(links: Any) -> Any:
    for index, link in enumerate(links if isinstance(links, Seq) else ()):
        if isinstance(link, Seq) and len(link) == 2:
            links[index] = Map(link.place)
            for name, end, place in zip(("from", "to"), link, link.places, strict=True):
                links[index].put(name, end, place)
    return links


EndName = Annotated[
    tuple[str, int | None], Value("`NODE` or `SWITCH:PORT`", _end, {"type": ["string", "object"]})
]
Ipv4 = Annotated[str, Value("address", partial(_address, version=4, example="10.0.1.1"), {"type": "string"})]
Ipv6 = Annotated[str, Value("address", partial(_address, version=6, example="fd00::1"), {"type": "string"})]


class HostSection(Section):
    example: ClassVar[str] = "{ipv4: 10.0.1.1}"
    synonyms: ClassVar[Mapping[str, str]] = {"ip": "ipv4", "address": "ipv4"}

    ipv4: Ipv4 | None = key("Host number N has 10.0.0.N if left out.")
    ipv6: Ipv6 | None = key("fd00::N if left out.")
    mac: Annotated[str, Value("address", _mac, {"type": "string"})] | None = key(
        "02:00:00:00:00:N, in hexadecimal, if left out."
    )


class CableSection(Section):
    example: ClassVar[str] = "[h1, s1] or {from: s1:3, to: h3, delay: 5ms, managed: true}"
    synonyms: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("a", "src"), "from"),
        **dict.fromkeys(("b", "dst"), "to"),
        **dict.fromkeys(("bw", "rate", "bandwidth"), "managed: true, with the rate in the policy"),
        "latency": "delay",
    }

    a: EndName = key("One end. Without a number, a switch uses its lowest free port.", ..., name="from")
    b: EndName = key("The other end.", ..., name="to")
    delay: Annotated[float, values.time(0, 10)] = key("Propagation delay, each way.", "0 s")
    managed: Flag = key("The policy governs the output at `from`.", False)


class TopologySection(Section):
    """Hosts, switches and the links between them."""

    example: ClassVar[str] = (
        "{hosts: [h1, h2], switches: [s1], links: [[h1, s1], [s1:2, h2]], managed: [s1:2]}"
    )

    json_schema: Remark = key("For editors; ignored.", name="$schema")
    format: Format = key("The version of this format.", values.FORMAT)
    description: Remark = key("For readers; ignored.")
    hosts: Annotated[dict[str, HostSection], BeforeValidator(_hosts)] = key(
        "A list of names, or settings by name. Each host has one link, to a switch.", ...
    )
    switches: Annotated[
        tuple[str, ...], Value("list of names", _switches, _STRINGS | {"type": ["array", "string", "object"]})
    ] = key("Each runs the P4 program.", ...)
    links: Annotated[
        list[CableSection], values.listed("link", MAX_LINKS), BeforeValidator(_pairs_as_mappings)
    ] = key("Each is a mapping, or just its two ends: `[h1, s1]`. Loops are allowed.", ...)
    managed: (
        Annotated[
            tuple[tuple[str, int | None], ...],
            Value(
                "list of `SWITCH:PORT`",
                lambda value: tuple(values.items(value, _end)),
                {"type": ["array", "string"]},
            ),
        ]
        | None
    ) = key("The outputs that the policy governs. The first is the first bottleneck of the results.")
