"""Steers switches from a thread of its own, for a caller that is not asynchronous."""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from p4qos._errors import RunError
from p4qos._policy.model import Policy
from p4qos._targets.runner import Runner
from p4qos._targets.timing import run_promptly


class Background:
    def __init__(self, runners: Sequence[Runner]) -> None:
        self._runners = runners
        self._started: Future[asyncio.Task[None]] = Future()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="controller", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._started.result()

    def stop(self) -> None:
        task = self._started.result()
        with suppress(RuntimeError):  # the loop has ended by itself
            task.get_loop().call_soon_threadsafe(task.cancel)
        self._thread.join()

    def check(self) -> None:
        """Raises whatever has stopped the controller."""
        if self._failure is not None:
            raise self._failure

    def wait_until_steering(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while waiting := [runner.status for runner in self._runners if runner.status.state != "steering"]:
            self.check()
            if time.monotonic() > deadline:
                problem = waiting[0].problem or "it has not answered a probe"
                raise RunError(f"{waiting[0].name} was not ready after {timeout_s:g} s: {problem}")
            time.sleep(0.01)

    def change_policy(self, policy: Policy) -> None:
        self.check()
        loop = self._started.result().get_loop()
        for change in [
            asyncio.run_coroutine_threadsafe(r.change_policy(policy), loop) for r in self._runners
        ]:
            change.result()

    def _run(self) -> None:
        try:
            run_promptly(self._steer())
        except asyncio.CancelledError:
            pass
        except ExceptionGroup as failures:
            self._failure = failures.exceptions[0]

    async def _steer(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._started.set_result(task)
        async with asyncio.TaskGroup() as tasks:
            for runner in self._runners:
                tasks.create_task(runner.run())


@contextmanager
def steer_in_background(runners: Sequence[Runner], timeout_s: float = 15.0) -> Iterator[Background]:
    """Enters once every switch is being steered."""
    # Waiting for a switch to start is no cause for a warning here: a wait that fails is raised.
    quiet, log = logging.NullHandler(), logging.getLogger("p4qos")
    log.addHandler(quiet)
    background = Background(runners)
    background.start()
    try:
        background.wait_until_steering(timeout_s)
        yield background
    finally:
        background.stop()
        log.removeHandler(quiet)
