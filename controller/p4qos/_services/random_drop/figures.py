"""The figures that only the random drop paper's experiments need, from the packets at the port."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._laws.base import Flags, Floats
from p4qos._policy.load import load_policy
from p4qos._results.charts import rows_of
from p4qos._results.saved import Results
from p4qos._results.tables import Table

_NEARLY_FULL = 0.9
_LEAST_QUEUE_PACKETS = 10  # in a shorter queue, one small packet decides the count of tags


def figures(results: Results) -> dict[str, float]:
    found = dict(_tail_drops(results)) | dict(_tags(results))
    for name, own in results.classes.items():
        tail_s, mean_s, sd_s = own["delay_p999_s"], own["delay_mean_s"], own.get("delay_sd_s")
        found[f"{name}.tail_number"] = (tail_s - mean_s) / sd_s if tail_s and mean_s and sd_s else np.nan
    return found


def _present(come_s: Floats, go_s: Floats, sizes: Floats, at_s: Floats) -> Floats:
    """The sum of the sizes of what has come and not gone, at these times."""
    order = np.argsort(go_s)
    come = np.r_[0, sizes.cumsum()][np.searchsorted(come_s, at_s, "right")]
    present: Floats = come - np.r_[0, sizes[order].cumsum()][np.searchsorted(go_s[order], at_s, "right")]
    return present


def _rows(table: Table, chosen: Flags) -> Table:
    return {name: column[chosen] for name, column in table.items()}


def _tail_drops(results: Results) -> Iterator[tuple[str, float]]:
    """A drop is forced if its queue or the buffer is nearly full, or if every arrival is being dropped."""
    policy, packets = load_policy(results.summary), results.table("packets")
    sent, buffer_bytes = _rows(packets, packets["fate"] != "dropped"), policy.link.buffer_bytes

    def backlog_bytes(own: Table, at_s: Floats) -> Floats:
        return _present(own["arrival_s"], own["arrival_s"] + own["delay_s"], own["bytes"], at_s)

    forced = []
    for each in policy.classes:
        is_lost = (packets["fate"] == "dropped") & (packets["class"] == each.name)
        at_s = packets["arrival_s"][is_lost & (packets["arrival_s"] >= results.summary["warmup_s"])]
        limit = each.thresholds[1] if each.thresholds and policy.service == "random-drop" else 1
        own_bytes = backlog_bytes(_rows(sent, sent["class"] == each.name), at_s)
        fill = np.maximum(own_bytes / limit, backlog_bytes(sent, at_s)) / buffer_bytes
        steps = rows_of(results.table("series"), next(iter(results.summary["ports"])), each.name)
        weight = np.r_[0, steps["drop_weight"]][np.searchsorted(steps["time_s"], at_s)]
        forced += ((fill >= _NEARLY_FULL) | (weight >= 1)).tolist()
    yield "tail_packets", sum(forced)
    yield "early_packets", len(forced) - sum(forced)
    yield "tail_share", sum(forced) / len(forced) if forced else np.nan


def _tags(results: Results) -> Iterator[tuple[str, float]]:
    """A packet's tag lives until both the port and a virtual FIFO of the same rate have begun to serve it."""
    packets = results.table("packets")
    sent = _rows(packets, packets["fate"] != "dropped")
    come_s, ones = sent["arrival_s"], np.ones(len(sent["bytes"]))
    frame_s = 8 * sent["bytes"] / next(iter(results.summary["ports"].values()))["link_bps"]
    before_s = frame_s.cumsum() - frame_s
    real_s, virtual_s = come_s + sent["delay_s"], before_s + np.maximum.accumulate(come_s - before_s)
    at_s = come_s[come_s >= results.summary["warmup_s"]]
    real, tags = (_present(come_s, go_s, ones, at_s) for go_s in (real_s, np.maximum(real_s, virtual_s)))
    yield "tags_max_ratio", (tags / np.maximum(real, _LEAST_QUEUE_PACKETS)).max(initial=0)
    for name in results.classes:
        extra_s = np.maximum(virtual_s - real_s, 0)[sent["class"] == name].sum()
        yield f"{name}.extra_tags_number", extra_s / results.summary["duration_s"]
