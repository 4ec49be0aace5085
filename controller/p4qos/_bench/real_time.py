"""Benchmarks of real switches, each in namespaces of its own. They want an otherwise idle machine."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from p4qos._bench import forwarding_rate, workloads
from p4qos._bench.figures import Figure, Skipped
from p4qos._bench.forwarding_rate import VETH, Rate
from p4qos._bench.simulated import executor_rate_pps
from p4qos._errors import RunError
from p4qos._lab import probe
from p4qos._pipeline.program import Program
from p4qos._resources import shipped
from p4qos._runs.run import run

_TCP_FLOWS = 400


def forwarding(quick: bool) -> Iterator[Figure | Skipped]:
    _require(probe.namespaces())
    rates = _rates("embedded", quick, None)
    embedded = rates["embedded"]
    yield Figure("one veth hop, no switch", rates[VETH].loss_free_pps, "packets/s")
    # The sender's hop, the loop's and the receiver's, all on the cores that the switch uses too.
    yield Figure("kernel's CPU for three hops", 3 * rates[VETH].switch_cpu_us_per_packet, "µs/packet")
    yield from _rate_figures("embedded", embedded)
    if obstacle := probe.bmv2():
        yield Skipped("embedded against BMv2", obstacle.cause)
        return
    bmv2 = _rates("bmv2", quick, None)["bmv2"]
    yield from _rate_figures("BMv2", bmv2)
    yield Figure("embedded against BMv2", embedded.loss_free_pps / bmv2.loss_free_pps, "×", least=10)
    yield Figure("executor alone against BMv2", executor_rate_pps(quick) / bmv2.loss_free_pps, "×")


def overhead(quick: bool) -> Iterator[Figure]:
    _require(probe.namespaces() or probe.bmv2())
    folder = shipped("p4src/bench")
    json_text, p4info_text = (
        (folder / f"forwarder.{end}").read_text("utf-8") for end in ("json", "p4info.json")
    )
    whole = _rates("bmv2", quick, None)["bmv2"]
    bare = _rates("bmv2", quick, Program(json_text, p4info_text, "forwarder"))["bmv2"]
    yield from _rate_figures("BMv2, bare forwarder", bare)
    yield from _rate_figures("BMv2, whole program", whole)
    yield Figure("whole program against bare", whole.loss_free_pps / bare.loss_free_pps, "×", least=0.5)


def loop(quick: bool) -> Iterator[Figure]:
    _require(probe.namespaces() or probe.bmv2())
    duration_s = 3 if quick else 20
    summary = _summary(workloads.overload(20e6, "5ms", duration_s), "bmv2")
    (intervals,) = summary["control"].values()
    yield Figure("5 ms loop on BMv2, 99th percentile", 1e3 * intervals["p99_s"], "ms", most=7.5)
    controller_s = summary["host"]["cpu_s"]["controller"]
    yield Figure("controller's CPU", controller_s / duration_s, "cores", most=0.25)


def tcp(quick: bool) -> Iterator[Figure]:
    _require(probe.namespaces())
    duration_s = 4 if quick else 20
    flows = {"kind": "tcp", "flows": _TCP_FLOWS // 4, "rtt": "40ms", "stagger": "1s"}
    scenario = workloads.overload(100e6, "5ms", duration_s)
    summary = _summary(scenario | {"traffic": [flows | {"dscp": k} for k in range(4)]}, "embedded")
    name = f"embedded, 100 Mbit/s, {_TCP_FLOWS} TCP flows"
    faults = "".join(f"; {reason}" for reason in summary["invalid"])
    yield Figure(f"{name}: reasons that it is invalid{faults}", len(summary["invalid"]), "", most=0)
    yield Figure("link use", 100 * summary["utilization"], "%")
    yield Figure("CPU of the whole lab", sum(summary["host"]["cpu_s"].values()) / duration_s, "cores")


def _require(obstacle: probe.Obstacle | None) -> None:
    if obstacle:
        raise RunError(obstacle.cause)


def _summary(scenario: dict[str, Any], target: str) -> dict[str, Any]:
    return dict(run(scenario, target=target).summary)


@functools.cache
def _rates(target: str, quick: bool, bare: Program | None) -> dict[str, Rate]:
    rates = forwarding_rate.measure(target, 0.25 if quick else 1.0, bare)
    if not rates[target].loss_free_pps:
        raise RunError(f"{target} lost packets at every rate; the machine is too busy")
    return rates


def _rate_figures(name: str, rate: Rate) -> Iterator[Figure]:
    yield Figure(f"{name}, without loss", rate.loss_free_pps, "packets/s")
    yield Figure(f"{name}, CPU", rate.switch_cpu_us_per_packet, "µs/packet")
