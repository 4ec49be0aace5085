"""Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service", EPFL SSC/1999/003."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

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

_TARGETS = ("embedded", "bmv2", "sim")
_BETA = 3
_FLAT = {"drop-tail": "policy.service=fifo", "RED": "policy.service=red"}


def _ratio(results: Results) -> float:
    return number(results.guarantee("blue", "blue_rate")["measured"])


def _green_delay_s(results: Results) -> float:
    return number(results.classes["green"]["delay_mean_s"])


def _details(results: Results) -> Iterator[Row]:
    colours = [results.classes[name] for name in ("green", "blue")]
    delays = ", ".join(f"{number(each['delay_mean_s']) * 1e3:.1f} ms" for each in colours)
    yield Row("Green's and blue's mean delay", "", delays)
    yield Row("Green's and blue's loss", "", ", ".join(percent(number(each["loss"]), 3) for each in colours))
    yield Row("Link use", "", percent(results.summary["utilization"]))


def _against_flat(scenario: str, published: tuple[str, str, str], trial: Trial) -> Iterator[Row]:
    ratio, flat_ratio, delay = published
    short = trial.lasting(6, 2)
    results = trial.run(scenario, *short)
    yield near("Blue over green", ratio, [_ratio(results)], _BETA, 0.1)
    yield from _details(results)
    for name, setting in _FLAT.items():
        flat = trial.run(scenario, setting, "duration=40s", *short)
        part = _green_delay_s(results) / _green_delay_s(flat)
        yield at_most(f"Green's mean delay, of that under {name}", delay, part, 0.25, 1)
        yield Row(f"Blue over green under {name}", flat_ratio, f"{_ratio(flat):.2f}")


def _one_colour(trial: Trial) -> Iterator[Row]:
    document = load_scenario("abe-15-flows", ["duration=15s"]).document
    for colour, source in zip(("Green", "Blue"), document["traffic"], strict=True):
        results = trial.run(document | {"traffic": [source]}, *trial.lasting(5, 2))
        yield at_least(f"{colour} alone: link use", "the whole link", results.summary["utilization"], 0.9)


def _green_source(trial: Trial) -> Iterator[Row]:
    for name, setting in _FLAT.items():
        share = 2 / (1 + _ratio(trial.run("abe-15-flows", setting, *trial.lasting(6, 2))))
        yield near(f"A green flow's rate under {name}, of a fair share", "0.99", [share], 1, 0.25)


def _estimates(trial: Trial) -> Iterator[Row]:
    results = trial.run("abe-15-flows", "policy.abe.dropper=estimates", *trial.lasting(6, 2))
    yield Row("Blue over green", "not evaluated", f"{_ratio(results):.2f}")
    yield from _details(results)


_COMMON = (
    "The paper only draws its network: 10 Mbit/s, 1000-byte frames, a 100 ms round trip.",
    "Blue is Linux's Reno, or on sim its model.",
    "RED starts at 3 packets, not 0, and has a max_p of 0.05, not 0.2. Blue's offset is 0.2 s.",
)
_FLAT_QUEUE = "The paper gives no queue for flat best effort, so both drop-tail and the same RED are run."

EXPERIMENTS = (
    Experiment(
        "abe-one-flow",
        "Experiment 1: one flow of each colour",
        _TARGETS,
        (
            *_COMMON,
            _FLAT_QUEUE,
            "The run lasts 160 s, not 300, and each flat one 40 s.",
        ),
        partial(_against_flat, "abe-one-flow", ("2.67", "1.08", "21 %")),
    ),
    Experiment(
        "abe-15-flows",
        "Experiment 2: fifteen flows of each colour",
        _TARGETS,
        (
            *_COMMON,
            _FLAT_QUEUE,
            "The run lasts 40 s, not 300. The published ratio is for an offset of 0.1 s.",
        ),
        partial(_against_flat, "abe-15-flows", ("2.38", "1.01", "")),
    ),
    Experiment("abe-one-colour", "Fifteen flows of one colour, alone", _TARGETS, _COMMON, _one_colour),
    Experiment(
        "abe-green-source",
        "The green source against Reno under flat best effort",
        _TARGETS,
        (*_COMMON, _FLAT_QUEUE),
        _green_source,
    ),
    Experiment(
        "abe-estimates",
        "The appendix: dropping by bandwidth estimates, with fifteen flows of each colour",
        _TARGETS,
        (
            *_COMMON[:2],
            "The appendix gives none of its constants. The manual's page on `abe` has those in use.",
        ),
        _estimates,
    ),
)
