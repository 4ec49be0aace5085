"""What the flows that cross a port add to its figures: fairness and completion times."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from p4qos._control.witness import Flow
from p4qos._packets.landing import landings
from p4qos._policy.paths import managed_between
from p4qos._policy.scenario import Scenario
from p4qos._results.completion import by_size
from p4qos._results.schema import PortFigures

_Group = tuple[int, str]  # a source, and its flows' class at the first managed port


class FlowFigures:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._goodputs_bps: dict[_Group, list[float]] = defaultdict(list)
        self._transfers: dict[_Group, array[float]] = defaultdict(lambda: array("d"))  # in threes

    def add(self, flow: Flow) -> None:
        if flow.start_s is None or flow.stop_s is None:
            return
        scenario, group = self._scenario, (flow.source, flow.traffic_class)
        active_s = flow.stop_s - max(flow.start_s, scenario.warmup_s)
        if flow.transfer_bytes:
            time_s = active_s if flow.completion_s is None else flow.completion_s
            self._transfers[group].extend((flow.transfer_bytes, time_s, flow.completion_s is not None))
        # Flows that never met had nothing to share. Any two that each last over half of the time do meet.
        elif (
            not scenario.traffic[flow.source].off_s and 2 * active_s > scenario.duration_s - scenario.warmup_s
        ):
            self._goodputs_bps[group].append(flow.goodput_bps)

    def add_to(self, ports: Mapping[str, PortFigures]) -> None:
        groups = self._groups_by_place()
        for port, figures in ports.items():
            for name, own in figures["classes"].items():
                here = groups.get((port, name), ())
                goodputs_bps = [each for group in here for each in self._goodputs_bps.get(group, ())]
                own["long_flows"], own["fairness"] = len(goodputs_bps), jain(goodputs_bps)
                if parts := [self._transfers[group] for group in here if group in self._transfers]:
                    size_bytes, time_s, finished = np.concatenate(parts).reshape(-1, 3).T
                    figures.setdefault("completion", []).extend(
                        by_size(name, size_bytes, time_s, finished > 0)
                    )

    def _groups_by_place(self) -> dict[tuple[str, str], list[_Group]]:
        """By port and class. A flow is taken to keep its class's name, unless its headers lead elsewhere."""
        scenario = self._scenario
        groups = sorted({*self._goodputs_bps, *self._transfers})
        later: dict[_Group, dict[str, str]] = {}
        for landing in landings(scenario) if groups and len(scenario.topology.managed) > 1 else ():
            if names := {end.name: scenario.policy_at(end).names[index] for end, index in landing.route}:
                later.setdefault((landing.source, next(iter(names.values()))), names)
        found = defaultdict(list)
        for group in groups:
            source = scenario.traffic[group[0]]
            for end in managed_between(scenario.topology, source.src, source.dst):
                found[end.name, later.get(group, {}).get(end.name, group[1])].append(group)
        return found


def jain(rates: Sequence[float]) -> float | None:
    """1 if all are equal, and 1/n if one has everything. It takes two, and something to share."""
    if len(rates) < 2 or not any(rates):
        return None
    return min(sum(rates) ** 2 / (len(rates) * sum(each**2 for each in rates)), 1.0)
