"""What is kept of each run of an experiment: figures and curves, by name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from p4qos._promises.measurements import quotient
from p4qos._results.charts import over_time, rows_of
from p4qos._results.saved import Results
from p4qos._results.tables import Table
from p4qos._results.tidy import metrics

#: A number, None if it could not be had, or a curve as its x and its y.
Figures = dict[str, Any]

_CURVES = ("throughput_bps", "offered_bps", "delay_mean_s", "delay_max_s", "loss")
_SUMS = ("offered_packets", "dropped_packets", "marked_packets", "offered_bps", "throughput_bps")
_WINDOW_S = 0.5
_CDF_POINTS = 100


def figures(results: Results, sources: Sequence[str]) -> Figures:
    """Those of the first bottleneck go without the name of its port."""
    found: Figures = dict(_of_sources(results, sources))
    for metric, value in metrics(results.summary).items():
        if metric.name.startswith("completion") and metric.port == next(iter(results.summary["ports"])):
            found[f"{metric.class_name}.{metric.name}"] = value
    for index, port in enumerate(results.summary["ports"]):
        found |= {f"{port}.{name}" if index else name: value for name, value in _of_port(results, port)}
    for each in results.summary["guarantees"]:
        first = each["port"] == next(iter(results.summary["ports"]))
        name = (
            f"{each['class']}.{each['kind']}" if first else f"{each['port']}.{each['class']}.{each['kind']}"
        )
        found[f"{name}.held"] = {"pass": 1, "fail": 0}.get(each["verdict"])
        found |= {
            f"{name}.{key}": each.get(key) for key in ("within", "windows_within", "late_packets", "served")
        }
    verdicts = [each["verdict"] for each in results.summary["guarantees"]]
    return found | {"missed_number": verdicts.count("fail"), "held_number": verdicts.count("pass")}


def _of_port(results: Results, port: str) -> Iterator[tuple[str, Any]]:
    summary = results.summary
    at, judged_s = summary["ports"][port], summary["duration_s"] - summary["warmup_s"]
    classes: dict[str, Any] = at["classes"]
    total = {key: sum(each[key] for each in classes.values()) for key in _SUMS}
    yield from total.items()
    yield "utilization", at["utilization"]
    yield "loss", total["dropped_packets"] / max(total["offered_packets"], 1)
    yield "load", total["offered_bps"] / at["link_bps"]
    # By Little's law.
    yield "queue_bytes", sum((c["delay_mean_s"] or 0) * c["throughput_bps"] / 8 for c in classes.values())

    queue_bytes = sent_bps = np.zeros(1)
    for name, own in classes.items():
        yield from ((f"{name}.{key}", value) for key, value in own.items())
        yield f"{name}.use", own["throughput_bps"] / at["link_bps"]
        rows = rows_of(results.table("timeline"), port, name)
        yield from ((f"{name}.{column}@time", over_time(rows, column)) for column in _CURVES)
        time_s, queued = over_time(rows, "delay_mean_s")
        own_bps = over_time(rows, "throughput_bps")[1]
        queue_bytes, sent_bps = queue_bytes + np.nan_to_num(queued) * own_bps / 8, sent_bps + own_bps
        judged = {key: column[rows["time_s"] > summary["warmup_s"]] for key, column in rows.items()}
        yield from ((f"{name}.{key}", value) for key, value in _in_windows(judged, judged_s))
        yield from ((f"{name}.{k}", v) for k, v in _of_delays(rows_of(results.table("delays"), port, name)))
    yield "throughput_bps@time", (time_s, sent_bps)
    yield "queue_bytes@time", (time_s, queue_bytes)
    yield "queue_sd_bytes", queue_bytes[time_s > summary["warmup_s"]].std()


def _in_windows(rows: Table, judged_s: float) -> Iterator[tuple[str, float]]:
    count = max(round(judged_s / _WINDOW_S), 1)
    rates_bps = over_time(rows, "throughput_bps", count)[1]
    yield "swing", float(quotient(rates_bps.std(), rates_bps.mean()))
    yield "window_min_bps", rates_bps.min()
    yield "window_max_loss", np.nan_to_num(over_time(rows, "loss", count)[1]).max()


def _of_delays(rows: Table) -> Iterator[tuple[str, Any]]:
    delay_s, within = rows["delay_s"], 1 - rows["share_above"]
    step = len(delay_s) // _CDF_POINTS + 1
    yield "delays@cdf", (delay_s[::-step][::-1], within[::-step][::-1])
    shares = np.diff(within, prepend=0)
    apart_s = delay_s - shares @ delay_s
    for name, power in (("skewness_number", 3), ("kurtosis_number", 4)):
        yield name, float(quotient(shares @ apart_s**power, (shares @ apart_s**2) ** (power / 2)))


def _of_sources(results: Results, sources: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Means over a source's flows."""
    flows = results.table("flows")
    for index, name in enumerate(sources):
        for column in ("goodput_bps", "loss", "delay_mean_s", "completion_s", "mos"):
            values = flows[column][(flows["source"] == index) & ~np.isnan(flows[column])]
            yield f"flows.{name}.{column}", values.mean() if len(values) else np.nan
    yield "goodput_bps", np.nansum(flows["goodput_bps"])
