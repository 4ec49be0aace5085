"""Says how one policy differs from another, in the words of the policy file."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from p4qos._policy.describe import match_values
from p4qos._policy.fields import tested
from p4qos._policy.model import CONFIGURED, Link, Match, Policy, Precedence, Ratio
from p4qos._policy.reading.units import show_fraction, show_number, show_rate, show_size, show_time
from p4qos._policy.registry import identifier

_KEYS = {"matches": "match", "_law": "law", **{identifier(service): service for service in CONFIGURED}}
_UNITS = {"_s": show_time, "_bps": show_rate, "_bytes": show_size}
_FRACTIONS = ("max_loss", "max_path_loss", "thresholds")
_LONGEST_VALUE = 120


def outline(policy: Policy) -> dict[str, str]:
    """Every setting as text, by its key. Under `ports`, only what is not inherited."""
    base = dict(_settings("", policy))
    settings = dict(base)
    for port, own in policy.ports:
        local = dict(_settings("", own))
        for key in local | base:
            if local.get(key) != base.get(key):
                settings[f"ports.{port}.{key}"] = local.get(key, "none")
    return settings


def difference(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Between two outlines."""
    changed = (key for key in {**new, **old} if old.get(key) != new.get(key))
    return [f"{key}: {old.get(key, 'none')} -> {new.get(key, 'none')}" for key in changed]


def _settings(path: str, section: Any) -> Iterator[tuple[str, str]]:
    for field in fields(section):
        name, value = field.name, getattr(section, field.name)
        key = path + (_KEYS.get(name) or next((name[: -len(u)] for u in _UNITS if name.endswith(u)), name))
        if not field.compare or name in ("name", "ports", "buffer_unit") or value is None or value == ():
            continue
        if name == "classes":
            yield key, f"[{', '.join(section.names)}]"
            for each in value:
                yield from _settings(f"{key}.{each.name}.", each)
        elif isinstance(section, Link) and name == "buffer":
            yield key, f"{value} {section.buffer_unit}"
        elif is_dataclass(value) and not isinstance(value, Ratio):
            yield from _settings(f"{key}.", value)
        elif value != field.default or not path.startswith("classes."):
            text = _show(name, value)
            if len(text) > _LONGEST_VALUE:
                text = f"{text[:_LONGEST_VALUE]}... ({zlib.crc32(text.encode()):08x})"
            yield key, text


def _show(name: str, value: Any) -> str:
    match value:
        case Ratio(factor, other):
            return f"{show_number(factor)}x {other}"
        case Precedence(dscp, threshold):
            return f"{dscp}: {show_fraction(threshold)}"
        case Match():
            return " ".join(f"{f.path} {','.join(map(str, match_values(value, f)))}" for f in tested(value))
        case tuple():
            return f"[{', '.join(_show(name, each) for each in value)}]"
        case bool() | str():
            return str(value).lower()
    plain = show_fraction if name in _FRACTIONS else show_number
    return next((show for unit, show in _UNITS.items() if name.endswith(unit)), plain)(value)
