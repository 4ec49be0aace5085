"""The figure that only the Rate-Delay paper's experiments need."""

from __future__ import annotations

from p4qos._results.saved import Results


def figures(results: Results) -> dict[str, float | None]:
    """R's throughput over D's, at each port."""
    found = {}
    for index, (port, at) in enumerate(results.summary["ports"].items()):
        r_bps, d_bps = (at["classes"][name]["throughput_bps"] for name in ("rate", "delay"))
        found[f"{port}.split_ratio" if index else "split_ratio"] = r_bps / d_bps if d_bps else None
    return found
