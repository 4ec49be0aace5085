"""The kinds of value that the formats share, each with its range."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator

from p4qos._policy.reading import header_fields, units
from p4qos._policy.reading.sections import Value
from p4qos._policy.reading.tree import Problem, as_text, fold, quote, suggest

Item = TypeVar("Item")
Key = TypeVar("Key", str, int)

FORMAT = 1
MAX_RATE_BPS = 400e9
MAX_NAME_LENGTH = 64

SCALAR = {"type": ["string", "number"]}
# Only zero goes without a unit.
QUANTITY = {"type": ["string", "integer"], "pattern": r"^0$|[0-9].*[^0-9.\s]", "minimum": 0, "maximum": 0}


def bounded(
    title: str,
    read: Callable[[Any], float],
    show: Callable[[float], str],
    low: float,
    high: float,
    schema: dict[str, Any] = QUANTITY,
) -> Value:
    span = f"{show(low)} to {show(high)}"

    def read_within(value: Any) -> float:
        amount = read(value)
        if not low <= amount <= high:
            raise Problem(f"{quote(value)} is out of range", f"use {span}")
        return amount

    return Value(f"{title}, {span}", read_within, schema)


def rate(low_bps: float, high_bps: float = MAX_RATE_BPS) -> Value:
    return bounded("rate", units.rate_bps, units.show_rate, low_bps, high_bps)


class ClassRate(NamedTuple):
    """A rate, or a part of the port's link."""

    amount: float
    is_part: bool

    def on(self, link_bps: float) -> float:
        return self.amount * link_bps if self.is_part else self.amount


def _class_rate(value: Any) -> ClassRate:
    if units.split(value, "5Mbit or 25%")[1].lower() in units.PERCENT:
        return ClassRate(PERCENTAGE.read(value), is_part=True)
    return ClassRate(rate(0).read(value), is_part=False)


def time(low_s: float, high_s: float) -> Value:
    return bounded("time", units.time_s, units.show_time, low_s, high_s)


def number(low: float, high: float) -> Value:
    return bounded("number", units.number, units.show_number, low, high, SCALAR)


def count(low: int, high: int) -> Value:
    schema = {"type": ["integer", "string"], "minimum": low, "maximum": high}
    return bounded("integer", header_fields.integer, units.show_number, low, high, schema)


def choice(*options: str) -> Value:
    spelling = {fold(option): option for option in options}

    def read(value: Any) -> str:
        # A YAML 1.1 tool turns `off` into false.
        text = "off" if value is False and "off" in options else as_text(value)
        if fold(text) not in spelling:
            raise Problem(f"{quote(text)} is not one of {', '.join(options)}", suggest(text, options))
        return spelling[fold(text)]

    return Value(", ".join(f"`{option}`" for option in options), read, {"enum": list(options)})


def items(value: Any, read: Callable[[Any], Item]) -> Iterator[Item]:
    """Each entry of a list, or the one value that stands in place of a list."""
    listed = value if isinstance(value, list) else [value]
    return entries(dict(enumerate(listed)), lambda _, entry: read(entry))


def entries(value: dict[Key, Any], read: Callable[[Key, Any], Item]) -> Iterator[Item]:
    for written, entry in value.items():
        try:
            yield read(written, entry)
        except Problem as problem:
            raise Problem(problem.cause, problem.fix, at=written) from None


def listed(what: str, limit: int) -> BeforeValidator:
    """A list of sections. One section may stand without the list."""

    def read(value: Any) -> list[Any]:
        found = value if isinstance(value, list) else [] if value == {} else [value]
        if not found:
            raise Problem(f"has no {what}", "add one, or remove the key")
        if len(found) > limit:
            raise Problem(f"{len(found)} entries are more than the limit of {limit}", "join some", at=limit)
        return found

    return BeforeValidator(read)


def name(value: Any) -> str:
    text = unicodedata.normalize("NFC", as_text(value))
    if not 0 < len(text) <= MAX_NAME_LENGTH or not text.replace("\u200d", "").isprintable():
        raise Problem(f"{quote(text)} cannot be a name", f"use 1 to {MAX_NAME_LENGTH} printable characters")
    return text


def flag(value: Any) -> bool:
    text = as_text(value).lower()
    if text not in ("true", "yes", "on", "y", "1", "false", "no", "off", "n", "0"):
        raise Problem(f"{quote(value)} is neither true nor false", "write true or false")
    return text in ("true", "yes", "on", "y", "1")


def _sent_ecn(value: Any) -> bool | Literal["ect1"]:
    try:
        return flag(value)
    except Problem as problem:
        code = "".join(filter(str.isalnum, as_text(value).lower()))
        if code not in ("notect", "ect0", "ect1"):
            raise Problem(problem.cause, "write true, false, or ect1 for L4S") from None
        return "ect1" if code == "ect1" else code == "ect0"


def _format(value: Any) -> int:
    if as_text(value) not in (str(FORMAT), f"{FORMAT}.0"):
        raise Problem(f"format {quote(value)} is not known", f"write `format: {FORMAT}`, or update p4qos")
    return FORMAT


def _thresholds(value: Any) -> tuple[float, float]:
    if not isinstance(value, list) or len(value) != 2:
        raise Problem("takes two shares of the buffer", "write it like [20%, 40%]")
    low, high = items(value, PERCENTAGE.read)
    if low > high or not high:
        raise Problem("the second threshold is zero, or under the first", "write it like [20%, 40%]")
    return low, high


PERCENTAGE = bounded("percentage", units.fraction, units.show_fraction, 0, 1)

Percentage = Annotated[float, PERCENTAGE]
RateOrPart = Annotated[ClassRate, Value("rate, or percentage of the link", _class_rate, QUANTITY)]
Probability = Annotated[
    float, bounded("number", partial(units.fraction, bare=True), units.show_number, 1e-6, 1, SCALAR)
]
Flag = Annotated[bool, Value("`true`, `false`", flag, {"type": ["boolean", "string"]})]
SentEcn = Annotated[
    bool | Literal["ect1"], Value("`true`, `false`, `ect1`", _sent_ecn, {"type": ["boolean", "string"]})
]
Name = Annotated[str, Value("name", name, {"type": ["string", "number", "boolean"]})]
Text = Annotated[str, Value("text", as_text, SCALAR)]
Remark = Annotated[Any, Value("text", lambda value: value, {})]
Format = Annotated[int, Value(f"`{FORMAT}`", _format, {"const": FORMAT})]
Dscp = Annotated[int, Value("DSCP", header_fields.dscp, SCALAR)]
_PAIR = {"type": "array", "items": QUANTITY, "minItems": 2, "maxItems": 2}
Thresholds = Annotated[tuple[float, float], Value("two percentages of the buffer", _thresholds, _PAIR)]
