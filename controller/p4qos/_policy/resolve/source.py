"""One entry of `traffic` to a Source."""

from __future__ import annotations

import math
from dataclasses import replace

from p4qos._policy.formats.scenario import SourceSection
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._policy.reading.files import data_file
from p4qos._policy.reading.flow_sizes import read_flow_sizes
from p4qos._policy.reading.units import show_time
from p4qos._policy.resolve.topology import find_node
from p4qos._policy.scenario import FlowSizes, Source, Topology, Wave

_ANY_SOURCE = ("kind", "from", "to", "start", "stop")
_HEADER_KEYS = ("dscp", "tos", "ecn", "vlan", "pcp", "pppoe", "exp", "ipv6", "proto", "sport", "dport")
_ANY_GENERATOR = ("flows", "stagger", *_HEADER_KEYS, "rtt")

#: For each kind: the keys that it needs, and those that it may have besides the common ones.
KIND_KEYS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "cbr": (("rate",), ("size", "wave")),
    "poisson": (("rate",), ("size", "wave")),
    "pareto": (("rate",), ("size", "wave", "shape")),
    "onoff": ((), ("rate", "size", "wave", "on", "off", "burst", "shape")),
    "capture": (("file",), ("mtu",)),
    "voip": ((), ("codec", "jitter_buffer", "playout", "on", "off")),
    "tcp": ((), ("size", "cc", "burst", "off", "shape")),
    "telnet": ((), ("size", "cc", "off", "shape")),
    "web": (("arrivals",), ("size", "cc", "burst", "shape", "flow_sizes")),
    "green": ((), ("size",)),
}

_ON_OFF_S = 0.1
_WEB_BURST_PACKETS = 30
_WEB_SHAPE = 1.3
_TELNET_PAUSE_S, _TELNET_SHAPE = 1.1, 1.2


def resolve_source(section: SourceSection, topology: Topology, duration_s: float) -> Source:
    _check_keys(section)
    kind = section.kind
    src, dst = _hosts(section, topology)
    stop_s = min(section.stop or duration_s, duration_s)
    if section.start + section.stagger >= stop_s:
        cause = f"the source does not start before its end at {show_time(stop_s)}"
        raise section.place("start").error(cause, "start it earlier, or raise `stop` and `duration`")
    ect1 = _sends_ect1(section)
    source = Source(
        kind=kind,
        src=src,
        dst=dst,
        start_s=section.start,
        stop_s=stop_s,
        flows=section.flows,
        stagger_s=section.stagger,
        dscp=section.dscp or (section.tos or 0) >> 2,
        ecn=ect1 or bool((section.tos or 0) & 3 if section.ecn is None else section.ecn),
        ect1=ect1,
        vlan=_vlan(section),
        pcp=section.pcp or 0,
        pppoe=section.pppoe,
        exp=section.exp,
        ipv6=section.ipv6,
        sport=section.sport,
        dport=section.dport,
        sizes=_sizes(section),
        rtt_s=section.rtt,
        rate_bps=section.rate,
        wave=Wave(section.wave.low, section.wave.high, section.wave.period) if section.wave else None,
        shape=section.shape or (_WEB_SHAPE if kind == "web" else Source.shape),
        on_s=section.on or (_ON_OFF_S if kind == "onoff" and not section.burst else None),
        off_s=section.off or (_ON_OFF_S if kind == "onoff" else None),
        burst_packets=section.burst
        or (_WEB_BURST_PACKETS if kind == "web" and not section.flow_sizes else None),
        cc=section.cc,
        arrivals_per_s=section.arrivals,
        codec=section.codec,
        jitter_buffer_s=section.jitter_buffer or Source.jitter_buffer_s,
        file=data_file(section.file, section.place("file")) if section.file else None,
        mtu_bytes=section.mtu,
        period_shape=section.shape if kind in ("onoff", "tcp") else None,
        adaptive_playout=section.playout == "adaptive",
        flow_sizes=_flow_sizes(section),
    )
    if kind != "telnet":
        return source
    pause_s, shape = section.off or _TELNET_PAUSE_S, section.shape or _TELNET_SHAPE
    return replace(source, kind="tcp", burst_packets=1, off_s=pause_s, period_shape=shape)


def under_load(source: Source, load: float) -> Source:
    """Flows are rounded to the nearest whole number, and at least one is left."""
    if source.kind == "capture":
        return replace(source, speed=source.speed * load)
    if source.rate_bps is not None:
        return replace(source, rate_bps=source.rate_bps * load)
    if source.arrivals_per_s is not None:
        return replace(source, arrivals_per_s=source.arrivals_per_s * load)
    return replace(source, flows=max(math.floor(source.flows * load + 0.5 + 1e-9), 1))


def counts_flows(source: Source) -> bool:
    """Whether `load` can change the source only in whole flows."""
    return source.kind != "capture" and source.rate_bps is None and source.arrivals_per_s is None


def _vlan(section: SourceSection) -> int | None:
    return 0 if section.vlan is None and section.pcp is not None else section.vlan


def _is_tcp(section: SourceSection) -> bool:
    return section.kind in ("tcp", "web", "telnet")


def _sends_ect1(section: SourceSection) -> bool:
    if _is_tcp(section) and section.cc == "prague":
        return True
    if section.ecn == "ect1" and (_is_tcp(section) or section.kind == "green"):
        raise section.place("ecn").error(
            "of the senders that answer marks, only `cc: prague` sends ECT(1)",
            "use that on sim, or `cc: dctcp` with `dualpi2: {any_ect: true}` in the policy",
        )
    return section.ecn == "ect1"


def _check_keys(section: SourceSection) -> None:
    kind = section.kind
    given = [name for name, value in section.source.items() if value is not None]
    needed, optional = KIND_KEYS[kind]
    allowed = (*_ANY_SOURCE, *needed, *optional, *(() if kind == "capture" else _ANY_GENERATOR))
    for name in given:
        if name not in allowed:
            others = [other for other, keys in KIND_KEYS.items() if name in keys[0] + keys[1]]
            fix = f"remove it, or use the kind {' or '.join(others)}" if others else "remove it"
            raise section.place(name).error(f"does not apply to a {kind} source", fix)
    if kind == "onoff" and (section.wave or not section.burst):
        needed = ("rate",)
    if kind == "tcp" and (section.burst or section.off or section.shape):
        needed = ("burst", "off")
    if kind == "voip" and (section.on or section.off):
        needed = ("on", "off")
    examples = {
        "on": "1s",
        "rate": "2Mbit",
        "file": "trace.pcap",
        "arrivals": "50/s",
        "burst": "300 packets",
        "off": "1s",
    }
    for name in needed:
        if name not in given:
            raise section.place().error(
                f"this {kind} source needs `{name}`", f"add it, like `{name}: {examples[name]}`"
            )
    for first, second in (("dscp", "tos"), ("on", "burst"), ("flow_sizes", "burst"), ("flow_sizes", "shape")):
        if first in given and second in given:
            raise section.place(second).error(
                f"`{first}` and `{second}` set the same thing", "keep one of the two"
            )
    if section.playout == "adaptive" and section.jitter_buffer:
        raise section.place("jitter_buffer").error("an adaptive playout sets its own", "keep one of the two")
    if section.proto and (section.proto == "tcp") != _is_tcp(section):
        raise section.place("proto").error(f"a {kind} source does not send {section.proto}", "change `kind`")
    if section.wave and section.wave.low > section.wave.high:
        raise section.place("wave").error("`low` is above `high`", "swap them")
    if section.sport == 0 or section.dport == 0:
        raise section.place("dport" if section.dport == 0 else "sport").error(
            "port 0 is reserved", "use 1 to 65535"
        )
    if section.sport and section.sport + section.flows > 65536:
        raise section.place("sport").error(
            f"{section.flows} flows would count past 65535", "lower it, or remove it"
        )


def _hosts(section: SourceSection, topology: Topology) -> tuple[str, str]:
    names = [host.name for host in topology.hosts]
    src = section.src and find_node(section.src, names, "host", section.place("from"))
    dst = section.dst and find_node(section.dst, names, "host", section.place("to"))
    if src and src == dst:
        raise section.place("to").error(f"{src} would send to itself", "name two different hosts")
    src = src or (names[-1] if dst == names[0] else names[0])
    return src, dst or (names[0] if src == names[-1] else names[-1])


def _sizes(section: SourceSection) -> tuple[tuple[int, float], ...]:
    sizes = section.size or (((FULL_FRAME_BYTES, 1.0),) if _is_tcp(section) else Source.sizes)
    if _is_tcp(section) and len(sizes) > 1:
        raise section.place("size").error("a TCP flow has one segment size", "give one size, like 1514B")
    # Linux takes no TCP segment size under 88 bytes. The model of ns-2 has no such limit.
    least = 14 + 4 * (_vlan(section) is not None) + 4 * (section.exp is not None) + 8 * section.pppoe
    least += 40 if section.ipv6 else 20
    least += 8 if not _is_tcp(section) else 20 + (20 if section.cc == "newreno" else 88)
    if section.kind == "telnet" and not section.size:
        return ((least, 1.0),)
    if min(sizes)[0] < least:
        raise section.place("size").error(
            f"{min(sizes)[0]} B is too small for this source", f"use {least} B or more"
        )
    return sizes


def _flow_sizes(section: SourceSection) -> FlowSizes | None:
    if (given := section.flow_sizes) is None:
        return None
    return read_flow_sizes(data_file(given.file, given.place("file")), given.unit)
