"""Podlesny and Gorinsky, "Enabling a Low-delay Internet Service via Built-in Performance Incentives",
Washington University in St. Louis, WUCSE-2009-70."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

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
from p4qos._services.rate_delay.law import flows_in

_Source = dict[str, Any]

_R: _Source = {"from": "h1"}
_D: _Source = {"from": "h2", "dscp": "ef"}
_FAR, _NEAR = "104ms-300ms", "24ms-300ms"  # round trips, with a bottleneck of 50 ms and of 10 ms
_CALL_BOUND = "policy.rate-delay.max_delay=50ms"
_SMALL = ("policy.link.rate=20Mbit", _CALL_BOUND)
_SETTLING_S = 2.5  # the counts take a life and an update to follow a change, and TCP a few round trips more
_SHORT = "Runs last 12 to 15 s, not 60, and each is made once. TCP is Linux's Reno, or on sim its model."
_FIFTH = "The link, the flows and the arrivals are 5 times smaller."
_SAME_BUFFER = "The bound is 5 times longer, so that D's buffer holds as many packets."
_ONE_WAY = "There is no reverse traffic."


def _tcp(flows: int, side: _Source, rtt: str = _FAR, **more: str) -> _Source:
    return {"kind": "tcp", "flows": flows, "size": "1000B", "rtt": rtt, "stagger": "0.5s", **side, **more}


def _web(per_s: float, side: _Source, rtt: str = _FAR) -> _Source:
    return {"kind": "web", "arrivals": f"{per_s}/s", "size": "1000B", "rtt": rtt, **side}


def _run(trial: Trial, traffic: list[_Source], *overrides: str, **more: Any) -> Results:
    scenario = {"policy": "rate-delay", "duration": "12s", "warmup": "4s", "traffic": traffic, **more}
    return trial.run(scenario, *overrides, *(() if "duration" in more else trial.lasting(6, 3)))


def _bound(case: str, results: Results, port: str | None = None) -> Row:
    late = results.guarantee("delay", "max_delay", port).get("late_packets", 0)
    figures = (results.summary["ports"][port]["classes"] if port else results.classes)["delay"]
    ours = f"{late} of {figures['sent_packets']}; longest {number(figures['delay_max_s']) * 1e3:.1f} ms"
    return Row(
        f"{case}D packets over the bound", "none", ours, "none", not late and figures["sent_packets"] > 0
    )


def _split(case: str, results: Results, port: str | None = None) -> Row:
    """For classes with the same flows."""
    classes = results.summary["ports"][port]["classes"] if port else results.classes
    ratio = classes["rate"]["throughput_bps"] / (classes["delay"]["throughput_bps"] or math.nan)
    return near(f"{case}R's rate over D's", "near 2", [ratio], 2, 0.1)


def _goodput_bps(results: Results, *sources: int) -> float:
    flows = results.table("flows")
    return float(flows["goodput_bps"][np.isin(flows["source"], sources)].mean())


def _trend(measure: str, published: str, values: list[float], show: Callable[[float], str], way: str) -> Row:
    steps = np.diff(values) * (1 if way == "rises" else -1)
    return Row(measure, published, ", ".join(map(show, values)), way, bool((steps > 0).all()))


def _kbit(rate_bps: float) -> str:
    return f"{rate_bps / 1e3:.0f} kbit/s"


def _gain(measure: str, cheating_bps: float, honest_bps: float) -> Row:
    gain = cheating_bps / honest_bps - 1
    ours = f"{gain * 100:+.1f} %: {_kbit(cheating_bps)} against {_kbit(honest_bps)}"
    return Row(measure, "a lot", ours, "at most 10 %", gain <= 0.1)


def _dumbbell(trial: Trial) -> Iterator[Row]:
    flows = 20 if trial.target == "bmv2" and not trial.at_full_scale else 100
    scaled = (f"policy.link.rate={flows}Mbit", f"traffic.0.flows={flows}", f"traffic.1.flows={flows}")
    results = trial.run("rate-delay-dumbbell", *scaled, *trial.lasting(7, 3))
    yield _split("", results)
    yield _bound("", results)
    yield at_most("D's loss", "", number(results.classes["delay"]["loss"]), 0.1, 1)
    yield at_least("Link use", "about full", results.summary["utilization"], 0.97)
    yield Row("R's longest delay", "375 ms", f"{number(results.classes['rate']['delay_max_s']) * 1e3:.0f} ms")
    series, summary = results.table("series"), results.summary
    judged = (series["time_s"] > summary["warmup_s"]) & (series["time_s"] <= summary["duration_s"])
    rows = [judged & (series["class"] == name) for name in ("rate", "delay")]
    counts = [flows_in(series["flow_time_s"][own].sum() / series["interval_s"][own].sum()) for own in rows]
    yield near("Flows counted in R and D", "", counts, flows, 0.05)


_PUBLISHED_RATIOS = {(100, 50): 4, (100, 100): 2, (100, 20): 10, (20, 100): 0.5}

#: Each half of A2: its sources, and the end and the flows in R and D of each phase.
_CHANGES = (
    (
        [_tcp(100, _R), _tcp(20, _D, start="3s"), _tcp(30, _D, start="3s", stop="11s"),
         _tcp(50, _D, start="7s", stop="11s")],
        ((3, 100, 0), (7, 100, 50), (11, 100, 100), (15, 100, 20)),
    ),
    (
        [_tcp(100, _D), _tcp(100, _R, stop="4s"), _tcp(20, _R, start="7s"), _tcp(80, _R, start="11s")],
        ((4, 100, 100), (7, 0, 100), (11, 20, 100), (15, 100, 100)),
    ),
)  # fmt: skip


def _changes(trial: Trial) -> Iterator[Row]:
    for half, (traffic, phases) in enumerate(_CHANGES[: 1 if trial.quick else None], 1):
        results = _run(trial, traffic, duration="15s", warmup="0s")
        timeline, start_s = results.table("timeline"), 0
        for end_s, r_flows, d_flows in phases:
            settled = (timeline["time_s"] > start_s + _SETTLING_S) & (timeline["time_s"] <= end_s)
            r_bps, d_bps = (
                timeline["throughput_bps"][settled & (timeline["class"] == name)].mean()
                for name in ("rate", "delay")
            )
            case, start_s = f"{r_flows} R and {d_flows} D flows: ", end_s
            if r_flows and d_flows:
                published, due = f"{_PUBLISHED_RATIOS[r_flows, d_flows]:g}", 2 * r_flows / d_flows
                yield near(f"{case}R's rate over D's", published, [r_bps / d_bps], due, 0.1)
            else:
                yield Row(
                    f"{case}link use", "full" if r_flows else "not full", percent((r_bps + d_bps) / 100e6)
                )
        yield _bound(f"Half {half}: ", results)


def _with_web(trial: Trial) -> Iterator[Row]:
    losses = []
    for per_s in (5, 50):
        results = _run(trial, [_tcp(20, _R), _tcp(20, _D), _web(per_s / 5, _R), _web(per_s / 5, _D)], *_SMALL)
        yield _split(f"{per_s} a second: ", results)
        yield _bound(f"{per_s} a second: ", results)
        losses.append(number(results.classes["delay"]["loss"]))
    yield _trend("D's loss", "rises", losses, percent, "rises")


def _bounds(trial: Trial) -> Iterator[Row]:
    losses = []
    for bound_ms in (3, 15):
        traffic = [_tcp(100, _R), _tcp(100, _D), _web(50, _R), _web(50, _D)]
        results = _run(trial, traffic, f"policy.rate-delay.max_delay={bound_ms}ms")
        yield _split(f"{bound_ms} ms: ", results)
        yield _bound(f"{bound_ms} ms: ", results)
        losses.append(number(results.classes["delay"]["loss"]))
    yield _trend("D's loss", "8.4 %, 5.8 %", losses, percent, "falls")


def _providers(trial: Trial) -> Iterator[Row]:
    links = [["h1", "s1:1"], ["s1:3", "s2:1"], ["h2", "s2:2"], ["s2:3", "h3"]]
    topology = {"hosts": ["h1", "h2", "h3"], "switches": ["s1", "s2"], "links": links}
    topology["managed"] = ["s2:3", "s1:3"]
    legacy = 'policy.ports={"s1:3": {service: fifo, link: {rate: 27.5Mbit, buffer: 250ms}}}'
    figures = []
    for share in (0.05, 0.5):
        chosen = math.ceil(125 * share)
        sides = [(125 - chosen, {}), (chosen, {"dscp": "ef"})]
        traffic = [_tcp(n, side | {"from": host}, "64ms-300ms") for n, side in sides for host in ("h1", "h2")]
        scaled = ("policy.link.rate=50Mbit", "policy.rate-delay.max_delay=15ms", legacy)
        results = _run(trial, traffic, *scaled, topology=topology)
        yield _bound(f"{percent(share, 0)} in D: ", results)
        loss = number(results.classes["delay"]["loss"])
        figures.append((_goodput_bps(results, 0, 1), _goodput_bps(results, 2, 3), loss))
    r_bps, d_bps, losses = map(list, zip(*figures, strict=True))
    yield _trend("An R flow's goodput", "rises", r_bps, _kbit, "rises")
    yield _trend("A D flow's goodput", "rises", d_bps, _kbit, "rises")
    yield _trend("D's loss", "falls from 25 %", losses, percent, "falls")


def _both_ways(trial: Trial) -> Iterator[Row]:
    topology = {"hosts": ["h1", "h2"], "switches": ["s1"], "links": [["h1", "s1:1"], ["s1:2", "h2"]]}
    topology["managed"] = ["s1:2", "s1:1"]
    traffic = [_tcp(40, side | {"from": host}) for host in ("h1", "h2") for side in (_R, _D)]
    results = _run(trial, traffic, "policy.link.rate=40Mbit", topology=topology)
    for way, port in zip(("Forward: ", "Reverse: "), results.summary["ports"], strict=True):
        yield _split(way, results, port)
        yield _bound(way, results, port)
        yield at_least(f"{way}link use", "about full", results.summary["ports"][port]["utilization"], 0.97)


def _voice(trial: Trial) -> Iterator[Row]:
    ours, drop_tail = (
        trial.run("rate-delay-voice", f"policy.service={service}", *trial.lasting(7, 3))
        for service in ("rate-delay", "fifo")
    )
    score, other = (results.summary["voice"][0]["mos"] for results in (ours, drop_tail))
    yield Row("MOS", "4.16", f"{score:.2f}", "at least 4.1", score >= 4.1)
    yield Row("MOS under drop-tail", "2.97", f"{other:.2f}", "lower", other < score)
    yield _bound("", ours)


def _web_in_d(trial: Trial) -> Iterator[Row]:
    traffic = [_tcp(20, _R, _NEAR), _web(20, _D, _NEAR)]
    ours, drop_tail = (_run(trial, traffic, *_SMALL, f"policy.service={s}") for s in ("rate-delay", "fifo"))
    web_bps, other_bps = _goodput_bps(ours, 1), _goodput_bps(drop_tail, 1)
    shown = f"{_kbit(web_bps)} against {_kbit(other_bps)}"
    yield Row("Web goodput, against drop-tail", "50 % to 206 % more", shown, "higher", web_bps > other_bps)
    shown = f"{_kbit(_goodput_bps(ours, 0))} against {_kbit(_goodput_bps(drop_tail, 0))}"
    yield Row("A long flow's goodput", "unchanged", shown)
    yield _bound("", ours)


def _udp_senders(trial: Trial) -> Iterator[Row]:
    others = [_tcp(20, _R, _NEAR), _tcp(20, _D, _NEAR), _web(10, _R, _NEAR), _web(10, _D, _NEAR)]
    senders = {"kind": "cbr", "flows": 2, "rate": "2Mbit", "size": "1000B"}
    in_r, in_d = (_run(trial, [senders | side, *others], *_SMALL) for side in (_R, _D))
    r_bps, d_bps = _goodput_bps(in_r, 0), _goodput_bps(in_d, 0)
    shown = f"{_kbit(r_bps)} against {_kbit(d_bps)}"
    yield Row("A UDP sender's goodput in R, against D", "higher", shown, "higher", r_bps > d_bps)
    yield _bound("Senders in D: ", in_d)


def _greedy_in_d(trial: Trial) -> Iterator[Row]:
    calls = {"kind": "voip", "flows": 100, "rtt": "150ms", "stagger": "0.5s", **_D}
    traffic = [_tcp(1, _D, "150ms"), _tcp(100, _R, "150ms"), calls, _web(50, _R, _NEAR), _web(50, _D, _NEAR)]
    results = _run(trial, traffic, _CALL_BOUND)
    yield _gain("The cheater's gain over a flow in R", _goodput_bps(results, 0), _goodput_bps(results, 1))
    yield Row("The calls' MOS", "", f"{results.summary['voice'][0]['mos']:.2f}")
    yield _bound("", results)


def _empty_flows(trial: Trial) -> Iterator[Row]:
    honest = [_tcp(20, _R, _NEAR), _tcp(20, _D, _NEAR)]
    decoys = {"kind": "poisson", "flows": 50_000, "rate": "192kbit", "size": "60B", **_R}
    without, cheated = _run(trial, honest, *_SMALL), _run(trial, [*honest, decoys], *_SMALL)
    yield _gain(
        "An R flow's gain from 400 one-packet flows a second",
        *(_goodput_bps(r, 0) for r in (cheated, without)),
    )
    yield _bound("", cheated)


def _experiment(name: str, title: str, measure: Callable[[Trial], Iterator[Row]], *notes: str) -> Experiment:
    targets = ("embedded", "bmv2", "sim") if measure is _dumbbell else ("embedded", "sim")
    return Experiment(f"rate-delay-{name}", title, targets, (_SHORT, *notes), measure)


EXPERIMENTS = (
    _experiment(
        "dumbbell",
        "A1: 100 TCP flows in each class at 100 Mbit/s",
        _dumbbell,
        _ONE_WAY,
        "On bmv2 the link and the numbers of flows are 5 times smaller.",
    ),
    _experiment(
        "changes",
        "A2: flows come and go",
        _changes,
        _ONE_WAY,
        f"Two runs, with phases of 3 or 4 s in place of 20. Rates leave out a phase's first {_SETTLING_S} s.",
        "The goals are the paper's equations. For 20 R and 100 D flows it measured 1:2, where they give 2:5.",
    ),
    _experiment(
        "with-web",
        "A3: web traffic in both classes",
        _with_web,
        _ONE_WAY,
        _FIFTH,
        _SAME_BUFFER,
        "Arrivals are per class.",
    ),
    _experiment("bounds", "A5: bounds of 3 and 15 ms", _bounds, _ONE_WAY, "Arrivals are per class."),
    _experiment(
        "providers",
        "B1: a legacy provider feeds one that runs Rate-Delay",
        _providers,
        "The links and the numbers of flows are halved. The paper gives no rate for the second link: "
        "100 Mbit/s before halving.",
    ),
    _experiment(
        "both-ways",
        "A1 with its reverse traffic",
        _both_ways,
        "The links and the numbers of flows are 2.5 times smaller.",
        "An acknowledgement is in its flow's class, and is not counted as a flow.",
    ),
    _experiment(
        "voice",
        "V: 100 AMR calls, against drop-tail",
        _voice,
        _ONE_WAY,
        "A call sends 20 ms of speech in each packet, without pauses.",
        "The jitter buffer plays a packet 60 ms after the mean delay. Losses count as independent.",
    ),
    _experiment(
        "web", "W2: web traffic in D beside 100 long flows, against drop-tail", _web_in_d, _ONE_WAY, _FIFTH
    ),
    _experiment(
        "udp", "S1: ten UDP senders of 1 Mbit/s choose a class", _udp_senders, _ONE_WAY, _FIFTH, _SAME_BUFFER
    ),
    _experiment(
        "greedy",
        "S2: a greedy TCP flow hides among calls",
        _greedy_in_d,
        _ONE_WAY,
        "The flows in R have the cheater's round trip, so their mean is what it would get there.",
    ),
    _experiment(
        "decoys",
        "S3: a sender in R adds one-packet flows",
        _empty_flows,
        _ONE_WAY,
        "The link and the long flows are 5 times smaller; the decoys are not.",
        _SAME_BUFFER,
        "The decoys have 60 bytes, and so cost R next to nothing. All of R gains what the cheater does.",
    ),
)
