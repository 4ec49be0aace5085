"""Turns a scenario's sources into the plan of p4qos-traffic, and into what they need of the network."""

from __future__ import annotations

import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

import numpy as np

from p4qos._errors import InputError
from p4qos._lab.job import LARGEST_FRAME_BYTES, Needs
from p4qos._lab.probe import has_ipv6
from p4qos._packets.closed_loop import TIMESTAMPS_BYTES, Flows, mean_burst_bytes, payload_sizes, plan_flows
from p4qos._packets.frames import HEAD_BYTES, flow_of, read_headers
from p4qos._packets.replay import replay
from p4qos._packets.traffic import (
    MOST_LISTED_FLOWS,
    TCP,
    UDP,
    arrival_spec,
    flow_headers,
    flow_ports,
    flow_rtts_s,
    frame_sizes,
    ip_head,
    udp_head,
    usual_size,
)
from p4qos._policy.classify import Headers
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._policy.paths import delay_between_s
from p4qos._policy.scenario import OPEN_LOOP_KINDS, Scenario, Source

_ETHERNET_BYTES = 14


@dataclass(frozen=True, slots=True)
class PlannedFlow:
    source: int
    headers: Headers
    start_s: float
    stop_s: float
    added_delay_s: float = 0.0  # one way: its own share of the path, which no packet of it is held for
    transfer_bytes: int = 0


class TrafficPlan:
    """`udp`, `tcp` and `green` are in the order of the generator's report."""

    def __init__(self, scenario: Scenario, tcp_sample_s: float | None = None) -> None:
        self.lines: list[str] = [f"sample {tcp_sample_s}"] if tcp_sample_s else []
        self.udp: list[PlannedFlow] = []
        self.tcp: list[PlannedFlow] = []
        self.green: list[PlannedFlow] = []
        self.captured: list[PlannedFlow] = []
        self.replay_fds: list[int] = []
        self._scenario = scenario
        self._hosts = {host.name: number for number, host in enumerate(scenario.topology.hosts)}
        self._largest_bytes = FULL_FRAME_BYTES
        self._ack_delays_s: dict[str, dict[tuple[int, int], float]] = defaultdict(dict)
        closed_loop = plan_flows(scenario)
        try:
            for index, source in enumerate(scenario.traffic):
                if source.kind == "capture":
                    self._add_capture(index, source)
                elif source.kind in OPEN_LOOP_KINDS:
                    self._add_udp(index, source)
                elif source.kind in ("tcp", "web"):
                    self._add_tcp(index, source, closed_loop[index])
                else:
                    self._add_green(index, source, closed_loop[index])
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self.replay_fds:
            os.close(descriptor)

    def needs(self) -> Needs:
        traffic = self._scenario.traffic
        delays_s = {host: each for host, each in self._ack_delays_s.items() if any(each.values())}
        receivers = {source.dst for source in traffic}
        return Needs(
            mtu=self._largest_bytes - _ETHERNET_BYTES,
            ipv6_hosts=frozenset(host for s in traffic if s.ipv6 and has_ipv6() for host in (s.src, s.dst)),
            neighbours=frozenset(pair for s in traffic for pair in ((s.src, s.dst), (s.dst, s.src))),
            flow_delays_s=delays_s,
            common_delays_s={
                host: min(each.values()) for host, each in delays_s.items() if host not in receivers
            },
        )

    def _stop_s(self, source: Source) -> float:
        return min(source.stop_s, self._scenario.duration_s)

    def _beyond_cables_s(self, index: int, count: int) -> list[float]:
        """For each flow, the part of its round trip that the cables do not make."""
        source = self._scenario.traffic[index]
        cables_s = 2 * delay_between_s(self._scenario.topology, source.src, source.dst)
        return [max(float(rtt_s) - cables_s, 0.0) for rtt_s in flow_rtts_s(self._scenario, index, count)]

    def _make_room(self, index: int, frame_bytes: int) -> None:
        if frame_bytes > LARGEST_FRAME_BYTES:
            raise InputError(
                f"traffic.{index} has a frame of {frame_bytes} bytes; the lab takes {LARGEST_FRAME_BYTES}",
                fix="use --target sim",
            )
        self._largest_bytes = max(self._largest_bytes, frame_bytes)

    def _add_udp(self, index: int, source: Source) -> None:
        head = udp_head(self._scenario, index)
        self._make_room(index, max(size for size, _ in frame_sizes(source)))
        ends = f"{self._hosts[source.src]} {self._hosts[source.dst]}"
        self.lines.append(f"udp {index} {ends} {head.hex()} {arrival_spec(self._scenario, index)}")
        base = read_headers(head, length=usual_size(source))
        ports = flow_ports(self._scenario, index).tolist()
        self.lines += [
            "flow {} {} {} {:d}".format(*row, flow < MOST_LISTED_FLOWS) for flow, row in enumerate(ports)
        ]
        extras_s = self._beyond_cables_s(index, min(len(ports), MOST_LISTED_FLOWS))
        for row, extra_s in zip(ports, extras_s, strict=False):
            headers = flow_headers(base, *row)
            self.udp.append(PlannedFlow(index, headers, source.start_s, self._stop_s(source), extra_s / 2))

    def _add_capture(self, index: int, source: Source) -> None:
        descriptor = os.memfd_create("capture")
        self.replay_fds.append(descriptor)
        flows: dict[Headers, Headers] = {}  # each with those of its first packet
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            for time_s, frame in replay(self._scenario, index):
                self._make_room(index, frame.length)
                data = frame.head(HEAD_BYTES)
                file.write(struct.pack("dII", time_s, len(data), max(frame.length, _ETHERNET_BYTES)) + data)
                if len(flows) < MOST_LISTED_FLOWS:
                    headers = read_headers(data, length=frame.length)
                    flows.setdefault(flow_of(headers), headers)
        self.lines.append(f"replay {index} {self._hosts[source.src]} /proc/self/fd/{descriptor}")
        self.captured += [
            PlannedFlow(index, each, source.start_s, self._stop_s(source)) for each in flows.values()
        ]

    def _socket_addresses(self, index: int, source: Source) -> list[IPv4Address | IPv6Address]:
        if source.wrapping_bytes:
            raise InputError(
                f"traffic.{index}: a {source.kind} source cannot carry a VLAN tag, PPPoE or a label "
                "on this target",
                fix="remove `vlan`, `pcp`, `pppoe` and `exp`; or use an open-loop kind, or --target sim",
            )
        hosts = [self._scenario.topology.hosts[self._hosts[name]] for name in (source.src, source.dst)]
        return [ip_address(host.ipv6 if source.ipv6 else host.ipv4) for host in hosts]

    def _add_green(self, index: int, source: Source, flows: Flows) -> None:
        sizes = " ".join(f"{size} {share}" for size, share in payload_sizes(source))
        start = f"green {self._ends(index, source)} {source.dscp << 2 | 2 * source.ecn}"
        for flow, words, seed in self._each(index, source, flows, UDP):
            self.lines.append(f"{start} {words} {seed} {sizes}")
            self.green.append(flow)

    def _add_tcp(self, index: int, source: Source, flows: Flows) -> None:
        self._make_room(index, max(source.sizes)[0])
        mss = payload_sizes(source)[0][0] + TIMESTAMPS_BYTES
        # Enough for 50 ms at this source's best, so that a late writer does not idle a flow.
        best_bps = max(policy.link.rate_bps for policy in self._scenario.policies) / source.flows
        unsent_bytes = int(np.clip(best_bps / 8 * 0.05, 2**15, 2**22))
        settings = f"{source.dscp << 2} {int(source.ecn)} {source.cc} {mss} {unsent_bytes}"
        self.lines.append(f"tcp {self._ends(index, source)} {settings}")
        for flow, words, seed in self._each(index, source, flows, TCP):
            if source.kind == "web":
                self.lines.append(f"transfer {words} {flow.transfer_bytes}")
            elif source.burst_packets:
                pauses = f"{source.off_s} {source.period_shape or 0}"
                self.lines.append(f"bursts {words} {mean_burst_bytes(source)} {pauses} {seed}")
            else:
                self.lines.append(f"greedy {words}")
            self.tcp.append(flow)

    def _ends(self, index: int, source: Source) -> str:
        src, dst = self._socket_addresses(index, source)
        return f"{self._hosts[source.src]} {self._hosts[source.dst]} {src} {dst}"

    def _each(
        self, index: int, source: Source, flows: Flows, protocol: int
    ) -> Iterator[tuple[PlannedFlow, str, int]]:
        """Each flow, the words for its ports and times, and its seed."""
        first = read_headers(ip_head(self._scenario, source, protocol) + bytes(20), length=usual_size(source))
        stop_s = self._stop_s(source)
        for start_s, beyond_s, transfer_bytes, seed, sport, dport in flows.tolist():
            self._ack_delays_s[source.src][dport, sport] = beyond_s
            headers = flow_headers(first, sport, dport, 0)
            flow = PlannedFlow(index, headers, start_s, stop_s, beyond_s / 2, transfer_bytes)
            yield flow, f"{sport} {dport} {start_s} {stop_s}", seed
