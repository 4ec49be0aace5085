"""`p4qos report`."""

from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli import options


def command(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or the summary.json in it.")],
    export: options.Export = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the report and plots here, not in the run's folder."),
    ] = None,
) -> None:
    """Show a saved run's verdicts, redraw its report.html, and export its plots."""
    from p4qos._cli import show, terminal
    from p4qos._results.charts import path_charts, run_charts
    from p4qos._results.folder import claimed, file_name
    from p4qos._results.report import write_report
    from p4qos._results.saved import read_results

    results = read_results(run)
    folder = out or results.folder or Path()
    elsewhere = folder.resolve() != (results.folder or Path()).resolve()
    with claimed(folder, ["summary.json"] if elsewhere else []):
        write_report(results, folder / "report.html")
    console = terminal.console()
    show.show_results(console, results, folder)
    ports = results.summary["ports"]
    for port in ports if export else ():
        plots = folder / "plots" / (file_name(port) if len(ports) > 1 else "")
        show.export_plots(
            console, run_charts(results, port).values(), plots, export, results.summary["target"]
        )
    for number, way in enumerate(results.summary.get("paths", {}) if export else (), 1):
        plots = folder / "plots" / f"path-{number}"
        show.export_plots(console, [path_charts(results, way)], plots, export, results.summary["target"])
