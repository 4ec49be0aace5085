"""A document in memory: mappings, lists and scalars that remember where they were written."""

from __future__ import annotations

import numbers
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from p4qos._errors import InputError
from p4qos._policy.reading.slips import unlikeliness

MAX_DEPTH = 16
MAX_VALUES = 50_000  # with every alias expanded


class Problem(ValueError):
    """A value that cannot be used. Whoever knows its place turns this into an InputError."""

    def __init__(self, cause: str, fix: str, at: str | int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.at = at  # the key or index, inside the value, of the part at fault


class Place(NamedTuple):
    file: str = ""
    line: int | None = None
    path: str = ""  # "classes.voice.match"
    folder: Path = Path()  # what a file name written here is relative to

    def child(self, key: str | int, line: int | None = None) -> Place:
        step = shorten(str(key))
        return Place(self.file, line or self.line, f"{self.path}.{step}" if self.path else step, self.folder)

    def error(self, cause: str, fix: str) -> InputError:
        cause = f"{self.path}: {cause}" if self.path else cause
        return InputError(cause, fix=fix, file=self.file, line=self.line)

    def note(self, text: str) -> str:
        return f"{self}: {text}" if str(self) else text

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file or self.path


class Map(dict[str, Any]):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.places: dict[str, Place] = {}
        self.checked: object = None  # its validated section, which port overrides share

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key] = value
        self.places[key] = place

    def find(self, key: str) -> str | None:
        """The key as this mapping spells it."""
        return key if key in self else next((own for own in self if fold(own) == fold(key)), None)


class Seq(list[Any]):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self.places: list[Place] = []

    def add(self, value: Any, place: Place) -> None:
        self.append(value)
        self.places.append(place)


class Budget:
    """Stops a document that is too large or too deep before it costs much."""

    def __init__(self) -> None:
        self.values = 0

    def spend(self, place: Place, depth: int, value: object = None) -> None:
        # Text can be a list of its own, with commas, and an alias can repeat it.
        self.values += 1 + (value.count(",") + len(value) // 64 if isinstance(value, str) else 0)
        if depth > MAX_DEPTH:
            raise place._replace(path="").error(
                f"nested deeper than the limit of {MAX_DEPTH} levels",
                "check the brackets and the indentation",
            )
        if self.values > MAX_VALUES:
            raise place._replace(path="").error(
                f"the document holds more than the limit of {MAX_VALUES:,} values, aliases expanded",
                "write long lists as ranges or prefixes, and use fewer aliases",
            )


def adopt(value: Any, place: Place, budget: Budget, depth: int = 0) -> Any:
    """A tree of its own for plain Python data, or for another tree, whose places it keeps."""
    budget.spend(place, depth, value)
    if isinstance(value, Mapping):
        mapping = Map(place)
        for key, item in value.items():
            text = key if isinstance(key, str) else as_text(adopt(key, place, budget, depth + 1))
            inner = value.places[key] if isinstance(value, Map) else place.child(text)
            mapping.put(text, adopt(item, inner, budget, depth + 1), inner)
        return mapping
    if isinstance(value, list | tuple):
        items = Seq(place)
        for index, item in enumerate(value):
            inner = value.places[index] if isinstance(value, Seq) else place.child(index)
            items.add(adopt(item, inner, budget, depth + 1), inner)
        return items
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, numbers.Integral) and int(value).bit_length() <= 128:
        return int(value)
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise place.error(
        f"this {type(value).__name__} cannot be used", "give text, a number, a list or a mapping"
    )


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def locate(node: Any, steps: Iterable[str | int], place: Place) -> Place:
    """The place of the deepest of these steps that was written."""
    for step in steps:
        if isinstance(node, Map) and isinstance(step, str) and step in node:
            node, place = node[step], node.places[step]
        elif isinstance(node, Seq) and isinstance(step, int) and step < len(node):
            place, node = node.places[step], node[step]
    return place


def overlay(base: Map, changes: Map) -> Map:
    """`base` with `changes` on top, key by key. Null removes a key; a `match` or `precedences` goes whole."""
    merged = Map(changes.place)
    merged.update(base)
    merged.places.update(base.places)
    spelling = {fold(key): key for key in base}
    for key, value in changes.items():
        own = key if key in base else spelling.get(fold(key), key)
        if value is None:
            merged.pop(own, None)
            continue
        if isinstance(value, Map) and isinstance(base.get(own), Map) and own not in ("match", "precedences"):
            value = overlay(base[own], value)
        merged.put(own, value, changes.places[key])
    return merged


def fold(word: str) -> str:
    """What is left of a keyword without its letter case and separators."""
    return re.sub(r"[-_\s\u2010-\u2014]", "", unicodedata.normalize("NFKC", word)).casefold()


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The one name that `word` is a slip for."""
    written = fold(word[:100])
    ranks = {name: unlikeliness(written, fold(name), is_one_word=name.isalnum()) for name in known}
    best = min((rank for rank in ranks.values() if rank is not None), default=-1)
    close = [name for name, rank in ranks.items() if rank == best]
    return close[0] if len(close) == 1 else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A fix for a name that is not known."""
    names = list(known)
    if close := nearest(word, names):
        return f"did you mean {close!r}?"
    return (
        f"use one of {', '.join(names[:32])}" + (", ..." if len(names) > 32 else "") if names else "remove it"
    )


def shorten(text: str) -> str:
    """Text that is safe and short enough to stand in a message."""
    short = text if len(text) <= 64 else text[:60] + "..."
    return short if short.isprintable() else repr(short)[1:-1]


def quote(value: object) -> str:
    return f"'{shorten(str(value))}'"


def as_text(value: Any) -> str:
    """A scalar as it was written."""
    if value is None or value == {} or (isinstance(value, str) and not value.strip()):
        raise Problem("has no value", "write a value after the colon, or remove the key")
    if isinstance(value, dict | list):
        found = "a list" if isinstance(value, list) else "a mapping"
        raise Problem(f"takes a single value, not {found}", "write one value after the colon")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()
