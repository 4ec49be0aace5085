"""Output for people. No text is ever read as markup, so a class may be named `[red]`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.table import Table

_PIPE_WIDTH = 200  # in a file or a pipe, a row stays on one line


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has gone, but the work and its exit status still count."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    """Style text with `rich.text.Text` or `style=`."""
    out = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not out.is_terminal and "COLUMNS" not in os.environ:
        out.width = _PIPE_WIDTH
    return out


def table(*headings: str) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    return grid


@contextmanager
def progress(label: str, total: float, unit: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much is done. Shows a bar, or in a log a line every ten seconds."""
    out = console(stderr=True)
    if not out.is_terminal:
        started = last = time.monotonic()

        def log(done: float) -> None:
            nonlocal last
            if done and time.monotonic() - last >= 10:
                last, done = time.monotonic(), min(done, total)
                left = timedelta(seconds=round((last - started) * (total / done - 1)))
                out.print(f"{label}: {done:.4g} of {total:g} {unit}, {left} left")

        yield log
        return

    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    counts = TextColumn(f"{{task.completed:.4g}} of {total:g} {unit}", markup=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), counts, TimeRemainingColumn())
    # No refresh thread: a run may fork, or enter a user namespace, and both need a single thread.
    with Progress(*columns, console=out, transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label, total=total)
        drawn = 0.0

        def draw(done: float) -> None:
            nonlocal drawn
            if time.monotonic() - drawn >= 0.25:
                drawn = time.monotonic()
                bar.update(task, completed=min(done, total), refresh=True)

        yield draw
