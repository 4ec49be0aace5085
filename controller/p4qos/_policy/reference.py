"""Makes the JSON Schemas and the manual's key tables from the formats.

`python -m p4qos._policy.reference docs` brings them up to date.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from p4qos._policy import model
from p4qos._policy.formats import policy, scenario, topology
from p4qos._policy.reading import columns, files, parser, text, tree
from p4qos._policy.reading.sections import Section
from p4qos._policy.resolve.policy import MAX_BUFFER_BYTES, MAX_CLASSIFIERS, MAX_RULES_OF_ALL_PORTS
from p4qos._policy.resolve.source import KIND_KEYS
from p4qos._policy.rules import MAX_RULES

_ROOTS: dict[str, type[Section]] = {
    "policy": policy.PolicySection,
    "scenario": scenario.ScenarioSection,
    "topology": topology.TopologySection,
}
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)

_Json = dict[str, Any]


def schema(kind: str) -> _Json:
    """The schema describes the manual's spelling of keys. Values are checked in full only by `check`."""
    found = _ROOTS[kind].model_json_schema(by_alias=True)
    definitions = found.pop("$defs")
    for name, section in {**definitions, _ROOTS[kind].__name__: found}.items():
        _add_short_forms(name, section["properties"])
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return head | found | {"title": f"p4qos {kind}", "$defs": definitions}


def _add_short_forms(section: str, keys: _Json) -> None:
    """What the readers accept besides the form that pydantic sees."""

    def also(name: str, *forms: _Json) -> None:
        own = keys[name]
        notes = {note: own.pop(note) for note in ("title", "description", "default") if note in own}
        keys[name] = notes | {"anyOf": [*own.get("anyOf", [own]), *forms]}

    if section == "ClassSection":
        also("match", {"$ref": "#/$defs/MatchSection"})
    elif section == "PolicySection":
        keys["classes"]["maxProperties"] = model.MAX_CLASSES
        keys["classes"]["additionalProperties"] = {
            "anyOf": [keys["classes"]["additionalProperties"], {"type": "null"}]
        }
    elif section == "ScenarioSection":
        also("policy", {"type": "string"})
        also("topology", {"type": "string"})
        also("traffic", {"$ref": "#/$defs/SourceSection"})
        also("changes", {"$ref": "#/$defs/ChangeSection"})
        also("trace", {"$ref": "#/$defs/TraceSection"}, {"type": "string"})
    elif section == "SourceSection":
        also("flow_sizes", {"type": "string"})
    elif section == "TopologySection":
        also("hosts", {"type": "array", "items": {"type": "string"}})
        cable = keys["links"]["items"]
        keys["links"]["items"] = {"anyOf": [cable, {"type": "array", "minItems": 2, "maxItems": 2}]}
        also("links", cable)


def _key_table(name: str) -> Iterator[str]:
    whole = schema("scenario")
    section = whole if name == "Scenario" else whole["$defs"][f"{name}Section"]
    yield "| Key | Value | Default | Meaning |"
    yield "|---|---|---|---|"
    for key, spec in section["properties"].items():
        form = spec.get("anyOf", [spec])[0]
        nested = "$ref" in json.dumps(form)
        value = ("list" if form.get("type") == "array" else "mapping") if nested else form["title"]
        default = spec.get("default")
        shown = (
            "required" if key in section.get("required", ()) else "" if default is None else _written(default)
        )
        yield f"| `{key}` | {value} | {shown} | {spec['description']} |"


def _written(value: Any) -> str:
    return "`" + json.dumps(value).replace('"', "") + "`"


def _kind_table() -> Iterator[str]:
    yield "| Kind | Needs | May have |"
    yield "|---|---|---|"
    for kind, groups in KIND_KEYS.items():
        yield f"| `{kind}` | " + " | ".join(", ".join(f"`{key}`" for key in keys) for keys in groups) + " |"


def _limit_table() -> Iterator[str]:
    limits = {
        "A file; a run's summary": f"{text.MAX_FILE_BYTES / 1e6:g} MB; {files.MAX_SUMMARY_BYTES / 1e6:g} MB",
        "A trace, or a file of flow sizes": f"{columns.MAX_DATA_BYTES / 1e6:g} MB",
        "Values in a file, aliases expanded": f"{tree.MAX_VALUES:,}",
        "Nesting; aliases": f"{tree.MAX_DEPTH} levels; {parser.MAX_ALIASES:,}",
        "Classes at a port; precedences in a class": f"{model.MAX_CLASSES}; {model.MAX_PRECEDENCES}",
        "Rules for each IP version: of a port; of all ports": f"{MAX_RULES:,}; {MAX_RULES_OF_ALL_PORTS:,}",
        "Buffer": f"one full frame to {MAX_BUFFER_BYTES / 1e9:g} GB",
        "Factor of a ratio": f"1/{policy.MAX_RATIO} to {policy.MAX_RATIO}",
        "Entries under `ports`; different sets of matches": f"{policy.MAX_PORT_OVERRIDES}; {MAX_CLASSIFIERS}",
        "Sources; changes, with a trace's": f"{scenario.MAX_SOURCES:,}; {scenario.MAX_CHANGES:,}",
        "Flows; of those, closed-loop": f"{scenario.MAX_FLOWS:,}; {scenario.MAX_CLOSED_LOOP_FLOWS:,}",
        "Hosts; switches; links": f"{topology.MAX_HOSTS}; {topology.MAX_SWITCHES}; {topology.MAX_LINKS:,}",
        "Ports of a switch in a topology": f"{topology.MAX_PORT}",
    }
    yield "| What | Limit |"
    yield "|---|---|"
    yield from (f"| {what} | {limit} |" for what, limit in limits.items())


def _fill(block: re.Match[str]) -> str:
    special = {"kinds": _kind_table, "limits": _limit_table}
    rows = special[block[2]]() if block[2] in special else _key_table(block[2])
    return block[1] + "".join(f"{row}\n" for row in rows) + block[3]


def generated(docs: Path) -> dict[Path, str]:
    """What each generated file in the manual's folder should hold."""
    schemas = {
        docs / "schemas" / f"{kind}.schema.json": json.dumps(schema(kind), indent=2) + "\n" for kind in _ROOTS
    }
    pages = (docs / "policy.md", docs / "scenario.md")
    return schemas | {page: _BLOCK.sub(_fill, page.read_text(encoding="utf-8")) for page in pages}


if __name__ == "__main__":
    for path, content in generated(Path(sys.argv[1])).items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8")
