"""The switch's table of tracked flows: who has which cell, and who makes way when it is full."""

from __future__ import annotations

from collections import deque

from p4qos._control.commands import Commands
from p4qos._control.flows.flow import Flow
from p4qos._pipeline.entities import RegisterWrite, TableEntry
from p4qos._pipeline.flows import CONNECTIONS, TCP, FlowKey, tracked

# The filter can overrate a newcomer. So in one period newcomers replace no more than this part of the
# table, and the largest flows cannot be pushed out by a crowd of small ones.
_ON_TRIAL = 1 / 8


class FlowTable:
    def __init__(self, connections: int = CONNECTIONS) -> None:
        self.by_cell: dict[int, Flow] = {}
        self.by_key: dict[FlowKey, Flow] = {}
        self._connections = connections
        self._free = deque(
            range(connections)
        )  # the longest unused first, as its last events may be under way
        self._weakest: list[Flow] | None = None

    def entities(self) -> list[TableEntry]:
        return [entry for flow in self.by_cell.values() for entry in self._entries(flow)]

    def has_room_for(self, key: FlowKey) -> bool:
        return bool(self._free) or self._partner(key) is not None

    def add(self, flow: Flow, commands: Commands) -> None:
        partner = self._partner(flow.key)
        flow.cell = 2 * self._free.popleft() if partner is None else partner.cell ^ 1
        self.by_cell[flow.cell] = self.by_key[flow.key] = flow
        entries = self._entries(flow)
        written = {entry.key for entry in entries}
        commands.deletes = [entry for entry in commands.deletes if entry.key not in written]
        commands.writes += entries
        commands.registers.append(RegisterWrite("flow_packets", flow.cell, 0))
        if flow.key.proto == TCP:
            commands.registers.append(RegisterWrite("flow_armed", flow.cell, 0))
            if partner is None:
                self.restart_echo(flow, commands)

    def remove(self, flow: Flow, commands: Commands) -> None:
        entries = self._entries(flow)
        del self.by_cell[flow.cell], self.by_key[flow.key]
        if flow.cell ^ 1 in self.by_cell:
            commands.writes.append(tracked(flow.key, flow.cell, None))
        else:
            commands.deletes += entries
            self._free.append(flow.cell // 2)

    def rewrite(self, flow: Flow, commands: Commands) -> None:
        commands.writes.append(self._entries(flow)[0])

    def restart_echo(self, flow: Flow, commands: Commands) -> None:
        commands.registers.append(RegisterWrite("flow_echo", flow.cell // 2, 0))

    def weaker_than(self, rate: float) -> Flow | None:
        """The smallest flow that may still be replaced in this period, if it is smaller than that."""
        if self._weakest is None:
            flows = sorted(self.by_cell.values(), key=_strength)
            silent = sum(not _strength(flow) for flow in flows)
            self._weakest = flows[: silent + max(round(self._connections * _ON_TRIAL), 1)][::-1]
        while self._weakest and self.by_cell.get(self._weakest[-1].cell) is not self._weakest[-1]:
            self._weakest.pop()
        return self._weakest.pop() if self._weakest and _strength(self._weakest[-1]) < rate else None

    def begin_period(self) -> None:
        self._weakest = None

    def _partner(self, key: FlowKey) -> Flow | None:
        return self.by_key.get(key.reverse) if key.proto == TCP else None

    def _entries(self, flow: Flow) -> list[TableEntry]:
        entries = [tracked(flow.key, flow.cell, flow.port, flow.gap_us)]
        if flow.key.proto == TCP and flow.key.reverse not in self.by_key:
            entries.append(tracked(flow.key.reverse, flow.cell ^ 1, None))
        return entries


def _strength(flow: Flow) -> float:
    return flow.rate if flow.in_l1 or flow.in_l2 else 0.0
