"""Expands a policy's matches into the ternary rules of the two classifier tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from p4qos._errors import InputError
from p4qos._policy.fields import FLAGS, KEYS
from p4qos._policy.model import Match, Policy, TrafficClass
from p4qos._policy.ranges import Family, Ternary, prefixes

MAX_RULES = 2048  # in each family's table

Fields = tuple[tuple[str, Ternary], ...]

_FAMILIES: tuple[Family, ...] = (4, 6)
_SET: Ternary = (1, 1)
_DSCP_MASK = 0x3F


@dataclass(frozen=True)
class Rule:
    family: Family  # the table for family 4 also sees frames that are not IP
    fields: Fields  # wildcards are left out
    class_index: int
    precedence: int  # position in the class's `precedences`; 0 for any other DSCP
    origin: str


def field_widths(family: Family) -> dict[str, int]:
    """The keys of one family's table, with their widths in bits."""
    return dict.fromkeys(FLAGS.values(), 1) | {field.name: field.width(family) for field in KEYS}


def expand(policy: Policy) -> list[Rule]:
    """The rules of family 4 and then of family 6. Within a family the first that matches wins."""
    rules: list[Rule] = []
    for family in _FAMILIES:
        table = list(islice(_table(policy, family), MAX_RULES + 1))
        if len(table) > MAX_RULES:
            raise _too_many(policy, table)
        rules += table
    return rules


def _table(policy: Policy, family: Family) -> Iterator[Rule]:
    entries = [(index, match) for index, each in enumerate(policy.classes) for match in each.matches]
    entries += [
        (index, Match(origin=each.origin)) for index, each in enumerate(policy.classes) if each.default
    ]
    for index, match in entries:
        for fields in _cross_product(match, family):
            for refined, precedence in _by_precedence(fields, policy.classes[index]):
                yield Rule(family, refined, index, precedence, match.origin)


def _cross_product(match: Match, family: Family) -> Iterator[Fields]:
    tested = [field for field in KEYS if getattr(match, field.name)]
    flags = tuple(
        (flag, _SET) for header, flag in FLAGS.items() if any(each.header == header for each in tested)
    )
    columns = []  # one is empty if its addresses are all of the other family
    for field in tested:
        covering = prefixes(field.ranges(match, family), field.width(family))
        # One field with more prefixes than the table has rules overflows it already.
        columns.append([(field.name, prefix) for prefix in islice(covering, MAX_RULES + 1)])
    for row in product(*columns):
        yield flags + tuple((name, (value, mask)) for name, (value, mask) in row if mask)


def _by_precedence(fields: Fields, traffic_class: TrafficClass) -> Iterator[tuple[Fields, int]]:
    value, mask = dict(fields).get("dscp", (0, 0))
    for position, precedence in enumerate(traffic_class.precedences):
        if position and precedence.dscp & mask == value:
            narrowed = {"is_ip": _SET} | dict(fields) | {"dscp": (precedence.dscp, _DSCP_MASK)}
            yield tuple(narrowed.items()), position
            if mask == _DSCP_MASK:
                return
    yield fields, 0


def _too_many(policy: Policy, table: list[Rule]) -> InputError:
    last = table[MAX_RULES - 1]
    file, _, line = last.origin.rpartition(":")
    return InputError(
        f"the matches need more than the {MAX_RULES} rules of the IPv{last.family} table, "
        f"which is full at class {policy.names[last.class_index]!r}",
        fix="a match takes the product of its fields' prefixes: shorten its lists, "
        "or align ranges to powers of two (1024-2047 is one prefix, 1000-2000 is eight)",
        file=file if line.isdecimal() else last.origin,
        line=int(line) if line.isdecimal() else None,
    )
