"""The figures that only the Rate-Delay paper's experiments need."""

from __future__ import annotations

from p4qos._results.saved import Results


def figures(results: Results) -> dict[str, float | None]:
    """R's throughput over D's, at each port, and the mean goodput of a class's long flows."""
    flows, found = results.table("flows"), dict[str, float | None]()
    for name in ("rate", "delay"):
        goodputs_bps = flows["goodput_bps"][(flows["class"] == name) & (flows["kind"] == "tcp")]
        found[f"{name}.flow_bps"] = goodputs_bps.mean() if len(goodputs_bps) else None
    for index, (port, at) in enumerate(results.summary["ports"].items()):
        r_bps, d_bps = (at["classes"][name]["throughput_bps"] for name in ("rate", "delay"))
        found[f"{port}.split_ratio" if index else "split_ratio"] = r_bps / d_bps if d_bps else None
    return found
