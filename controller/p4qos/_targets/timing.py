"""Runs an event loop that can keep a control interval of a few milliseconds."""

from __future__ import annotations

import asyncio
import gc
import select
import selectors
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")
_LARGEST_SELECTABLE = 1023
_THREAD_TURN_S = 0.0002


class _PreciseSelector(selectors.DefaultSelector):
    """epoll rounds a wait up to whole milliseconds. `select` on the epoll itself does not."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is not None and timeout > 0 and self.fileno() <= _LARGEST_SELECTABLE:
            if not select.select([self], [], [], timeout)[0]:
                return []
            timeout = 0
        return super().select(timeout)


def run_promptly(work: Coroutine[Any, Any, _T]) -> _T:
    """`asyncio.run`, without the three pauses that Python would add to an interval."""
    turn_s = sys.getswitchinterval()
    sys.setswitchinterval(_THREAD_TURN_S)  # another thread could otherwise keep the interpreter for 5 ms
    gc.freeze()  # a full collection of everything imported so far takes tens of milliseconds
    try:
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(_PreciseSelector())) as runner:
            return runner.run(work)
    finally:
        gc.unfreeze()
        sys.setswitchinterval(turn_s)
