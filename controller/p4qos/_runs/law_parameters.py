"""Turns what stands under a policy's `law` into keyword arguments for a law of the user's own."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from p4qos._policy.formats import values
from p4qos._policy.model import Policy
from p4qos._policy.reading import units
from p4qos._policy.reading.tree import Place, Problem, as_text, fold, quote, suggest

_UNITS: dict[str, Callable[[Any], float]] = {
    "_s": units.time_s,
    "_bps": units.rate_bps,
    "_bytes": partial(units.size_bytes, bare=True),
}


class Parameters:
    """The named parameters that follow the policy in a law's constructor.

    One whose name ends in a unit is also known without it: `target: 5ms` is `target_s=0.005`.
    """

    def __init__(self, law: Callable[..., object]) -> None:
        self._own = {
            each.name: each
            for each in list(inspect.signature(law).parameters.values())[1:]
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        }
        self._by_key = {fold(spell(name)): name for spell in (_short, str) for name in self._own}

    def arguments(self, policy: Policy) -> dict[str, Any]:
        """What this law does not know is left out, since it may be meant for another."""
        found: dict[str, Any] = {}
        for key, value, place in _written(policy):
            if (name := self._by_key.get(fold(key))) is None:
                continue
            if name in found:
                raise place.error(f"the law's {name} is given twice", "keep one of the two spellings")
            try:
                found[name] = _read(value, self._own[name], names_unit=fold(key) == fold(name))
            except Problem as problem:
                raise place.error(problem.cause, problem.fix) from None
        for name, each in self._own.items():
            if each.default is each.empty and name not in found:
                fix = f"write `law: {{{_short(name)}: ...}}` in the policy, or give it a default"
                raise Place().error(f"the law needs its parameter {name}", fix)
        return found


def check(laws: Sequence[Parameters], policies: Iterable[Policy]) -> None:
    """Each parameter must be known to one of the laws, and suit all that know it."""
    everywhere = (each for policy in policies for each in (policy, *dict(policy.ports).values()))
    for policy in {each._law: each for each in everywhere}.values():
        for key, _, place in _written(policy):
            if not any(fold(key) in law._by_key for law in laws):
                known = dict.fromkeys(_short(name) for law in laws for name in law._own)
                fix = suggest(key, known) if known else "name it in the law's __init__, after the policy"
                raise place.error(f"the law has no parameter {quote(key)}", fix)
        for law in laws:
            law.arguments(policy)


def _written(policy: Policy) -> Iterator[tuple[str, Any, Place]]:
    for (key, text), place in zip(policy._law, policy._law_places, strict=True):
        yield key, json.loads(text), place


def _short(name: str) -> str:
    return next((name.removesuffix(unit) for unit in _UNITS if name.endswith(unit)), name)


def _read(value: Any, parameter: inspect.Parameter, *, names_unit: bool) -> Any:
    kind = _kind(parameter)
    if isinstance(value, list | dict) and kind is None:
        read = partial(_read, parameter=parameter, names_unit=names_unit)
        return list(map(read, value)) if isinstance(value, list) else {k: read(v) for k, v in value.items()}
    if kind == "bool":
        return values.flag(value)
    if kind == "str":
        return as_text(value)
    unit = next((read for suffix, read in _UNITS.items() if parameter.name.endswith(suffix)), None)
    if unit and not (names_unit and _is_number(value)):
        value = unit(value)
    if kind is None and not _is_number(value):
        return value
    number = _number(value)
    if kind == "int" and number % 1:
        raise Problem(f"{quote(value)} is not a whole number", "write it like 3")
    return int(number) if kind == "int" else number


def _kind(parameter: inspect.Parameter) -> str | None:
    """By its annotation, or else its default. A default of 1 does not rule out 0.5."""
    if parameter.annotation is parameter.empty:
        name = type(parameter.default).__name__.replace("int", "float")
    else:
        name = re.sub(r"<class '|'>| \| None", "", str(parameter.annotation))
    return name if name in ("bool", "str", "int", "float") else None


def _number(value: Any) -> float:
    text = as_text(value)
    if type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    return -units.number(text[1:]) if text.startswith(("-", "\u2212")) else units.number(text)


def _is_number(value: Any) -> bool:
    try:
        _number(value)
    except Problem:
        return False
    return True
