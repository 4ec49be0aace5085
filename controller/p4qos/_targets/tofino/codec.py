"""Turns entries into BF Runtime's messages, and back. A name that the switch lacks raises KeyError."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from p4qos._targets.tofino.entries import ALL_PIPES, Entry
from p4qos._targets.tofino.messages import Change, proto
from p4qos._targets.tofino.schema import Field, Names, Schema

_EVERY = 0xFF  # direction, or parser
_Template = tuple[bytes, list[int]]  # an update with %b for each number, and the bytes that each takes


class Codec:
    """Encoded messages of one type can be joined: the result has the repeated fields of them all."""

    def __init__(self, schema: Schema, device: int, client_id: int) -> None:
        self.schema = schema
        self._device = device
        #: The start of a ReadRequest or a WriteRequest.
        self.header: bytes = proto.WriteRequest(
            target=self._target(ALL_PIPES), client_id=client_id
        ).SerializeToString()
        self._templates: dict[tuple[object, ...], _Template | None] = {}

    def update(self, change: Change, entry: Entry) -> bytes:
        """Most entries are all numbers, which go straight into a template."""
        key, data = entry.key, entry.data
        shape = (change, entry.table, entry.pipe, entry.action, *key, *data)
        try:
            template = self._templates[shape]
        except KeyError:
            template = self._templates[shape] = self._template(change, entry)
        if template is None:
            return self._update(change, entry)
        numbers: tuple[Any, ...] = (*key.values(), *data.values())
        return template[0] % tuple(map(int.to_bytes, numbers, template[1]))

    def sync(self, table: str) -> bytes:
        operation = {"table_id": self.schema.table(table).id, "table_operations_type": "Sync"}
        return _write(Change.ADD, {"table_operation": operation})

    def query(self, entries: Iterable[Entry], *, from_hw: bool, fields: Iterable[str] = ()) -> bytes:
        """An entry without a key asks for its whole table. Without `fields`, all of them are read."""
        request = proto.ReadRequest()
        for entry in entries:
            message = request.entities.add().table_entry
            self._address(message, entry)
            if from_hw:
                message.table_flags.from_hw = True
            for name in fields:
                message.data.fields.add(field_id=self.schema.table(entry.table).data[name].id)
        return bytes(request.SerializeToString())

    def entry(self, message: Any, asked: Entry) -> Entry:
        """What a read of `asked` gave."""
        table = self.schema.table(asked.table)
        action = table.actions.by_id.get(message.data.action_id)
        data = read_data(message.data, action.fields if action else table.data)
        key = read_key(message.key, table.key)
        return Entry(asked.table, key, data, action.short_name if action else None, asked.pipe)

    def _update(self, change: Change, entry: Entry) -> bytes:
        message = proto.TableEntry()
        self._address(message, entry)
        if change != Change.DELETE:
            table = self.schema.table(entry.table)
            if entry.action:
                message.data.action_id = table.actions[entry.action].id
            write_data(message.data, self._data_fields(entry), entry.data)
        return _write(change, {"table_entry": message})

    def _template(self, change: Change, entry: Entry) -> _Template | None:
        """The numbers' places are where an update with all their bits clear differs from one with all set."""
        table = self.schema.table(entry.table)
        key = {name: table.key[name] for name in entry.key}
        data = {name: self._data_fields(entry)[name] for name in entry.data}
        fields = [*key.values(), *data.values()]
        if change == Change.DELETE or any(
            each.kind != "number" or each.match != "Exact" or (each.repeated and table.kind != "Register")
            for each in fields
        ):
            return None

        def filled(byte: int) -> bytes:
            def values(part: Mapping[str, Field]) -> dict[str, int]:
                return {name: int.from_bytes(bytes([byte]) * each.size_bytes) for name, each in part.items()}

            return self._update(change, replace(entry, key=values(key), data=values(data)))

        clear = filled(0)
        same = bytes(a == b for a, b in zip(clear, filled(0xFF), strict=True))
        parts = [clear[run.start() : run.end()].replace(b"%", b"%%") for run in re.finditer(b"\1+", same)]
        return b"%b".join(parts + [b""] * (not same[-1])), [each.size_bytes for each in fields]

    def _data_fields(self, entry: Entry) -> Names[Field]:
        table = self.schema.table(entry.table)
        return table.actions[entry.action].fields if entry.action else table.data

    def _address(self, message: Any, entry: Entry) -> None:
        table = self.schema.table(entry.table)
        message.table_id = table.id
        write_key(message.key, table.key, entry.key)
        if entry.pipe != ALL_PIPES:
            message.entry_tgt.CopyFrom(self._target(entry.pipe))

    def _target(self, pipe: int) -> Any:
        return proto.TargetDevice(device_id=self._device, pipe_id=pipe, direction=_EVERY, prsr_id=_EVERY)


def write_key(message: Any, fields: Names[Field], key: Mapping[str, Any]) -> None:
    for name, match in key.items():
        field = fields[name]
        added, size = message.fields.add(field_id=field.id), field.size_bytes
        if isinstance(match, tuple):
            added.ternary.value, added.ternary.mask = (part.to_bytes(size) for part in match)
        else:
            added.exact.value = match.encode() if field.kind == "string" else match.to_bytes(size)


def read_key(message: Any, fields: Names[Field]) -> dict[str, Any]:
    key: dict[str, Any] = {}
    for each in message.fields:
        field = fields.by_id[each.field_id]
        if each.HasField("ternary"):
            key[field.name] = int.from_bytes(each.ternary.value), int.from_bytes(each.ternary.mask)
        else:
            value = each.exact.value
            key[field.name] = value.decode() if field.kind == "string" else int.from_bytes(value)
    return key


def write_data(message: Any, fields: Names[Field], data: Mapping[str, Any]) -> None:
    for name, value in data.items():
        field = fields[name]
        if isinstance(value, list):
            array = "bool_arr_val" if field.kind == "bool" else "int_arr_val"
            message.fields.add(field_id=field.id, **{array: {"val": value}})
        elif field.kind == "string":
            message.fields.add(field_id=field.id, str_val=value)
        elif field.kind == "bool":
            message.fields.add(field_id=field.id, bool_val=value)
        else:
            message.fields.add(field_id=field.id, stream=value.to_bytes(field.size_bytes))


def read_data(message: Any, fields: Names[Field]) -> dict[str, Any]:
    """By the last part of each name. A register's field comes once for each pipe, which makes a list."""
    data: dict[str, Any] = {}
    for each in message.fields:
        if (field := fields.by_id.get(each.field_id)) is None:
            continue
        for kind, value in each.ListFields():
            if kind.name == "stream":
                number = int.from_bytes(value)
                earlier = data.get(field.short_name)
                if earlier is None:
                    data[field.short_name] = number
                else:
                    data[field.short_name] = [*(earlier if isinstance(earlier, list) else [earlier]), number]
            elif kind.name != "field_id":
                data[field.short_name] = list(value.val) if kind.message_type else value
    return data


def _write(change: Change, entity: Mapping[str, Any]) -> bytes:
    return bytes(proto.WriteRequest(updates=[{"type": change, "entity": entity}]).SerializeToString())
