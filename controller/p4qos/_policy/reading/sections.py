"""Ties pydantic to the tree: forgiving keys, values read by our parsers, errors with their line."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, model_validator
from pydantic_core import core_schema

from p4qos._errors import InputError
from p4qos._policy.reading.parser import doubled
from p4qos._policy.reading.tree import Map, Place, Problem, fold, locate, quote, suggest


@dataclass(frozen=True, eq=False)
class Value:
    """In `Annotated`: how a value is read, what the manual calls it, and its JSON Schema."""

    title: str
    read: Callable[[Any], Any]
    schema: Mapping[str, Any]

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> core_schema.CoreSchema:
        read = self.read
        return core_schema.no_info_plain_validator_function(lambda value: read(value))

    def __get_pydantic_json_schema__(self, _schema: Any, _handler: Any) -> dict[str, Any]:
        return {"title": self.title, **self.schema}


def key(description: str, default: Any = None, *, name: str | None = None) -> Any:
    """A key of a section. The default is written as a user would write it; `...` means required."""
    return Field(default, alias=name, description=description, validate_default=default is not None)


class Section(BaseModel):
    """A mapping with known keys. Validating one respells the keys of its Map as the manual spells them."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    example: ClassVar[str]
    #: Other words for a key. They are suggested, not accepted.
    synonyms: ClassVar[Mapping[str, str]] = {}
    #: Words that no key means the same as, and what to do in their place.
    advice: ClassVar[Mapping[str, str]] = {}

    _source: Map = PrivateAttr()

    @classmethod
    def read(cls, node: Any, place: Place) -> Self:
        if not isinstance(node, Map):
            problem = cls._not_a_mapping(node)
            raise place.error(problem.cause, problem.fix)
        return cls.model_validate(node)

    @classmethod
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @property
    def source(self) -> Map:
        return self._source

    def place(self, *steps: str | int) -> Place:
        return locate(self._source, steps, self._source.place)

    @model_validator(mode="wrap")
    @classmethod
    def _from_tree(cls, node: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(node, Map):
            raise cls._not_a_mapping(node)
        if isinstance(node.checked, cls):
            return node.checked
        cls._respell(node)
        try:
            section = validate({name: value for name, value in node.items() if value is not None})
        except ValidationError as failure:
            raise cls._explain(failure, node) from None
        section._source = node
        node.checked = section
        return section

    @classmethod
    def _not_a_mapping(cls, node: Any) -> Problem:
        found = "a list" if isinstance(node, list) else "nothing" if node is None else quote(node)
        if isinstance(node, str) and re.match(r"\w+:\S", node):
            return Problem(f"expected keys and values, found {found}", "put a space after each colon")
        return Problem(f"expected keys and values, found {found}", f"write it like {cls.example}")

    @classmethod
    def _respell(cls, node: Map) -> None:
        known = cls.key_names()
        if all(name in known for name in node):
            return
        spelling = {fold(name): name for name in known}
        written = [(name, value, node.places[name]) for name, value in node.items()]
        node.clear()
        for name, value, place in written:
            proper = spelling.get(fold(name))
            if proper is None:
                where = place._replace(path=node.place.path)
                raise where.error(f"unknown key {quote(name)}", cls._fix_for(name, value))
            if proper in node:
                raise doubled(node.places[proper], place)
            node.put(proper, value, place)

    @classmethod
    def _fix_for(cls, name: str, value: Any) -> str:
        if synonym := cls.synonyms.get(fold(name)):
            return f"did you mean {synonym!r}?"
        if advice := cls.advice.get(fold(name)):
            return advice
        if value == {} and re.match(r"[A-Za-z_]+\s*[:=]", name):
            return "write `key: value`, with a space after the colon"
        fix = suggest(name, cls.key_names())
        if value == {} and not fix.startswith("did you"):
            return "inside { }, a comma starts a new key: put a list in [ ], and write decimals with a point"
        return fix

    @classmethod
    def _explain(cls, failure: ValidationError, node: Map) -> InputError:
        errors = []
        for found in failure.errors(include_url=False, include_input=False):
            steps = list(found["loc"])
            problem = found.get("ctx", {}).get("error")
            if found["type"] == "missing":
                problem = Problem(f"`{steps.pop()}` is missing", f"add it, as in {cls.example}")
            elif not isinstance(problem, Problem):
                problem = Problem(found["msg"], f"write it like {cls.example}")
            if problem.at is not None:
                steps.append(problem.at)
            errors.append(locate(node, steps, node.place).error(problem.cause, problem.fix))
        return min(errors, key=lambda error: error.line or 0)
