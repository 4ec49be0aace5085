"""The client for code that is not asynchronous, such as a data-plane test."""

from __future__ import annotations

import asyncio
import queue
import threading
from collections.abc import Coroutine
from types import TracebackType
from typing import Any, Self, TypeVar

from p4qos._control.commands import Commands
from p4qos._errors import RunError
from p4qos._pipeline.entities import Entity
from p4qos._pipeline.program import Program
from p4qos._targets.driver import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.channel import TIMEOUT_S
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.p4runtime.endpoint import Endpoint

_T = TypeVar("_T")


class BlockingClient:
    """Is the switch's primary controller inside `with`. It waits for a switch that is still starting."""

    def __init__(self, endpoint: Endpoint, program: Program) -> None:
        self._endpoint = endpoint
        self._program = program
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="p4runtime", daemon=True)
        self._packets: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._digests: queue.SimpleQueue[tuple[str, tuple[int, ...]]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        self._thread.start()
        try:
            self._client = self._call(self._connect())
        except BaseException:
            self._stop()
            raise
        self._listening = asyncio.run_coroutine_threadsafe(self._listen(), self._loop)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._listening.cancel()
        self._call(self._client.channel.close())
        self._stop()

    def load_pipeline(self, force: bool = False) -> bool:
        loaded = self._call(self._client.load_pipeline(force))
        self.read_entities()
        return loaded

    def read_entities(self) -> list[Entity]:
        return self._call(self._client.read_entities())

    def apply(self, commands: Commands) -> None:
        self._call(self._client.apply(commands, ordered=True))

    def enable_digests(self) -> None:
        self._call(self._client.enable_digests())

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        return self._call(self._client.read_counter(name, index))

    def send(self, payload: bytes) -> None:
        self._call(self._client.send(payload))

    def receive(self, timeout_s: float) -> bytes | None:
        return self._next(self._packets, timeout_s)

    def receive_digest(self, timeout_s: float) -> tuple[str, tuple[int, ...]] | None:
        return self._next(self._digests, timeout_s)

    def _next(self, items: queue.SimpleQueue[_T], timeout_s: float) -> _T | None:
        try:
            return items.get(timeout=timeout_s)
        except queue.Empty:
            if self._listening.done():
                self._listening.result()
            return None

    def _call(self, work: Coroutine[Any, Any, _T]) -> _T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _stop(self) -> None:
        self._call(_finish_tasks())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _connect(self) -> Client:
        deadline = self._loop.time() + TIMEOUT_S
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
                if self._loop.time() > deadline - patience_s:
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


async def _finish_tasks() -> None:
    """gRPC ends a closed stream in a task of its own."""
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=1.0)
