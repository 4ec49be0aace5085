"""What became of the packets of the classes with path budgets, on each way that the traffic takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._control.witness import DROPPED, Packets
from p4qos._figures import figure
from p4qos._laws.base import Flags, Floats
from p4qos._policy import paths
from p4qos._policy.budgets import PATH, Way
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, End, Scenario
from p4qos._promises import path
from p4qos._promises.kind import Promise
from p4qos._promises.measurements import Flows, Measurements, Windows
from p4qos._results import causes, verdicts
from p4qos._results.journeys import Journeys, Rows
from p4qos._results.port import PortRecord
from p4qos._results.schema import Guarantee, PathFigures

_BUDGET_OF = {bound: kind for kind, bound in path.AS_ONE_PORT.items()}
_JOIN_PACKETS = 16_384
_UNJUDGED = -1  # in place of a class
_ON_THE_WAY_S = 0.5  # beyond the cables' delay
_MOST_UNFOLLOWED, _FEW_PACKETS = 0.01, 10


class _Way:
    def __init__(self, hops: Sequence[PortRecord], whole: PortRecord, end_s: float) -> None:
        """A packet that has left a hop by `end_s` must be seen at the next."""
        self.hops, self.whole, self._end_s = hops, whole, end_s
        self.journeys = Journeys(len(hops))
        names = whole.policy.names
        self._classes = np.array([names.index(n) if n in names else _UNJUDGED for n in hops[0].policy.names])
        self._bounds_s = whole.in_force.delay_bounds_s()
        self._starts_s = whole.wires.history().start_s
        # By window, class and hop.
        self._late_waits_s, self._drops = np.zeros((2, len(self._starts_s), len(names), len(hops)))

    def join(self) -> None:
        for rows in self.journeys.ended():
            self._record(self._judged(rows))

    def close(self) -> int:
        """What the run ended under counts with its waits so far. Gives how many were lost from view."""
        self.join()
        self._record(rows := self._judged(self.journeys.unfinished()))
        return int(np.count_nonzero(rows["arrival_s"] + rows["delay_s"] < self._end_s))

    def _judged(self, rows: Rows) -> Rows:
        judged: Rows = rows[self._classes[rows["traffic_class"]] != _UNJUDGED]
        judged["traffic_class"] = self._classes[judged["traffic_class"]]
        return judged

    def _record(self, rows: Rows) -> None:
        if not len(rows):
            return
        self.whole.wires.add(Packets(*(rows[each.name] for each in fields(Packets))), rows["excess"])
        rows = rows[~rows["excess"]]
        classes, arrival_s = rows["traffic_class"], rows["arrival_s"]
        windows = np.searchsorted(self._starts_s, arrival_s, side="right") - 1
        late = rows["delay_s"] > self._bounds_s[self.whole.in_force.stage_at(arrival_s), classes]
        np.add.at(self._late_waits_s, (windows[late], classes[late]), rows["waits_s"][late])
        lost = rows["fate"] == DROPPED
        np.add.at(self._drops, (windows[lost], classes[lost], rows["last_hop"][lost]), 1)

    def guarantees(
        self, own: Measurements, seen: Mapping[str, Measurements], *, own_law: bool
    ) -> list[Guarantee]:
        entries = verdicts.guarantees_of(self.whole, own, own_law=own_law)
        for entry in entries:
            bound, ports = entry["kind"], [hop.name for hop in self.hops]
            entry["port"], entry["kind"], entry["path"] = PATH, _BUDGET_OF[bound], ports
            key = entry["class"], entry["kind"]
            starts_s = self.whole.in_force.stage_starts_s
            stages = set(np.flatnonzero(_within(starts_s, entry.get("in_force", [[0, np.inf]]))).tolist())
            entry["relaxed_s"] = max(hop.relaxations.relaxed_s(key, stages) for hop in self.hops)
            reason = entry["reason"].partition("; likely cause: ")[0].replace("`max_loss`", "`max_path_loss`")
            if entry["verdict"] == "fail":
                hop, blame = self._worst_hop(entry)
                entry["hop"] = hop.name
                entry["cause"] = (
                    f"{blame}, where {_cause(entry, bound, hop, seen[hop.name], own_law=own_law)}"
                )
                reason += f"; likely cause: {entry['cause']}"
            entry["reason"] = reason
        return entries

    def _worst_hop(self, entry: Guarantee) -> tuple[PortRecord, str]:
        chosen, index = (
            _within(self._starts_s, entry["failed_s"]),
            self.whole.policy.names.index(entry["class"]),
        )
        by_hop, what = self._late_waits_s[chosen, index].sum(axis=0), "the late packets' wait was"
        if entry["kind"] == "max_path_loss" or not by_hop.any():
            by_hop, what = self._drops[chosen, index].sum(axis=0), "the drops were"
        hop = self.hops[int(by_hop.argmax())]
        return hop, f"{figure(by_hop.max() / (by_hop.sum() or 1), 'share')} of {what} at {hop.name}"


class PathRecords:
    """A packet belongs to the class that it has at the first managed port on its way."""

    def __init__(self, scenario: Scenario, ports: Mapping[str, PortRecord], *, real_time: bool) -> None:
        topology, names = scenario.topology, budgeted_classes(scenario)
        changes = tuple(
            replace(each, policy=path.as_one_port(each.policy, names)) for each in scenario.changes
        )
        as_one = replace(scenario, policy=path.as_one_port(scenario.policy, names), changes=changes)
        in_force = InForce(as_one, topology.managed[0])
        hosts = {host.name: number for number, host in enumerate(topology.hosts)}
        pairs = [(each.src, each.dst) for each in scenario.traffic]
        pairs += [(each.dst, each.src) for each in scenario.traffic if each.kind in CLOSED_LOOP_KINDS]
        ends: dict[tuple[End, ...], int] = {}
        self._way_of = np.full(1 << 16, -1)  # by the two hosts in a packet's `journey`
        for src, dst in dict.fromkeys(pairs):
            if way := paths.managed_between(topology, src, dst):
                self._way_of[hosts[src] << 8 | hosts[dst]] = ends.setdefault(way, len(ends))
        end_s = scenario.duration_s - _ON_THE_WAY_S - sum(cable.delay_s for cable in topology.cables)
        times = scenario.duration_s, scenario.warmup_s
        self._ways = [
            _Way(
                [ports[end.name] for end in way],
                PortRecord(f"{PATH} {Way.through(way).name}", in_force, *times, real_time=real_time),
                end_s,
            )
            for way in ends or [topology.managed[:1]]
        ]
        self._unjoined = 0
        for port in ports.values():
            port.onward = self._add

    @property
    def records(self) -> list[PortRecord]:
        """Each way as one port."""
        return [way.whole for way in self._ways]

    def _add(self, port: PortRecord, packets: Packets, policed: Flags) -> None:
        ways = self._way_of[packets.journey & np.uint64(0xFFFF)]
        for number in np.unique(ways[ways >= 0]).tolist():
            if port in (way := self._ways[number]).hops:
                way.journeys.add(way.hops.index(port), packets, policed, np.flatnonzero(ways == number))
        self._unjoined += len(ways)
        if self._unjoined >= _JOIN_PACKETS:
            self._unjoined = 0
            for way in self._ways:
                way.join()

    def close(self) -> Iterator[str]:
        """After the ports' last packets. Gives the reasons why the verdicts would prove nothing."""
        for way in self._ways:
            lost = way.close()
            if lost > max(way.whole.wires.whole_run_packets.sum() * _MOST_UNFOLLOWED, _FEW_PACKETS):
                yield (
                    f"{lost} packets on the {way.whole.name} left one hop and were not seen at the next; "
                    "check that nothing between them drops or rewrites packets"
                )

    def conclude(
        self, seen: Mapping[str, Measurements], *, own_law: bool
    ) -> tuple[list[Guarantee], dict[str, PathFigures]]:
        judged, figures = [], {}
        for way in self._ways:
            shape = way.whole.wires.history().offered_packets.shape
            own = way.whole.wires.measurements(Flows(*np.zeros((len(fields(Flows)), *shape))))
            judged.append(way.guarantees(own, seen, own_law=own_law))
            classes = way.whole.figures(own)["classes"]
            if used := {name: each for name, each in classes.items() if each["offered_packets"]}:
                figures[way.whole.name] = PathFigures(ports=[hop.name for hop in way.hops], classes=used)
        return [_worst(entries) for entries in zip(*judged, strict=True)], figures


def budgeted_classes(scenario: Scenario) -> list[str]:
    return list(dict.fromkeys(name for policy in scenario.policies for name, *_ in path.budgets(policy)))


def _worst(entries: Sequence[Guarantee]) -> Guarantee:
    worst = min(entries, key=lambda each: path.severity(each["verdict"], each["measured"] or 0.0))
    if taken := sum(each["verdict"] != "not_exercised" for each in entries):
        among = f", the worst of {taken} paths" * (taken > 1)
        worst["reason"] = f"on {' > '.join(worst['path'])}{among}: {worst['reason']}"
    else:
        del worst["path"]
    return worst


def _cause(entry: Guarantee, bound: str, hop: PortRecord, seen: Measurements, *, own_law: bool) -> str:
    name, missed = entry["class"], seen.during(_within(seen.windows.start_s, entry["failed_s"]))
    if name not in seen.policy.names or not missed.offered_packets[index := seen.policy.names.index(name)]:
        return "they are in another class"
    if _was_relaxed(hop, (name, entry["kind"]), missed.windows):
        return (
            f"the controller relaxed it: {hop.relaxations.main_reason((name, entry['kind']), missed.windows)}"
        )
    then = hop.in_force.policies[int(hop.in_force.turn_at(missed.windows.start_s[0] + 1e-9))]
    missed = replace(missed, policy=replace(missed.policy, service=then.service))
    return causes.likely_cause(
        bound, Promise(index, entry["promised"]), missed, hop.series.totals, own_law=own_law
    )


def _was_relaxed(hop: PortRecord, key: tuple[str, str], windows: Windows) -> bool:
    ends_s = windows.start_s + windows.seconds
    episodes = hop.relaxations.episodes.get(key, [])
    return any(((each.end_s > windows.start_s) & (each.start_s < ends_s)).any() for each in episodes)


def _within(times_s: Floats, stretches_s: Sequence[Sequence[float]]) -> Flags:
    edges_s = np.array([each[:2] for each in stretches_s]).ravel()
    return np.asarray(np.searchsorted(edges_s, times_s + 1e-6) % 2 == 1)
