"""What the controllers of one process share: who holds which part of each path budget."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from p4qos._control.commands import SwitchLayout
from p4qos._control.paths.division import Division, Limits, divide
from p4qos._laws.base import Floats
from p4qos._policy.budgets import Way, least_s, refuse_impossible, ways_of
from p4qos._policy.model import Policy, TrafficClass
from p4qos._policy.scenario import End, Topology

REVIEW_S = 0.039  # 40 ms, less rounding; or every step, if those are further apart
_SILENT_S, _SILENT_INTERVALS = 1.0, 3
_LEAST_LOSS = 0.1  # of an equal part
# A law spends the loss that it may, and by chance a thin way meets more than its share of a hop's drops.
_UNASKED_LOSS = 0.5
_MOST_LOSS = 0.999  # a part of 1 would be no bound at all
_OTHER_WAYS = "; or, if no packet takes that way, name the real ones with --path"

#: A class's name, and the per-hop bound that its budget is divided into.
Key = tuple[str, Literal["max_delay_s", "max_loss"]]
Parts = dict[Key, float]


@dataclass
class _Port:
    needs: Mapping[Key, Floats] = field(default_factory=dict)
    heard_s: float = -math.inf
    #: What the switch is known to hold, and then each setting that is on its way there.
    written: list[Parts] = field(default_factory=list)
    is_known: bool = False


class Ledger:
    """Any thread may call it. It does no I/O and reads no clock."""

    def __init__(self, steered: Iterable[End], ways: Callable[[], Sequence[Way]], *, strict: bool) -> None:
        """A `strict` one refuses a budget that one of the ways makes impossible; another leaves that out."""
        self._ports = {end: _Port() for end in steered}
        self._find_ways, self._strict = ways, strict
        self._lock = threading.Lock()
        self._policy: Policy | None = None
        self._divisions: dict[Key, Division] = {}
        self._standing: dict[Key, Floats] = {}
        self._reviewed_s = -math.inf

    @classmethod
    def of_topology(cls, topology: Topology) -> Ledger:
        return cls(topology.managed, partial(ways_of, topology), strict=False)

    @classmethod
    def of_switches(
        cls, layouts: Iterable[SwitchLayout], ways: Sequence[Way] = (), *, strict: bool = False
    ) -> Ledger:
        """Without `ways`, a packet may leave every one of the switches by any of its managed ports."""
        hops = [tuple(End(each.name, managed.port) for managed in each.managed) for each in layouts]
        ends = [end for hop in hops for end in hop]
        named = {end for way in ways for hop in way.hops for end in hop}
        alone = [Way.through([end]) for end in ends if end not in named]
        return cls(ends, lambda: [*ways, *alone] if ways else [Way(tuple(filter(None, hops)))], strict=strict)

    def blank(self) -> Ledger:
        """One to try a policy on."""
        return Ledger(self._ports, lambda: self.ways, strict=self._strict)

    @cached_property
    def ways(self) -> Sequence[Way]:
        return self._find_ways()

    def adopt(self, policy: Policy) -> None:
        with self._lock:
            if policy is self._policy or not self._ports:
                return
            limits = {key: self._limits(policy, each, key) for each in policy.classes for key in keys(each)}
            self._policy, self._standing = policy, {key: divide(each) for key, each in limits.items()}
            divisions, self._divisions = self._divisions, {}
            for key, each in limits.items():
                own, flight_s = self._among_own(each, self._standing[key]), self._flight_s(policy, key)
                if key in divisions:
                    divisions[key].change(own, flight_s)
                self._divisions[key] = divisions.get(key) or Division(own, flight_s)

    def standing(self, end: End) -> Parts:
        """The port's parts while nothing is measured. They follow from the policy and the ways alone."""
        with self._lock:
            return {key: float(parts[self._hop_of[end]]) for key, parts in self._standing.items()}

    def parts(self, end: End) -> Parts:
        with self._lock:
            return {key: float(each.parts[self._hop_of[end]]) for key, each in self._divisions.items()}

    def found(self, end: End, parts: Parts) -> None:
        """What an earlier controller left at a port. Other hops may still hold all the rest."""
        with self._lock:
            if not self._ports[end].is_known:
                for key in parts.keys() & self._divisions.keys():
                    self._divisions[key].lower(self._hop_of[end], parts[key])

    def send(self, end: End, parts: Parts) -> Callable[[], None]:
        """Gives what to call once the switch holds them."""
        port, sent = self._ports[end], dict(parts)

        def confirm() -> None:
            with self._lock:
                if (at := next((i for i, each in enumerate(port.written) if each is sent), None)) is not None:
                    port.written, port.is_known = port.written[at:], True

        with self._lock:
            port.written.append(sent)
        return confirm

    def report(self, end: End, now_s: float, needs: Mapping[Key, Floats]) -> None:
        with self._lock:
            self._ports[end].needs, self._ports[end].heard_s = needs, now_s
            if now_s - self._reviewed_s >= REVIEW_S:
                self._reviewed_s = now_s
                self._review(now_s)

    def _review(self, now_s: float) -> None:
        assert self._policy
        heard_s = now_s - max(_SILENT_S, _SILENT_INTERVALS * self._policy.interval_s)
        for key, division in self._divisions.items():
            told = [port.needs[key] for port in self._ports.values() if key in port.needs]
            needs = np.zeros((len(self._hops), len(told[0]) if told else 0))
            written, fixed = np.zeros(len(self._hops)), np.ones(len(self._hops), dtype=np.bool_)
            for end, port in self._ports.items():
                if (hop := self._hop_of.get(end)) is None:
                    continue
                needs[hop] = np.maximum(needs[hop], port.needs.get(key, 0.0))
                most = max(each.get(key, 0.0) for each in port.written) if port.is_known else math.inf
                written[hop] = max(written[hop], most)
                fixed[hop] &= port.heard_s < heard_s
            division.step(now_s, list(needs.T), written, fixed)

    @cached_property
    def _hops(self) -> list[tuple[End, ...]]:
        """A port on no way still gets a part, should a packet reach it."""
        hops = list(dict.fromkeys(hop for way in self.ways for hop in way.hops))
        met = {end for hop in hops for end in hop}
        return hops + [(end,) for end in self._ports if end not in met]

    @cached_property
    def _hop_of(self) -> dict[End, int]:
        return {end: index for index, hop in enumerate(self._hops) for end in hop}

    @cached_property
    def _crosses(self) -> Floats:
        crosses = np.zeros((len(self.ways), len(self._hops)))
        for row, way in zip(crosses, self.ways, strict=True):
            row[[self._hop_of[hop[0]] for hop in way.hops]] = 1
        return crosses

    def _limits(self, policy: Policy, each: TrafficClass, key: Key) -> Limits:
        crosses, unasked = self._crosses, 1.0
        if key[1] == "max_loss":
            unasked = _UNASKED_LOSS
            budget = min(each.max_path_loss or 0.0, _MOST_LOSS)
            least = np.full(len(self._hops), budget * _LEAST_LOSS / crosses.sum(axis=1).max(initial=1))
        else:
            for way in self.ways if self._strict else ():
                refuse_impossible(policy, each, way, _OTHER_WAYS)
            budget = each.max_path_delay_s or 0.0
            least = np.array([least_s(policy, hop) for hop in self._hops])
            crosses = crosses[crosses @ least <= budget]
        own = [max(_own_bound(policy.at(end.node, end.port), key) for end in hop) for hop in self._hops]
        most = np.minimum(own, budget)
        return Limits(crosses, np.full(len(crosses), budget), np.minimum(least, most), most, unasked)

    def _among_own(self, limits: Limits, standing: Floats) -> Limits:
        """Hops that another controller steers keep their standing parts, and so does the sum of ours."""
        foreign = np.array([hop[0] not in self._ports for hop in self._hops])
        room = np.where(limits.crosses @ foreign > 0, limits.crosses @ standing, limits.room)
        return replace(limits.pinning(foreign, standing), room=room)

    def _flight_s(self, policy: Policy, key: Key) -> float:
        waits_s = policy.classes[policy.names.index(key[0])].max_path_delay_s or 0.0
        sending_s = self._crosses @ [least_s(policy, hop) for hop in self._hops]
        return float((sending_s + [way.cables_s for way in self.ways]).max(initial=0)) + waits_s


def keys(each: TrafficClass) -> list[Key]:
    budgets: dict[Key, float | None] = {
        (each.name, "max_delay_s"): each.max_path_delay_s,
        (each.name, "max_loss"): each.max_path_loss,
    }
    return [key for key, budget in budgets.items() if budget is not None]


def _own_bound(local: Policy, key: Key) -> float:
    bound = next((getattr(each, key[1]) for each in local.classes if each.name == key[0]), None)
    return math.inf if bound is None else bound
