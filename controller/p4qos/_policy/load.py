"""Loads policies, scenarios and topologies. Whatever is wrong with one raises an InputError.

Each function takes a path, the name of a shipped document, or the mapping itself.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from p4qos._errors import InputError
from p4qos._policy.formats.policy import PolicySection
from p4qos._policy.model import Policy
from p4qos._policy.reading import files
from p4qos._policy.reading.overrides import apply_override, key_of, outlasted, replaced
from p4qos._policy.reading.tree import Budget, Map, Place, adopt, fold, quote
from p4qos._policy.resolve.policy import resolve_policy

if TYPE_CHECKING:  # a command that reads only a policy starts sooner without the other two formats
    from p4qos._policy.scenario import Scenario, Topology

Document = str | os.PathLike[str] | Mapping[str, Any]

_SIGNS: dict[files.Kind, tuple[str, ...]] = {
    "scenario": ("policy", "traffic"),
    "policy": ("link", "classes"),
    "topology": ("hosts", "switches", "links"),
}


def load_policy(document: Document, overrides: Iterable[str] = ()) -> Policy:
    """Of a scenario or a run's summary, this takes the policy."""
    root = _open(document, "policy", "scenario")
    if _kind(root) == "scenario" and (key := root.find("policy")):
        _open_reference(root, key)
        root = _as_mapping(root[key], root.places[key], "policy")
    return _policy(root, overrides)


def load_scenario(document: Document, overrides: Iterable[str] = (), seed: int | None = None) -> Scenario:
    """The document may also be a run's summary. Each override is `KEY=VALUE`."""
    return _scenario(_open(document, "scenario"), overrides, seed)


def load_any(document: Document, overrides: Iterable[str] = ()) -> Policy | Scenario | Topology:
    """Whichever the document is, going by its keys."""
    root = _open(document, "scenario", "policy", "topology", likely="policy")
    if _kind(root) == "scenario":
        return _scenario(root, overrides, None)
    if _kind(root) == "topology":
        from p4qos._policy.formats.topology import TopologySection
        from p4qos._policy.resolve.topology import resolve_topology

        _take_as(root, "topology", overrides)
        return resolve_topology(TopologySection.read(root, root.place))
    return _policy(root, overrides)


def _policy(root: Map, overrides: Iterable[str]) -> Policy:
    _take_as(root, "policy", overrides := tuple(overrides))
    policy = resolve_policy(PolicySection.read(root, root.place))
    return replace(policy, notes=(*replaced(overrides), *policy.notes))


def _scenario(root: Map, overrides: Iterable[str], seed: int | None) -> Scenario:
    from p4qos._policy.formats.scenario import ScenarioSection, expand_file_names
    from p4qos._policy.resolve.scenario import resolve_scenario

    expand_file_names(root)  # so that an override can reach `trace.step`
    _take_as(root, "scenario", overrides := tuple(overrides))
    expand_file_names(root)
    if seed is not None:
        if ("seed",) in map(key_of, overrides) and root.get(root.find("seed") or "") not in (seed, None):
            raise InputError(f"--set seed=... is cancelled by --seed {seed}", fix="give one of the two")
        root.put(root.find("seed") or "seed", seed, Place("--seed"))
    name = root.find("name") or "name"
    if root.get(name) in (None, ""):
        root.put(name, Path(root.place.file).stem.strip() or "scenario", root.place)
    _open_reference(root, "policy")
    _open_reference(root, "topology")
    changes = root.get(root.find("changes") or "")
    for change in changes if isinstance(changes, list) else [changes]:
        if isinstance(change, Map) and isinstance(settings := change.get(change.find("set") or ""), Map):
            _open_reference(settings, "policy")
    scenario = resolve_scenario(ScenarioSection.read(root, root.place))
    later = [(change.at_s, key) for change in scenario.changes for key in change.settings]
    return replace(scenario, notes=(*replaced(overrides), *outlasted(overrides, later), *scenario.notes))


def _open(document: Document, *kinds: files.Kind, likely: files.Kind | None = None) -> Map:
    """Shipped names are tried in the order of `kinds`. Messages speak of the `likely` kind, or the first."""
    if isinstance(document, Mapping):
        place = Place()
        root = adopt(document["scenario"] if files.is_summary(document) else document, place, Budget())
    else:
        path = files.find(os.fspath(document), Place(), *kinds)
        place, root = Place(str(path), 1), files.read(path)
    return _as_mapping(root["scenario"] if files.is_summary(root) else root, place, likely or kinds[0])


def _open_reference(root: Map, written: str) -> None:
    """Replaces the name under `policy` or `topology` by the document that it names."""
    if fold(written) not in ("policy", "topology"):
        return
    kind: files.Kind = "policy" if fold(written) == "policy" else "topology"
    key = root.find(kind) or kind
    if kind == "topology" and root.get(key) is None:
        path = files.shipped_files(kind)["dumbbell"]
    elif isinstance(root.get(key), str):
        path = files.find(root[key], root.places[key], kind)
    else:
        return
    inner = _as_mapping(files.read(path), Place(str(path), 1), kind)
    _take_as(inner, kind)
    root.put(key, inner, inner.place)


def _as_mapping(root: Any, place: Place, kind: files.Kind) -> Map:
    keys = " and ".join(f"`{key}:`" for key in _SIGNS[kind][:2])
    if not isinstance(root, Map):
        found = "a list" if isinstance(root, list) else quote(root)
        raise place.error(
            f"expected the keys of a {kind}, found {found}", f"write {keys}, with a space after each colon"
        )
    if not root:
        raise place.error("the document is empty", f"a {kind} starts with {keys}")
    return root


def _kind(root: Map) -> files.Kind | None:
    """The kind of which the document has the most typical keys, unless that is a tie."""
    keys = {fold(key) for key in root}
    scores = {kind: len(keys.intersection(signs)) for kind, signs in _SIGNS.items()}
    best = [kind for kind, score in scores.items() if score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def _take_as(root: Map, kind: files.Kind, overrides: Iterable[str] = ()) -> None:
    """Refuses a document of another kind, and applies the overrides to one of this kind."""
    found = _kind(root)
    if found not in (kind, None):
        fix = f"give a {kind}" + (
            f", and name this file in it under `{found}:`" if kind == "scenario" else ""
        )
        raise root.place.error(f"this is a {found}, not a {kind}", fix)
    for override in overrides:
        apply_override(root, override, _open_reference if kind == "scenario" else None)
