"""Expands a policy's matches into the ternary rules of the two classifier tables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from p4qos._errors import InputError
from p4qos._policy.fields import FLAGS, KEYS, Field, tested
from p4qos._policy.model import Match, Policy, TrafficClass
from p4qos._policy.ranges import Family, Ternary, prefixes

MAX_RULES = 2048  # in each family's table

Fields = tuple[tuple[str, Ternary], ...]

_FAMILIES: tuple[Family, ...] = (4, 6)
_SET: Ternary = (1, 1)
_DSCP_MASK = 0x3F
_BASIC = tuple(field for field in KEYS if field.is_basic)


@dataclass(frozen=True)
class Rule:
    family: Family  # the table for family 4 also sees frames that are not IP
    fields: Fields  # wildcards are left out
    class_index: int
    precedence: int  # position in the class's `precedences`; 0 for any other DSCP
    origin: str


def field_widths(family: Family, fields: Iterable[Field] = _BASIC) -> dict[str, int]:
    """The keys that one family's table needs for these fields, with their widths in bits."""
    widths = {}
    for field in fields:
        if field.header in FLAGS:
            widths[FLAGS[field.header]] = 1
        widths[field.name] = field.width(family)
    return widths


def is_wide(rules: Iterable[Rule]) -> bool:
    """Whether they test a field that only the wide tables have."""
    basic = field_widths(4)
    return any(name not in basic for rule in rules for name, _ in rule.fields)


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
    fields = tested(match)
    headers = {field.header for field in fields}
    if "inner_ports" in headers:
        headers.add("inner_ip")
    flags = tuple((flag, _SET) for header, flag in FLAGS.items() if header in headers)
    has_inner_address = any(field.is_inner and not field.bits for field in fields)
    for inner in _FAMILIES if has_inner_address else (family,):
        version = (("inner_is_ipv6", (int(inner == 6), 1)),) if has_inner_address else ()
        columns = []  # one is empty if its addresses are all of the other family
        for field in fields:
            own = inner if field.is_inner else family
            covering = prefixes(field.ranges(match, own), field.width(own))
            # One field with more prefixes than the table has rules overflows it already.
            columns.append([(field.name, prefix) for prefix in islice(covering, MAX_RULES + 1)])
        for row in product(*columns):
            yield flags + version + tuple((name, (value, mask)) for name, (value, mask) in row if mask)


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
