"""How well the switch finds the large flows, and their round-trip times."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from p4qos._control.commands import Commands
from p4qos._figures import figure
from p4qos._pipeline.flows import NewFlow, read_digest, watch, whole_buckets
from p4qos._pipeline.program import load_program
from p4qos._policy.load import load_policy, load_scenario
from p4qos._policy.model import HeavyHitters
from p4qos._reproduce.experiment import Experiment, Row, Trial
from p4qos._results.recorder import Recorder
from p4qos._results.tables import LAYOUTS, MemorySink
from p4qos._runs.classify import LOOP_IN, Place
from p4qos._runs.idle_switch import IdleSwitch

_FLOWS = 100_000
_PERIOD_BYTES = 125_000_000  # a second of a full 1 Gbit/s link
_SHAPE = 1.1
_FRAME_BYTES, _LEAST_FRAME_BYTES = 1514, 64
_STAGES, _COUNTER_BYTES = 4, 8
_FILTER_BYTES = 80_000

_SAMPLE_S = 0.02
_MOST_ERROR = 0.2
_ALGORITHMS = Path("/proc/sys/net/ipv4/tcp_available_congestion_control")


def _heavy_tailed(flows: int, total_bytes: int, seed: int) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """Each flow's bytes, and all their frames in random order, as (flow, size).

    The sizes are the quantiles of a Pareto distribution, so that no draw gives one flow most of the link.
    """
    random = np.random.default_rng(seed)
    weights = random.permutation((np.arange(flows) + 0.5) ** (-1 / _SHAPE))
    wanted = np.maximum(weights * total_bytes / weights.sum(), _LEAST_FRAME_BYTES)
    counts = np.ceil(wanted / _FRAME_BYTES).astype(int)
    sizes = np.round(wanted / counts).astype(int)
    order = random.permutation(np.repeat(np.arange(flows), counts))
    return counts * sizes, list(zip(order.tolist(), sizes[order].tolist(), strict=True))


def _reports(switch: IdleSwitch, frames: list[tuple[int, int]]) -> Counter[int]:
    """How often each flow is reported. A flow's number is in its source address."""
    process, counts = switch.executor.switch.process, Counter[int]()
    head = switch.addressed(bytes(12)) + struct.pack("!HBB7xB2x", 0x0800, 0x45, 0, 17)
    tail = struct.pack("!IHH4x", 0x0A000003, 5000, 9)
    for flow, size in frames:
        for _, stamped, length in process(1, head + (0x0B000000 + flow).to_bytes(4) + tail, 0, size):
            process(LOOP_IN, stamped, 0, length)
        for name, values in switch.executor.switch.take_digests():
            counts[cast(NewFlow, read_digest(name, values)).key.src - 0x0B000000] += 1
    return counts


def _filter(trial: Trial) -> Iterator[Row]:
    scale, periods = (10, 1) if trial.quick else (1, 3)
    threshold = _PERIOD_BYTES // 1000
    parallel = HeavyHitters(
        "parallel", _STAGES, _FILTER_BYTES // _COUNTER_BYTES // _STAGES // scale, threshold
    )
    link = {"rate": "1Gbit", "buffer": "1MB"}
    policy = load_policy({"link": link, "classes": {"all": {"default": True}}, "heavy_hitters": {}})
    traffic = [_heavy_tailed(_FLOWS // scale, _PERIOD_BYTES // scale, seed) for seed in range(periods)]
    forms = {
        "Parallel": (parallel, True),
        "Serial": (replace(parallel, form="serial"), True),
        "Tofino's parallel": (replace(parallel, buckets=whole_buckets(parallel.buckets + 1) // 2), False),
    }
    for form, (settings, refined) in forms.items():
        switch = IdleSwitch(policy, load_program(), Place("s1", 1, 2), protect_neighbours=True)
        large = missed = repeats = 0
        reported: list[int] = []
        for period, (sent, frames) in enumerate(traffic):
            switch.executor.apply(Commands(writes=[watch(2, settings, period, refined=refined)]))
            counts, over = _reports(switch, frames), set(np.flatnonzero(sent >= threshold).tolist())
            large, missed = large + len(over), missed + len(over - set(counts))
            repeats += counts.total() - len(counts)
            reported += sent[list(counts)].tolist()
        share = float(np.mean(np.array(reported) > threshold / 2))
        yield Row(
            f"{form}: flows over the threshold that are missed",
            "",
            f"{missed} of {large}",
            "none",
            not missed,
        )
        row = Row(f"{form}: reported flows over half the threshold", "", figure(share, "share"))
        yield replace(row, goal="at least 95 %", met=share >= 0.95) if settings is parallel else row
        yield Row(f"{form}: second reports in one period", "", f"{repeats} of {len(reported)}")


def _errors(trial: Trial, rounds: str, algorithms: tuple[str, ...]) -> dict[str, np.ndarray]:
    """By congestion control: for each round, the relative errors of its round trip and its window."""
    from p4qos._lab.run import emulate
    from p4qos._targets.sim import Simulation

    policy = {
        "link": {"rate": "10Mbit", "buffer": "150kB"},
        "service": "fifo",
        "marking": "off" if rounds == "gaps" else "reference",
        "heavy_hitters": {"rounds": rounds, "threshold": "5kB"},
        "classes": {"all": {"default": True}},
    }
    tcp = {"kind": "tcp", "flows": 6, "ecn": True, "size": "500B", "rtt": "24ms-180ms", "stagger": "1s"}
    traffic = [tcp | {"cc": name, "dport": 6000 + index} for index, name in enumerate(algorithms)]
    document = {"policy": policy, "duration": "20s", "warmup": "5s", "traffic": traffic}
    scenario = load_scenario(document, ("duration=6s", "warmup=3s") if trial.quick else ())
    target, clock = trial.venue
    recorder = Recorder(scenario, target, lambda name: MemorySink(LAYOUTS[name]), clock=clock)
    if target == "sim":
        Simulation(scenario, recorder, tcp_sample_s=_SAMPLE_S).finish()
    else:
        impatient = trial.spare is not None
        emulate(scenario, target, recorder, clock=clock, impatient=impatient, tcp_sample_s=_SAMPLE_S)
    summary = cast(dict[str, Any], recorder.finish(load_program().hash, None, None))
    trial.invalid += summary["invalid"]

    errors = {name: np.zeros((2, 0)) for name in algorithms}
    for flow, estimates in summary.get("rounds", {}).items():
        time_s, window, rtt_s = np.array(estimates).T
        kernel = summary["tcp"][flow]
        true_s = np.interp(time_s, kernel["time_s"], kernel["rtt_s"])
        true_window = np.interp(time_s - true_s, kernel["time_s"], kernel["window_packets"])
        own = np.array([rtt_s / true_s - 1, window / true_window - 1])[:, time_s > scenario.warmup_s]
        name = algorithms[int(flow.removesuffix("/tcp").rpartition(":")[2]) - 6000]
        errors[name] = np.hstack([errors[name], own])
    return errors


def _round_trips(trial: Trial) -> Iterator[Row]:
    runs = [("timestamps", ("reno", "cubic")), ("gaps", ("reno", "cubic")), ("timestamps", ("bbr",))]
    has_bbr = _ALGORITHMS.exists() and "bbr" in _ALGORITHMS.read_text(encoding="ascii").split()
    for rounds, algorithms in runs[: 3 if has_bbr and trial.venue.target != "sim" else 2]:
        for name, errors in _errors(trial, rounds, algorithms).items():
            rtt, window = np.median(np.abs(errors), axis=1) if errors.size else (np.nan, np.nan)
            row = Row(f"{name}, by {rounds}: median error of the round trip", "", figure(rtt, "share"))
            judged = replace(
                row, goal=f"at most {figure(_MOST_ERROR, 'share')}", met=bool(rtt <= _MOST_ERROR)
            )
            yield judged if rounds == "timestamps" and name != "bbr" else row
            yield Row(f"{name}, by {rounds}: median error of the window", "", figure(window, "share"))


@dataclass(frozen=True, kw_only=True)
class _Program(Experiment):
    """These look inside the switch, so no scenario describes them."""

    measure: Callable[[Trial], Iterator[Row]]
    paper: str = "The heavy-hitter filter and its estimates"

    def rows(self, trial: Trial) -> Iterator[Row]:
        return self.measure(trial)


FILTER = _Program(
    name="marking-filter",
    title="The multistage filter under 100,000 flows",
    targets=("sim",),
    assumptions=(
        "Each of three periods fills 1 Gbit/s for a second. Flow sizes are Pareto, with shape 1.1.",
        "The threshold is 0.1 % of that, and 80 kB hold 4 stages of 2,500 buckets.",
        "Tofino's form has no conservative update, and takes the power of two below: 2,048 buckets.",
        "The frames go straight through the compiled program, and no controller answers its reports.",
    ),
    measure=_filter,
)

ROUND_TRIPS = _Program(
    name="marking-round-trips",
    title="Round-trip times and windows against the senders' TCP_INFO",
    targets=("embedded", "bmv2", "sim"),
    assumptions=(
        "Six flows of each kind share 10 Mbit/s, with round trips of 24 to 180 ms and 500-byte packets.",
        "Each round's estimate is compared with the sender's smoothed round trip and congestion window.",
        "The paper's estimator, by gaps, runs under drop-tail, so that its errors do not steer the senders.",
    ),
    measure=_round_trips,
)
