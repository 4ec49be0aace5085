"""Christin and Liebeherr, "Marking Algorithms for Service Differentiation of TCP Traffic", University of
Virginia, CS-2003-04."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._policy.load import load_scenario
from p4qos._reproduce.experiment import (
    Experiment,
    Row,
    Trial,
    at_least,
    at_most,
    number,
    percent,
)
from p4qos._reproduce.flow_estimates import FILTER, ROUND_TRIPS
from p4qos._results.saved import Results

_UNMARKED = ("policy.marking=off", "policy.heavy_hitters=null")
_PI = (*_UNMARKED, "policy.service=pi", "policy.interval=6.25ms")

#: Each scheme's overrides, and the paper's loss and queue.
_SCHEMES = {
    "Drop-tail": (_UNMARKED, "about 12 %; nearly full"),
    "RED": ((*_UNMARKED, "policy.service=red"), "almost as drop-tail; 75 kB"),
    "PI, rough tuning": (
        (*_PI, "policy.pi.flows=50", "policy.pi.rtt=300ms"),
        "almost as drop-tail; nearly full",
    ),
    "PI, exact tuning": (_PI, "little; about 100 kB"),
    "Reference": (("policy.marking=reference",), "none; 40 kB"),
    "Heuristic": ((), "rare; 40 kB"),
}
_BUFFER_BYTES = 150e3
_MOST_LOSS = 1e-4

#: How many times slower than published the second experiment runs. In packets, nothing changes.
_SLOWDOWN = {"embedded": 2, "bmv2": 5}


def _loss(results: Results) -> float:
    classes = results.classes.values()
    return sum(each["dropped_packets"] for each in classes) / max(
        sum(each["offered_packets"] for each in classes), 1
    )


def _queue_bytes(results: Results) -> float:
    """The mean, by Little's law."""
    return sum(number(each["delay_mean_s"]) * each["throughput_bps"] / 8 for each in results.classes.values())


def _overview(scheme: str, published: str, results: Results) -> Row:
    figures = (percent(_loss(results), 3), f"{_queue_bytes(results) / 1e3:.0f} kB")
    ours = "; ".join((*figures, percent(results.summary["utilization"])))
    return Row(f"{scheme}: loss; mean queue; link use", published, ours)


def _as_published(trial: Trial) -> Iterator[Row]:
    for scheme, (overrides, published) in _SCHEMES.items():
        yield _overview(
            scheme, published, trial.run("marking-as-published", *overrides, *trial.lasting(9, 6))
        )


def _zero_loss(trial: Trial) -> Iterator[Row]:
    for scheme in ("Reference", "Heuristic", "Drop-tail", "RED", "PI, exact tuning"):
        results = trial.run("marking-zero-loss", *_SCHEMES[scheme][0], *trial.lasting(9, 6))
        if scheme in ("Reference", "Heuristic"):
            yield at_most(f"{scheme}: loss", "", _loss(results), _MOST_LOSS, 3)
            yield at_least(f"{scheme}: link use", "", results.summary["utilization"], 0.97)
            queue, most = _queue_bytes(results), _BUFFER_BYTES / 3
            yield Row(f"{scheme}: mean queue", "", f"{queue / 1e3:.0f} kB", "under 50 kB", queue < most)
        else:
            yield _overview(scheme, "", results)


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


def _regulation(trial: Trial) -> Iterator[Row]:
    times = _SLOWDOWN[trial.target]
    for scheme, overrides, (late, worst, loss) in (
        ("Regulation", (), ("under 2 %", "at most 20 ms", "none")),
        ("Scheduler alone", _UNMARKED, ("about 11 %", "up to 100 ms", "some")),
    ):
        results = trial.run(
            "marking-regulation", *slowed(times), *overrides, *trial.lasting(7, 4), packets=True
        )
        packets, first = results.table("packets"), results.classes["class1"]
        judged = (packets["class"] == "class1") & (packets["arrival_s"] >= results.summary["warmup_s"])
        # The switch drops a packet that is past its deadline, so a drop counts as late here.
        share = float(np.mean(~(packets["delay_s"][judged] <= 0.010 * times)))
        for row in (
            at_most(f"{scheme}: class 1 late or dropped", late, share, 0.005),
            at_most(f"{scheme}: loss", loss, _loss(results), _MOST_LOSS, 3),
        ):
            yield Row(row.measure, row.published, row.ours) if overrides else row
        yield Row(
            f"{scheme}: longest class 1 delay", worst, f"{number(first['delay_max_s']) * 1e3 / times:.1f} ms"
        )
        yield Row(
            f"{scheme}: class 1 rate",
            "5 Mbit/s or more",
            f"{first['throughput_bps'] * times / 1e6:.1f} Mbit/s",
        )
        delays_s = np.array([number(each["delay_mean_s"]) for each in results.classes.values()])
        ratios = ", ".join(f"{ratio:.2f}" for ratio in delays_s[2:] / delays_s[1:-1])
        yield Row(f"{scheme}: delay ratios", "4", ratios)
        yield Row(f"{scheme}: link use", "full", percent(results.summary["utilization"]))


_LINUX = "The senders are Linux's Reno with SACK and timestamps, not ns-2's NewReno."
_FORECAST = "Rounds come from TCP timestamps, and the forecast is held under a quarter of the buffer."
_REAL_TIME = ("embedded", "bmv2")

EXPERIMENTS = (
    Experiment(
        "marking-as-published",
        "Six ways to manage a queue under 240 TCP flows",
        _REAL_TIME,
        (
            _LINUX,
            "Linux's windows stay at two segments or more, so these flows alone nearly fill the buffer.",
            _FORECAST,
            "The run lasts 30 s, not 70 s. RED drops above its upper threshold.",
        ),
        _as_published,
    ),
    Experiment(
        "marking-zero-loss",
        "The same link and buffer with a quarter of the flows",
        _REAL_TIME,
        (_LINUX, _FORECAST, "The run lasts 40 s, not 70 s. RED and PI keep the paper's settings."),
        _zero_loss,
    ),
    Experiment(
        "marking-regulation",
        "Marks keep the guarantees of four TCP classes feasible",
        _REAL_TIME,
        (
            _LINUX,
            _FORECAST,
            "Time runs twice as slowly on embedded and five times on bmv2. The figures are scaled back.",
            "Packets are 500 bytes. The run lasts 30 s, of which the first 5 s are left out.",
            "The scheduler is p4qos's, which serves class 1 first and drops what would be late.",
        ),
        _regulation,
    ),
    FILTER,
    ROUND_TRIPS,
)
