"""The client for code that is not asynchronous, such as a data-plane test."""

from __future__ import annotations

import asyncio
import queue
import time
from typing import Self, TypeVar

from p4qos._control.commands import Commands
from p4qos._errors import RunError
from p4qos._pipeline.entities import Entity
from p4qos._pipeline.program import Program
from p4qos._targets.driver import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.background import Background
from p4qos._targets.p4runtime.channel import TIMEOUT_S
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.p4runtime.endpoint import Endpoint

_T = TypeVar("_T")


class BlockingClient:
    """Is the switch's primary controller inside `with`. It waits for a switch that is still starting."""

    def __init__(self, endpoint: Endpoint, program: Program) -> None:
        self._endpoint = endpoint
        self._program = program
        self._packets: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._digests: queue.SimpleQueue[tuple[str, tuple[int, ...]]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        self._background = Background(asyncio.run)
        try:
            self._client = self._background.call(self._connect())
        except BaseException:
            self._background.close()
            raise
        self._background.start(self._listen())
        return self

    def __exit__(self, *_: object) -> None:
        self._background.chore.cancel()
        self._background.call(self._client.channel.close())
        self._background.close()

    def load_pipeline(self, force: bool = False) -> bool:
        loaded = self._background.call(self._client.load_pipeline(force))
        self.read_entities()
        return loaded

    def read_entities(self) -> list[Entity]:
        return self._background.call(self._client.read_entities())

    def apply(self, commands: Commands) -> None:
        self._background.call(self._client.apply(commands, ordered=True))

    def enable_digests(self) -> None:
        self._background.call(self._client.enable_digests())

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        return self._background.call(self._client.read_counter(name, index))

    def send(self, payload: bytes) -> None:
        self._background.call(self._client.send(payload))

    def receive(self, timeout_s: float) -> bytes | None:
        return self._next(self._packets, timeout_s)

    def receive_digest(self, timeout_s: float) -> tuple[str, tuple[int, ...]] | None:
        return self._next(self._digests, timeout_s)

    def _next(self, items: queue.SimpleQueue[_T], timeout_s: float) -> _T | None:
        try:
            return items.get(timeout=timeout_s)
        except queue.Empty:
            self._background.check()
            return None

    async def _connect(self) -> Client:
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            client = Client(self._endpoint, self._program)
            try:
                if not await client.channel.join():
                    raise NotPrimary(self._endpoint.address)
                await client.channel.claim()
            except RunError as error:
                await client.channel.close()
                # The switch may not yet have noticed that the client before this one has gone.
                patience_s = 0.0 if isinstance(error, ConnectionLost) else TIMEOUT_S - 1
                if time.monotonic() > deadline - patience_s:
                    raise
                await asyncio.sleep(0.05)
            else:
                return client

    async def _listen(self) -> None:
        while True:
            message = await self._client.receive()
            if isinstance(message, bytes):
                self._packets.put(message)
            else:
                for values in message.items:
                    self._digests.put((message.name, values))
