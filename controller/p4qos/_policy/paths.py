"""Ways through a topology: unicast by the fewest hops, flooding along one spanning tree."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping

from p4qos._policy.scenario import Cable, End, Topology


def routes(topology: Topology, stations: Mapping[str, str] | None = None) -> dict[str, dict[str, int]]:
    """For each switch, the output port for each host's MAC address. `stations` gives hosts more of them."""
    table: dict[str, dict[str, int]] = {switch: {} for switch in topology.switches}
    for host in topology.hosts:
        macs = [host.mac, *(mac for mac, name in (stations or {}).items() if name == host.name)]
        for node, (end, _) in towards(topology, host.name).items():
            if node in table:
                table[node] |= dict.fromkeys(macs, end.port)
    return table


def flood_ports(topology: Topology) -> dict[str, tuple[int, ...]]:
    """For each switch, its ports on the spanning tree that carries broadcasts, those to hosts included."""
    tree = towards(topology, topology.switches[0]).values()
    ends = [end for _, cable in tree for end in (cable.a, cable.b)]
    return {name: tuple(sorted(end.port for end in ends if end.node == name)) for name in topology.switches}


def hops(topology: Topology, src: str, dst: str) -> tuple[tuple[End, Cable], ...]:
    """Each output that a packet leaves by, with its cable. The first is the sending host's."""
    exits = towards(topology, dst)
    way = []
    node = src
    while node != dst:
        end, cable = exits[node]
        way.append((end, cable))
        node = (cable.b if end == cable.a else cable.a).node
    return tuple(way)


def managed_between(topology: Topology, src: str, dst: str) -> tuple[End, ...]:
    """The managed ports on the way from one host to another, in the order that a packet meets them."""
    return tuple(end for end, _ in hops(topology, src, dst) if end in topology.managed)


def delay_between_s(topology: Topology, src: str, dst: str) -> float:
    """The cables' delay, one way."""
    return sum(cable.delay_s for _, cable in hops(topology, src, dst))


def towards(topology: Topology, root: str) -> dict[str, tuple[End, Cable]]:
    """For every other node that can reach `root`, its first step. Earlier cables win ties."""
    neighbours: dict[str, list[tuple[End, Cable]]] = defaultdict(list)
    for cable in topology.cables:
        neighbours[cable.a.node].append((cable.b, cable))
        neighbours[cable.b.node].append((cable.a, cable))
    exits: dict[str, tuple[End, Cable]] = {}
    frontier = deque([root])
    while frontier:
        for end, cable in neighbours[frontier.popleft()]:
            if end.node != root and end.node not in exits:
                exits[end.node] = (end, cable)
                frontier.append(end.node)
    return exits
