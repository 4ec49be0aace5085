"""A topology's keys to a Topology: addresses, port numbers and the managed outputs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from p4qos._policy import paths
from p4qos._policy.formats.topology import MAX_PORT, TopologySection
from p4qos._policy.reading.tree import Place, quote, suggest
from p4qos._policy.scenario import Cable, End, Host, Topology


def resolve_topology(section: TopologySection) -> Topology:
    _check_names(section)
    topology = Topology(_hosts(section), section.switches, _cables(section), managed=())
    reached = {section.switches[0], *paths.towards(topology, section.switches[0])}
    for name, place in _nodes(section):
        if name not in reached:
            raise place.error(f"{name} has no way to {section.switches[0]}", "add a link, or remove it")
    if managed := _managed(section, topology.cables):
        return replace(topology, managed=managed)
    first, last = topology.hosts[0].name, topology.hosts[-1].name
    outputs = [end for end, _ in paths.hops(topology, first, last)[1:]]
    chosen = tuple(outputs[:-1] or outputs)
    listing = ", ".join(end.name for end in chosen)
    note = f"no port is `managed`, so the policy governs {listing}, on the way from {first} to {last}"
    return replace(topology, managed=chosen, notes=(section.place("links").note(note),))


def find_node(name: str, known: Iterable[str], what: str, place: Place) -> str:
    """The name as the topology spells it."""
    spelling = {each.casefold(): each for each in known}
    if name.casefold() not in spelling:
        raise place.error(f"there is no {what} {quote(name)}", suggest(name, spelling.values()))
    return spelling[name.casefold()]


def _nodes(section: TopologySection) -> list[tuple[str, Place]]:
    hosts = [(name, host.place()) for name, host in section.hosts.items()]
    return hosts + [(name, section.place("switches", index)) for index, name in enumerate(section.switches)]


def _check_names(section: TopologySection) -> None:
    seen = set()
    for name, place in _nodes(section):
        if name.casefold() in seen:
            raise place.error(f"two nodes are called {name!r}, letter case aside", "rename one of them")
        seen.add(name.casefold())


def _hosts(section: TopologySection) -> tuple[Host, ...]:
    hosts = []
    owners: dict[str, str] = {}
    for number, (name, each) in enumerate(section.hosts.items(), 1):
        mac = each.mac or f"02:00:00:00:00:{number:02x}"
        host = Host(name, mac, each.ipv4 or f"10.0.0.{number}", each.ipv6 or f"fd00::{number}")
        for address in (host.mac, host.ipv4, host.ipv6):
            if owners.setdefault(address, name) != name:
                raise each.place().error(
                    f"{owners[address]} has {address} already", "give one host another address"
                )
        hosts.append(host)
    return tuple(hosts)


def _cables(section: TopologySection) -> tuple[Cable, ...]:
    nodes = [*section.hosts, *section.switches]
    written = [
        (find_node(node, nodes, "host or switch", link.place(key)), port, link.place(key))
        for link in section.links
        for key, (node, port) in (("from", link.a), ("to", link.b))
    ]
    numbered = {End(node, port) for node, port, _ in written if port}
    ends: dict[End, None] = {}
    for node, port, place in written:
        if node in section.hosts:
            if port or End(node, 0) in ends:
                raise place.error(
                    f"host {node} has one link and no port numbers", "link it once, by its name"
                )
            port = 0
        elif port is None:
            free = (End(node, number) for number in range(1, MAX_PORT + 1))
            port = next((end.port for end in free if end not in numbered and end not in ends), None)
            if port is None:
                raise place.error(f"{node} has more than the limit of {MAX_PORT} links", "add a switch")
        elif End(node, port) in ends:
            raise place.error(f"{node}:{port} has a link already", "use another port")
        ends[End(node, port)] = None
    order = list(ends)
    cables = [
        Cable(a, b, link.delay) for a, b, link in zip(order[::2], order[1::2], section.links, strict=True)
    ]
    for cable, link in zip(cables, section.links, strict=True):
        if cable.a.node == cable.b.node or cable.a.port == cable.b.port == 0:
            raise link.place().error("a link joins a switch to a host or to another switch", "change one end")
    return tuple(cables)


def _managed(section: TopologySection, cables: tuple[Cable, ...]) -> tuple[End, ...]:
    outputs = {end.name: end for cable in cables for end in (cable.a, cable.b) if end.port}
    managed = [
        outputs[
            find_node(
                f"{node}:{port}" if port else node, outputs, "linked port", section.place("managed", index)
            )
        ]
        for index, (node, port) in enumerate(section.managed or ())
    ]
    for cable, link in zip(cables, section.links, strict=True):
        if link.managed:
            if not cable.a.port:
                raise link.place("managed").error(
                    "`from` is a host, which has no policy", "swap `from` and `to`"
                )
            managed.append(cable.a)
    return tuple(dict.fromkeys(managed))
