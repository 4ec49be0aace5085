"""report.html: a run's verdicts and plots in one file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from p4qos._results import page, wording
from p4qos._results.charts import path_charts, run_charts
from p4qos._results.folder import replace_file
from p4qos._results.saved import Results

_MOST_ROWS, _MOST_WAYS = 100, 12


def write_report(results: Results, path: Path) -> None:
    replace_file(path, page.page(results.summary["name"], _parts(results)))


def _parts(results: Results) -> Iterator[str]:
    summary = results.summary
    yield page.note(wording.provenance(summary))
    yield page.banner(summary["verdict"], wording.conclusion(summary))
    yield page.table(wording.guarantees(summary))
    yield page.note(wording.method(summary))
    yield page.table(wording.changes(summary, _MOST_ROWS))
    yield page.table(wording.classes(summary))
    yield page.table(wording.fairness(summary))
    yield page.table(wording.completion(summary))
    yield page.table(wording.paths(summary))
    yield page.note(
        wording.link_use(summary) + ". In the plots, promises are dashed and the warm-up is grey."
    )
    for way in list(summary.get("paths", {}))[:_MOST_WAYS]:
        yield page.charts(f"Against the budgets, on the {way}", path_charts(results, way))
    for port in summary["ports"]:
        for title, charts in run_charts(results, port).items():
            yield page.charts(f"{title}, at {port}" if len(summary["ports"]) > 1 else title, charts)
    yield page.table(wording.relaxations(summary, _MOST_ROWS))
    yield page.table(wording.voice(summary))
    yield page.table(wording.heavy_hitters(summary, _MOST_ROWS))
    for port, lines in summary.get("tc", {}).items():
        yield page.commands(f"Linux's queue at {port}", lines)
    yield page.table(wording.tolerances(summary))
    yield page.listing(
        "The scenario as it ran", json.dumps(summary["scenario"], indent=2, ensure_ascii=False)
    )
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    yield page.note(f"{versions}; P4 program {summary['program_hash']}. To repeat it: p4qos run summary.json")
