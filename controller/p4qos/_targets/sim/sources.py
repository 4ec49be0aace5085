"""Gives the simulator a scenario's sources: their headers, their flows and their times."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from p4qos._errors import InputError
from p4qos._packets.frames import HEAD_BYTES, flow_name, read_headers
from p4qos._packets.traffic import (
    PAYLOAD_SEEN_BYTES,
    arrival_spec,
    flow_headers,
    flow_ports,
    replay,
    udp_head,
)
from p4qos._policy.classify import Headers
from p4qos._policy.model import Policy
from p4qos._policy.scenario import OPEN_LOOP_KINDS, Scenario
from p4qos._softswitch import Network


def refuse_closed_loop(scenario: Scenario) -> None:
    for index, source in enumerate(scenario.traffic):
        if source.kind not in OPEN_LOOP_KINDS:
            raise InputError(
                f"traffic.{index} is of kind {source.kind}, which reacts to the network, and sim has no TCP",
                fix="run it with --target embedded or --target bmv2, "
                f"or use a kind that sim has: {', '.join(OPEN_LOOP_KINDS)}",
            )


class UdpSource:
    def __init__(self, scenario: Scenario, index: int) -> None:
        self._spec = arrival_spec(scenario, index)
        self._head = udp_head(scenario, index)
        self._headers = read_headers(self._head)
        self.header_bytes = len(self._head) - PAYLOAD_SEEN_BYTES
        self._flows = flow_ports(scenario, index)

    def attach(self, network: Network, cable: int, host: int, links: Sequence[int]) -> None:
        network.add_udp(self._spec, self._head, self._flows.tobytes(), cable, host, links)

    def groups(self, policies: Iterable[Policy]) -> NDArray[np.uint32]:
        """A number for each flow. No rule of these policies tells two flows with one number apart."""
        matches = [match for policy in policies for each in policy.classes for match in each.matches]
        key = self._flows[:, 2].astype(np.int64)
        for column, ranges in enumerate(([m.sport for m in matches], [m.dport for m in matches])):
            edges = sorted({edge for each in ranges for low, high in each for edge in (low, high + 1)})
            key = key * (len(edges) + 1) + np.searchsorted(edges, self._flows[:, column], side="right")
        return np.concatenate(([0], np.cumsum(key[1:] != key[:-1]))).astype(np.uint32)

    def name(self, flow: int) -> str:
        return flow_name(flow_headers(self._headers, *self._flows[flow].tolist()))


class CaptureSource:
    """Packets with the same match fields are one flow. The file is read as the run goes on."""

    header_bytes = 0

    def __init__(self, scenario: Scenario, index: int) -> None:
        self._frames = replay(scenario, index)
        self._numbers: dict[Headers, int] = {}
        self._flows: list[Headers] = []

    def attach(self, network: Network, cable: int, host: int, links: Sequence[int]) -> None:
        network.add_replay(self._fetch, cable, host, links)

    def groups(self, policies: Iterable[Policy]) -> NDArray[np.uint32]:
        return np.zeros(0, np.uint32)  # each flow is its own group

    def name(self, flow: int) -> str:
        return flow_name(self._flows[flow])

    def _fetch(self) -> list[tuple[float, int, int, bytes]]:
        batch = []
        for time_s, frame in islice(self._frames, 1024):
            head = frame.head(HEAD_BYTES)
            headers = read_headers(head)
            flow = self._numbers.setdefault(headers, len(self._flows))
            if flow == len(self._flows):
                self._flows.append(headers)
            batch.append((time_s, flow, frame.length, head))
        return batch
