"""Runs jobs in other processes, which end as soon as this one stops waiting for them."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import TypeVar

from p4qos._errors import RunError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def run_all(
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    done: Callable[[Job, Outcome], None],
    workers: int,
    executor: Executor | None = None,
) -> None:
    """Calls `done` in this process as each job ends. `work` must be importable.

    A caller's `executor` is used in place of the `workers`, and is left open.
    """
    if executor is not None:
        _run_on(executor, work, jobs, done)
        return
    if min(workers, len(jobs)) <= 1:
        for job in jobs:
            done(job, work(job))
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(workers, len(jobs)), context, _hold_on, (lifeline,))
    try:
        # The workers inherit the mask, so Ctrl-C reaches this process alone.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pending = {pool.submit(work, job): job for job in jobs}
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for future in as_completed(pending):
            done(pending.pop(future), future.result())
        pool.shutdown()
    except BrokenProcessPool:
        raise RunError(
            "a worker was killed, perhaps for lack of memory", fix="use fewer with --jobs"
        ) from None
    finally:
        held.close()
        pool.shutdown()
        lifeline.close()


def _run_on(
    executor: Executor,
    work: Callable[[Job], Outcome],
    jobs: Sequence[Job],
    done: Callable[[Job, Outcome], None],
) -> None:
    pending = {}
    try:
        for job in jobs:
            pending[executor.submit(work, job)] = job
        for future in as_completed(pending):
            done(pending.pop(future), future.result())
    except (BrokenExecutor, CancelledError):
        raise RunError(
            "the executor or the cluster gave up a run", fix="see its logs, and start it again"
        ) from None
    finally:
        for future in pending:
            future.cancel()


def _hold_on(lifeline: Connection) -> None:
    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
