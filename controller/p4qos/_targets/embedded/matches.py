"""Checks the key of a table entry, and converts it between P4Runtime's form and the executor's."""

from __future__ import annotations

from typing import NamedTuple

from finsy.proto import p4i, p4r

from p4qos._targets.embedded.encoding import decode
from p4qos._targets.embedded.refusal import invalid, unimplemented
from p4qos._targets.p4runtime.codec import octets

Value = int | tuple[int, int]

_Field = p4i.MatchField
_KINDS = {
    _Field.EXACT: "exact",
    _Field.LPM: "lpm",
    _Field.TERNARY: "ternary",
    _Field.RANGE: "range",
    _Field.OPTIONAL: "optional",
}
_NEED_PRIORITY = (_Field.TERNARY, _Field.RANGE, _Field.OPTIONAL)


class Key(NamedTuple):
    match: tuple[tuple[str, Value], ...]  # in the table's order, without wildcards
    priority: int


def _decode_field(field: p4i.MatchField, match: p4r.FieldMatch) -> Value:
    name, width, kind = field.name, field.bitwidth, _KINDS.get(field.match_type)
    ones = (1 << width) - 1
    if kind is None:
        raise unimplemented(f"the match kind of {name}")
    if match.WhichOneof("field_match_type") != kind:
        raise invalid(f"the match on {name} must be {kind}")
    if kind == "exact":
        return decode(match.exact.value, width, name)
    if kind == "optional":
        return decode(match.optional.value, width, name), ones
    if kind == "range":
        low, high = decode(match.range.low, width, name), decode(match.range.high, width, name)
        if low > high:
            raise invalid(f"the range of {name} ends before it starts")
        if (low, high) == (0, ones):
            raise invalid(f"{name} matches anything; leave it out")
        return low, high
    if kind == "lpm":
        value, extent = decode(match.lpm.value, width, name), match.lpm.prefix_len
        if not 0 <= extent <= width:
            raise invalid(f"the prefix of {name} must be from 1 to {width} bits long")
        mask = ones ^ (ones >> extent)
    else:
        value = decode(match.ternary.value, width, name)
        mask = extent = decode(match.ternary.mask, width, name)
    if mask == 0:
        raise invalid(f"{name} matches anything; leave it out")
    if value & ~mask:
        raise invalid(f"the value of {name} has bits outside its mask")
    return value, extent


def decode_key(table: p4i.Table, entry: p4r.TableEntry) -> Key:
    given = {match.field_id: match for match in entry.match}
    fields: list[tuple[str, Value]] = []
    for field in table.match_fields:
        if field.id in given:
            fields.append((field.name, _decode_field(field, given[field.id])))
        elif field.match_type == _Field.EXACT:
            raise invalid(f"the key lacks {field.name}, which is matched exactly")
    if len(fields) != len(entry.match):
        raise invalid(f"the key repeats a field, or has one that {table.preamble.name} lacks")
    if any(field.match_type in _NEED_PRIORITY for field in table.match_fields):
        if entry.priority <= 0:
            raise invalid(f"an entry of {table.preamble.name} needs a priority above 0")
    elif entry.priority:
        raise invalid(f"an entry of {table.preamble.name} takes no priority")
    return Key(tuple(fields), entry.priority)


def encode_key(table: p4i.Table, key: Key) -> p4r.TableEntry:
    entry = p4r.TableEntry(table_id=table.preamble.id, priority=key.priority)
    fields = {field.name: field for field in table.match_fields}
    for name, value in key.match:
        match = entry.match.add(field_id=fields[name].id)
        kind = fields[name].match_type
        if isinstance(value, int):
            match.exact.value = octets(value)
        elif kind == _Field.OPTIONAL:
            match.optional.value = octets(value[0])
        elif kind == _Field.LPM:
            match.lpm.value, match.lpm.prefix_len = octets(value[0]), value[1]
        elif kind == _Field.RANGE:
            match.range.low, match.range.high = map(octets, value)
        else:
            match.ternary.value, match.ternary.mask = map(octets, value)
    return entry
