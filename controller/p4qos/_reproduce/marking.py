"""Christin and Liebeherr, "Marking Algorithms for Service Differentiation of TCP Traffic", University of
Virginia, CS-2003-04."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from p4qos._policy.load import load_scenario
from p4qos._reproduce.experiment import (
    Experiment,
    Row,
    Trial,
    at_least,
    at_most,
    near,
    number,
    percent,
)
from p4qos._reproduce.flow_estimates import FILTER, ROUND_TRIPS
from p4qos._results.saved import Results

_UNMARKED = ("policy.marking=off", "policy.heavy_hitters=null")
_PI = (*_UNMARKED, "policy.service=pi", "policy.interval=6.25ms")

#: Each scheme's overrides.
_SCHEMES = {
    "Drop-tail": _UNMARKED,
    "RED": (*_UNMARKED, "policy.service=red"),
    "PI, rough tuning": (*_PI, "policy.pi.flows=50", "policy.pi.rtt=300ms"),
    "PI, exact tuning": _PI,
    "Reference": ("policy.marking=reference",),
    "Heuristic": (),
}
_BUFFER_BYTES = 150e3

# The paper gives most results in words. These are the figures that the words are held to.
_ABOUT = 0.25
_FULL_LINK = 0.97
_MOST_LOSS = {"none": 1e-4, "rare": 1e-3, "little": 1e-2}
_QUEUE_BYTES = {"nearly full": _BUFFER_BYTES, "about 75 kB": 75e3, "about 100 kB": 100e3, "about 40 kB": 40e3}

#: The loss and the queue of the first experiment.
_PUBLISHED = {
    "Drop-tail": ("about 12 %", "nearly full"),
    "RED": ("almost as drop-tail", "about 75 kB"),
    "PI, rough tuning": ("almost as drop-tail", "nearly full"),
    "PI, exact tuning": ("little", "about 100 kB"),
    "Reference": ("none", "about 40 kB"),
    "Heuristic": ("rare", "about 40 kB"),
}

#: How many times slower than published the second experiment runs. In packets, nothing changes.
_SLOWDOWN = {"embedded": 2, "bmv2": 5, "sim": 2}


def _run(trial: Trial, scenario: str, *overrides: str, packets: bool = False) -> Results:
    senders = ["traffic.*.cc=newreno"] if trial.target == "sim" else []
    return trial.run(scenario, *senders, *overrides, packets=packets)


def _loss(results: Results) -> float:
    classes = results.classes.values()
    return sum(each["dropped_packets"] for each in classes) / max(
        sum(each["offered_packets"] for each in classes), 1
    )


def _queue_bytes(results: Results) -> float:
    """The mean, by Little's law."""
    return sum(number(each["delay_mean_s"]) * each["throughput_bps"] / 8 for each in results.classes.values())


def _about(measure: str, published: str, value: float, wanted: float, unit: str) -> Row:
    low, high = wanted * (1 - _ABOUT), wanted * (1 + _ABOUT)
    return Row(
        measure, published, f"{value:.1f} {unit}", f"{low:.3g} to {high:.3g} {unit}", low <= value <= high
    )


def _as_published(trial: Trial) -> Iterator[Row]:
    losses = {}
    for scheme, (loss, queue) in _PUBLISHED.items():
        results = _run(trial, "marking-as-published", *_SCHEMES[scheme], *trial.lasting(9, 6))
        losses[scheme] = _loss(results)
        if loss in _MOST_LOSS:
            yield at_most(f"{scheme}: loss", loss, losses[scheme], _MOST_LOSS[loss], 3)
        else:
            wanted = 0.12 if scheme == "Drop-tail" else losses["Drop-tail"]
            yield _about(f"{scheme}: loss", loss, 100 * losses[scheme], 100 * wanted, "%")
        yield _about(
            f"{scheme}: mean queue", queue, _queue_bytes(results) / 1e3, _QUEUE_BYTES[queue] / 1e3, "kB"
        )
        yield at_least(f"{scheme}: link use", "full", results.summary["utilization"], _FULL_LINK)


def _zero_loss(trial: Trial) -> Iterator[Row]:
    for scheme in ("Reference", "Heuristic", "Drop-tail", "RED", "PI, exact tuning"):
        results = _run(trial, "marking-zero-loss", *_SCHEMES[scheme], *trial.lasting(9, 6))
        loss, queue, use = _loss(results), _queue_bytes(results), results.summary["utilization"]
        if scheme in ("Reference", "Heuristic"):
            yield at_most(f"{scheme}: loss", "", loss, _MOST_LOSS["none"], 3)
            yield at_least(f"{scheme}: link use", "", use, _FULL_LINK)
            most = _BUFFER_BYTES / 3
            yield Row(f"{scheme}: mean queue", "", f"{queue / 1e3:.0f} kB", "under 50 kB", queue < most)
        else:
            ours = f"{percent(loss, 3)}; {queue / 1e3:.0f} kB; {percent(use)}"
            yield Row(f"{scheme}: loss; mean queue; link use", "", ours)


def slowed(times: int) -> list[str]:
    """The overrides that stretch every time in `marking-regulation`, and lower every rate to match."""
    overrides = [
        f"policy.link.rate={45 / times}Mbit",
        f"policy.interval={5 * times}ms",
        f"policy.classes.class1.max_delay={10 * times}ms",
        f"policy.classes.class1.min_rate={5 / times}Mbit",
        f"policy.heavy_hitters.period={100 * times}ms",
    ]
    for index, source in enumerate(load_scenario("marking-regulation").traffic):
        overrides.append(f"traffic.{index}.rtt=" + "-".join(f"{1e3 * times * s:g}ms" for s in source.rtt_s))
        overrides += [f"traffic.{index}.off={times * source.off_s}s"] if source.off_s else []
    return overrides


def _late(results: Results, bound_s: float) -> float:
    """Of class 1. The switch drops a packet that is past its deadline, so a drop counts as late."""
    packets = results.table("packets")
    judged = (packets["class"] == "class1") & (packets["arrival_s"] >= results.summary["warmup_s"])
    return float(np.mean(~(packets["delay_s"][judged] <= bound_s)))


def _swing(results: Results, window_s: float) -> float:
    """The standard deviation of a class's throughput over windows, over its mean; the mean of the classes."""
    packets = results.table("packets")
    edges_s = np.arange(results.summary["warmup_s"], packets["arrival_s"].max(), window_s)
    swings = []
    for name in results.classes:
        sent = (packets["class"] == name) & (packets["fate"] != "dropped")
        left_s = (packets["arrival_s"] + packets["delay_s"])[sent]
        sizes, _ = np.histogram(left_s, edges_s, weights=packets["bytes"][sent])
        swings.append(sizes.std() / sizes.mean())
    return float(np.mean(swings))


def _ratios(scheme: str, results: Results, kind: str, wanted: int, tolerance: float) -> Row:
    measure = f"{scheme}: {kind} ratios"
    ratios = [results.guarantee(name, kind)["measured"] for name in ("class3", "class4")]
    row = near(measure, str(wanted), [number(ratio) for ratio in ratios], wanted, tolerance)
    return replace(row, ours=f"a class had no {kind}") if None in ratios else row


def _either_way(scheme: str, results: Results, times: int, longest_ms: int) -> Iterator[Row]:
    ours_ms = number(results.classes["class1"]["delay_max_s"]) * 1e3 / times
    goal = f"at most {longest_ms} ms"
    yield Row(f"{scheme}: longest class 1 delay", goal, f"{ours_ms:.1f} ms", goal, ours_ms <= longest_ms)
    yield _ratios(scheme, results, "delay", 4, 0.1)
    yield at_least(f"{scheme}: link use", "full", results.summary["utilization"], _FULL_LINK)


def _regulation(trial: Trial) -> Iterator[Row]:
    times = 1 if trial.at_full_scale else _SLOWDOWN[trial.target]
    marked, alone = (
        _run(trial, "marking-regulation", *slowed(times), *overrides, *trial.lasting(7, 4), packets=True)
        for overrides in ((), _UNMARKED)
    )

    yield at_most("Regulation: class 1 late or dropped", "under 2 %", _late(marked, 0.010 * times), 0.005)
    yield at_most("Regulation: loss", "none", _loss(marked), _MOST_LOSS["none"], 3)
    rate = marked.classes["class1"]["throughput_bps"] * times / 1e6
    yield Row(
        "Regulation: class 1 rate", "5 Mbit/s or more", f"{rate:.1f} Mbit/s", "at least 5 Mbit/s", rate >= 5
    )
    swing, without = (_swing(results, 0.25 * times) for results in (marked, alone))
    goal = f"under the scheduler's {percent(without)}"
    yield Row("Regulation: swing of the classes' rates", "steadier", percent(swing), goal, swing < without)
    yield from _either_way("Regulation", marked, times, longest_ms=20)

    yield at_most("Scheduler alone: class 1 late or dropped", "about 11 %", _late(alone, 0.010 * times), 0.11)
    yield Row("Scheduler alone: loss", "", percent(_loss(alone), 3))
    yield at_most(
        "Scheduler alone: class 1 loss", "1 % or less", number(alone.classes["class1"]["loss"]), 0.01
    )
    yield _ratios("Scheduler alone", alone, "loss", 2, 0.15)
    yield Row(
        "Scheduler alone: class 1 rate",
        "",
        f"{alone.classes['class1']['throughput_bps'] * times / 1e6:.1f} Mbit/s",
    )
    yield from _either_way("Scheduler alone", alone, times, longest_ms=100)


_SENDERS = "On sim the senders are ns-2's NewReno, as published. Elsewhere they are Linux's Reno, with SACK."
_FORECAST = "Rounds come from TCP timestamps, and the forecast is held under a quarter of the buffer."
_TARGETS = ("embedded", "bmv2", "sim")

EXPERIMENTS = (
    Experiment(
        "marking-as-published",
        "Six ways to manage a queue under 240 TCP flows",
        _TARGETS,
        (
            _SENDERS,
            "Linux's windows stay at two segments or more, so these flows alone nearly fill the buffer.",
            _FORECAST,
            "The run lasts 30 s, not 70 s. RED drops above its upper threshold.",
            "'About', 'almost' and 'nearly' are taken as within a quarter.",
        ),
        _as_published,
    ),
    Experiment(
        "marking-zero-loss",
        "The same link and buffer with a quarter of the flows",
        _TARGETS,
        (_SENDERS, _FORECAST, "The run lasts 40 s, not 70 s. RED and PI keep the paper's settings."),
        _zero_loss,
    ),
    Experiment(
        "marking-regulation",
        "Marks keep the guarantees of four TCP classes feasible",
        _TARGETS,
        (
            _SENDERS,
            _FORECAST,
            "Time runs twice as slowly on embedded and five times on bmv2. The figures are scaled back.",
            "Packets are 500 bytes. The run lasts 30 s, of which the first 5 s are left out.",
            "The scheduler is p4qos's, which serves class 1 first and drops what would be late.",
            "The scheduler alone is to do no worse than published. Swings are over windows of 0.25 s.",
        ),
        _regulation,
    ),
    FILTER,
    ROUND_TRIPS,
)
