"""Turns a scenario's sources into the plan of p4qos-traffic, and into what they need of the network."""

from __future__ import annotations

import os
import struct
from collections import defaultdict
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import cycle, islice
from typing import Self

import numpy as np

from p4qos._errors import InputError
from p4qos._lab.job import LARGEST_FRAME_BYTES, Needs
from p4qos._lab.probe import has_ipv6
from p4qos._packets.frames import HEAD_BYTES, read_headers
from p4qos._packets.traffic import (
    MOST_LISTED_FLOWS,
    arrival_spec,
    flow_headers,
    flow_ports,
    flow_rtts_s,
    frame_sizes,
    replay,
    source_seed,
    udp_head,
)
from p4qos._policy.classify import Headers
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._policy.paths import delay_between_s
from p4qos._policy.scenario import OPEN_LOOP_KINDS, Scenario, Source

_ETHERNET_BYTES, _TCP_BYTES, _TIMESTAMPS_BYTES = 14, 20, 12
_LEAST_MSS = 88  # the kernel's
_UDP_BYTES = 8
_TCP, _UDP = 6, 17
_FIRST_TCP_PORT = 10_000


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
        self._ports_taken: dict[str, set[int]] = defaultdict(set)
        try:
            for index, source in enumerate(scenario.traffic):
                if source.kind == "capture":
                    self._add_capture(index, source)
                elif source.kind in OPEN_LOOP_KINDS:
                    self._add_udp(index, source)
                elif source.kind in ("tcp", "web"):
                    self._add_tcp(index, source)
                else:
                    self._add_green(index, source)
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
                fix="use --target sim, or make the capture with segmentation offloads off",
            )
        self._largest_bytes = max(self._largest_bytes, frame_bytes)

    def _add_udp(self, index: int, source: Source) -> None:
        head = udp_head(self._scenario, index)
        self._make_room(index, max(size for size, _ in frame_sizes(source)))
        ends = f"{self._hosts[source.src]} {self._hosts[source.dst]}"
        self.lines.append(f"udp {index} {ends} {head.hex()} {arrival_spec(self._scenario, index)}")
        base = read_headers(head)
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
        flows: dict[Headers, None] = {}
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            for time_s, frame in replay(self._scenario, index):
                self._make_room(index, frame.length)
                data = frame.head(HEAD_BYTES)
                file.write(struct.pack("dII", time_s, len(data), max(frame.length, _ETHERNET_BYTES)) + data)
                if len(flows) < MOST_LISTED_FLOWS:
                    flows.setdefault(read_headers(data))
        self.lines.append(f"replay {index} {self._hosts[source.src]} /proc/self/fd/{descriptor}")
        self.captured += [PlannedFlow(index, each, source.start_s, self._stop_s(source)) for each in flows]

    def _socket_addresses(self, index: int, source: Source) -> list[IPv4Address | IPv6Address]:
        if source.vlan is not None:
            raise InputError(
                f"traffic.{index}: a {source.kind} source cannot carry a VLAN tag",
                fix="remove `vlan`, or use an open-loop kind such as cbr",
            )
        hosts = [self._scenario.topology.hosts[self._hosts[name]] for name in (source.src, source.dst)]
        return [ip_address(host.ipv6 if source.ipv6 else host.ipv4) for host in hosts]

    def _add_green(self, index: int, source: Source) -> None:
        src, dst = self._socket_addresses(index, source)
        head_bytes = _ETHERNET_BYTES + (40 if source.ipv6 else 20) + _UDP_BYTES
        sizes = " ".join(f"{size - head_bytes} {share}" for size, share in source.sizes)
        ends = f"{self._hosts[source.src]} {self._hosts[source.dst]} {src} {dst}"
        tos, stop_s = source.dscp << 2 | 2 * source.ecn, self._stop_s(source)
        random = np.random.default_rng([source_seed(self._scenario.seed, index), 1])
        sports = self._take_ports(index, source, source.flows)
        dport = int(flow_ports(self._scenario, index)[0, 1])
        for sport, delay_s in zip(sports, self._beyond_cables_s(index, len(sports)), strict=True):
            self._ack_delays_s[source.src][dport, sport] = delay_s
            start_s, seed = source.start_s + random.uniform(0, source.stagger_s), random.integers(2**63)
            self.lines.append(f"green {ends} {tos} {sport} {dport} {start_s} {stop_s} {seed} {sizes}")
            headers = Headers(src.version, source.dscp, _UDP, int(src), int(dst), sport, dport)
            self.green.append(PlannedFlow(index, headers, start_s, stop_s, delay_s / 2))

    def _add_tcp(self, index: int, source: Source) -> None:
        scenario, stop_s = self._scenario, self._stop_s(source)
        src, dst = self._socket_addresses(index, source)
        frame_bytes = max(size for size, _ in source.sizes)
        self._make_room(index, frame_bytes)
        mss = max(frame_bytes - _ETHERNET_BYTES - (40 if source.ipv6 else 20) - _TCP_BYTES, _LEAST_MSS)
        mean_bytes = (source.burst_packets or 0) * (mss - _TIMESTAMPS_BYTES)
        # Enough for 50 ms at this source's best, so that a late writer does not idle a flow.
        unsent_bytes = int(np.clip(scenario.policy.link.rate_bps / 8 * 0.05 / source.flows, 2**15, 2**22))
        self.lines.append(
            f"tcp {self._hosts[source.src]} {self._hosts[source.dst]} {src} {dst} "
            f"{source.dscp << 2} {int(source.ecn)} {source.cc} {mss} {unsent_bytes}"
        )

        random = np.random.default_rng([source_seed(scenario.seed, index), 1])
        if source.kind == "web":
            count = random.poisson((source.arrivals_per_s or 0) * max(stop_s - source.start_s, 0))
            starts_s = np.sort(random.uniform(source.start_s, stop_s, count))
            sizes = (1 + random.pareto(source.shape, count)) * mean_bytes * (1 - 1 / source.shape)
        else:
            starts_s = source.start_s + random.uniform(0, source.stagger_s, source.flows)
            sizes = np.zeros(source.flows)
        sports = self._take_ports(index, source, len(starts_s))
        dport = int(flow_ports(scenario, index)[0, 1])
        for sport, delay_s in zip(sports, self._beyond_cables_s(index, len(sports)), strict=True):
            self._ack_delays_s[source.src][dport, sport] = delay_s

        for sport, start_s, size in zip(cycle(sports), starts_s.tolist(), sizes.tolist(), strict=False):
            common, transfer_bytes = f"{sport} {dport} {start_s} {stop_s}", int(np.ceil(min(size, 2**50)))
            if source.kind == "web":
                self.lines.append(f"transfer {common} {transfer_bytes}")
            elif mean_bytes:
                self.lines.append(f"bursts {common} {mean_bytes} {source.off_s} {random.integers(2**63)}")
            else:
                self.lines.append(f"greedy {common}")
            headers = Headers(src.version, source.dscp, _TCP, int(src), int(dst), sport, dport)
            added_s = self._ack_delays_s[source.src][dport, sport] / 2
            self.tcp.append(PlannedFlow(index, headers, start_s, stop_s, added_s, transfer_bytes))

    def _take_ports(self, index: int, source: Source, count: int) -> list[int]:
        """Source ports that no other TCP flow of the host has. Web transfers take turns at theirs."""
        traffic = self._scenario.traffic
        if source.kind == "web":
            count = min(count, 40_000 // sum(s.kind == "web" and s.src == source.src for s in traffic))
        if source.sport is None:
            taken = self._ports_taken[source.src]
            for other in traffic:
                taken.update(range(other.sport, other.sport + other.flows) if other.sport else ())
                taken.add(other.dport or 0)
            ports = list(islice((port for port in range(_FIRST_TCP_PORT, 65536) if port not in taken), count))
            taken.update(ports)
        else:
            ports = list(range(source.sport, 65536)[:count])
        if len(ports) < (min(count, 1) if source.kind == "web" else count):
            raise InputError(
                f"traffic.{index}: {source.src} has too few ports left for {count} flows",
                fix="spread the flows over more hosts with `from`",
            )
        return ports
