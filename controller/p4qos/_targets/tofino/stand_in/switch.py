"""The stand-in's tables. It refuses all that their schemas do not allow."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from p4qos._resources import shipped
from p4qos._targets.tofino.chip import CHIPS
from p4qos._targets.tofino.entries import ALL_PIPES
from p4qos._targets.tofino.messages import Change
from p4qos._targets.tofino.schema import Field, Group, Schema, Table
from p4qos._targets.tofino.stand_in.fixed_tables import fixed_tables
from p4qos._targets.tofino.stand_in.traffic_manager import Fields, Rejected, TrafficManager

PIPES = 4
_INDEXED = ("Counter", "Meter", "Register")
_Held = tuple[Group | None, Fields]  # an action, and the data by the last part of each name


class StandIn:
    """`speeds` are those of the ports that have been added, in Gbit/s by device port."""

    def __init__(self, chip: str, speeds: Mapping[int, int], profile: str = "p4qos") -> None:
        self.chip = CHIPS[chip]
        self.program_json = (shipped("p4src/compiled") / chip / profile / "bfrt.json").read_bytes()
        self.fixed_json = json.dumps(fixed_tables(self.chip)).encode()
        self.schema = Schema(json.loads(self.program_json), json.loads(self.fixed_json))
        self.digests: deque[tuple[Group, Fields]] = deque()
        self._speeds = dict(speeds)
        self.restart()

    def restart(self) -> None:
        self.traffic_manager = TrafficManager(self.chip)
        for dev_port, gbps in self._speeds.items():
            self.traffic_manager.add_port(dev_port, gbps)
        self._tables: dict[int, dict[tuple[Any, ...], _Held]] = defaultdict(dict)
        self._fetched: dict[int, dict[tuple[Any, ...], _Held]] = defaultdict(dict)

    # What traffic would do, and what a test looks at

    def entries(self, table: str) -> list[Fields]:
        """Each as one mapping of its key and its data."""
        held = list(self._tables[self.schema.table(table).id].items())
        return [dict(key) | data for key, (_, data) in held]

    def queue(self, table: str, dev_port: int, qid: int) -> Fields:
        return self.traffic_manager.queue(table, dev_port, qid)

    def count(self, counter: str, index: int, packets: int, frame_bytes: int = 0) -> None:
        data = self._cell(self.schema.table(counter), index)
        data["$COUNTER_SPEC_PKTS"] += packets
        if frame_bytes:
            data["$COUNTER_SPEC_BYTES"] += packets * frame_bytes

    def add_to_register(self, register: str, index: int, pipe: int, **amounts: int) -> None:
        table = self.schema.table(register)
        data = self._cell(table, index)
        for name, amount in amounts.items():
            copies = data[name] = list(data[name])  # not the list that was fetched
            copies[pipe] = (copies[pipe] + amount) % (1 << table.data[name].bits)

    def send_digest(self, name: str, **fields: int) -> None:
        digest = self.schema.digests[name]
        if fields.keys() != digest.fields.by_name.keys():
            raise Rejected(f"{name} has {', '.join(digest.fields.by_name)}")
        for field, value in fields.items():
            _check_value(digest.fields[field], value)
        self.digests.append((digest, fields))

    # What a client can ask for

    def write(
        self, change: int, table: Table, pipe: int, key: Fields, action: Group | None, data: Fields
    ) -> None:
        held = self._tables[table.id]
        if change == Change.DELETE and not key:
            held.clear()
            self._fetched[table.id].clear()
            return
        identity = self._identity(table, pipe, key)
        if table.kind in _INDEXED or ".tm." in table.name:
            if change != Change.MODIFY:
                raise Rejected("its entries can only be modified")
        elif (identity in held) == (change == Change.ADD):
            raise Rejected("Already exists" if change == Change.ADD else "Object not found")
        if change == Change.DELETE:
            if table.name == "$pre.node" and any(
                key["$MULTICAST_NODE_ID"] in each["$MULTICAST_NODE_ID"] for each in self.entries("$pre.mgid")
            ):
                raise Rejected("the node is in a group")
            del held[identity]
            return
        _check_data(table, action, data)
        if ".tm." in table.name:
            self.traffic_manager.write(table.name.partition(".tm.")[2], pipe, key, data)
            return
        if change == Change.ADD and len(held) >= table.size:
            raise Rejected("Not enough space")
        if table.name == "$pre.mgid":
            nodes = self._tables[self.schema.table("$pre.node").id]
            if any((("$MULTICAST_NODE_ID", node),) not in nodes for node in data["$MULTICAST_NODE_ID"]):
                raise Rejected("no such node")
        if table.kind == "Register":  # a field that is left out becomes 0
            data = {
                name: [data.get(name, 0) if pipe in (ALL_PIPES, at) else old for at, old in enumerate(copies)]
                for name, copies in self._cell(table, *key.values()).items()
            }
        held[identity] = (action, data)

    def read(self, table: Table, pipe: int, key: Fields, *, from_hw: bool) -> _Held:
        identity = self._identity(table, pipe, key)
        if ".tm." in table.name:
            action = next(iter(table.actions.by_id.values()), None)
            return action, self.traffic_manager.read(table.name.partition(".tm.")[2], pipe, key)
        if table.kind not in _INDEXED:
            if identity not in self._tables[table.id]:
                raise Rejected("Object not found")
            return self._tables[table.id][identity]
        source = self._tables if from_hw or table.kind == "Meter" else self._fetched
        _, data = source[table.id].get(identity) or (None, _zeros(table))
        return None, data if pipe == ALL_PIPES else {name: [copies[pipe]] for name, copies in data.items()}

    def read_all(self, table: Table) -> list[tuple[Fields, _Held]]:
        if table.name == "$PORT":
            speeds = self.traffic_manager.speeds.items()
            return [({"$DEV_PORT": port}, (None, {"$SPEED": f"BF_SPEED_{gbps}G"})) for port, gbps in speeds]
        return [(dict(key), held) for key, held in self._tables[table.id].items()]

    def execute(self, table: Table, operation: str) -> None:
        if operation not in table.operations:
            raise Rejected(f"no operation {operation}")
        cells = list(self._tables[table.id].items())
        self._fetched[table.id] = {key: (None, dict(data)) for key, (_, data) in cells}

    def _identity(self, table: Table, pipe: int, key: Fields) -> tuple[Any, ...]:
        if key.keys() != table.key.by_name.keys():
            raise Rejected(f"the key has {sorted(key)}, not {sorted(table.key.by_name)}")
        for name, match in key.items():
            field = table.key[name]
            if isinstance(match, tuple) != (field.match == "Ternary"):
                raise Rejected(f"{name} is {field.match}")
            if isinstance(match, tuple) and match[0] & ~match[1]:
                raise Rejected(f"{name} has bits outside its mask")
            for value in match if isinstance(match, tuple) else (match,):
                _check_value(field, value)
        if table.kind in _INDEXED and max(key.values()) >= table.size:
            raise Rejected("the index is out of range")
        if pipe != ALL_PIPES and (pipe >= PIPES or (table.kind != "Register" and ".tm." not in table.name)):
            raise Rejected(f"it has no entries of pipe {pipe} alone")
        return tuple(sorted(key.items()))

    def _cell(self, table: Table, index: int) -> Fields:
        identity = self._identity(table, ALL_PIPES, dict.fromkeys(table.key.by_name, index))
        return self._tables[table.id].setdefault(identity, (None, _zeros(table)))[1]


def _zeros(table: Table) -> Fields:
    fields = table.data.by_id.values()
    return {field.short_name: [0] * PIPES if table.kind == "Register" else 0 for field in fields}


def _check_data(table: Table, action: Group | None, data: Fields) -> None:
    if bool(table.actions.by_id) != (action is not None):
        raise Rejected("it takes no action" if action else "it needs an action")
    fields = action.fields if action else table.data
    needed = {field.short_name for field in fields.by_id.values()}
    if table.kind in ("MatchAction_Direct", "Meter") and (missing := needed - data.keys()):
        raise Rejected(f"{sorted(missing)} are missing")
    for name, value in data.items():
        field = fields[name]
        if field.read_only:
            raise Rejected(f"{name} is read-only")
        if isinstance(value, list) != (field.repeated and table.kind != "Register"):
            raise Rejected(f"{name} is {'a list' if field.repeated else 'one value'}")
        for each in value if isinstance(value, list) else (value,):
            _check_value(field, each)


def _check_value(field: Field, value: Any) -> None:
    if field.kind == "string":
        fits = value in field.choices
    elif field.kind == "bool":
        fits = type(value) is bool
    else:
        fits = type(value) is int and not value >> field.bits
    if not fits:
        raise Rejected(f"{field.name} cannot be {value!r}")
