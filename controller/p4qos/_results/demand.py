"""What the scenario's flows asked of each port, which its packets alone do not show."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._laws.base import Flags, Floats
from p4qos._packets.landing import Landing, landings
from p4qos._policy import paths
from p4qos._policy.model import JUDGED_FRAME_TIMES
from p4qos._policy.scenario import End, Scenario, Source
from p4qos._promises.measurements import Flows, Windows, full_frame_s, quotient

_HANDSHAKE_ROUNDS = 2
_SLOWING_WAIT = 0.1  # of the round trip
_KEPT_A_WINDOW = 0.85  # of the memory of a drop or mark: it halves in about 2 s


def flows_at(
    scenario: Scenario,
    history: Mapping[End, Windows],
    captured: Counter[tuple[int, str]],
    in_force: Mapping[End, InForce],
) -> dict[End, Flows]:
    """`history` has the warm-up too. `captured` counts each capture's flows by their class."""
    first = scenario.topology.managed[0]
    stages = in_force[first].stage_at(history[first].start_s + history[first].seconds / 2)
    found = _no_flows(history)
    for stage in np.unique(stages).tolist():
        turn, rows = in_force[first].first_turns[stage], np.flatnonzero(stages == stage)
        columns = {end: each.columns(turn) for end, each in in_force.items()}
        own = {end: windows.of_classes(columns[end]) for end, windows in history.items()}
        for end, flows in _under_one_policy(
            replace(scenario, policy=scenario.policies[turn]), own, captured
        ).items():
            for name in (each.name for each in fields(Flows)):
                getattr(found[end], name)[np.ix_(rows, np.array(columns[end]))] = getattr(flows, name)[rows]
    return found


def _no_flows(history: Mapping[End, Windows]) -> dict[End, Flows]:
    return {
        end: Flows(*np.zeros((len(fields(Flows)), *windows.offered_packets.shape)))
        for end, windows in history.items()
    }


def _under_one_policy(
    scenario: Scenario, history: Mapping[End, Windows], captured: Counter[tuple[int, str]]
) -> dict[End, Flows]:
    found = _no_flows(history)
    for landing in (*landings(scenario), *_of_captures(scenario, captured)):
        source = scenario.traffic[landing.source]
        is_greedy = source.kind == "green" or (source.kind == "tcp" and not source.burst_packets)
        comes_s, goes_s = source.start_s + source.stagger_s, source.stop_s
        lasts = source.kind != "web" and comes_s <= scenario.warmup_s and goes_s >= scenario.duration_s
        # Web transfers come and go all the time, and count as one flow that is always there.
        count, start_s = (
            (1, source.start_s) if source.kind == "web" else (landing.flows, landing.mean_start_s)
        )
        limits = _limits(scenario, landing, history) if is_greedy and landing.route else {}
        for end, at in landing.route:
            flows, windows = found[end], history[end]
            running = count * _overlap_s(windows, start_s, goes_s) / windows.seconds
            (flows.greedy if is_greedy else flows.other)[:, at] += running
            flows.transfers[:, at] += running * (source.kind in ("tcp", "web") and not is_greedy)
            flows.passing[:, at] += count * (not lasts and goes_s > scenario.warmup_s)
            if is_greedy:
                up_s = landing.first_start_s + _slow_start_s(scenario, source, end, at)
                unlimited_s = _overlap_s(windows, up_s, goes_s) * limits[end]
                np.maximum(flows.unlimited_s[:, at], unlimited_s, out=flows.unlimited_s[:, at])
    return found


def _of_captures(scenario: Scenario, captured: Counter[tuple[int, str]]) -> Iterator[Landing]:
    for (index, name), count in captured.items():
        source = scenario.traffic[index]
        ends = paths.managed_between(scenario.topology, source.src, source.dst)
        names = {end: scenario.policy_at(end).names for end in ends}
        route = tuple((end, names[end].index(name)) for end in ends if name in names[end])
        yield Landing(index, route, (), count, source.start_s, source.start_s)


def _overlap_s(windows: Windows, start_s: float, stop_s: float) -> Floats:
    overlap_s = np.minimum(windows.start_s + windows.seconds, stop_s) - np.maximum(windows.start_s, start_s)
    return np.where(overlap_s > 1e-9, overlap_s, 0)


def _round_trip_s(scenario: Scenario, source: Source) -> float:
    return max(source.rtt_s[1], 2 * paths.delay_between_s(scenario.topology, source.src, source.dst))


def _slow_start_s(scenario: Scenario, source: Source, end: End, at: int) -> float:
    """How long a window takes to double from one frame to what the class's floor, or the link, can carry."""
    policy, rtt_s = scenario.policy_at(end), _round_trip_s(scenario, source)
    rate_bps = policy.classes[at].min_rate_bps or policy.link.rate_bps
    return rtt_s * (
        _HANDSHAKE_ROUNDS + math.log2(1 + rate_bps * rtt_s / 8 / policy.link.charged(max(source.sizes)[0]))
    )


def _limits(scenario: Scenario, landing: Landing, history: Mapping[End, Windows]) -> dict[End, Flags]:
    """For each port on a greedy flow's route, the windows in which it was the flow's bottleneck.

    That is the port with the largest part in what slows TCP down: its recent drops and marks, and its round
    trip. A port that has never dropped, marked or delayed the class is nobody's bottleneck.
    """
    route, rtt_s = landing.route, _round_trip_s(scenario, scenario.traffic[landing.source])
    places = [*route, *landing.back]
    waits_s = np.array([np.nan_to_num(history[end].delay_mean_s[:, at]) for end, at in places])
    signals = np.zeros_like(waits_s)  # a lost acknowledgement is none
    for row, (end, at) in enumerate(route):
        windows = history[end]
        signalled = windows.dropped_packets[:, at] + windows.marked_packets[:, at]
        signals[row] = np.nan_to_num(quotient(signalled, windows.offered_packets[:, at]))
    frames_s = np.array([full_frame_s(scenario.policy_at(end).link) for end, _ in places])
    slowing_s = np.maximum(_SLOWING_WAIT * rtt_s, JUDGED_FRAME_TIMES * frames_s)
    has_pushed = np.logical_or.accumulate((signals > 0) | (waits_s > slowing_s[:, None]), axis=1)
    if len(places) == 1:
        return {route[0][0]: has_pushed[0]}

    for window in range(1, signals.shape[1]):
        signals[:, window] += _KEPT_A_WINDOW * signals[:, window - 1]
        if not waits_s[:, window].any():  # nothing got through, and what held it last still does
            waits_s[:, window] = waits_s[:, window - 1]
    parts = np.nan_to_num(quotient(signals, signals.sum(axis=0)))
    parts += np.nan_to_num(quotient(waits_s, rtt_s + waits_s.sum(axis=0)))
    worst = (parts * has_pushed).argmax(axis=0)
    return {end: has_pushed[row] & (worst == row) for row, (end, _) in enumerate(route)}
