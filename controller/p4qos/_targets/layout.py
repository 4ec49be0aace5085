"""A topology as its switches' controllers and its observers see it, on every target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._policy import paths
from p4qos._policy.classify import Headers, classify
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End, Topology

_LOOP_OUT, _LOOP_IN = 100, 200  # added to a managed port's number


def layouts(topology: Topology, stations: Mapping[str, str] | None = None) -> list[SwitchLayout]:
    routes, flood_ports = paths.routes(topology, stations), paths.flood_ports(topology)
    ends = [end for cable in topology.cables for end in (cable.a, cable.b)]
    return [
        SwitchLayout(
            name,
            tuple(sorted(end.port for end in ends if end.node == name)),
            tuple(looped(end.port) for end in topology.managed if end.node == name),
            routes[name],
            flood_ports[name],
        )
        for name in topology.switches
    ]


def looped(port: int) -> ManagedPort:
    return ManagedPort(port, _LOOP_OUT + port, _LOOP_IN + port)


def class_at(policy: Policy, end: End, headers: Headers) -> int:
    """The class at a managed port of a frame as it enters that switch, by the reference classifier."""
    if headers.dscp and headers.port is not None and policy.at(end.node, headers.port).untrusted:
        headers = replace(headers, dscp=0)
    return classify(policy.at(end.node, end.port), headers).class_index
