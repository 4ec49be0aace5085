"""An event loop in a thread of its own, for a caller that is not asynchronous."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from p4qos._errors import RunError
from p4qos._targets.driver import Chore, side_by_side
from p4qos._targets.runner import Runner
from p4qos._targets.timing import run_promptly

_T = TypeVar("_T")


class Background:
    def __init__(self, run: Callable[[Chore], None]) -> None:
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._closed = asyncio.Event()
        self._thread = threading.Thread(
            target=run, args=[self._idle(started)], name="controller", daemon=True
        )
        self._thread.start()
        self._loop = started.result()
        self.chore: Future[None] = Future()

    def call(self, work: Coroutine[Any, Any, _T]) -> _T:
        return self.begin(work).result()

    def begin(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def start(self, chore: Chore) -> None:
        self.chore = self.begin(chore)

    def check(self) -> None:
        """Raises whatever has stopped the chore."""
        if self.chore.done() and not self.chore.cancelled():
            self.chore.result()

    def close(self) -> None:
        self.chore.cancel()
        with suppress(RuntimeError):  # the loop has ended by itself
            self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()

    async def _idle(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        started.set_result(asyncio.get_running_loop())
        await self._closed.wait()
        # gRPC ends a closed stream in a task of its own.
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(others, timeout=1.0)


@contextmanager
def steer_in_background(runners: Sequence[Runner], timeout_s: float = 15.0) -> Iterator[Background]:
    """Enters once every switch is being steered."""
    # Waiting for a switch to start is no cause for a warning here: a wait that fails is raised.
    quiet, log = logging.NullHandler(), logging.getLogger("p4qos")
    log.addHandler(quiet)
    deadline = time.monotonic() + timeout_s
    try:
        with closing(Background(run_promptly)) as background:
            background.start(side_by_side(runner.run() for runner in runners))
            while waiting := [runner.status for runner in runners if runner.status.state != "steering"]:
                background.check()
                if time.monotonic() > deadline:
                    problem = waiting[0].problem or "it has not answered a probe"
                    raise RunError(f"{waiting[0].name} was not ready after {timeout_s:g} s: {problem}")
                time.sleep(0.01)
            yield background
    finally:
        log.removeHandler(quiet)
