"""The guarantees service on cases that are not the paper's: against its released code, and at the limits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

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
from p4qos._results.schema import Guarantee

_CHAIN = [{}, *({"delay": f"2x c{k}", "loss": f"2x c{k}"} for k in range(3))]
_VOICE = {"max_delay": "8ms", "max_loss": "1%"}


def ratios(results: Results, kind: str, port: str | None = None) -> list[float]:
    return [number(guarantee["measured"]) for guarantee in _of_kind(results, kind, port)]


def windows(results: Results, port: str | None = None) -> float:
    """The share of 0.5 s windows within 10 %, for the delay ratio that has the fewest."""
    return min(number(guarantee.get("windows_within")) for guarantee in _of_kind(results, "delay", port))


def _of_kind(results: Results, kind: str, port: str | None) -> list[Guarantee]:
    return [g for g in results.summary["guarantees"] if g["kind"] == kind and port in (None, g["port"])]


def four_classes(
    promises: list[dict[str, str]], traffic: list[dict[str, Any]], **link: str
) -> dict[str, Any]:
    """Class k is named ck, and source k sends to it."""
    classes: dict[str, Any] = {f"c{k}": {"match": {"dscp": k}, **own} for k, own in enumerate(promises)}
    classes["c0"] = {"default": True, **promises[0]}
    sources = [source | {"dscp": k} for k, source in enumerate(traffic)]
    return {
        "policy": {"link": link, "classes": classes},
        "traffic": sources,
        "duration": "20s",
        "warmup": "2s",
    }


def _per_packet(trial: Trial) -> Iterator[Row]:
    short = trial.lasting(12, 2)
    link = {"rate": "10Mbit", "buffer": "800 packets"}
    floors = [{"min_rate": f"{floor}Mbit"} for floor in (4, 3, 2, 1)]
    results = trial.run(
        four_classes(floors, [{"kind": "cbr", "rate": "5Mbit", "size": "500B"}] * 4, **link), *short
    )
    shares = [
        rate / (floor * 1e6) for rate, floor in zip(ratios(results, "min_rate"), (4, 3, 2, 1), strict=True)
    ]
    yield near("floors: rates, of their floors", "1, 1, 1, 1", shares, 1, 0.01)

    mixed = [
        {"max_delay": "5ms", "max_loss": "1%"},
        {},
        *({"delay": f"4x c{k}", "loss": f"2x c{k}"} for k in (1, 2)),
    ]
    results = trial.run(
        four_classes(mixed, [{"kind": "cbr", "rate": "2.6Mbit", "size": "500B"}] * 4, **link), *short
    )
    longest_s = number(results.classes["c0"]["delay_max_s"])
    yield Row(
        "mixed: class 1's longest delay", "4.2 ms", f"{longest_s * 1e3:.1f} ms", "5 ms", longest_s <= 0.005
    )
    yield near("mixed: delay ratios", "4.02, 4.01", ratios(results, "delay"), 4, 0.03)
    yield near("mixed: loss ratios", "2.00, 2.00", ratios(results, "loss"), 2, 0.03)
    yield Row("mixed: windows within 10 %", "100 %", percent(windows(results)))

    poisson = four_classes(
        _CHAIN, [{"kind": "poisson", "rate": "6Mbit"}] * 4, rate="20Mbit", buffer="200 packets"
    )
    for interval, published, least in (("5ms", "99 %; sampled, 0 %", 0.95), ("20ms", "", 0.85)):
        results = trial.run(poisson, f"policy.interval={interval}", *short)
        published_ratios = "2.09, 2.04, 2.13; sampled, 3.6, 0.1, 0.3" if published else ""
        yield near(f"ratios at {interval}: delay", published_ratios, ratios(results, "delay"), 2, 0.03)
        yield near(
            f"ratios at {interval}: loss", "2, 2, 2" if published else "", ratios(results, "loss"), 2, 0.03
        )
        yield at_least(f"ratios at {interval}: windows within 10 %", published, windows(results), least)


def _shallow_buffer(trial: Trial) -> Iterator[Row]:
    gbit = 10 if trial.quick else 100
    traffic = [{"kind": "poisson", "rate": f"{gbit * 0.3}Gbit"}] * 4
    scenario = four_classes(_CHAIN, traffic, rate=f"{gbit}Gbit", buffer="1ms")
    times = ("policy.interval=10ms", "control_latency=2ms", "duration=2.2s", "warmup=0.2s")
    results = trial.run(scenario, *times, *trial.lasting(0.8, 0.2))
    yield near(f"{gbit} Gbit/s: delay ratios", "", ratios(results, "delay"), 2, 0.1)
    yield near(f"{gbit} Gbit/s: loss ratios", "", ratios(results, "loss"), 2, 0.1)


def _real_time(trial: Trial) -> Iterator[Row]:
    short = trial.lasting(6, 2)
    promises = [_VOICE, {}, *({"delay": f"2x c{k}", "loss": f"2x c{k}"} for k in (1, 2))]
    link = {"rate": "20Mbit", "buffer": "200 packets"}
    voice = {"kind": "poisson", "rate": "2Mbit"}
    loads: dict[str, dict[str, Any]] = {
        "Poisson": {"kind": "poisson", "rate": "7.333Mbit"},
        "TCP": {"kind": "tcp", "flows": 12, "rtt": "20ms", "stagger": "0.5s"},
    }
    for name, load in loads.items():
        results = trial.run(four_classes(promises, [voice, load, load, load], **link), "warmup=3s", *short)
        yield near(f"{name}: delay ratios", "", ratios(results, "delay"), 2, 0.05)
        yield at_least(f"{name}: windows within 10 %", "", windows(results), 0.9)
        yield near(f"{name}: loss ratios", "", ratios(results, "loss"), 2, 0.1)
        yield at_least(f"{name}: link use", "", number(results.summary["utilization"]), 0.97)
        on_time = number(results.guarantee("c0", "max_delay").get("within"))
        yield at_least(f"{name}: voice within 8 ms", "", on_time, 0.999, 2)
        yield at_most(f"{name}: voice's loss", "", number(results.classes["c0"]["loss"]), 0.01)

    for service in ("guarantees", "fifo"):
        share = ratios(trial.run("floor", f"policy.service={service}", *short), "min_rate")[0] / 12e6
        measure = f"Rate, of a floor of 12 Mbit/s, with {service}"
        yield (
            at_least(measure, "", share, 0.98)
            if service == "guarantees"
            else Row(measure, "", percent(share))
        )


PER_PACKET = Experiment(
    "guarantees-per-packet",
    "Three cases beside the paper's per-packet algorithm",
    ("sim",),
    (
        "The published column is not from the paper. It was measured on the authors' JoBS queue in ns-2.35, "
        "updated on every packet, or where it says sampled, on every 20th.",
    ),
    _per_packet,
)
SHALLOW_BUFFER = Experiment(
    "guarantees-100g",
    "Ratios at 100 Gbit/s with 1 ms of buffer, a 10 ms interval and 2 ms from snapshot to effect",
    ("sim",),
    ("The paper expects that such links would need sampling, and does not try them.",),
    _shallow_buffer,
)
REAL_TIME = Experiment(
    "guarantees-real-time",
    "Bounds, ratios and a floor at 20 Mbit/s, at 120 % Poisson load and under TCP",
    ("bmv2", "embedded"),
    (
        "Not from the paper. Delay runs from the switch's input to its output, so it includes the "
        "switch's own.",
    ),
    _real_time,
)
