"""Open-loop sources, made the same way on every target. softswitch/traffic/arrivals.h times them."""

from __future__ import annotations

import hashlib
import struct
from dataclasses import replace
from ipaddress import ip_address

import numpy as np
from numpy.typing import NDArray

from p4qos._policy.classify import Headers
from p4qos._policy.scenario import Scenario, Source

#: Of each source. Later flows are sent and judged like the others, but get no figures of their own.
MOST_LISTED_FLOWS = 10_000
VOICE_INTERVAL_S = 0.020
PAYLOAD_SEEN_BYTES = 16  # zeros, for a program that reads a header behind UDP
TCP, UDP = 6, 17

_FIRST_SPORT = 10_000
_FIRST_DPORT = 5001
_LOWEST_PORT = 1024
_LABEL = 16  # the lowest that is not reserved
_ECT0, _ECT1 = 2, 1
_TCP_SAMPLE_S, _MOST_TCP_SAMPLES = 0.25, 2000

# 20 ms of speech. AMR 12.2 has 31 bytes and the two header bytes of its octet-aligned RTP payload.
_VOICE_PAYLOAD_BYTES = {"amr": 33, "g711": 160, "g729a": 20}
_RTP_UDP_BYTES = 12 + 8
_TCP_HEAD_BYTES = 20 + 12  # with timestamps


def arrival_spec(scenario: Scenario, index: int) -> str:
    """The text that `parse_spec` reads, for the source at `index` of the scenario's traffic."""
    source = scenario.traffic[index]
    sizes = frame_sizes(source)
    stop_s = min(source.stop_s, scenario.duration_s)
    kind = "onoff" if source.off_s else source.kind
    words: list[object] = [kind, "seed", source_seed(scenario.seed, index), "flows", source.flows]
    words += ["time", source.start_s, stop_s, source.stagger_s, "shape", source.shape]
    for size_bytes, share in sizes:
        words += ["size", size_bytes, share]
    mean_bits = _mean_bits(source)
    if source.kind == "voip":
        words += ["rate", source.flows * mean_bits / VOICE_INTERVAL_S]
        words += ["bursts", 0, source.on_s, source.off_s] if source.off_s else []
    elif source.kind == "onoff":
        peak_bps, off_s = _bursts(source, mean_bits, scenario.policy.link.rate_bps)
        words += ["rate", source.flows * peak_bps]
        words += ["bursts", source.burst_packets or 0, source.on_s or 0, off_s]
        words += ["periods", source.period_shape or 0]
    else:
        words += ["rate", source.rate_bps]
    if source.wave:
        words += ["wave", source.wave.low, source.wave.high, source.wave.period_s]
    return " ".join(map(str, words))


def mean_rate_bps(scenario: Scenario, index: int) -> float:
    """What a source other than a capture declares. It is 0 for `tcp` and `green`, which have no rate."""
    source = scenario.traffic[index]
    mean_bits = _mean_bits(source)
    burst_bits = (source.burst_packets or 0) * mean_bits
    if source.kind == "voip":
        return source.flows * mean_bits / VOICE_INTERVAL_S / (1 + (source.off_s or 0) / (source.on_s or 1))
    if source.flow_sizes:
        payload_bits = mean_bits - 8 * (source.head_bytes + _TCP_HEAD_BYTES)
        burst_bits = 8 * source.flow_sizes.mean_bytes * mean_bits / payload_bits
    if source.kind == "web":
        return (source.arrivals_per_s or 0) * burst_bits
    if source.kind == "onoff" and source.rate_bps is None:
        peak_bps, off_s = _bursts(source, mean_bits, scenario.policy.link.rate_bps)
        return source.flows * burst_bits / (burst_bits / peak_bps + off_s)
    return (source.rate_bps or 0) * ((source.wave.low + source.wave.high) / 2 if source.wave else 1)


def tcp_sample_interval_s(scenario: Scenario) -> float:
    """Long enough that the samples of all TCP senders stay a small part of a summary."""
    flows = sum(each.arrivals_per_s or each.flows for each in scenario.traffic if each.kind in ("tcp", "web"))
    return min(max(_TCP_SAMPLE_S, scenario.duration_s * flows / _MOST_TCP_SAMPLES), scenario.duration_s / 2)


def _mean_bits(source: Source) -> float:
    sizes = frame_sizes(source)
    return 8 * sum(size * share for size, share in sizes) / sum(share for _, share in sizes)


def source_seed(seed: int, index: int) -> int:
    """Each source has a stream of its own, which no other source and no service can disturb."""
    return int.from_bytes(hashlib.sha256(f"{seed} {index}".encode()).digest()[:8])


def frame_sizes(source: Source) -> tuple[tuple[int, float], ...]:
    if source.kind != "voip":
        return source.sizes
    return ((source.head_bytes + _RTP_UDP_BYTES + _VOICE_PAYLOAD_BYTES[source.codec], 1.0),)


def usual_size(source: Source) -> int:
    return max(frame_sizes(source), key=lambda each: each[1])[0]


def udp_head(scenario: Scenario, index: int) -> bytes:
    """The start of a source's frames. The sender fills in the lengths, the ports and the IPv4 checksum."""
    return ip_head(scenario, scenario.traffic[index], UDP) + bytes(8 + PAYLOAD_SEEN_BYTES)


def ip_head(scenario: Scenario, source: Source, protocol: int) -> bytes:
    hosts = {host.name: host for host in scenario.topology.hosts}
    src, dst = hosts[source.src], hosts[source.dst]
    tos = source.dscp << 2 | ((_ECT1 if source.ect1 else _ECT0) if source.ecn else 0)
    head = bytes.fromhex((dst.mac + src.mac).replace(":", "")) + _link_head(source)
    if source.ipv6:
        head += struct.pack("!IHBB", 6 << 28 | tos << 20, 0, protocol, 64)
        return head + ip_address(src.ipv6).packed + ip_address(dst.ipv6).packed
    head += struct.pack("!BBHHHBBH", 0x45, tos, 0, 0, 0x4000, 64, protocol, 0)
    return head + ip_address(src.ipv4).packed + ip_address(dst.ipv4).packed


def _link_head(source: Source) -> bytes:
    """All between the addresses and IP. The sender fills in PPPoE's length."""
    ethertype, ppp_protocol, head = (0x86DD, 0x57, b"") if source.ipv6 else (0x0800, 0x21, b"")
    if source.exp is not None:
        ethertype, ppp_protocol = 0x8847, 0x281
        head = struct.pack("!I", _LABEL << 12 | source.exp << 9 | 1 << 8 | 64)
    if source.pppoe:
        ethertype, head = 0x8864, struct.pack("!BBHHH", 0x11, 0, 1, 0, ppp_protocol) + head
    tag = b"" if source.vlan is None else struct.pack("!HH", 0x8100, source.pcp << 13 | source.vlan)
    return tag + ethertype.to_bytes(2) + head


def flow_ports(scenario: Scenario, index: int) -> NDArray[np.uint16]:
    """Each flow's source port, destination port, and step in the source address's third byte from the end.

    Flows count up by source port. When those run out, the destination port steps, or if that is given,
    the address.
    """
    source = scenario.traffic[index]
    first = _FIRST_SPORT if source.sport is None else source.sport
    lowest = min(first, _LOWEST_PORT)
    span = 65536 - lowest
    laps, places = np.divmod(np.arange(source.flows), span)
    flows = np.zeros((source.flows, 3), np.uint16)
    flows[:, 0] = lowest + (places + first - lowest) % span
    if source.dport is None:
        flows[:, 1] = _FIRST_DPORT + index + laps * len(scenario.traffic)
    else:
        flows[:, 1] = source.dport
        flows[:, 2] = laps
    return flows


def flow_headers(first: Headers, sport: int, dport: int, step: int) -> Headers:
    """Those of one row of `flow_ports`. `first` has the headers of `udp_head`."""
    assert first.src is not None
    src = first.src & ~0xFF0000 | (first.src + (step << 16)) & 0xFF0000
    return replace(first, src=src, sport=sport, dport=dport)


def flow_rtts_s(scenario: Scenario, index: int, count: int) -> NDArray[np.float64]:
    """The round trips without queueing of a source's first `count` flows."""
    draws = np.random.default_rng(source_seed(scenario.seed, index))
    return draws.uniform(*scenario.traffic[index].rtt_s, count)


def _bursts(source: Source, mean_bits: float, link_bps: float) -> tuple[float, float]:
    """One flow's rate while it is on, and its mean pause. With no rate, it bursts at the link's."""
    off_s = source.off_s or 0.0
    if source.rate_bps is None:
        return link_bps, off_s
    flow_bps = source.rate_bps / source.flows
    if not source.burst_packets:
        return flow_bps * (1 + off_s / (source.on_s or 1.0)), off_s
    burst_bits = source.burst_packets * mean_bits
    cycle_s = burst_bits / flow_bps
    if off_s < cycle_s:
        return burst_bits / (cycle_s - off_s), off_s
    # Not even instant bursts reach the rate with so long a pause. The rate is what the user relies on.
    peak_bps = max(link_bps, flow_bps)
    return peak_bps, cycle_s - burst_bits / peak_bps
