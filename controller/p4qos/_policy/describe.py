"""What was understood, as data in base units and as phrases for people."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

from p4qos._policy import registry, rules
from p4qos._policy.fields import INNER, Field, tested
from p4qos._policy.model import CONFIGURED, FULL_FRAME_BYTES, Link, Match, Policy, TrafficClass
from p4qos._policy.reading.header_fields import show_addresses, show_dscp
from p4qos._policy.reading.units import rounded, show_fraction, show_rate, show_size, show_time
from p4qos._policy.scenario import FlowSizes, Source, Topology

_NOT_VALUES = ("origin", "notes", "document", "_law", "_law_places")


def as_data(value: Any) -> Any:
    """A policy, a topology or a scenario, or any part of one, as `check --json` prints it."""
    if isinstance(value, Match):
        return match_keys(value)
    if isinstance(value, FlowSizes):
        return {"file": str(value.file), "rows": len(value.sizes_bytes), "mean_bytes": value.mean_bytes}
    if isinstance(value, tuple):
        return [as_data(each) for each in value]
    if not is_dataclass(value):
        return str(value) if isinstance(value, Path) else value
    names = (each.name for each in fields(value) if each.name not in _NOT_VALUES)
    found = {name: as_data(getattr(value, name)) for name in names}
    if isinstance(value, Policy):
        classes = {each["name"]: each for each in found["classes"]}
        found |= {"classes": classes, "ports": dict(found["ports"]), "rules": rule_counts(value)}
        found["law"] = {name: json.loads(text) for name, text in value._law}
    if isinstance(value, Topology):
        found["managed"] = [end.name for end in value.managed]
    return found


def rule_counts(policy: Policy) -> dict[str, int]:
    families = [rule.family for rule in rules.expand(policy)]
    return {"ipv4": families.count(4), "ipv6": families.count(6)}


def match_keys(match: Match) -> dict[str, Any]:
    """The match as a policy would write it."""
    keys: dict[str, Any] = {}
    for field in tested(match):
        section = keys.setdefault("inner", {}) if field.is_inner else keys
        section[field.name.removeprefix(INNER)] = match_values(match, field)
    return keys


def match_values(match: Match, field: Field, *, named: bool = False) -> list[int | str]:
    """What a match asks of one field, as a policy would write it, or else with the names of the values."""
    spans, show = getattr(match, field.name), field.show if named else field.spell
    if not field.bits:
        return list(map(show_addresses, spans))
    if named and field.bits == 2:  # ECN's codes have no order
        return [show(code) for low, high in spans for code in range(low, high + 1)]
    return [show(low) if low == high else f"{field.spell(low)}-{field.spell(high)}" for low, high in spans]


def show_match(match: Match) -> str:
    tests = (
        f"{field.path} {', '.join(map(str, match_values(match, field, named=True)))}"
        for field in tested(match)
    )
    return " and ".join(tests) or "any packet"


def show_link(link: Link) -> str:
    size = show_size(link.buffer_bytes)
    drain = show_time(rounded(link.buffer_bytes * 8 / link.rate_bps))
    buffer = f"{link.buffer} packets (at most {size}, {drain})" if link.in_packets else f"{size} ({drain})"
    return f"{show_rate(link.rate_bps)}, buffer {buffer}" + (
        f"; {show_framing(link)}" if link.framing else ""
    )


def show_framing(link: Link) -> str:
    framing = link.framing
    parts = {
        f"overhead {framing.overhead_bytes} B": framing.overhead_bytes,
        f"at least {framing.min_frame_bytes} B": framing.min_frame_bytes,
        f"{framing.cells.upper()} cells": framing.cells != "none",
    }
    rule = ", ".join(text for text, applies in parts.items() if applies)
    return f"{rule}, so 64 B count as {link.charged(64)} and {FULL_FRAME_BYTES} as {link.full_frame_bytes}"


def class_phrases(each: TrafficClass) -> Iterator[str]:
    if each.max_delay_s is not None:
        yield f"delay at most {show_time(each.max_delay_s)}"
    if each.max_loss is not None:
        yield f"loss at most {show_fraction(each.max_loss)}"
    if each.max_path_delay_s is not None:
        yield f"delay at most {show_time(each.max_path_delay_s)} over its path"
    if each.max_path_loss is not None:
        yield f"loss at most {show_fraction(each.max_path_loss)} over its path"
    if each.min_rate_bps is not None:
        yield f"rate at least {show_rate(each.min_rate_bps)}"
    if each.max_rate_bps is not None:
        excess = f"moved to {each.exceed}" if each.exceed else each.excess
        burst = show_size(each.burst_bytes)
        yield f"rate at most {show_rate(each.max_rate_bps)} with a burst of {burst}, excess {excess}"
    for kind, ratio in (("delay", each.delay), ("loss", each.loss), ("rate", each.rate)):
        if ratio:
            yield f"{kind} {ratio.factor:g}x {ratio.of}"
    if each.states_weight:
        yield f"weight {each.weight:g}"
    if each.thresholds:
        yield f"early drops from {' to '.join(map(show_fraction, each.thresholds))} of the buffer"
    for level in each.precedences:
        yield f"DSCP {show_dscp(level.dscp)} admitted up to {show_fraction(level.threshold)} of the buffer"
    if each.set_dscp is not None:
        yield f"DSCP set to {show_dscp(each.set_dscp)}"


def _show_field(name: str, value: Any) -> str:
    """A setting, with the unit that its name ends in."""
    for suffix, show in (("_bps", show_rate), ("_bytes", show_size), ("_s", show_time)):
        if name.endswith(suffix):
            return f"{name.removesuffix(suffix)} {show(value)}"
    if name == "thresholds":
        return f"{name} {' to '.join(map(show_fraction, value))}"
    if name == "target":
        return f"{name} {show_fraction(value)}"
    return (
        f"{name} {value:g}"
        if isinstance(value, float)
        else f"{name} {str(value).lower() if isinstance(value, bool) else value}"
    )


def policy_settings(policy: Policy) -> dict[str, str]:
    """Everything but the classes. A service's settings are shown if they are given or in use."""
    late = (
        "0.1% on sim, 1% in real time"
        if policy.tolerance.late is None
        else show_fraction(policy.tolerance.late)
    )
    others = (
        f"{name} {show_fraction(value)}" for name, value in asdict(policy.tolerance).items() if name != "late"
    )
    settings = {
        "link": show_link(policy.link),
        "interval": show_time(policy.interval_s),
        "service": policy.service,
        "marking": policy.marking,
        "relax": ", then ".join(policy.relax),
        "tolerance": f"late {late}; {'; '.join(others)}",
    }
    marker = policy.marker if policy.marking != "off" else None
    shown = {"heavy_hitters": policy.heavy_hitters, "marker": marker} | {
        name: policy.settings(name)
        for name in CONFIGURED
        if name == policy.service or policy.settings(name) != registry.load(name, "settings").DEFAULT
    }
    for name, section in shown.items():
        if section:
            settings[name] = ", ".join(_show_field(*entry) for entry in asdict(section).items())
    if policy._law:
        settings["law"] = ", ".join(f"{name} {json.loads(text)}" for name, text in policy._law)
    if policy.untrusted:
        settings["untrusted"] = "the DSCP of what comes in is cleared"
    counts = rule_counts(policy)
    return settings | {"rules": f"{counts['ipv4']} IPv4 and {counts['ipv6']} IPv6, of {rules.MAX_RULES} each"}


def source_phrases(source: Source) -> Iterator[str]:
    if source.file:
        yield str(source.file)
        return
    yield f"DSCP {show_dscp(source.dscp)}"
    if source.rate_bps:
        yield show_rate(source.rate_bps)
    if source.kind != "voip":
        shares = (f" ({show_fraction(rounded(share))})" if share < 1 else "" for _, share in source.sizes)
        yield " or ".join(f"{size} B{share}" for (size, _), share in zip(source.sizes, shares, strict=True))
    if any(source.rtt_s):
        yield f"rtt {' to '.join(map(show_time, dict.fromkeys(source.rtt_s)))}"
    if source.wave:
        yield f"wave {source.wave.low:g} to {source.wave.high:g} every {show_time(source.wave.period_s)}"
    if source.arrivals_per_s:
        yield f"{source.arrivals_per_s:g} transfers a second"
    if sizes := source.flow_sizes:
        form = f"{'a distribution' if sizes.shares else 'a list'} of {len(sizes.sizes_bytes):,} rows"
        yield f"of {show_size(rounded(sizes.mean_bytes))} on average, from {form} in {sizes.file}"
    always = {
        "tcp": ("cc",),
        "web": ("cc",) if sizes else ("cc", "shape"),
        "pareto": ("shape",),
        "voip": ("codec", "adaptive_playout" if source.adaptive_playout else "jitter_buffer_s"),
    }.get(source.kind, ())
    headers = ("ecn", "vlan", "pcp", "pppoe", "exp", "ipv6", "sport", "dport")
    given = ("flows", "stagger_s", *headers, "on_s", "off_s", "burst_packets", "period_shape")
    for name in (*(name for name in given if getattr(source, name) != getattr(Source, name)), *always):
        yield _show_field(name, getattr(source, name))
