"""Gives the simulator a scenario's sources: their headers, their flows and their times."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from p4qos._packets.frames import HEAD_BYTES, flow_name, flow_of, read_headers
from p4qos._packets.landing import port_groups
from p4qos._packets.replay import replay
from p4qos._packets.traffic import (
    PAYLOAD_SEEN_BYTES,
    arrival_spec,
    flow_headers,
    flow_ports,
    udp_head,
)
from p4qos._policy.classify import Headers
from p4qos._policy.model import Policy
from p4qos._policy.scenario import Scenario
from p4qos._softswitch import Network, frame_fields

#: The sending host's cable, the receiving host, and the managed ports on the way.
Route = tuple[int, int, list[int]]


class UdpSource:
    def __init__(self, scenario: Scenario, index: int) -> None:
        self._spec = arrival_spec(scenario, index)
        self._head = udp_head(scenario, index)
        self._headers = read_headers(self._head)
        self.header_bytes = len(self._head) - PAYLOAD_SEEN_BYTES
        self._flows = flow_ports(scenario, index)

    def attach(self, network: Network, route: Route) -> None:
        network.add_udp(self._spec, self._head, self._flows.tobytes(), *route)

    def groups(self, policies: Iterable[Policy]) -> NDArray[np.uint32]:
        sports, dports, steps = self._flows.T
        return port_groups(sports, dports, steps, policies)

    def name(self, flow: int) -> str:
        return flow_name(flow_headers(self._headers, *self._flows[flow].tolist()))


class CaptureSource:
    """Packets are one flow if `flow_of` makes them alike. The file is read as the run goes on."""

    header_bytes = 0

    def __init__(self, scenario: Scenario, index: int) -> None:
        self._frames = replay(scenario, index)
        self._numbers: dict[Headers, int] = {}
        self._seen: dict[bytes, int] = {}  # the same, by the fields as they are packed
        self._flows: list[Headers] = []

    def attach(self, network: Network, route: Route) -> None:
        network.add_replay(self._fetch, *route)

    def groups(self, policies: Iterable[Policy]) -> NDArray[np.uint32]:
        return np.zeros(0, np.uint32)  # each flow is its own group

    def name(self, flow: int) -> str:
        return flow_name(self._flows[flow])

    def _fetch(self) -> list[tuple[float, int, int, bytes]]:
        batch = []
        for time_s, frame in islice(self._frames, 1024):
            head = frame.head(HEAD_BYTES)
            fields = frame_fields(head)
            if fields not in self._seen:
                self._seen[fields] = self._number(flow_of(read_headers(head)))
            batch.append((time_s, self._seen[fields], frame.length, head))
        return batch

    def _number(self, headers: Headers) -> int:
        flow = self._numbers.setdefault(headers, len(self._flows))
        if flow == len(self._flows):
            self._flows.append(headers)
        return flow
