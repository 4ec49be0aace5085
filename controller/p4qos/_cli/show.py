"""Prints a run's plan and its results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from p4qos._cli import terminal
from p4qos._results import wording
from p4qos._results.charts import Chart
from p4qos._results.saved import Results
from p4qos._results.schema import venue_of
from p4qos._runs.run import Plan

_STYLES = {"pass": "bold green", "fail": "bold red", "invalid": "bold yellow", "not_exercised": "yellow"}
_MOST_ROWS = 8


def warn(text: str) -> None:
    terminal.console(stderr=True).print(f"warning: {text}", soft_wrap=True)


def show_plan(out: Console, plan: Plan) -> None:
    for warning in plan.warnings:
        warn(warning)
    out.print(Text.assemble("Target: ", (str(plan.venue), "bold"), f" ({plan.reason})"), soft_wrap=True)


def show_rows(out: Console, rows: wording.Rows) -> None:
    if not rows.rows:
        return
    table = terminal.table(*rows.headings)
    if rows.is_prose(-1):  # in a narrow terminal, only the prose wraps
        for column in table.columns[:-1]:
            column.no_wrap = out.width >= 80
    for row in rows.rows:
        table.add_row(*(Text(cell, _STYLES.get(rows.verdict_in(i, cell), "")) for i, cell in enumerate(row)))
    out.print()
    out.print(rows.title, style="bold")
    out.print(table)


def show_results(out: Console, results: Results, folder: Path) -> None:
    summary = results.summary
    show_rows(out, wording.classes(summary))
    show_rows(out, wording.fairness(summary))
    show_rows(out, wording.completion(summary))
    show_rows(out, wording.paths(summary))
    show_rows(out, wording.voice(summary))
    show_rows(out, wording.heavy_hitters(summary, _MOST_ROWS))
    show_rows(out, wording.relaxations(summary, _MOST_ROWS, after_s=summary["warmup_s"]))
    show_rows(out, wording.guarantees(summary))
    out.print(f"\n{wording.link_use(summary)}. {wording.method(summary)}")
    out.print(f"Report: {folder / 'report.html'}", soft_wrap=True)
    verdict = (results.verdict.upper(), _STYLES[results.verdict])
    last_line = Text.assemble("\n", verdict, f" on {venue_of(summary)}: {wording.conclusion(summary)}")
    out.print(last_line, soft_wrap=True)


def export_plots(
    out: Console,
    sections: Iterable[Sequence[Chart]],
    folder: Path,
    formats: Sequence[str] | None,
    target: str,
) -> None:
    if formats:
        from p4qos._results.export import export

        charts = [chart for section in sections for chart in section]
        export(charts, folder, list(dict.fromkeys(map(str, formats))), f"target: {target}", warn)
        out.print(f"Plots: {len(charts)} in {folder}", soft_wrap=True)
