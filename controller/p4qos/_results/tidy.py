"""Summaries as tidy rows, one figure to a row, for setting runs side by side."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from p4qos._results.schema import Guarantee, Summary
from p4qos._results.tables import as_text


class Metric(NamedTuple):
    port: str
    class_name: str  # empty for a figure of the whole port
    name: str


def metric_of(guarantee: Guarantee, aspect: str) -> Metric:
    """As in max_delay_measured or delay_ratio_held."""
    kind = guarantee["kind"] + ("_ratio" if guarantee["of"] else "")
    if guarantee["kind"] == "green_delay":  # the green class has one for each blue class
        kind += f"_to_{guarantee['of']}"
    if "in_force" in guarantee and (start_s := guarantee["in_force"][0][0]):
        kind += f"_from_{start_s:g}s"
    return Metric(guarantee["port"], guarantee["class"], f"{kind}_{aspect}")


def metrics(summary: Summary) -> dict[Metric, float | None]:
    found: dict[Metric, Any] = {}
    for port, figures in summary["ports"].items():
        found[Metric(port, "", "utilization")] = figures["utilization"]
        for class_name, values in figures["classes"].items():
            found |= {Metric(port, class_name, name): value for name, value in values.items()}
    for guarantee in summary["guarantees"]:
        found[metric_of(guarantee, "held")] = {"pass": 1, "fail": 0}.get(guarantee["verdict"])
        for aspect in ("promised", "measured", "relaxed_s", "within", "windows_within"):
            if aspect in guarantee:
                found[metric_of(guarantee, aspect)] = guarantee.get(aspect)
    return found


def csv_bytes(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in (headings, *rows):
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode(errors="replace")
