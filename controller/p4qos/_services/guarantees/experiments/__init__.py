"""Christin, Liebeherr and Abdelzaher, "Enhancing Class-Based Service Architectures with Adaptive Rate
Allocation and Dropping Mechanisms", University of Virginia, CS-2004-09."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._lab.probe import HostTooSlow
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
from p4qos._results.saved import Results
from p4qos._services.guarantees.experiments.cost import COST
from p4qos._services.guarantees.experiments.quality import (
    PER_PACKET,
    REAL_TIME,
    SHALLOW_BUFFER,
    ratios,
    windows,
)

_WINDOW_S = 0.1
_SLOWDOWNS = {"embedded": (1, 2, 5), "bmv2": (10, 20), "sim": (5,)}


def _load_wave(trial: Trial) -> Iterator[Row]:
    results = trial.run("guarantees-load-wave", *trial.lasting(3.5, 0), packets=True)
    packets, names = results.table("packets"), list(results.classes)
    window = (packets["arrival_s"] / _WINDOW_S).astype(int)
    sent = ~np.isnan(packets["delay_s"])

    def by_window(chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        sums = (
            np.bincount(window[own], None if weights is None else weights[own], window.max() + 1)
            for own in (chosen & (packets["class"] == name) for name in names)
        )
        return np.array(list(sums))

    offered, served = by_window(np.ones_like(sent)), by_window(sent)
    delay_s, loss = by_window(sent, packets["delay_s"]) / served, 1 - served / offered
    dropping = (offered - served)[0] >= 10  # so that even the first class's loss can be measured
    delay_ratios, loss_ratios = delay_s[1:] / delay_s[:-1], loss[1:, dropping] / loss[:-1, dropping]
    yield near(
        "Delay ratios in overload", "near 4", np.median(delay_ratios[:, dropping], axis=1).tolist(), 4, 0.03
    )
    yield near("Loss ratios while dropping", "near 2", np.median(loss_ratios, axis=1).tolist(), 2, 0.05)

    good = np.abs(delay_ratios / 4 - 1) <= 0.1
    shares = ", ".join(map(percent, good[:, dropping].mean(axis=1)))
    yield Row("0.1 s windows in overload with the delay ratio within 10 %", "", shares)
    onsets = np.flatnonzero(dropping & ~np.r_[False, dropping[:-1]])
    waits = (np.argmax(np.r_[good.all(axis=0)[start:], True]) * _WINDOW_S for start in onsets)
    yield Row(
        "From the first drops until all are within 10 %", "at once", ", ".join(f"{s:.1f} s" for s in waits)
    )
    idle = delay_s[-1] < delay_s[-1].max() / 20
    ours = ", ".join(f"{ratio:.2f}" for ratio in np.median(delay_ratios[:, idle], axis=1))
    yield Row("Delay ratios in underload", "missed", ours)


def _slowed(trial: Trial, slowdown: int) -> Results:
    traffic = load_scenario("guarantees-two-hops").traffic
    return trial.run(
        "guarantees-two-hops",
        f"policy.link.rate={100 / slowdown}Mbit",
        f"policy.classes.class1.max_delay={8 * slowdown}ms",
        f"policy.classes.class2.min_rate={35 / slowdown}Mbit",
        *(f"traffic.{index}.off={150 * slowdown}ms" for index, source in enumerate(traffic) if source.off_s),
        *trial.lasting(6, 2),
    )


def _two_hops(trial: Trial) -> Iterator[Row]:
    slowdowns = (1,) if trial.at_full_scale else _SLOWDOWNS[trial.target][-1 if trial.quick else 0 :]
    for slowdown in slowdowns:
        trial.invalid.clear()
        try:
            results = _slowed(trial, slowdown)
        except HostTooSlow:
            if slowdown == slowdowns[-1]:
                raise
            continue
        if not trial.invalid:
            break
    yield Row("Link rate", "100 Mbit/s", f"{100 / slowdown:g} Mbit/s")
    for hop, (port, figures) in enumerate(results.summary["ports"].items(), 1):
        first, second = figures["classes"]["class1"], figures["classes"]["class2"]
        on_time = number(results.guarantee("class1", "max_delay", port).get("within"))
        yield at_least(f"Router {hop}: class 1 within {8 * slowdown} ms", "98.5 %", on_time, 0.999, 2)
        yield Row(
            f"Router {hop}: class 1's longest delay", "10 ms", f"{number(first['delay_max_s']) * 1e3:.1f} ms"
        )
        yield at_most(f"Router {hop}: class 1's loss", "never over 1 %", number(first["loss"]), 0.01)
        floor = second["throughput_bps"] / (35e6 / slowdown)
        yield at_least(f"Router {hop}: class 2's rate, of its floor", "kept", floor, 0.98)
        yield near(f"Router {hop}: delay ratios", "near 2", ratios(results, "delay", port), 2, 0.1)
        yield Row(
            f"Router {hop}: windows with the delay ratio within 10 %", "", percent(windows(results, port))
        )
        yield near(f"Router {hop}: loss ratios", "near 2", ratios(results, "loss", port), 2, 0.15)
        yield at_least(f"Router {hop}: link use", "about 99 %", number(figures["utilization"]), 0.97)


def _assured_forwarding(trial: Trial) -> Iterator[Row]:
    results = trial.run("assured-forwarding", *trial.lasting(5, 1), packets=True)
    flows, packets = results.table("flows"), results.table("packets")
    overtaken = 0
    for name in [name for name in results.classes if name.startswith("af")]:
        losses = flows["loss"][flows["class"] == name][np.argsort(flows["source"][flows["class"] == name])]
        ordered = bool(losses[0] < losses[1] < losses[2])
        yield Row(f"{name}: loss by drop precedence", "", ", ".join(map(percent, losses)), "rising", ordered)
        own = (packets["class"] == name) & ~np.isnan(packets["delay_s"])
        overtaken += int((np.diff(packets["arrival_s"][own] + packets["delay_s"][own]) < 0).sum())
    yield Row("Packets that overtook another of their class", "", str(overtaken), "none", overtaken == 0)
    yield Row("The policy's own guarantees", "", results.verdict, "pass", results.verdict == "pass")


EXPERIMENTS = (
    Experiment(
        "guarantees-load-wave",
        "Experiment 1: ratios under a load that swings, at 1 Gbit/s",
        ("sim",),
        (
            "The paper gives no buffer, packet size, source rate or period: 2000 packets of 1024 bytes, "
            "sources of 2.5 Mbit/s, so 75 % to 137 % of the link, and 5 s.",
            "Each class has 100 Pareto sources whose rate swings, in place of sources that come and go.",
            "Figures are medians of 0.1 s windows. The controller acts every 5 ms; the paper's, on "
            "every packet.",
        ),
        _load_wave,
    ),
    Experiment(
        "guarantees-two-hops",
        "Experiment 2: bounds and ratios over two bottlenecks, with TCP",
        ("embedded", "bmv2", "sim"),
        (
            "The sinks' places are only drawn: source 1 crosses both bottlenecks, 2 the first and 3 "
            "the second.",
            "The paper gives no propagation delay or TCP window: none, and Linux's own.",
            "TCP is Linux's Reno, or on sim its model.",
            "The run lasts 30 s, not 60.",
            "The third router, which has no bottleneck, is left out, and the controller acts every 10 ms.",
            "In real time on bmv2, or where the host is too slow, the links, floor, bound and pauses are "
            "all slowed alike.",
        ),
        _two_hops,
    ),
    COST,
    Experiment(
        "guarantees-assured-forwarding",
        "Assured Forwarding: four classes with three drop precedences each",
        ("sim", "embedded", "bmv2"),
        (
            "The paper proposes a class for each drop precedence, which would reorder packets. Here the "
            "three share one queue. It reports no figures.",
        ),
        _assured_forwarding,
    ),
    PER_PACKET,
    SHALLOW_BUFFER,
    REAL_TIME,
)
