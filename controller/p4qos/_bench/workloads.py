"""The scenarios that the benchmarks run."""

from __future__ import annotations

from typing import Any

FRAME_BYTES = 1024
LOAD = 1.2  # of the link


def ratio_policy(rate_bps: float, interval: str, classes: int = 4) -> dict[str, Any]:
    """Class k has DSCP k. Each waits and loses more than the one before, so the law steers all of them."""
    factor = 2 if classes <= 4 else 1.3
    chain: dict[str, dict[str, Any]] = {f"c{k}": {"match": {"dscp": k}} for k in range(classes)}
    chain["c0"] = {"default": True}
    for k in range(1, classes):
        chain[f"c{k}"] |= {"delay": f"{factor}x c{k - 1}", "loss": f"{factor}x c{k - 1}"}
    link = {"rate": f"{rate_bps:.0f}bit", "buffer": f"{max(200, round(rate_bps / 5e5))} packets"}
    return {"link": link, "interval": interval, "classes": chain}


def poisson_sources(rate_bps: float, classes: int = 4) -> list[dict[str, Any]]:
    rate = f"{LOAD * rate_bps / classes:.0f}bit"
    return [{"kind": "poisson", "dscp": k, "rate": rate, "size": f"{FRAME_BYTES}B"} for k in range(classes)]


def overload(rate_bps: float, interval: str, duration_s: float) -> dict[str, Any]:
    times = {"duration": f"{duration_s}s", "warmup": f"{min(duration_s / 4, 1)}s"}
    return {"policy": ratio_policy(rate_bps, interval), "traffic": poisson_sources(rate_bps), **times}


def drop_tail(
    rate_bps: float, buffer_packets: int, flows: int, rtt: str, duration_s: float, interval: str
) -> dict[str, Any]:
    """Greedy NewReno flows into one FIFO, which ns-2 can run too. A seventh of the run is the warm-up."""
    link = {"rate": f"{rate_bps:.0f}bit", "buffer": f"{buffer_packets} packets"}
    policy = {"link": link, "service": "fifo", "interval": interval, "classes": {"all": {"default": True}}}
    source = {"kind": "tcp", "cc": "newreno", "flows": flows, "size": "1000B", "rtt": rtt, "stagger": "2s"}
    return {
        "policy": policy,
        "traffic": [source],
        "duration": f"{duration_s}s",
        "warmup": f"{duration_s / 7}s",
    }
