"""Table entries, with their direct counters and meters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from finsy.proto import p4i, p4r
from grpc import StatusCode

from p4qos._softswitch import Switch
from p4qos._targets.embedded.arrays import Rates, decode_count, decode_rates, encode_rates, require_modify
from p4qos._targets.embedded.encoding import Catalogue, decode
from p4qos._targets.embedded.matches import Key, decode_key, encode_key
from p4qos._targets.embedded.refusal import Refusal, check_presence, invalid, unimplemented
from p4qos._targets.p4runtime.codec import octets


@dataclass(slots=True)
class _Stored:
    action: p4i.Action
    params: dict[str, int]
    metadata: bytes
    controller_metadata: int
    rates: Rates | None = None


class Tables:
    """The executor only matches, so reads are answered from a copy kept here."""

    def __init__(self, p4info: p4i.P4Info, switch: Switch) -> None:
        self._switch = switch
        self._tables = Catalogue("table", p4info.tables)
        self._actions = Catalogue("action", p4info.actions)
        self._direct = {
            "counter": {counter.direct_table_id for counter in p4info.direct_counters},
            "meter": {meter.direct_table_id for meter in p4info.direct_meters},
        }
        self._entries: defaultdict[int, dict[Key, _Stored]] = defaultdict(dict)
        self._defaults: dict[int, _Stored] = {}

    def write(self, update_type: int, entry: p4r.TableEntry) -> None:
        table = self._tables[entry.table_id]
        name, entries = table.preamble.name, self._entries[entry.table_id]
        if entry.is_default_action:
            self._write_default(update_type, table, entry)
            return
        if table.is_const_table:
            raise Refusal(StatusCode.PERMISSION_DENIED, f"the entries of {name} are constant")
        key = decode_key(table, entry)
        check_presence(update_type, key in entries, f"this entry of {name}")
        if update_type == p4r.Update.DELETE:
            self._switch.delete_entry(name, dict(key.match), key.priority)
            del entries[key]
            return
        if update_type == p4r.Update.INSERT and len(entries) >= table.size:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"{name} is full, with {table.size} entries")
        self._write_entry(table, key, entry)

    def _write_entry(self, table: p4i.Table, key: Key, entry: p4r.TableEntry) -> None:
        name, match = table.preamble.name, dict(key.match)
        stored = self._decode_action(table, entry)
        count = None
        if entry.idle_timeout_ns:
            raise unimplemented("idle timeouts")
        if entry.HasField("counter_data"):
            self._require_direct("counter", table)
            count = decode_count(entry.counter_data)
        if entry.HasField("meter_config"):
            self._require_direct("meter", table)
            stored.rates = decode_rates(entry.meter_config)
        self._switch.write_entry(name, match, stored.action.preamble.name, stored.params, key.priority)
        self._entries[entry.table_id][key] = stored
        if count is not None:
            self._switch.write_direct_counter(name, match, key.priority, *count)
        if entry.table_id in self._direct["meter"]:
            self._switch.write_direct_meter(name, match, key.priority, stored.rates)

    def _write_default(self, update_type: int, table: p4i.Table, entry: p4r.TableEntry) -> None:
        name = table.preamble.name
        if update_type != p4r.Update.MODIFY or entry.match or entry.priority:
            raise invalid("a default entry is written by MODIFY, without a key or a priority")
        if table.const_default_action_id:
            raise Refusal(StatusCode.PERMISSION_DENIED, f"the default action of {name} is constant")
        if entry.HasField("action"):
            stored = self._decode_action(table, entry)
            self._switch.write_default(name, stored.action.preamble.name, stored.params)
            self._defaults[entry.table_id] = stored
        else:
            self._switch.write_default(name, None, {})
            self._defaults.pop(entry.table_id, None)

    def _decode_action(self, table: p4i.Table, entry: p4r.TableEntry) -> _Stored:
        if not entry.action.HasField("action"):
            raise invalid("the entry needs an action")
        call = entry.action.action
        action = self._actions[call.action_id]
        name = action.preamble.name
        scope = next((ref.scope for ref in table.action_refs if ref.id == call.action_id), None)
        if scope is None:
            raise invalid(f"{name} is not an action of {table.preamble.name}")
        if scope == (p4i.ActionRef.TABLE_ONLY if entry.is_default_action else p4i.ActionRef.DEFAULT_ONLY):
            raise Refusal(StatusCode.PERMISSION_DENIED, f"{name} is {p4i.ActionRef.Scope.Name(scope)}")
        given = {param.param_id: param.value for param in call.params}
        if len(call.params) != len(action.params) or any(param.id not in given for param in action.params):
            raise invalid(f"{name} takes ({', '.join(param.name for param in action.params)})")
        params = {param.name: decode(given[param.id], param.bitwidth, param.name) for param in action.params}
        return _Stored(action, params, entry.metadata, entry.controller_metadata)

    def _require_direct(self, kind: str, table: p4i.Table) -> None:
        if table.preamble.id not in self._direct[kind]:
            raise invalid(f"{table.preamble.name} has no direct {kind}")

    def _select(self, wanted: p4r.TableEntry, direct: str = "") -> Iterator[tuple[p4i.Table, Key, _Stored]]:
        for table in self._tables.select(wanted.table_id):
            if direct and wanted.table_id:
                self._require_direct(direct, table)
            elif direct and table.preamble.id not in self._direct[direct]:
                continue
            entries = self._entries[table.preamble.id]
            for key in [decode_key(table, wanted)] if wanted.match else entries:
                if key in entries and wanted.priority in (0, key.priority):
                    yield table, key, entries[key]

    def read(self, wanted: p4r.TableEntry) -> Iterator[p4r.TableEntry]:
        if wanted.is_default_action:
            yield from map(self._read_default, self._tables.select(wanted.table_id))
            return
        for table, key, stored in self._select(wanted):
            entry = _with_action(encode_key(table, key), stored)
            if wanted.HasField("counter_data") and entry.table_id in self._direct["counter"]:
                entry.counter_data.CopyFrom(self._count(table, key))
            if wanted.HasField("meter_config") and stored.rates:
                entry.meter_config.CopyFrom(encode_rates(stored.rates))
            yield entry

    def _read_default(self, table: p4i.Table) -> p4r.TableEntry:
        entry = p4r.TableEntry(table_id=table.preamble.id, is_default_action=True)
        if entry.table_id in self._defaults:
            return _with_action(entry, self._defaults[entry.table_id])
        if action_id := table.initial_default_action.action_id or table.const_default_action_id:
            entry.action.action.action_id = action_id
        for argument in table.initial_default_action.arguments:
            entry.action.action.params.add(param_id=argument.param_id, value=argument.value)
        return entry

    def changed_defaults(self) -> Iterator[p4r.TableEntry]:
        return (self._read_default(self._tables[table_id]) for table_id in self._defaults)

    def _count(self, table: p4i.Table, key: Key) -> p4r.CounterData:
        packets, octets = self._switch.read_direct_counter(table.preamble.name, dict(key.match), key.priority)
        return p4r.CounterData(packet_count=packets, byte_count=octets)

    def _find(self, kind: str, update_type: int, entry: p4r.TableEntry) -> tuple[str, Key, _Stored]:
        require_modify(update_type, kind)
        table = self._tables[entry.table_id]
        self._require_direct(kind, table)
        key, entries = decode_key(table, entry), self._entries[entry.table_id]
        check_presence(update_type, key in entries, f"this entry of {table.preamble.name}")
        return table.preamble.name, key, entries[key]

    def write_counter(self, update_type: int, counter: p4r.DirectCounterEntry) -> None:
        name, key, _ = self._find("counter", update_type, counter.table_entry)
        self._switch.write_direct_counter(name, dict(key.match), key.priority, *decode_count(counter.data))

    def read_counters(self, wanted: p4r.DirectCounterEntry) -> Iterator[p4r.DirectCounterEntry]:
        for table, key, _ in self._select(wanted.table_entry, "counter"):
            yield p4r.DirectCounterEntry(table_entry=encode_key(table, key), data=self._count(table, key))

    def write_meter(self, update_type: int, meter: p4r.DirectMeterEntry) -> None:
        name, key, stored = self._find("meter", update_type, meter.table_entry)
        rates = decode_rates(meter.config) if meter.HasField("config") else None
        self._switch.write_direct_meter(name, dict(key.match), key.priority, rates)
        stored.rates = rates

    def read_meters(self, wanted: p4r.DirectMeterEntry) -> Iterator[p4r.DirectMeterEntry]:
        for table, key, stored in self._select(wanted.table_entry, "meter"):
            config = encode_rates(stored.rates) if stored.rates else None
            yield p4r.DirectMeterEntry(table_entry=encode_key(table, key), config=config)


def _with_action(entry: p4r.TableEntry, stored: _Stored) -> p4r.TableEntry:
    entry.metadata, entry.controller_metadata = stored.metadata, stored.controller_metadata
    entry.action.action.action_id = stored.action.preamble.id
    for param in stored.action.params:
        entry.action.action.params.add(param_id=param.id, value=octets(stored.params[param.name]))
    return entry
