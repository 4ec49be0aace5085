"""Pletka, Droz and Stiller, "A Buffer-Management Scheme for Bandwidth and Delay Differentiation using a
Virtual Scheduler", ICN 2001."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from p4qos._policy.load import load_scenario
from p4qos._reproduce.experiment import Experiment, Row, Trial, at_least, near, number, percent
from p4qos._results.saved import Results

_AF = ("af1", "af2", "af3")
_SHARE_BPS = 2e6
_BEST_EFFORT, _FIRST_AF_SOURCE, _SOURCES_PER_CLASS = 1, 2, 6
_TCP = {"kind": "tcp", "flows": 10, "size": "500B", "rtt": "40ms", "stagger": "1s", "from": "h2"}
_TARGETS = ("sim", "embedded", "bmv2")


def _scenario(loads: Sequence[float] | None = None) -> dict[str, Any]:
    """`loads` are those of the three AF classes, as multiples of their share."""
    document = load_scenario("random-drop-overload").document
    traffic = [dict(source) for source in document["traffic"]]
    if loads is not None:
        for index, source in enumerate(traffic[_FIRST_AF_SOURCE:]):
            source["rate"] = f"{loads[index // _SOURCES_PER_CLASS] * _SHARE_BPS / _SOURCES_PER_CLASS:.0f}bit"
    traffic[_BEST_EFFORT] = _TCP
    return document | {"traffic": traffic} | ({} if loads is None else {"duration": "20s"})


def _of(results: Results, figure: str, names: Sequence[str] = _AF) -> list[float]:
    return [number(results.classes[name][figure]) for name in names]  # type: ignore[literal-required]


def _rising(values: Sequence[float]) -> bool:
    return all(earlier < later for earlier, later in pairwise(values))


def _tail_share(results: Results) -> tuple[float, str]:
    accounts = [each["registers"] or {} for each in results.summary["ports"]["s1:3"]["accounting"].values()]
    dropped = sum(each.get("dropped", 0) for each in accounts)
    tail = dropped - sum(each.get("weight_drops", 0) for each in accounts)
    share = tail / dropped if dropped else float("nan")
    return share, f"{percent(share, 2)} ({tail} of {dropped})"


def _overload(trial: Trial) -> Iterator[Row]:
    results = trial.run(_scenario(), *trial.lasting(3, 1))
    offered_bps = sum(_of(results, "offered_bps", list(results.classes)))
    yield Row("Offered load", "11.71 Mbit/s", f"{offered_bps / 1e6:.2f} Mbit/s")
    share, shown = _tail_share(results)
    yield Row("Tail drops among all, random-drop", "1.95 %", shown, "under 1 %", share < 0.01)
    results = trial.run(_scenario(), "policy.service=red", *trial.lasting(3, 1))
    yield Row("Tail drops among all, red", "67.4 %", _tail_share(results)[1])


def _at_load(trial: Trial, scheduler: str, load: float) -> Iterator[Row]:
    setting = f"policy.random-drop.scheduler={scheduler}"
    results = trial.run(_scenario([load] * 3), setting, *trial.lasting(2, 1))
    at, delays_s, losses = (
        f"{scheduler} at {percent(load, 0)}",
        _of(results, "delay_mean_s"),
        _of(results, "loss"),
    )
    rates_bps = _of(results, "throughput_bps", (*_AF, "best-effort"))
    delay = Row(f"{at}: AF1 to AF3's delay", "", ", ".join(f"{each * 1e3:.0f}" for each in delays_s) + " ms")
    loss = Row(f"{at}: AF1 to AF3's loss", "", ", ".join(map(percent, losses)))
    yield at_least(f"{at}: best effort, of its share", "kept", rates_bps[-1] / _SHARE_BPS, 0.97)
    if load <= 1:
        yield from (delay, loss)
    elif scheduler == "fcfs":
        yield Row(delay.measure, "the same", delay.ours, "within 5 %", max(delays_s) <= 1.05 * min(delays_s))
        yield Row(loss.measure, "rising", loss.ours, "rising", _rising(losses))
    else:
        if scheduler == "virtual":
            yield Row(delay.measure, "falling", delay.ours, "falling", _rising(delays_s[::-1]))
        else:
            longest_s = max(_of(results, "delay_max_s"))
            yield Row(
                f"{at}: AF's longest delay",
                "capped",
                f"{longest_s * 1e3:.0f} ms",
                "256 ms",
                longest_s <= 0.256,
            )
        yield Row(loss.measure, "similar", loss.ours, "within 3 points", max(losses) - min(losses) <= 0.03)
        shares = [each / float(np.mean(rates_bps)) for each in rates_bps]
        yield near(f"{at}: rates, of their mean", "by weight", shares, 1, 0.03)


def _schedulers(trial: Trial) -> Iterator[Row]:
    for scheduler in ("fcfs", "wfq"):
        for load in (1.5,) if trial.quick else (0.5, 1.0, 1.5):
            yield from _at_load(trial, scheduler, load)


def _virtual(trial: Trial) -> Iterator[Row]:
    for load in (2.0,) if trial.quick else (0.5, 1.0, 1.5, 2.0):
        yield from _at_load(trial, "virtual", load)


def _precedences(trial: Trial) -> Iterator[Row]:
    for swept, load in ((0, 2.0),) if trial.quick else ((0, 1.5), (0, 2.0), (2, 1.5), (2, 2.0)):
        loads = [load if index == swept else 1.0 for index in range(3)]
        flows = trial.run(_scenario(loads), *trial.lasting(2, 1)).table("flows")
        level = (flows["source"] - _FIRST_AF_SOURCE) // 2 - 3 * swept
        offered = flows["goodput_bps"] / np.maximum(1 - flows["loss"], 1e-9)
        losses = [float(np.average(flows["loss"][level == k], weights=offered[level == k])) for k in range(3)]
        measure = f"{_AF[swept]} alone at {percent(load, 0)}: loss by precedence"
        yield Row(
            measure,
            "three distinct",
            ", ".join(percent(each, 2) for each in losses),
            "rising",
            _rising(losses),
        )


_COMMON = (
    "The paper gives no packet size, bursts or lower AF threshold: 500 bytes; half of each precedence in two "
    "sources that are on for 25 ms in 100, exponentially and not by Pareto; and 20 %.",
    "Best effort is ten Reno flows with a 40 ms round trip.",
)

EXPERIMENTS = (
    Experiment(
        "random-drop-schedulers", "Section V-A: with one FIFO, and with WFQ", _TARGETS, _COMMON, _schedulers
    ),
    Experiment("random-drop-virtual", "Section V-B: the virtual scheduler", _TARGETS, _COMMON, _virtual),
    Experiment(
        "random-drop-precedences", "Section V-D: one class overloaded", _TARGETS, _COMMON, _precedences
    ),
    Experiment(
        "random-drop-overload",
        "Section V-E: tail drops at 120 % load, beside RED",
        _TARGETS,
        (
            *_COMMON,
            "The run lasts 30 s, not 100. A tail drop is any that the drop weight did not make.",
            "The paper gives no settings for RED. This is the baseline `red`, whose gentle ramp goes on "
            "rising above its upper threshold.",
        ),
        _overload,
    ),
)
