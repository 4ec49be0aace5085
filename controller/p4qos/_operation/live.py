"""The table that the terminal shows while the controller runs."""

from __future__ import annotations

import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from p4qos._operation.monitor import Monitor, PortView
from p4qos._operation.promises import Standing, parts_held, path_promises, promises
from p4qos._policy.budgets import PATH
from p4qos._policy.reading.units import show_fraction, show_rate, show_time
from p4qos._printable import printable
from p4qos._targets.status import SwitchStatus

_REDRAW_S = 1.0
_MOST_HEAVY_HITTERS = 10
_STYLES = {
    **dict.fromkeys(("held", "steering"), "green"),
    **dict.fromkeys(("missed", "silent", "failed"), "bold red"),
    **dict.fromkeys(("relaxed", "connecting"), "yellow"),
}
_Show = Callable[[float], str]
_FIGURES: dict[str, _Show] = {"delay_mean_s": show_time, "loss": show_fraction}
_UNITS: dict[str, _Show] = {"s": show_time, "share": show_fraction, "bps": show_rate}
_PARTS: dict[str, _Show] = {"max_path_delay": show_time, "max_path_loss": show_fraction}


@contextmanager
def drawing(console: Console, monitor: Monitor, policy_problem: Callable[[], str]) -> Iterator[None]:
    """Redraws the table from a thread. Where the output is no terminal, each table follows the last."""
    stop = threading.Event()
    # Rich moves what is written to standard error above the table, which is right only on one terminal.
    live = Live(
        console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=sys.stderr.isatty()
    )

    def draw() -> None:
        while not stop.wait(_REDRAW_S):
            if console.is_terminal:
                live.update(render(monitor, policy_problem()), refresh=True)
            else:
                console.print(render(monitor, policy_problem()), Text())

    thread = threading.Thread(target=draw, name="table", daemon=True)
    with live:
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(_REDRAW_S)


def render(monitor: Monitor, policy_problem: str) -> RenderableType:
    parts: list[RenderableType] = [_headline(switch.status) for switch in monitor.switches]
    if policy_problem:
        cause = printable(policy_problem.partition("\n")[0])
        parts.append(Text(f"the policy file is refused, and the old policy stays: {cause}", "bold red"))
    classes = _table("port", "class", "rate", "delay", "loss", "promise", "measured", "state")
    views = monitor.views()
    rows = [row for view in views for row in _rows(view)]
    rows += [[PATH, each.class_name, "", "", "", *_promise(each)] for each in path_promises(monitor, views)]
    for *cells, state in rows:
        classes.add_row(*(Text(printable(cell)) for cell in cells), Text(state, _STYLES.get(state, "dim")))
    parts.append(classes)
    if hitters := [hitter for switch in monitor.switches for hitter in switch.heavy_hitters()]:
        parts += [Text(), _heavy_hitters(hitters)]
    return Group(*parts)


def _table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))


def _shown(show: _Show, value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else show(float(f"{value:.3g}"))


def _headline(status: SwitchStatus) -> Text:
    detail = status.problem.partition("\n")[0]
    if status.state == "steering" and status.intervals.count:
        median, tail = (_shown(show_time, status.intervals.quantile_s(each)) for each in (0.5, 0.99))
        detail = f"every {median}; 99% of intervals within {tail}"
    state = (status.state, _STYLES.get(status.state, ""))
    return Text.assemble(f"{status.name} ", state, f": {printable(detail)}" if detail else "")


def _rows(view: PortView) -> Iterator[list[str]]:
    judged, held = list(promises(view)), list(parts_held(view))
    for index, name in enumerate(view.policy.names):
        cells = [f"{view.switch}:{view.port}" if index == 0 else "", name]
        cells.append(_shown(show_rate, view.recent.throughput_bps[index] if view.recent else None))
        for figure, show in _FIGURES.items():
            cells.append(_shown(show, getattr(view.recent.seen, figure)[index] if view.recent else None))
        own = [_promise(each) for each in judged if each.class_name == name]
        own += [[f"part of {kind}", _shown(_PARTS[kind], part), ""] for to, kind, part in held if to == name]
        for promise in own or [["", "", ""]]:
            yield cells + promise
            cells = [""] * len(cells)


def _promise(promise: Standing) -> list[str]:
    show = _UNITS.get(promise.unit, "{:g}x".format)
    promised = f"{promise.kind} {show(promise.promised)} {promise.other}".rstrip()
    return [promised, _shown(show, promise.measured), promise.state]


def _heavy_hitters(hitters: Sequence[Mapping[str, Any]]) -> Table:
    table = _table("port", "heavy hitter", "class", "rate", "window", "RTT")
    for each in sorted(hitters, key=lambda hitter: -(hitter["rate_bps"] or 0))[:_MOST_HEAVY_HITTERS]:
        cells = [printable(str(each[key])) for key in ("port", "flow", "class")]
        cells.append(_shown(show_rate, each["rate_bps"]))
        cells.append(_shown("{:g} packets".format, each["window_packets"]))
        cells.append(_shown(show_time, each["rtt_s"]))
        table.add_row(*map(Text, cells))
    return table
