"""Holds what is still to be written, so that a slow switch gets fewer writes and not older ones."""

from __future__ import annotations

import asyncio
from collections import deque
from dataclasses import dataclass

from p4qos._control.commands import Batch, Commands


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
        if not (commands.writes or commands.deletes or commands.registers or commands.receipts):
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
