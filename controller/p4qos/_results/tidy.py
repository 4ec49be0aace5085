"""Summaries as tidy rows, one figure to a row, for setting runs side by side."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from p4qos import _figures
from p4qos._figures import Unit
from p4qos._promises import kinds
from p4qos._results.completion import ALL, BANDS, TIMES
from p4qos._results.schema import Guarantee, Summary
from p4qos._results.tables import as_text

_LABELS = {
    "utilization": "link use",
    "delay_mean_s": "mean delay",
    "delay_p50_s": "median delay",
    "delay_p99_s": "99th pct delay",
    "delay_p999_s": "99.9th pct delay",
    "delay_max_s": "longest delay",
    "fairness": "Jain's fairness",
    "completion_mean_s": "mean completion",
    "completion_p50_s": "median completion",
    "completion_p99_s": "99th pct completion",
    "completion_unfinished": "unfinished transfers",
}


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


def in_band(name: str, band: str) -> str:
    """completion_p99_s is that of all sizes, and completion_0_10kB_p99_s that of one band."""
    return name if band == ALL else f"completion_{band}_{name.removeprefix('completion_')}"


def label_of(name: str) -> str:
    for band, (_, words) in BANDS.items():
        if name.startswith(prefix := f"completion_{band}_"):
            return f"{label_of(name.replace(prefix, 'completion_'))}, {words}"
    return _LABELS.get(name, name.removesuffix("_s").removesuffix("_bps").replace("_", " "))


def unit_of(name: str) -> Unit:
    if name == "fairness" or name.endswith(("_flows", "_transfers", "_unfinished")):
        return "count"
    if name.endswith(("_promised", "_measured")):
        return kinds()[max((kind for kind in kinds() if name.startswith(f"{kind}_")), key=len)].unit
    return _figures.unit_of(name)


def metrics(summary: Summary) -> dict[Metric, float | None]:
    found: dict[Metric, Any] = {}
    for port, figures in summary["ports"].items():
        found[Metric(port, "", "utilization")] = figures["utilization"]
        for class_name, values in figures["classes"].items():
            found |= {Metric(port, class_name, name): value for name, value in values.items()}
        for each in figures.get("completion", ()):
            for key in ("transfers", "unfinished", *TIMES):
                # A mean that skipped a time which unfinished transfers leave open would be flattered.
                value = dict(each)[key]
                name = in_band(f"completion_{key}", each["size"])
                found[Metric(port, each["class"], name)] = math.inf if value is None else value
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
