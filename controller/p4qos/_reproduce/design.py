"""An experiment as its `experiments.yaml` gives it: a scenario, what varies, and the claims.

docs/reproduce.md describes the format.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from p4qos._known_targets import SIM, Clock, Venue
from p4qos._policy.load import load_scenario
from p4qos._policy.reading import files
from p4qos._policy.reading.overrides import set_value
from p4qos._policy.reading.tree import Budget, Place, adopt, locate, plain

Form = Literal["full", "reduced", "quick"]
Value = str | int | float
Point = dict[str, Value]

_TCP_KINDS = ("tcp", "web", "telnet")


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Claim(_Part):
    """Without a goal it is only reported."""

    says: str
    paper: str = ""
    of: str | list[str]
    near: Value | None = None
    within: Value = "10%"
    least: Value | None = None
    most: Value | None = None
    over: Value | None = None
    under: Value | None = None
    trend: Literal["rises", "falls"] | None = None
    at: list[Value] | None = None
    points: str = "100%"
    cause: str = ""


class Design(_Part):
    title: str
    covers: tuple[str, ...] = ()
    scale: Literal["full", "reduced"] = "full"
    targets: tuple[str, ...] = ("sim", "embedded", "bmv2")
    clock: Clock | None = None
    notes: tuple[str, ...] = ()
    scenario: str | dict[str, Any]
    set: dict[str, Any] = {}
    values: Point = {}
    sweep: dict[str, list[Value]] = {}
    cases: dict[str, dict[str, Any]] = {"p4qos": {}}
    seeds: int = Field(1, ge=1)
    packets: bool = False
    reduced: dict[str, Any] = {}
    quick: dict[str, Any] = {}
    claims: list[Claim]
    plots: dict[str, dict[str, str]] = {}

    def points(self, form: Form) -> list[Point]:
        """The values at each step of the sweep. A smaller form has only its two ends."""
        steps = [dict(zip(self.sweep, step, strict=True)) for step in zip(*self.sweep.values(), strict=True)]
        if form != "full" and len(steps) > 2:
            steps = [steps[0], steps[-1]]
        return [self.values | step for step in steps or [{}]]

    def x_of(self, point: Point) -> Value:
        return point[next(iter(self.sweep))] if self.sweep else ""

    def seeds_in(self, form: Form) -> range:
        return range(1, 1 + (self.seeds if form == "full" else 1))

    def grid(self, form: Form) -> Iterator[tuple[Point, str, int]]:
        return itertools.product(self.points(form), self.cases, self.seeds_in(form))

    def document(self, point: Point, case: str, form: Form, venue: Venue) -> dict[str, Any]:
        """The scenario of one run, with its sources still under their names."""
        smaller = {"full": {}, "reduced": self.reduced, "quick": self.reduced | self.quick}[form]
        root = adopt(
            _shipped(self.scenario) if isinstance(self.scenario, str) else self.scenario, Place(), Budget()
        )
        values = dict(point)
        for key, value in (*self.set.items(), *smaller.items(), *self.cases[case].items()):
            if key.startswith("$"):
                values[key[1:]] = value
            else:
                set_value(root, key, value, Place())
        document: dict[str, Any] = filled(plain(root), values)
        for source in document["traffic"].values():
            if source["kind"] in _TCP_KINDS:
                source.setdefault("cc", "newreno" if venue.target == SIM.name else "reno")
        return document


@cache
def _shipped(name: str) -> dict[str, Any]:
    """Its sources are named by their positions."""
    document = load_scenario(files.shipped_files("scenario")[name]).document
    return document | {"traffic": {str(index): each for index, each in enumerate(document["traffic"])}}


class Paper(_Part):
    title: str
    notes: tuple[str, ...] = ()
    only_by_name: bool = False
    parts: Any = None  # a place for anchors
    experiments: dict[str, Design]


def filled(value: Any, values: Point) -> Any:
    """With each `$name` replaced. A text that is nothing else takes the value's type."""
    if isinstance(value, dict):
        return {key: filled(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, values) for item in value]
    if isinstance(value, str):
        return (
            values[value[1:]]
            if value[:1] == "$" and value[1:] in values
            else Template(value).substitute(values)
        )
    return value


def read_paper(path: Path) -> Paper:
    tree = files.read(path)
    try:
        return Paper.model_validate(plain(tree))
    except ValidationError as error:
        first = error.errors()[0]
        place = locate(tree, first["loc"], Place(str(path)))
        raise place.error(first["msg"], "docs/reproduce.md has the format") from None
