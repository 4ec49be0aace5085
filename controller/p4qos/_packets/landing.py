"""Where a scenario's traffic lands: each source's class at every managed port on its way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from p4qos._packets.closed_loop import Flows, plan_flows
from p4qos._packets.frames import read_headers
from p4qos._packets.traffic import TCP, UDP, flow_headers, flow_ports, frame_sizes, ip_head
from p4qos._policy import paths
from p4qos._policy.classify import Headers, classify, edges
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End, Scenario

_ANSWER_BYTES = 32  # behind IP: TCP's header with timestamps

#: Each managed port in the order that a packet meets them, with its class there by position.
Route = tuple[tuple[End, int], ...]


class Landing(NamedTuple):
    """Flows of one source that no rule tells apart. Rules on `length` may give a flow several landings."""

    source: int  # position in the scenario's `traffic`
    route: Route
    back: Route  # that of their acknowledgements, if they have any
    flows: int
    first_start_s: float
    mean_start_s: float


def landings(scenario: Scenario) -> Iterator[Landing]:
    """Of every source but the captures."""
    plans = plan_flows(scenario)
    for index, source in enumerate(scenario.traffic):
        if source.kind != "capture":
            yield from _landings_of(scenario, index, plans.get(index))


def _landings_of(scenario: Scenario, index: int, plan: Flows | None) -> Iterator[Landing]:
    source = scenario.traffic[index]
    if plan is None:
        ports = flow_ports(scenario, index)
        starts_s = np.full(len(ports), source.start_s + source.stagger_s / 2)
    else:
        ports = np.column_stack([plan["sport"], plan["dport"], np.zeros(len(plan), np.uint16)])
        starts_s = plan["start_s"]
    protocol = TCP if source.kind in ("tcp", "web") else UDP
    head = ip_head(scenario, source, protocol)
    first = read_headers(head + bytes(20))
    sports, dports, steps = ports.T
    groups = port_groups(sports, dports, steps, map(scenario.policy_at, scenario.topology.managed))
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        there = flow_headers(first, *ports[rows[0]].tolist())
        back = () if plan is None else route_of(scenario, source.dst, source.src, _answer(there, len(head)))
        sized = (replace(there, length=size) for size, _ in frame_sizes(source))
        for route in dict.fromkeys(route_of(scenario, source.src, source.dst, each) for each in sized):
            yield Landing(
                index, route, back, len(rows), float(starts_s[rows].min()), float(starts_s[rows].mean())
            )


def _answer(there: Headers, head_bytes: int) -> Headers:
    """An acknowledgement is not ECN-capable, and only TCP's has the flow's DSCP."""
    back = replace(there, src=there.dst, dst=there.src, sport=there.dport, dport=there.sport)
    back = replace(back, smac=there.dmac, dmac=there.smac, ecn=0, length=head_bytes + _ANSWER_BYTES)
    return back if there.proto == TCP else replace(back, dscp=0)


def port_groups(
    sports: NDArray[np.uint16], dports: NDArray[np.uint16], steps: ArrayLike, policies: Iterable[Policy]
) -> NDArray[np.uint32]:
    """A number for each flow. No rule of these policies tells two flows with one number apart, either way."""
    cuts = edges(policies, "sport", "dport")
    key = np.asarray(steps, np.int64)
    for ports in (sports, dports):
        key = key * (len(cuts) + 1) + np.searchsorted(cuts, ports, side="right")
    return np.unique(key, return_inverse=True)[1].astype(np.uint32)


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
