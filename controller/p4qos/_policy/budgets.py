"""Path budgets: the ways that they bound, and the least that each way needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from p4qos._errors import InputError
from p4qos._policy import paths
from p4qos._policy.conflicts import frame_time_s
from p4qos._policy.model import Policy, TrafficClass
from p4qos._policy.reading.units import rounded, show_rate, show_time
from p4qos._policy.scenario import End, Topology

PATH = "path"  # stands for the port, in the verdict on a path budget
_UNKNOWN_CABLES_S = 0.5  # more than a hop by satellite

#: A managed port; or several of one switch, where it is not known by which of them a packet leaves.
Hop = tuple[End, ...]


@dataclass(frozen=True)
class Way:
    """The managed ports that a packet meets, in order."""

    hops: tuple[Hop, ...]
    cables_s: float = _UNKNOWN_CABLES_S  # from the first to the last

    @classmethod
    def through(cls, ends: Iterable[End], cables_s: float = _UNKNOWN_CABLES_S) -> Way:
        return cls(tuple((end,) for end in ends), cables_s)

    @property
    def name(self) -> str:
        return " > ".join("|".join(end.name for end in hop) for hop in self.hops)


def ways_of(topology: Topology) -> tuple[Way, ...]:
    """Those between any two hosts."""
    managed, names = set(topology.managed), [host.name for host in topology.hosts]
    found: dict[tuple[End, ...], float] = {}
    for dst in names:
        exits = paths.towards(topology, dst)
        onward = {node: (cable.b if end == cable.a else cable.a).node for node, (end, cable) in exits.items()}
        for node in dict.fromkeys(onward[src] for src in names if src in onward):
            met: dict[End, float] = {}
            elapsed_s = 0.0
            while node != dst:
                end, cable = exits[node]
                if end in managed:
                    met[end] = elapsed_s
                node, elapsed_s = onward[node], elapsed_s + cable.delay_s
            if met:
                found[tuple(met)] = max(found.get(tuple(met), 0.0), max(met.values()) - min(met.values()))
    return tuple(Way.through(ends, cables_s) for ends, cables_s in found.items())


def least_s(policy: Policy, hop: Hop) -> float:
    """No scheduler can spare a packet the wait for the frame that is being sent."""
    return max(frame_time_s(policy.at(end.node, end.port)) for end in hop)


def refuse_impossible(policy: Policy, each: TrafficClass, way: Way, otherwise: str = "") -> None:
    if each.max_path_delay_s is None:
        return
    waits_s = {Way((hop,)).name: least_s(policy, hop) for hop in way.hops}
    if (needed_s := sum(waits_s.values())) > each.max_path_delay_s:
        listing = ", ".join(f"{_time(wait_s)} at {name}" for name, wait_s in waits_s.items())
        raise _refusal(each, f"one full frame at each hop, {_time(needed_s)} in all: {listing}", otherwise)


def check_alone(policy: Policy) -> Iterator[str]:
    """Refuses, and warns, as far as can be done without knowing which ports are on one way."""
    links = {"": policy, **dict(policy.ports)}
    slowest = max(links, key=lambda name: frame_time_s(links[name]))
    by_switch: dict[str, float] = {}
    for name, local in policy.ports:
        if switch := name.rpartition(":")[0]:
            by_switch[switch] = max(by_switch.get(switch, 0.0), frame_time_s(local))
    for each in policy.classes:
        if each.max_path_delay_s is None:
            continue
        if (wait_s := frame_time_s(links[slowest])) > each.max_path_delay_s:
            link = show_rate(links[slowest].link.rate_bps) + f" of port {slowest}" * bool(slowest)
            raise _refusal(each, f"one full frame, which takes {_time(wait_s)} at the {link}")
        if (needed_s := sum(by_switch.values())) > each.max_path_delay_s:
            text = (
                f"class {each.name!r} cannot keep its path budget on a way through {', '.join(by_switch)}, "
                f"which needs {_time(needed_s)}; check a scenario, whose topology gives the ways"
            )
            yield f"{each.origin}: {text}" if each.origin else text


def _refusal(each: TrafficClass, wait: str, otherwise: str = "") -> InputError:
    file, _, line = each.origin.rpartition(":")
    return InputError(
        f"max_path_delay {show_time(each.max_path_delay_s or 0)} of class {each.name!r} can never hold: "
        f"a packet may have to wait for {wait}",
        fix=f"raise the budget above that, or the rate of the slowest link{otherwise}",
        file=file if line.isdigit() else "",
        line=int(line) if line.isdigit() else None,
    )


def _time(seconds: float) -> str:
    return show_time(rounded(seconds))
