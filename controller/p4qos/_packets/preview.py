"""What can be said of a scenario's traffic before it runs: its load, and what it will not test."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from p4qos._packets.capture import Frame
from p4qos._packets.frames import HEAD_BYTES, unpack_headers
from p4qos._packets.landing import Route, landings, route_of
from p4qos._packets.replay import capture_warnings, replay
from p4qos._packets.traffic import frame_sizes, mean_rate_bps
from p4qos._policy import describe, paths
from p4qos._policy.budgets import Way, refuse_impossible
from p4qos._policy.classify import Headers, edges
from p4qos._policy.doubts import PORT_ADVICE, meant_as_transport_port
from p4qos._policy.model import Link, TrafficClass
from p4qos._policy.scenario import Scenario
from p4qos._promises import kinds
from p4qos._softswitch import frame_fields

_MOST_FRAMES = 50_000  # of a capture; past these, any class may still get some


@dataclass(frozen=True)
class Load:
    """What heads for a managed port when the most does, with nothing dropped on the way."""

    declared_bps: float  # by the sources' mean rates
    share: float  # of the link, with its framing
    closed_loop_flows: int  # these have no rate, and come on top


def loads(scenario: Scenario) -> dict[str, Load]:
    spans = [_span(scenario, index) for index in range(len(scenario.traffic))]
    pairs = {(source.src, source.dst) for source in scenario.traffic}
    crossed = {pair: paths.managed_between(scenario.topology, *pair) for pair in pairs}
    found = {}
    for end in scenario.topology.managed:
        here = [i for i, source in enumerate(scenario.traffic) if end in crossed[source.src, source.dst]]
        own, link = [spans[index] for index in here], scenario.policy_at(end).link
        peak_bps = _peak(own, [each.rate_bps for each in own])
        charged_bps = _peak(own, [each.charged_bps(link) for each in own])
        flows = sum(scenario.traffic[i].flows for i in here if scenario.traffic[i].kind in ("tcp", "green"))
        found[end.name] = Load(peak_bps, charged_bps / link.rate_bps, flows)
    return found


class _Span(NamedTuple):
    start_s: float
    stop_s: float
    rate_bps: float  # the mean between the two
    sizes: Collection[tuple[int, float]]  # each with its share of the frames

    def charged_bps(self, link: Link) -> float:
        frames = sum(size * share for size, share in self.sizes)
        charged = sum(link.charged(size) * share for size, share in self.sizes)
        return self.rate_bps * (charged / frames) if frames else 0.0


def _peak(spans: Sequence[_Span], rates: Sequence[float]) -> float:
    def total(at_s: float) -> float:
        return sum(
            rate for each, rate in zip(spans, rates, strict=True) if each.start_s <= at_s < each.stop_s
        )

    return max((total(each.start_s) for each in spans), default=0.0)


def _span(scenario: Scenario, index: int) -> _Span:
    source = scenario.traffic[index]
    if source.kind != "capture":
        return _Span(source.start_s, source.stop_s, mean_rate_bps(scenario, index), frame_sizes(source))
    last_s, last_bytes, total_bytes = source.start_s, 0, 0
    sizes: Counter[int] = Counter()
    for time_s, frame in replay(scenario, index):
        last_s, last_bytes, total_bytes = time_s, frame.length, total_bytes + frame.length
        sizes[frame.length] += 1
    if last_s > source.start_s:
        rate_bps = (total_bytes - last_bytes) * 8 / (last_s - source.start_s)
        return _Span(source.start_s, last_s, rate_bps, sizes.items())
    rate_bps = total_bytes * 8 / (source.stop_s - source.start_s)
    return _Span(source.start_s, source.stop_s, rate_bps, sizes.items())


def traffic_warnings(scenario: Scenario) -> list[str]:
    """Each is "file:line: text", as a scenario's notes are. An impossible path budget is an InputError."""
    for policy in scenario.policies:
        _refuse_impossible_budgets(replace(scenario, policy=policy))
    found = [*_absent_ports(scenario), *_untested_classes(scenario)]
    texts = (f"{origin}: {text}" if origin else text for origin, text in found)
    return [*capture_warnings(scenario), *dict.fromkeys(texts)]


def _refuse_impossible_budgets(scenario: Scenario) -> None:
    """Only on the ways that the class takes. A capture may hold any class."""
    policy = scenario.policy
    budgeted = {each.name: each for each in policy.classes if each.has_path_budget}
    if not budgeted:
        return
    taken = {
        (scenario.policy_at(route[0][0]).names[route[0][1]], tuple(end for end, _ in route)): None
        for landing in landings(scenario)
        for route in (landing.route, landing.back)
        if route
    }
    for source in (each for each in scenario.traffic if each.kind == "capture"):
        ends = paths.managed_between(scenario.topology, source.src, source.dst)
        taken |= {(name, ends): None for name in budgeted}
    for name, ends in taken:
        if name in budgeted:
            refuse_impossible(policy, budgeted[name], Way.through(ends))


def _absent_ports(scenario: Scenario) -> Iterator[tuple[str, str]]:
    linked = {end.port for cable in scenario.topology.cables for end in (cable.a, cable.b) if end.port}
    for end in scenario.topology.managed:
        for each in scenario.policy_at(end).classes:
            for match in each.matches:
                is_there = any(low <= port <= high for low, high in match.port for port in linked)
                if match.port and not is_there and meant_as_transport_port(match) is None:
                    yield (
                        match.origin,
                        f"class {each.name!r} matches a port that no switch has; {PORT_ADVICE}",
                    )


def _distinct(scenario: Scenario, frames: Iterable[Frame]) -> list[Headers]:
    """The headers of one of each kind of frame that a rule can tell from the others."""
    ends = scenario.topology.managed
    cuts = edges((policy.at(end.node, end.port) for policy in scenario.policies for end in ends), "length")
    lengths = {
        (frame_fields(frame.head(HEAD_BYTES)), bisect_right(cuts, frame.length)): frame.length
        for frame in frames
    }
    return [unpack_headers(fields, length, port=None) for (fields, _), length in lengths.items()]


def _untested_classes(scenario: Scenario) -> Iterator[tuple[str, str]]:
    promised: dict[str, TrafficClass] = {}
    policies = (scenario.policy, *(each.policy for each in scenario.changes if not each.links_only))
    stages = [replace(scenario, policy=policy, changes=()) for policy in policies]
    for policy in (stage.policy_at(end) for stage in stages for end in scenario.topology.managed):
        for promise in (each for kind in kinds().values() for each in kind.promises(policy)):
            for index in {promise.to, promise.to if promise.of is None else promise.of}:
                promised.setdefault(policy.names[index], policy.classes[index])
        promised |= {each.name: each for each in policy.classes if each.has_path_budget}
    stops_s: dict[str, float] = {}  # by class, the latest of its sources'

    def reach(stage: Scenario, routes: Iterable[Route], stop_s: float) -> None:
        for end, at in {place for route in routes for place in route}:
            name = stage.policy_at(end).names[at]
            stops_s[name] = max(stops_s.get(name, 0), stop_s)

    for stage in stages:
        for landing in landings(stage):
            reach(stage, (landing.route, landing.back), scenario.traffic[landing.source].stop_s)
    for index, source in enumerate(scenario.traffic):
        if source.kind == "capture" and any(stops_s.get(name, 0) <= scenario.warmup_s for name in promised):
            if source.file and not source.file.is_file():  # a pipe can be read only once
                return
            frames = replay(scenario, index)
            flows = _distinct(scenario, (frame for _, frame in islice(frames, _MOST_FRAMES)))
            if next(frames, None):
                return
            for stage in stages:
                reach(stage, (route_of(stage, source.src, source.dst, each) for each in flows), source.stop_s)
    for name, each in promised.items():
        if name not in stops_s:
            takes = " or ".join(map(describe.show_match, each.matches)) or "the default"
            text = f"no source matches class {name!r} ({takes}), so its guarantees will not be exercised"
            others = ", ".join(map(repr, sorted(stops_s)))
            yield each.origin, f"{text}; the traffic goes to {others}" if others else text
        elif stops_s[name] <= scenario.warmup_s:
            yield each.origin, f"the sources of class {name!r} stop within the warm-up, which is not judged"
