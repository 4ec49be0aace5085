"""Finds the document that a path or a shipped name stands for, and reads it into a tree."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from p4qos._errors import InputError
from p4qos._policy.reading.parser import parse
from p4qos._policy.reading.text import MAX_FILE_BYTES, read_text, too_large
from p4qos._policy.reading.tree import Budget, Place, adopt, nearest, quote
from p4qos._resources import shipped

Kind = Literal["policy", "scenario", "topology"]

MAX_SUMMARY_BYTES = 16_000_000

_FOLDERS = {"policy": "policies", "scenario": "scenarios", "topology": "networks"}


def shipped_files(kind: Kind) -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped(f"topologies/{_FOLDERS[kind]}").glob("*.yaml"))}


def existing_file(name: str, place: Place) -> Path | None:
    """The file that `name` means at this place. A folder is none; a pipe is one."""
    for spelling in (name, name.replace("\\", "/")):
        with suppress(OSError, RuntimeError):  # a name that no file could have
            path = place.folder / (Path(spelling).expanduser() if spelling.startswith("~/") else spelling)
            if path.exists() and not path.is_dir():
                return path
    return None


def data_file(name: str, place: Place) -> Path:
    """Its whole path, which means the same in a summary as in the scenario."""
    path = existing_file(name, place)
    if path is None:
        raise place.error(f"there is no file {quote(name)}", "give its path, relative to the scenario")
    return path.resolve()


def find(name: str, place: Place, *kinds: Kind) -> Path:
    """A file of that name, or else the shipped document."""
    if path := existing_file(name, place):
        return path
    known = {stem: path for kind in reversed(kinds) for stem, path in shipped_files(kind).items()}
    if name.casefold() in known:
        return known[name.casefold()]
    if "scenario" in kinds and (summary := existing_file(f"{name}/summary.json", place)):
        return summary
    what, fix = " or ".join(kinds), _fix(name, place, known)
    if place == Place():
        raise InputError(f"there is no such file or shipped {what}", fix=fix, file=name)
    raise place.error(f"there is no file or shipped {what} {quote(name)}", fix)


def _fix(name: str, place: Place, known: dict[str, Path]) -> str:
    written = Path(name)
    try:
        beside = {
            path.stem: path.name
            for path in (place.folder / written.parent).iterdir()
            if path.suffix in (".yaml", ".yml", ".json")
        }
    except (OSError, ValueError):
        beside = {}
    if close := nearest(written.stem, list(beside)[:1000]):
        return f"did you mean {str(written.parent / beside[close])!r}?"
    if close := nearest(written.stem, known):
        return f"did you mean {close!r}?"
    relative = ", relative to the file that names it" if place.line else ""
    return f"give a file's path{relative}, or one of {', '.join(sorted(known))}"


def read(path: Path) -> Any:
    """The tree of a document. Of a run's summary, that is the scenario inside it."""
    place = Place(str(path), folder=path.parent)
    text = read_text(path, MAX_SUMMARY_BYTES)
    if text.lstrip().startswith("{") and '"scenario"' in text:
        try:
            summary = json.loads(text)
        except (ValueError, RecursionError):
            summary = None  # the YAML parser will say where
        if is_summary(summary):
            return adopt(summary["scenario"], place, Budget())
    if len(text) > MAX_FILE_BYTES:
        raise too_large(str(path), MAX_FILE_BYTES)
    return parse(text, place)


def is_summary(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("scenario"), dict)
