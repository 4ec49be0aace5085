"""The keys of a scenario."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.policy import PolicySection
from p4qos._policy.formats.topology import TopologySection
from p4qos._policy.formats.values import Dscp, Flag, Format, Name, Remark, Text
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._policy.reading import header_fields, units
from p4qos._policy.reading.sections import Section, Value, key
from p4qos._policy.reading.tree import Map, Place, Problem, Seq, as_text
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, OPEN_LOOP_KINDS, Source

MAX_SOURCES = 1024
MAX_CHANGES = 10_000
MAX_TRACES = 64
MAX_SEED = 2**32 - 1
LEAST_LOAD, MOST_LOAD = 0.001, 1000
MAX_FLOWS = 1_000_000
MAX_CLOSED_LOOP_FLOWS = 10_000
MAX_SIZES = 64
MAX_DURATION_S = 86_400
MIN_FRAME_BYTES = 60

_IMIX = ((64, 7 / 12), (590, 4 / 12), (FULL_FRAME_BYTES, 1 / 12))
_FRAME = values.bounded(
    "size", partial(units.size_bytes, bare=True), units.show_size, MIN_FRAME_BYTES, FULL_FRAME_BYTES
)
_MTU = values.bounded("size", partial(units.size_bytes, bare=True), units.show_size, 576, 65535)
_ROUND_TRIP = values.time(0, 10)


def _sizes(value: Any) -> tuple[tuple[int, float], ...]:
    if isinstance(value, str) and value.lower() == "imix":
        return _IMIX
    if isinstance(value, dict) and value:
        mix = list(values.entries(value, lambda size, share: (_FRAME.read(size), units.number(share))))
    else:
        mix = [(size, 1.0) for size in values.items(value, _FRAME.read)]
    total = sum(share for _, share in mix)
    if not total or len(mix) > MAX_SIZES:
        raise Problem(
            f"takes 1 to {MAX_SIZES} sizes with a share", "write it like 1024B or {64B: 60%, 1514B: 40%}"
        )
    if (
        isinstance(value, dict)
        and all("%" in str(share) for share in value.values())
        and abs(total - 1) > 0.015
    ):
        raise Problem(f"the shares add up to {units.show_fraction(total)}", "make them add up to 100%")
    return tuple((size, share / total) for size, share in mix if share)


def _round_trips(value: Any) -> tuple[float, float]:
    if not isinstance(value, list):
        value = [
            end.strip() for end in re.split(r"(?<=[^eE])[-\u2013]|\.\.| to ", as_text(value), maxsplit=2)
        ]
        if len(value) == 2 and re.fullmatch(r"[0-9.]+", value[0]):  # 24-180ms
            value[0] += units.split(value[1], "24-180ms")[1]
    ends = list(values.items(value, _ROUND_TRIP.read))
    if not 1 <= len(ends) <= 2 or ends[0] > ends[-1]:
        raise Problem(
            "takes one time, or a range with the lower end first", "write it like 40ms or 24ms-180ms"
        )
    return ends[0], ends[-1]


def _congestion_control(value: Any) -> str:
    text = as_text(value).lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,14}", text):
        raise Problem("is not the name of a congestion control", "write it like reno, cubic or bbr")
    return text


def _settings(value: Any) -> Map:
    if not isinstance(value, Map) or not value:
        raise Problem("takes keys and their new values", "write it like {policy.link.rate: 10Mbit}")
    return value


Moment = Annotated[float, values.time(0, MAX_DURATION_S)]
Period = Annotated[float, values.time(1e-6, MAX_DURATION_S)]
Port = Annotated[int, Value("1 to 65535, or a name", header_fields.transport_port, values.SCALAR)]


class WaveSection(Section):
    example: ClassVar[str] = "{low: 0.7, high: 1.3, period: 5s}"

    low: Annotated[float, values.number(0, 1000)] = key("The trough, as a multiple of `rate`.", ...)
    high: Annotated[float, values.number(0.001, 1000)] = key("The crest.", ...)
    period: Period = key("One whole swing, which starts upwards from the middle.", ...)


class _FileSection(Section):
    """The file's name may stand alone."""

    file: Text = key("Relative to the scenario.", ...)

    @classmethod
    def expand(cls, parent: Map, name: str) -> None:
        """Gives each name that stands alone under this key its mapping."""

        def whole(value: Any, place: Place) -> Any:
            if not isinstance(value, str):
                return value
            mapping = Map(place)
            mapping.put("file", value, place)
            return mapping

        if (own := parent.find(name)) is None:
            return
        if isinstance(listed := parent[own], Seq):
            listed[:] = map(whole, listed, listed.places)
        else:
            parent[own] = whole(listed, parent.places[own])


class FlowSizesSection(_FileSection):
    example: ClassVar[str] = "sizes.txt or {file: sizes.txt, unit: 1460B}"

    unit: Annotated[int, values.bounded("size", units.size_bytes, units.show_size, 1, 1e9)] | None = key(
        "What a bare 1 stands for. If left out, what the heading says, or else 1 B."
    )


class TraceSection(_FileSection):
    example: ClassVar[str] = "rates.csv or {file: rates.csv, rate_unit: 1Mbit}"

    port: Text | None = key("A managed `SWITCH:PORT`. If left out, the trace sets the policy's `link.rate`.")
    step: Annotated[float, values.time(1e-3, MAX_DURATION_S)] | None = key(
        "The rate is averaged over steps this long. If left out, 100 ms for Mahimahi's format, and else none."
    )
    min_rate: Annotated[float, values.rate(1e3)] = key("A lower rate is raised to this.", "100 kbit/s")
    time_unit: Annotated[float, values.time(1e-9, 3600)] | None = key(
        "What a bare 1 stands for as a time. If left out, what the heading says, or else 1 s."
    )
    rate_unit: Annotated[float, values.rate(1)] | None = key(
        "The same for a rate. Bare rates need this, or a unit in the heading."
    )


class SourceSection(Section):
    example: ClassVar[str] = "{kind: poisson, dscp: ef, rate: 2Mbit, size: 1024B}"
    synonyms: ClassVar[Mapping[str, str]] = {
        "type": "kind",
        "src": "from",
        "dst": "to",
        "bandwidth": "rate",
        "length": "size",
        "packetsize": "size",
        "protocol": "proto",
        "cos": "pcp",
        "mpls": "exp",
        "end": "stop",
    }
    advice: ClassVar[Mapping[str, str]] = {
        "class": "give the header fields that the class matches, such as `dscp`; the switch finds the class",
        **dict.fromkeys(("vni", "teid", "inner"), "for traffic in a tunnel, replay a capture"),
        **dict.fromkeys(("smac", "dmac"), "give the host a `mac` in the topology, or replay a capture"),
        "count": "use `flows` for a number of flows, or `stop` to end the source",
        "duration": "use `stop`, which counts from the start of the run and not from `start`",
        "delay": "use `rtt` for the delay there and back, or `start` to begin later",
    }

    kind: Annotated[str, values.choice(*OPEN_LOOP_KINDS, *CLOSED_LOOP_KINDS, "telnet")] = key(
        "The traffic model.", ...
    )
    src: Name | None = key("The sending host. The first host if left out.", name="from")
    dst: Name | None = key("The receiving host. The last host if left out.", name="to")
    start: Moment = key("From the start of the run.", "0 s")
    stop: Period | None = key("The end of the run if left out, or if later than that.")
    flows: Annotated[int, values.count(1, MAX_FLOWS)] = key("Each has its own source port.", 1)
    stagger: Moment = key("Each flow starts at a random time within this of `start`.", "0 s")

    dscp: Dscp | None = key("0 if left out.")
    tos: Annotated[int, Value("0 to 255", header_fields.tos, values.SCALAR)] | None = key(
        "The whole byte, in place of `dscp`. An ECN bit in it sets `ecn`."
    )
    ecn: values.SentEcn | None = key(
        "The packets are ECN-capable, by ECT(0) unless it is `ect1`; TCP negotiates it. Off if left out."
    )
    vlan: Annotated[int, values.count(0, 4094)] | None = key("Adds an 802.1Q tag.")
    pcp: Annotated[int, values.count(0, 7)] | None = key(
        "The tag's priority. Alone, it adds a tag of VLAN 0."
    )
    pppoe: Flag = key("Puts the packets in a PPPoE session.", False)
    exp: Annotated[int, values.count(0, 7)] | None = key("Adds an MPLS label with this traffic class.")
    ipv6: Flag = key("IPv6 in place of IPv4.", False)
    proto: Annotated[str, values.choice("udp", "tcp")] | None = key("Must agree with `kind`, which sets it.")
    sport: Port | None = key("The first flow's source port; the others count up from it.")
    dport: Port | None = key("The destination port.")
    size: (
        Annotated[
            tuple[tuple[int, float], ...],
            Value(_FRAME.title, _sizes, {"type": ["string", "integer", "array", "object"]}),
        ]
        | None
    ) = key(
        "The Ethernet frame: one size, a list of equally likely ones, `{64B: 60%, 1514B: 40%}` or `imix`. "
        "If left out, 1514 B for TCP, the least for `telnet`, and 1024 B otherwise."
    )
    rtt: Annotated[
        tuple[float, float], Value(_ROUND_TRIP.title, _round_trips, {"type": ["string", "integer", "array"]})
    ] = key("The round trip without queueing. With a range, `24ms-180ms`, each flow draws its own.", "0 s")

    rate: Annotated[float, values.rate(1, 10 * values.MAX_RATE_BPS)] | None = key(
        "The mean of all the source's flows together."
    )
    wave: WaveSection | None = key("Swings the rate as a sine.")
    shape: Annotated[float, values.number(1.01, 100)] | None = key(
        f"The Pareto shape: of the gaps for `pareto` ({Source.shape}), of the transfers for `web` (1.3). "
        "Given to `onoff` or `tcp`, it makes `on` and `off` Pareto too. `telnet`'s pauses have 1.2."
    )
    on: Period | None = key(
        "The mean on period, or a call's talk spurt. For `onoff`, 100 ms if there is no `burst`."
    )
    off: Period | None = key(
        "The mean pause between bursts. If left out, 100 ms for `onoff` and 1.1 s for `telnet`."
    )
    burst: (
        Annotated[int, values.bounded("packets", units.packets, units.show_number, 1, 1e9, values.SCALAR)]
        | None
    ) = key("For `onoff`, a burst of fixed length; for `tcp` and `web` (30), the mean transfer.")
    cc: Annotated[str, Value("name", _congestion_control, {"type": "string"})] = key(
        "The congestion control: the kernel's, or on `sim` `newreno`, `reno`, `cubic`, `dctcp` or `prague`.",
        Source.cc,
    )
    arrivals: (
        Annotated[float, values.bounded("flows a second", units.per_second, lambda n: f"{n:g}/s", 0.001, 1e4)]
        | None
    ) = key("New transfers, as a Poisson process.")
    flow_sizes: FlowSizesSection | None = key("A file that `web` draws the sizes of its transfers from.")
    codec: Annotated[Literal["amr", "g711", "g729a"], values.choice("amr", "g711", "g729a")] = key(
        "Sets the size and spacing of a call's packets.", Source.codec
    )
    jitter_buffer: Annotated[float, values.time(1e-3, 10)] | None = key(
        "How much later than the mean a call's packet may come. It counts only for the MOS. 60 ms if "
        "left out."
    )
    playout: Annotated[str, values.choice("fixed", "adaptive")] = key(
        "For the MOS: a call has the `jitter_buffer`, or one that just covers the waits of each half second.",
        "fixed",
    )
    file: Text | None = key("A pcap or pcapng file, relative to the scenario.")
    mtu: Annotated[int, _MTU] | None = key(
        "Longer IP packets of a capture are offloaded segments, and are cut to this. If left out, 1500 B, or "
        "the size of the capture's jumbo frames."
    )


class ChangeSection(Section):
    example: ClassVar[str] = "{at: 8s, set: {policy.link.rate: 10Mbit}}"
    synonyms: ClassVar[Mapping[str, str]] = dict.fromkeys(("time", "when", "start", "after"), "at")

    at: Moment = key("From the start of the run.", ...)
    set: Annotated[Map, Value("mapping", _settings, {"type": "object", "minProperties": 1})] = key(
        "New values by key, as for `--set`. Each key starts with `policy`.", ...
    )


class ScenarioSection(Section):
    """A policy, a network and the traffic to put on it."""

    example: ClassVar[str] = "{policy: policy.yaml, duration: 20s, traffic: [{kind: cbr, rate: 2Mbit}]}"
    synonyms: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("sources", "flows"), "traffic"),
        **{name: f"policy.{name}" for name in ("link", "classes", "service", "interval", "marking")},
        "network": "topology",
        "time": "duration",
        **dict.fromkeys(("events", "schedule"), "changes"),
    }

    json_schema: Remark = key("For editors; ignored.", name="$schema")
    format: Format = key("The version of this format.", values.FORMAT)
    name: Text | None = key("Shown in the results. The file's name if left out.")
    description: Remark = key("For readers; ignored.")
    policy: PolicySection = key("A file relative to this one, a shipped name, or the mapping itself.", ...)
    topology: TopologySection | None = key("The same three forms. `dumbbell` if left out.")
    duration: Annotated[float, values.time(1e-4, MAX_DURATION_S)] = key("The run, warm-up included.", ...)
    warmup: Moment = key("The first part of the run, which is left out of every figure.", "0 s")
    seed: Annotated[int, values.count(0, MAX_SEED)] = key("For every random draw of the traffic.", 1)
    control_latency: Annotated[float, values.time(0, 10)] = key(
        "On a virtual clock: the time from a snapshot to the effect of its decision.", "0 s"
    )
    traffic: Annotated[list[SourceSection], values.listed("source", MAX_SOURCES)] = key("The sources.", ...)
    load: Annotated[float, values.number(LEAST_LOAD, MOST_LOAD)] = key(
        "Multiplies each source's rate, or its flows or arrivals where it has no rate.", 1
    )
    changes: Annotated[list[ChangeSection], values.listed("change", MAX_CHANGES)] | None = key(
        "Changes of the policy during the run."
    )
    trace: Annotated[list[TraceSection], values.listed("trace", MAX_TRACES)] | None = key(
        "A file that a link's rate follows, or a list with one for each port."
    )


def expand_file_names(root: Map) -> None:
    """Where a scenario has a file's name alone, writes `{file: NAME}`."""
    TraceSection.expand(root, "trace")
    traffic = root.get(root.find("traffic") or "")
    for source in traffic if isinstance(traffic, list) else [traffic]:
        if isinstance(source, Map):
            FlowSizesSection.expand(source, "flow_sizes")
