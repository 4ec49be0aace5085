"""Applies `--set KEY=VALUE` to a tree."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from p4qos._policy.reading.parser import parse
from p4qos._policy.reading.tree import (
    MAX_DEPTH,
    Budget,
    Map,
    Place,
    Seq,
    adopt,
    fold,
    quote,
    shorten,
    suggest,
)

OPTION = "--set"

#: Given the root and one of its keys, replaces a file name there by the file's tree.
Opener = Callable[[Map, str], None]


def apply_override(root: Map, override: str, open_reference: Opener | None = None) -> None:
    """Keys are joined by dots; a list takes an index or `*`. The value is YAML, and null removes the key."""
    _, equals, text = override.partition("=")
    place, steps = Place(f"{OPTION} {shorten(override)}"), _steps(override)
    if not equals or not all(steps) or not text.strip() or len(steps) > MAX_DEPTH:
        raise place.error(
            "this is not KEY=VALUE", "write it like policy.service=fifo or traffic.0.rate=2Mbit"
        )
    value = parse(text.strip(), place, numbered=False)
    if open_reference and len(steps) > 1:
        open_reference(root, steps[0])
    _set(root, steps, value, place, Budget())


def set_value(root: Map, key: str, value: Any, place: Place) -> None:
    """The same for a key and a value that have been read already."""
    if len(steps := _steps(key)) > MAX_DEPTH:
        raise place.error(f"has more than the limit of {MAX_DEPTH} steps", "write it like policy.link.rate")
    _set(root, steps, value, place, Budget())


def as_yaml(value: object) -> str:
    """A Python value as it would stand after the `=` of an override. Text is YAML already."""
    plain = adopt(value, Place(), Budget())
    return plain.strip() if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def key_of(override: str) -> tuple[str, ...]:
    """However it is spelt."""
    return tuple(step if step.lstrip("-").isdigit() else fold(step) for step in _steps(override))


def value_of(override: str) -> str:
    return override.partition("=")[2].strip()


def replacement(override: str, later: Iterable[str]) -> str | None:
    """The first of the later overrides that leaves nothing of this one."""
    if _removes(override):
        return None
    key = key_of(override)
    # A removal is meant to undo, and moves the rest of a list.
    for other in takewhile(lambda each: not _removes(each), later):
        steps = key_of(other)
        if len(steps) <= len(key) and all(new in ("*", old) for new, old in zip(steps, key, strict=False)):
            return other
    return None


def replaced(overrides: Sequence[str]) -> Iterator[str]:
    """A warning for each override that has no effect."""
    for index, override in enumerate(overrides):
        other = replacement(override, overrides[index + 1 :])
        if other and value_of(other) != value_of(override):
            yield f"{OPTION} {shorten(override)} has no effect: {OPTION} {shorten(other)} replaces it"


def outlasted(overrides: Sequence[str], changes: Sequence[tuple[float, str]]) -> Iterator[str]:
    """A warning for each override that a change replaces. Each change is a time and a key."""
    for override in overrides:
        if found := next(
            ((at_s, key) for at_s, key in changes if replacement(override, [f"{key}=new"])), None
        ):
            when = f"{found[0]:g} s, when a change sets {shorten(found[1])}"
            yield f"{OPTION} {shorten(override)} lasts only until {when}"


def _steps(override: str) -> list[str]:
    return re.sub(r"\[(-?[0-9]+|\*)\]", r".\1", override.partition("=")[0].strip()).split(".")


def _removes(override: str) -> bool:
    return value_of(override) in ("~", "null", "Null", "NULL")


def _set(node: Map | Seq, steps: list[str], value: Any, place: Place, budget: Budget) -> None:
    if isinstance(node, Seq):
        for index in reversed(_indexes(node, steps[0], place)):
            if len(steps) > 1:
                _descend(node[index] if index < len(node) else None, steps, value, place, budget)
            elif value is None:
                del node[index : index + 1], node.places[index : index + 1]
            else:
                node[index : index + 1] = [adopt(value, place, budget)]
                node.places[index : index + 1] = [place]
        return
    # A class's name may hold dots itself.
    spans = ((node.find(".".join(steps[:length])), length) for length in range(len(steps), 0, -1))
    key, length = next(((key, length) for key, length in spans if key), (steps[0], 1))
    if length < len(steps):
        if node.get(key) is None:
            node.put(key, Map(place), place)
        _descend(node[key], steps[length - 1 :], value, place, budget)
    elif value is not None:
        node.put(key, adopt(value, place, budget), place)
    elif key in node:
        del node[key]
    else:
        raise place.error(f"there is no key {quote(key)} to remove", suggest(key, node))


def _descend(child: Any, steps: list[str], value: Any, place: Place, budget: Budget) -> None:
    if not isinstance(child, Map | Seq):
        raise place.error(f"{quote(steps[0])} has no keys below it", "set its whole value")
    _set(child, steps[1:], value, place, budget)


def _indexes(node: Seq, step: str, place: Place) -> list[int]:
    """The index just past the end appends."""
    if step == "*":
        return list(range(len(node)))
    if not re.fullmatch(r"-?[0-9]{1,9}", step) or not -len(node) <= int(step) <= len(node):
        cause = f"{quote(step)} is not an index of this list of {len(node)}"
        raise place.error(cause, f"use 0 to {len(node) - 1}, or * for all")
    return [int(step) + len(node) if int(step) < 0 else int(step)]
