"""`p4qos bench`."""

from __future__ import annotations

import json
import os
import platform
from dataclasses import asdict
from typing import Annotated

import typer

from p4qos._bench import BENCHMARKS, chosen, measure
from p4qos._bench.figures import Figure, Skipped
from p4qos._cli import options
from p4qos._cli.terminal import console, table


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help=f"Of: {', '.join(BENCHMARKS)}. Default: all."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Short runs, with rougher figures.")] = False,
    as_json: options.Json = False,
) -> None:
    """Measure the speed of the switch and the controller on this machine.

    Figures depend on the machine and its load, so a missed goal does not change the exit status.
    """
    rows: list[tuple[str, Figure | Skipped]] = []
    for name in chosen(names or []):
        console(stderr=True).print(f"measuring {name}")
        rows += [(name, row) for row in measure(name, quick=quick)]
    machine = {"processor": platform.machine(), "cores": os.cpu_count(), "python": platform.python_version()}
    if as_json:
        figures = [{"benchmark": n, **asdict(r), "met": r.met} for n, r in rows if isinstance(r, Figure)]
        skipped = [{"benchmark": n, **asdict(r)} for n, r in rows if isinstance(r, Skipped)]
        print(json.dumps({"machine": machine, "quick": quick, "figures": figures, "skipped": skipped}))
        return
    grid = table("Benchmark", "Measure", "Figure", "Goal", "")
    for name, row in rows:
        if isinstance(row, Skipped):
            grid.add_row(name, f"{row.measure}: {row.reason}", "", "", "skipped")
        else:
            verdict = {None: "", True: "met", False: "missed"}[row.met]
            grid.add_row(name, row.measure, f"{_number(row.value)} {row.unit}", _goal(row), verdict)
    console().print(grid)
    console().print("{processor}, {cores} cores, Python {python}".format(**machine))


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _goal(figure: Figure) -> str:
    if figure.least is not None:
        return f"at least {_number(figure.least)}"
    return "" if figure.most is None else f"at most {_number(figure.most)}"
