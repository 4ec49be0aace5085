"""Where a scenario's traffic lands: each source's class at every managed port on its way."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from p4qos._packets.frames import read_headers
from p4qos._packets.traffic import flow_headers, flow_ports, udp_head
from p4qos._policy import paths
from p4qos._policy.classify import Headers, classify
from p4qos._policy.scenario import End, Scenario

_TCP = 6

#: Each managed port in the order that a packet meets them, with its class there by position.
Route = tuple[tuple[End, int], ...]


def route_of(scenario: Scenario, src: str, dst: str, headers: Headers) -> Route:
    """The DSCP may change on the way: an untrusted port clears it, and a class may set it."""
    route = []
    for end, cable in paths.hops(scenario.topology, src, dst):
        if end in scenario.topology.managed:
            policy = scenario.policy_at(end)
            index = classify(policy, headers).class_index
            route.append((end, index))
            if headers.dscp is not None and (dscp := policy.classes[index].set_dscp) is not None:
                headers = replace(headers, dscp=dscp)
        far = cable.b if end == cable.a else cable.a
        is_cleared = headers.dscp and far.port and scenario.policy_at(far).untrusted
        headers = replace(headers, port=far.port, dscp=0 if is_cleared else headers.dscp)
    return tuple(route)


def routes_of(scenario: Scenario, index: int) -> Counter[Route]:
    """How many of a source's flows take each route. It must not be a capture."""
    source, ports = scenario.traffic[index], flow_ports(scenario, index)
    policies = [scenario.policy_at(end) for end in scenario.topology.managed]
    matches = [match for policy in policies for each in policy.classes for match in each.matches]
    # Of a million flows, only those that some rule can tell apart are classified.
    keys = ports[:, 2].astype(np.int64)
    for column, ranges in enumerate(([m.sport for m in matches], [m.dport for m in matches])):
        edges = sorted({edge for each in ranges for low, high in each for edge in (low, high + 1)})
        keys = keys * (len(edges) + 1) + np.searchsorted(edges, ports[:, column], side="right")
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    first, routes = first_headers(scenario, index), Counter[Route]()
    for row, flows in zip(ports[rows].tolist(), counts.tolist(), strict=True):
        routes[route_of(scenario, source.src, source.dst, flow_headers(first, *row))] += flows
    return routes


def first_headers(scenario: Scenario, index: int) -> Headers:
    headers = read_headers(udp_head(scenario, index))
    if scenario.traffic[index].kind in ("tcp", "web"):
        headers = replace(headers, proto=_TCP)
    return flow_headers(headers, *flow_ports(scenario, index)[0].tolist())


def route_back(scenario: Scenario, index: int) -> Route:
    """That of a closed-loop source's acknowledgements, which carry no DSCP."""
    source, there = scenario.traffic[index], first_headers(scenario, index)
    back = replace(there, dscp=0, src=there.dst, dst=there.src, sport=there.dport, dport=there.sport)
    return route_of(scenario, source.dst, source.src, back)
