"""The keys of a policy."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, create_model

from p4qos._policy import model, registry
from p4qos._policy.fields import INNER_FIELDS, TABLE, Field
from p4qos._policy.formats import values
from p4qos._policy.formats.heavy_hitters import HeavyHittersSection, MarkerSection
from p4qos._policy.formats.values import Dscp, Flag, Format, Name, Percentage, RateOrPart, Remark, Thresholds
from p4qos._policy.framing import CELLS, PRESETS, Cells
from p4qos._policy.reading import header_fields, units
from p4qos._policy.reading.sections import Section, Value, key
from p4qos._policy.reading.tree import Map, Problem, as_text, quote
from p4qos._policy.rules import MAX_RULES

MAX_PORT_OVERRIDES = 256
MAX_RATIO = 1000
MAX_FRAMING_BYTES = 1000

_RATIO = re.compile(r"([-+]?[0-9.,]+(?:/[0-9.]+)?) ?(?:times |[x×*] ?)(.+)", re.IGNORECASE)
_CONCERN = values.choice(*model.Policy.relax)
_FACTOR = values.number(1 / MAX_RATIO, MAX_RATIO)
_VALUES = {"type": ["string", "integer", "array"], "items": {"type": ["string", "integer"]}}


def _ratio(value: Any) -> model.Ratio:
    text = " ".join(as_text(value).split())
    found = _RATIO.fullmatch(text)
    if not found:
        fix = "write it like `2x web`; a bound is `max_delay`, `max_loss` or `min_rate`"
        raise Problem(f"{quote(text)} is not a ratio to another class", fix)
    return model.Ratio(_FACTOR.read(found[1]), values.name(found[2]))


def _overhead(value: Any) -> int:
    text = as_text(value)
    if text.startswith(("-", "\u2212")):
        return -units.size_bytes(text[1:], bare=True)
    return units.size_bytes(value, bare=True)


def _frame_part(read: Callable[[Any], int], low: int) -> Value:
    return values.bounded("size", read, "{:g} B".format, low, MAX_FRAMING_BYTES, values.SCALAR)


def _precedences(value: Any) -> tuple[model.Precedence, ...]:
    if not isinstance(value, dict) or not 0 < len(value) <= model.MAX_PRECEDENCES:
        cause = f"takes 1 to {model.MAX_PRECEDENCES} DSCPs, each with its share of the buffer"
        raise Problem(cause, "write it like {af11: 100%, af12: 80%, af13: 60%}")

    def level(code: str, threshold: Any) -> model.Precedence:
        return model.Precedence(header_fields.dscp(code), values.PERCENTAGE.read(threshold))

    levels = list(values.entries(value, level))
    if len({each.dscp for each in levels}) < len(levels):
        raise Problem("one DSCP is given twice", "keep one of the two")
    return tuple(sorted(levels, key=lambda each: -each.threshold))


def _relax(value: Any) -> tuple[str, ...]:
    """What is not named gives way last, in the default order."""
    written = re.split(r"\s*,\s*", value) if isinstance(value, str) else value
    order = list(values.items(written, _CONCERN.read))
    if len(set(order)) < len(order):
        raise Problem("one entry is given twice", "name each of ratios, delay, rate and loss once")
    return (*order, *(concern for concern in model.Policy.relax if concern not in order))


def _classes(value: Any) -> Map:
    if not isinstance(value, Map) or not value:
        fix = "write each class as `NAME: {match: {dscp: ef}, max_delay: 8ms}`, with no dash in front"
        raise Problem("takes one or more classes by name", fix)
    if len(value) > model.MAX_CLASSES:
        cause = f"{len(value)} classes are more than the limit of {model.MAX_CLASSES} a port"
        raise Problem(cause, "join classes that need the same service", at=list(value)[model.MAX_CLASSES])
    for name in [name for name, settings in value.items() if settings is None]:
        value[name] = Map(value.places[name])
    return value


def _ports(value: Any) -> Map:
    if not isinstance(value, Map):
        raise Problem("takes settings by port", "write it like {s2:3: {link: {rate: 10Mbit}}}")
    if len(value) > MAX_PORT_OVERRIDES:
        cause = f"{len(value)} ports are more than the limit of {MAX_PORT_OVERRIDES}"
        raise Problem(cause, "name only the ports that differ", at=list(value)[MAX_PORT_OVERRIDES])
    return value


def _parameters(value: Any) -> Map:
    if not isinstance(value, Map):
        fix = "write it like {gain: 0.5}; the law's file goes with --law"
        raise Problem("takes parameters by name", fix)
    return value


Ratio = Annotated[model.Ratio, Value("ratio", _ratio, {"type": "string", "pattern": "^[0-9.]"})]


class LinkSection(Section):
    example: ClassVar[str] = "{rate: 20Mbit, buffer: 200 packets}"
    synonyms: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("bandwidth", "bw", "speed", "capacity"), "rate"),
        **dict.fromkeys(("limit", "qlimit", "queue", "size"), "buffer"),
        **dict.fromkeys(("mpu", "minsize", "minpacket"), "min_frame"),
        **dict.fromkeys(("linklayer", "atm", "ptm"), "cells"),
        **dict.fromkeys(("encapsulation", "preset"), "framing"),
    }

    rate: Annotated[float, values.rate(1e3)] = key("What the port sends: frames, and the framing.", ...)
    buffer: Annotated[
        tuple[float, units.BufferUnit], Value("packets, size or time", units.buffer, values.QUANTITY)
    ] = key("Shared by all classes. A time is turned into bytes at the link's rate.", "200 packets")
    framing: Annotated[str, values.choice(*PRESETS)] | None = key(
        "Sets the next three as CAKE's keyword does. Each can also be given, and then wins."
    )
    overhead: Annotated[int, _frame_part(_overhead, -64)] | None = key(
        "What the link adds to each Ethernet frame."
    )
    min_frame: Annotated[int, _frame_part(partial(units.size_bytes, bare=True), 0)] | None = key(
        "The least that a frame is charged, with its overhead."
    )
    cells: Annotated[Cells, values.choice(*CELLS)] | None = key(
        "Charges 53 B for every 48 or part of them (`atm`), or 1 B more for every 64 (`ptm`)."
    )


class _MatchKeys(Section):
    example: ClassVar[str] = "{dscp: ef} or {proto: udp, dport: 5000-5100}"
    synonyms: ClassVar[Mapping[str, str]] = {word: field.name for field in TABLE for word in field.synonyms}
    advice: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("ports", "tcpport", "udpport"), "use `sport` or `dport`; `port` is the switch's"),
        **dict.fromkeys(("mac", "macaddress"), "use `smac` or `dmac`"),
        **dict.fromkeys(("mpls", "label", "mplslabel"), "of a label, only `exp` can be matched"),
        **dict.fromkeys(("tunnel", "encapsulated"), "use `inner: {dscp: ef}` for the packet in a tunnel"),
        **{
            f"inner{dot}{field.name}": f"write `inner: {{{field.name}: ...}}`"
            for field in INNER_FIELDS
            for dot in ("", ".")
        },
    }


class _InnerKeys(Section):
    example: ClassVar[str] = "{dscp: ef} or {proto: udp, dport: 5060}"
    synonyms: ClassVar[Mapping[str, str]] = {
        word: field.name for field in INNER_FIELDS for word in field.synonyms
    }
    advice: ClassVar[Mapping[str, str]] = {
        "inner": "only the first tunnel is looked into",
        **{
            field.name: f"`inner` takes the fields of IP, TCP and UDP; put `{field.name}` beside it"
            for field in TABLE
            if field not in INNER_FIELDS
        },
    }


def _match_key(field: Field) -> Any:
    return Annotated[Any, Value(field.title, field.read, _VALUES)] | None, key(field.meaning)


if TYPE_CHECKING:
    MatchSection = _MatchKeys
else:
    InnerSection = create_model(
        "InnerSection", __base__=_InnerKeys, **{field.name: _match_key(field) for field in INNER_FIELDS}
    )
    MatchSection = create_model(
        "MatchSection",
        __base__=_MatchKeys,
        **{field.name: _match_key(field) for field in TABLE},
        inner=(InnerSection | None, key("The IP packet in a tunnel, by the keys from `dscp` to `dport`.")),
    )


class ClassSection(Section):
    example: ClassVar[str] = "{match: {dscp: ef}, max_delay: 8ms}"
    synonyms: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(("latency", "maxlatency", "deadline"), "max_delay"),
        **dict.fromkeys(("pathdelay", "delaybudget", "e2edelay", "endtoenddelay"), "max_path_delay"),
        **dict.fromkeys(("pathloss", "lossbudget", "e2eloss", "endtoendloss"), "max_path_loss"),
        **dict.fromkeys(("minbandwidth", "floor"), "min_rate"),
        **dict.fromkeys(("maxbandwidth", "ceil", "ceiling", "cap", "police", "shape", "cir"), "max_rate"),
        **dict.fromkeys(("bucket", "cburst", "bc", "maxburst"), "burst"),
        **dict.fromkeys(("exceedaction", "excess"), "exceed"),
        **dict.fromkeys(("share", "quantum"), "weight"),
        **dict.fromkeys(("matches", "filter"), "match"),
        **{name: f"match: {{{name}: ...}}" for name in MatchSection.key_names()},
    }
    advice: ClassVar[Mapping[str, str]] = {
        "bandwidth": "for a rate that the class gets at least, use `min_rate`"
    }

    match: Annotated[list[MatchSection], values.listed("field", MAX_RULES)] | None = key(
        "The packets of this class. A list means any of its entries."
    )
    default: Flag = key("This class also takes what no class matches.", False)
    max_delay: Annotated[float, values.time(1e-9, 60)] | None = key("Bound on the wait in the queue.")
    max_loss: Percentage | None = key("Bound on the share of packets dropped, for any reason.")
    max_path_delay: Annotated[float, values.time(1e-9, 60)] | None = key(
        "Bound on the sum of a packet's waits at all the managed ports on its way."
    )
    max_path_loss: Percentage | None = key("Bound on the share of packets dropped at any of those ports.")
    min_rate: RateOrPart | None = key("Floor on throughput, if that much is offered.")
    max_rate: RateOrPart | None = key(
        "Ceiling on throughput. A class with a delay bound is policed, and any other is shaped."
    )
    burst: Annotated[int, values.bounded("size", units.size_bytes, units.show_size, 1, 1e9)] | None = key(
        "How far the class may run ahead of `max_rate`."
    )
    exceed: Name | None = key("The class that takes what is beyond `max_rate`.")
    delay: Ratio | None = key("Mean delay as a multiple of another class's: `2x web`.")
    loss: Ratio | None = key("Loss as a multiple of another class's.")
    rate: Ratio | None = key("Throughput as a multiple of another class's.")
    weight: Annotated[float, values.number(0.001, 1e6)] = key(
        "Share of the link among the classes that want more.", 1
    )
    thresholds: Thresholds | None = key("Where early drops start and the queue ends, under `random-drop`.")
    precedences: (
        Annotated[
            tuple[model.Precedence, ...],
            Value(
                "DSCP: percentage", _precedences, {"type": "object", "additionalProperties": values.QUANTITY}
            ),
        ]
        | None
    ) = key("Drop levels inside the class's one queue: how full the buffer may be for each DSCP.")
    set_dscp: Dscp | None = key("Rewrites the DSCP of the class's packets.")


class ToleranceSection(Section):
    example: ClassVar[str] = "{delay: 5%, loss: 10%}"
    synonyms: ClassVar[Mapping[str, str]] = {"maxdelay": "late"}

    late: Percentage | None = key("Packets that may exceed `max_delay`: 0.1% in virtual time, 1% in real.")
    min_rate: Percentage = key("Shortfall from a floor.", units.show_fraction(model.Tolerance.min_rate))
    delay: Percentage = key("Error of a delay ratio.", units.show_fraction(model.Tolerance.delay))
    loss: Percentage = key("Error of a loss ratio.", units.show_fraction(model.Tolerance.loss))
    rate: Percentage = key("Error of a rate ratio.", units.show_fraction(model.Tolerance.rate))
    max_rate: Percentage = key("Excess over a ceiling.", units.show_fraction(model.Tolerance.max_rate))
    weight: Percentage = key("Error of a share by weight.", units.show_fraction(model.Tolerance.weight))


class _CommonKeys(Section):
    example: ClassVar[str] = "{link: {rate: 20Mbit}, classes: {voice: {match: {dscp: ef}, max_delay: 8ms}}}"
    synonyms: ClassVar[Mapping[str, str]] = {
        "rate": "link: {rate: ...}",
        "buffer": "link: {buffer: ...}",
        "version": "format",
    }
    advice: ClassVar[Mapping[str, str]] = {
        "ecn": "use `marking` to mark the largest flows, or `ecn` under the name of a service that has it"
    }

    json_schema: Remark = key("For editors; ignored.", name="$schema")
    format: Format = key("The version of this format.", values.FORMAT)
    description: Remark = key("For readers; ignored.")
    link: LinkSection = key("The port's rate and buffer.", ...)
    classes: Annotated[dict[str, ClassSection], BeforeValidator(_classes)] = key(
        f"Up to {model.MAX_CLASSES} classes by name. The first that matches a packet takes it.", ...
    )
    interval: Annotated[float, values.time(1e-5, 10)] = key(
        "How often the controller samples and steers.", units.show_time(model.Policy.interval_s)
    )
    service: Annotated[str, values.choice(*registry.services())] = key(
        "The control law. From `fifo` on they are baselines, judged against the same guarantees.",
        registry.DEFAULT,
    )
    relax: Annotated[
        tuple[model.Concern, ...],
        Value(f"list of {_CONCERN.title}", _relax, {"type": ["array", "string"], "items": _CONCERN.schema}),
    ] = key("What gives way first. Kinds left out follow in the default order.", list(model.Policy.relax))
    marking: Annotated[model.Marking, values.choice("off", "heuristic", "reference")] = key(
        "ECN marking of the largest flows.", "off"
    )
    tolerance: ToleranceSection | None = key("How far a measurement may be from its promise.")
    heavy_hitters: HeavyHittersSection | None = key("Turns on the filter that finds large flows.")
    marker: MarkerSection | None = key("Settings of `marking`.")
    law: Annotated[Map, Value("mapping", _parameters, {"type": "object"})] | None = key(
        "Parameters for a law of your own."
    )


def _service_key(service: str) -> Any:
    what = "baseline" if registry.services()[service].baseline else "service"
    section = registry.load(service, "settings").SECTION
    return section | None, key(f"Settings of the {what} `{service}`.", name=service)


if TYPE_CHECKING:
    _ServiceKeys = _CommonKeys
else:
    _ServiceKeys = create_model(
        "_ServiceKeys",
        __base__=_CommonKeys,
        **{registry.identifier(service): _service_key(service) for service in model.CONFIGURED},
    )


class PolicySection(_ServiceKeys):
    """What each traffic class should get at a managed port."""

    untrusted: Flag = key("Under `ports` only: clears the DSCP of what comes in by that port.", False)
    ports: (
        Annotated[
            Map, Value("port: keys", _ports, {"type": "object", "additionalProperties": {"type": "object"}})
        ]
        | None
    ) = key("Changes for single ports, under `SWITCH:PORT`, or `PORT` for every switch.")
