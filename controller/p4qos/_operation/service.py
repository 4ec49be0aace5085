"""Runs the switches' loops side by side with the reloader, until a signal or the last failure."""

from __future__ import annotations

import asyncio
import logging
import signal
from collections.abc import Sequence

from p4qos._errors import Error, RunError
from p4qos._operation.reload import Reloader
from p4qos._targets.runner import Runner

_POLL_S = 0.1

_log = logging.getLogger("p4qos")


async def operate(switches: Sequence[Runner], reloader: Reloader, *, watch: bool, wait_s: float) -> None:
    """Returns on SIGINT or SIGTERM, and leaves the switches forwarding as they are.

    Raises when every switch has failed for good, or none was reached within `wait_s`.
    """
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    handlers = {signal.SIGHUP: reloader.request, signal.SIGINT: stop.set, signal.SIGTERM: stop.set}
    for number, handler in handlers.items():
        loop.add_signal_handler(number, handler)
    work = [stop.wait(), reloader.serve(switches), _require_contact(switches, wait_s), _steer_all(switches)]
    if watch:
        work.append(reloader.watch())
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
        _log.info("stopped; the switches keep their last settings", extra={"event": "stopped"})
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for number in handlers:
            loop.remove_signal_handler(number)


async def _steer_all(switches: Sequence[Runner]) -> None:
    failures: list[Exception] = []

    async def steer(switch: Runner) -> None:
        try:
            await switch.run()
        except Exception as error:
            problem = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
            switch.status.state, switch.status.problem = "failed", problem
            failures.append(error)
            if len(switches) > 1:
                _log.error(problem, extra={"event": "failed", "switch": switch.status.name})

    await asyncio.gather(*map(steer, switches))
    raise failures[-1]


async def _require_contact(switches: Sequence[Runner], wait_s: float) -> None:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + wait_s
    while not any(switch.status.state in ("steering", "standby") for switch in switches):
        if loop.time() > deadline and (problem := next((s.status.problem for s in switches), "")):
            cause, _, fix = problem.partition("\n  fix: ")
            raise RunError(f"gave up after {wait_s:g} s: {cause}", fix=fix or "wait longer with --wait")
        await asyncio.sleep(_POLL_S)
    await asyncio.Event().wait()
