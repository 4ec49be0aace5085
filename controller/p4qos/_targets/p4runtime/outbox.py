"""Holds what is still to be written, so that a slow switch gets fewer writes and not older ones."""

from __future__ import annotations

import asyncio
from collections import deque
from dataclasses import dataclass, field

from p4qos._control.commands import Commands
from p4qos._pipeline.entities import Entity, RegisterWrite


@dataclass
class Batch:
    writes: dict[tuple[object, ...], Entity] = field(default_factory=dict)
    deletes: dict[tuple[object, ...], Entity] = field(default_factory=dict)
    registers: dict[tuple[str, int], RegisterWrite] = field(default_factory=dict)

    def merge(self, commands: Commands) -> None:
        for entity in commands.writes:
            self.deletes.pop(entity.key, None)
            self.writes[entity.key] = entity
        for entity in commands.deletes:
            self.writes.pop(entity.key, None)
            self.deletes[entity.key] = entity
        for write in commands.registers:
            self.registers[write.register, write.index] = write

    def commands(self) -> Commands:
        return Commands({}, [*self.writes.values()], [*self.deletes.values()], [*self.registers.values()])


@dataclass
class Change:
    """Commands whose order matters. Nothing is merged into them or moved past them."""

    commands: Commands
    done: asyncio.Future[None]


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[Batch | Change] = deque()
        self._filled = asyncio.Event()

    def put(self, commands: Commands) -> None:
        """A later value for an entity replaces an earlier one that has not left yet."""
        if not (commands.writes or commands.deletes or commands.registers):
            return
        if not self._waiting or not isinstance(batch := self._waiting[-1], Batch):
            self._waiting.append(batch := Batch())
        batch.merge(commands)
        self._filled.set()

    def put_change(self, commands: Commands) -> asyncio.Future[None]:
        change = Change(commands, asyncio.get_running_loop().create_future())
        self._waiting.append(change)
        self._filled.set()
        return change.done

    async def take(self) -> Batch | Change:
        while not self._waiting:
            self._filled.clear()
            await self._filled.wait()
        return self._waiting.popleft()
