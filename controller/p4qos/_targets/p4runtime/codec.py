"""Turns entities into P4Runtime messages and back, by the program's P4Info."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from finsy.proto import p4i, p4r
from google.protobuf import json_format

from p4qos._errors import InputError
from p4qos._pipeline.entities import Entity, FieldMatch, MeterEntry, MulticastGroup, TableEntry

_MOST_TEMPLATES = 4096
_REBUILD = "compile the program against this version of p4qos's P4 controls"


def _short(item: Any) -> str:
    return str(item.preamble.name).rpartition(".")[2]


def octets(value: int) -> bytes:
    """The canonical form: as short as can be, and one byte for zero."""
    return value.to_bytes((value.bit_length() + 7) // 8 or 1)


def canonical(entity: Entity) -> Entity:
    """The one spelling of an entity, so that what is read back equals what was written."""
    if isinstance(entity, MulticastGroup):
        return MulticastGroup(entity.group, tuple(sorted(entity.ports)))
    if isinstance(entity, MeterEntry):
        return entity
    match = sorted(
        (name, value if isinstance(value, int) else (value[0] & value[1], value[1]))
        for name, value in entity.match
        if isinstance(value, int) or value[1]
    )
    params = tuple(sorted(entity.params))
    return TableEntry(entity.table, tuple(match), entity.action, params, entity.priority, entity.origin)


def describe(entity: Entity) -> str:
    """Names an entity for a message, by its policy rule where it has one."""
    if isinstance(entity, MulticastGroup):
        return f"multicast group {entity.group}"
    if isinstance(entity, MeterEntry):
        return f"meter {entity.meter}[{entity.index}]"
    fields = ", ".join(
        f"{name}={value}" if isinstance(value, int) else f"{name}={value[0]:#x}/{value[1]:#x}"
        for name, value in entity.match
    )
    entry = f"{entity.table}({fields})"
    return f"the rule at {entity.origin}, as {entry}" if entity.origin else entry


class Codec:
    def __init__(self, p4info_text: str) -> None:
        self.p4info = json_format.Parse(p4info_text, p4i.P4Info(), ignore_unknown_fields=True)
        info = self.p4info
        kinds: dict[str, Iterable[Any]] = {
            "table": info.tables,
            "action": info.actions,
            "meter": info.meters,
            "counter": info.counters,
            "digest": info.digests,
        }
        self._by_name = {(kind, _short(item)): item for kind, items in kinds.items() for item in items}
        self._by_id = {item.preamble.id: item for item in self._by_name.values()}
        self._templates: dict[tuple[object, ...], bytes] = {}

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._by_name

    def id(self, kind: str, name: str) -> int:
        return int(self._find(kind, name).preamble.id)

    def name(self, identifier: int) -> str:
        return _short(self._by_id[identifier])

    def writable_tables(self) -> list[str]:
        return [_short(table) for table in self.p4info.tables if not table.is_const_table]

    def update(self, kind: p4r.Update.Type.ValueType, entity: Entity) -> bytes:
        """A WriteRequest with one update. Joined end to end, such requests make one batch."""
        if isinstance(entity, TableEntry):
            request = p4r.WriteRequest.FromString(self._template(entity))
            request.updates[0].type = kind
            params = request.updates[0].entity.table_entry.action.action.params
            for param, (_, value) in zip(params, entity.params, strict=True):
                param.value = octets(value)
            return bytes(request.SerializeToString())
        request = p4r.WriteRequest()
        update = request.updates.add(type=kind)
        if isinstance(entity, MeterEntry):
            meter = update.entity.meter_entry
            meter.meter_id = self.id("meter", entity.meter)
            meter.index.index = entity.index
            meter.config.cir = meter.config.pir = entity.rate_bytes_per_s
            meter.config.cburst = meter.config.pburst = entity.burst_bytes
        else:
            group = update.entity.packet_replication_engine_entry.multicast_group_entry
            group.multicast_group_id = entity.group
            for port in entity.ports:
                group.replicas.add(egress_port=port, instance=1)
        return bytes(request.SerializeToString())

    def decode(self, message: p4r.Entity) -> Entity:
        """A table entry or a multicast group that was read from a switch."""
        if not message.HasField("table_entry"):
            group = message.packet_replication_engine_entry.multicast_group_entry
            ports = tuple(replica.egress_port or int.from_bytes(replica.port) for replica in group.replicas)
            return canonical(MulticastGroup(group.multicast_group_id, ports))
        entry = message.table_entry
        table, action = self._by_id[entry.table_id], self._by_id[entry.action.action.action_id]
        fields = {field.id: field.name for field in table.match_fields}
        names = {param.id: param.name for param in action.params}
        match = tuple((fields[field.field_id], _field_value(field)) for field in entry.match)
        params = tuple((names[p.param_id], int.from_bytes(p.value)) for p in entry.action.action.params)
        return canonical(TableEntry(_short(table), match, _short(action), params, entry.priority))

    def _template(self, entry: TableEntry) -> bytes:
        # An interval changes only the parameters of a few entries, so their messages are kept and refilled.
        # They are kept encoded, because a protobuf message never frees a value that is overwritten.
        key = (entry.key, entry.action)
        if (template := self._templates.get(key)) is not None:
            return template
        table, action = self._find("table", entry.table), self._find("action", entry.action)
        request = p4r.WriteRequest()
        message = request.updates.add().entity.table_entry
        message.table_id, message.priority = table.preamble.id, entry.priority
        for name, value in entry.match:
            field = message.match.add(field_id=_member(table, table.match_fields, name))
            if isinstance(value, int):
                field.exact.value = octets(value)
            else:
                field.ternary.value, field.ternary.mask = octets(value[0]), octets(value[1])
        call = message.action.action
        call.action_id = action.preamble.id
        for name, _ in entry.params:
            call.params.add(param_id=_member(action, action.params, name))
        if len(self._templates) >= _MOST_TEMPLATES:
            self._templates.clear()
        template = self._templates[key] = bytes(request.SerializeToString())
        return template

    def _find(self, kind: str, name: str) -> Any:
        if (kind, name) not in self._by_name:
            raise InputError(f"the P4 program has no {kind} named {name}", fix=_REBUILD)
        return self._by_name[kind, name]


codec_for = cache(Codec)


def _member(owner: Any, members: Iterable[Any], name: str) -> int:
    for member in members:
        if member.name == name:
            return int(member.id)
    raise InputError(f"{_short(owner)} in the P4 program has no field named {name}", fix=_REBUILD)


def _field_value(field: p4r.FieldMatch) -> FieldMatch:
    if field.HasField("ternary"):
        return int.from_bytes(field.ternary.value), int.from_bytes(field.ternary.mask)
    return int.from_bytes(field.exact.value)


def digest_values(data: Any) -> tuple[int, ...]:
    """The fields of one digest, in the order of its struct."""
    kind = data.WhichOneof("data")
    if kind in ("struct", "tuple"):
        return tuple(value for member in getattr(data, kind).members for value in digest_values(member))
    return (int(data.bool) if kind == "bool" else int.from_bytes(data.bitstring),)
