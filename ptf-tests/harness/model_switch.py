"""The stand-in for a Tofino's server, with the chip's software model behind it.

The stand-in keeps the traffic manager and the multicast groups. All else that the driver writes or reads goes
on to the model.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.model_chip import LOADED_PIPES, ModelChip, Passage
from p4qos._pipeline.wire import PIPES
from p4qos._targets.tofino.chip import TOFINO1
from p4qos._targets.tofino.entries import ALL_PIPES
from p4qos._targets.tofino.messages import Change
from p4qos._targets.tofino.schema import Group, Schema, Table
from p4qos._targets.tofino.stand_in import StandIn

_COUNTS = {"$COUNTER_SPEC_PKTS": "packets", "$COUNTER_SPEC_BYTES": "bytes"}
_PRIORITY = "$MATCH_PRIORITY"
_BYTES_IN_KBIT = 125


class ModelSwitch(StandIn):
    def __init__(self, program: Path, speeds: Mapping[int, int]) -> None:
        super().__init__(TOFINO1.name, speeds)
        self.program_json = (program / "bfrt.json").read_bytes()
        self.schema = Schema(json.loads(self.program_json), json.loads(self.fixed_json))
        self.model = ModelChip(program / "pipe")
        self._changed: dict[str, Table] = {}

    def send(self, dev_port: int, frame: bytes) -> Passage:
        while self._changed:
            name, table = self._changed.popitem()
            self.model.fill(name, self._entries_to_add(table))
        passage = self.model.send(dev_port, frame)
        if passage.digest:
            self._pass_on(*passage.digest)
        return passage

    def write(
        self,
        change: int,
        table: Table,
        pipe: int,
        key: dict[str, Any],
        action: Group | None,
        data: dict[str, Any],
    ) -> None:
        super().write(change, table, pipe, key, action, data)
        name = _name(table)
        if table.kind == "MatchAction_Direct":
            self._changed[name] = table
        elif table.kind in ("Counter", "Meter", "Register"):
            for each in LOADED_PIPES if pipe == ALL_PIPES else {pipe} & {*LOADED_PIPES}:
                if change == Change.DELETE:
                    self.model.clear(name, each, table.size)
                else:
                    self.model.write(name, each, *key.values(), _cell(table, data))

    def read(
        self, table: Table, pipe: int, key: dict[str, Any], *, from_hw: bool
    ) -> tuple[Group | None, dict[str, Any]]:
        action, data = super().read(table, pipe, key, from_hw=from_hw)
        if table.kind not in ("Counter", "Register"):
            return action, data
        pipes = range(PIPES) if pipe == ALL_PIPES else [pipe]
        cells = [self.model.read(_name(table), each, *key.values()) for each in pipes]
        if table.kind == "Counter":
            return None, {name: sum(cell[_COUNTS[name]] for cell in cells) for name in data}
        return None, {
            name: [cell[half] for cell in cells] for name, half in zip(data, ("lo", "hi"), strict=False)
        }

    def _entries_to_add(self, table: Table) -> list[str]:
        """A ternary entry goes with its place in the TCAM, where the highest wins."""
        lines = []
        held = sorted(self.read_all(table), key=lambda entry: -entry[0].get(_PRIORITY, 0))
        for place, (key, (action, data)) in enumerate(held):
            assert action is not None
            matches = [f"{name}:{self._match(table, name, key[name])}" for name in key.keys() - {_PRIORITY}]
            params = ", ".join(f"{name}:{value}" for name, value in data.items())
            lines.append(f"{place if _PRIORITY in key else ''} {' '.join(matches)} {action.name}({params})")
        return lines

    def _match(self, table: Table, name: str, match: int | tuple[int, int]) -> str:
        if isinstance(match, int):
            return hex(match << self.model.lowest_bit(_name(table), name))
        (value, mask), bits = match, reversed(range(table.key[name].bits))
        return "0b" + "".join(str(value >> bit & 1) if mask >> bit & 1 else "*" for bit in bits)

    def _pass_on(self, name: str, fields: Mapping[str, int]) -> None:
        """context.json names a digest's fields after their sources."""
        digest = self.schema.digests[name.rpartition(".")[2]]
        self.send_digest(digest.name, **dict(zip(digest.fields.by_name, fields.values(), strict=True)))


def _name(table: Table) -> str:
    return table.name.removeprefix("pipe.")


def _cell(table: Table, data: Mapping[str, int]) -> int:
    if table.kind == "Meter":
        return _meter(data["$METER_SPEC_CBS_KBITS"] * _BYTES_IN_KBIT)
    fields = table.data.by_id.values()
    return sum(data.get(field.short_name, 0) << field.bits * place for place, field in enumerate(fields))


def _meter(burst_bytes: int) -> int:
    """Two equal buckets that start full and never fill again. Without a burst they start in debt."""
    exponent = max(burst_bytes.bit_length() - 8, 0)
    mantissa = burst_bytes >> exponent
    level = (mantissa << exponent or -1) % (1 << 23)
    burst, no_rate = exponent << 8 | mantissa, 31 << 9
    return level << 77 | level << 54 | burst << 41 | burst << 28 | no_rate << 14 | no_rate
