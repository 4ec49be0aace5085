"""The controller of one switch. It does no I/O and reads no clock, so every target runs this same code."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from p4qos._control.ceilings import buckets
from p4qos._control.commands import Commands, Listener, Snapshot, SwitchLayout
from p4qos._control.flows.hitters import Row
from p4qos._control.flows.watch import FlowWatch
from p4qos._control.latency import Latency
from p4qos._control.loop import Loop
from p4qos._control.paths.hop import HopLaw
from p4qos._control.paths.ledger import Ledger
from p4qos._control.stations import Stations
from p4qos._errors import InputError
from p4qos._laws import law_for
from p4qos._laws.base import Law
from p4qos._pipeline import probes, tables
from p4qos._pipeline.entities import Entity
from p4qos._pipeline.flows import FILTER_BUCKETS, WORD, read_digest
from p4qos._pipeline.probes import Histogram, PortReport
from p4qos._pipeline.wire import (
    BANKS,
    FLOW_DIGESTS,
    ROWS,
    SLOTS_PER_ROW,
    STATION_DIGEST,
    row_and_place,
    slot_of,
)
from p4qos._policy import registry
from p4qos._policy.model import Link, Policy
from p4qos._policy.rules import Rule, expand
from p4qos._policy.scenario import End

_HISTOGRAM_S = 1.0
_Rules = tuple[tuple[Rule, ...], tuple[int, ...]]  # with the slot of each class


class Steering:
    def __init__(
        self,
        policy: Policy,
        layout: SwitchLayout,
        *,
        listener: Listener | None = None,
        law: type[Law] | None = None,
        gate: Literal["backlog", "meter"] = "backlog",
        filter_buckets: int = FILTER_BUCKETS,
        banks: int = BANKS,
        ledger: Ledger | None = None,
    ) -> None:
        """The switches of one network share a `ledger`. Without one, this switch is all of every path."""
        if len(layout.managed) > ROWS:
            raise InputError(f"{layout.name} has {len(layout.managed)} managed ports; the most is {ROWS}")
        self.policy = policy
        self.layout = layout
        #: The newest report's switch-wide counts, of refused frames among others.
        self.switch_report: probes.SwitchReport | None = None
        #: Sent packets by delay bin, keyed by port and class. See `histogram_slots`.
        self.histograms: dict[tuple[int, str], tuple[int, ...]] = {}
        #: The heavy hitters, where the policy asks for them or for marking.
        self.flows = FlowWatch(layout.name, filter_buckets, refined=gate == "backlog")
        self.ledger = ledger or Ledger.of_switches([layout])
        self._hop_laws: dict[int, HopLaw] = {}  # by row, at the ports that hold parts of path budgets
        self._listener = listener
        self._law = law
        self._virtual = gate == "meter"
        self._places = SLOTS_PER_ROW * banks
        self._stations = Stations(layout)
        self._latency = Latency()
        self._serial = self._histogram_turn = 0
        self._loops: list[Loop] = []
        self._loop_of_row: dict[int, Loop] = {}
        self._rulesets: dict[_Rules, int] = {}
        self._ruleset_of_row: dict[int, int] = {}
        self._adopt(policy)

    @property
    def interval_s(self) -> float:
        return min((loop.policy.interval_s for loop in self._loops), default=self.policy.interval_s)

    @property
    def links(self) -> dict[int, Link]:
        return {port: loop.policy.link for loop in self._loops for port in loop.ports.values()}

    @property
    def slots_read(self) -> dict[int, int]:
        """How many slots of each row a snapshot needs."""
        return {row: loop.slots_read for row, loop in self._loop_of_row.items()}

    def setup(self) -> Commands:
        """All that the switch should hold, in an order that is safe to write over an earlier policy."""
        commands = Commands()
        for loop in self._loops:
            loop.restate(commands)
        for (rules, slots), ruleset in self._rulesets.items():
            commands.writes += tables.classifier(ruleset, rules, slots)
        commands.writes += self.flows.entities()
        commands.writes += self._port_entities()
        commands.writes += self._stations.entities()
        return self._with_receipts(commands, again=True)

    def take_over(self, entities: Iterable[Entity]) -> None:
        """Is told what the switch holds, before `setup`. No part of a path budget starts above that."""
        if not self._hop_laws:
            return
        for row, slot, deadline_s, loss in tables.bounds_in(entities):
            if row in self._hop_laws and slot in (slots := self._loop_of_row[row].slots):
                self._hop_laws[row].note_found(slots.index(slot), deadline_s, loss)
        self._hop_laws = {}
        self._adopt(self.policy)

    def change_policy(self, policy: Policy) -> Commands:
        """The new rules go in beside the old, each port turns to them, and then the old ones go."""
        old = {entity.key: entity for entity in self.setup().writes}
        self._adopt(policy)
        commands = self.setup()
        kept = {entity.key for entity in commands.writes}
        commands.writes = [entity for entity in commands.writes if old.get(entity.key) != entity]
        commands.deletes = [entity for key, entity in old.items() if key not in kept]
        return commands

    def on_snapshot(self, snapshot: Snapshot, now_s: float) -> Commands:
        """Due every `interval_s`. Ports that are stepped together come in one snapshot."""
        commands, latency_s = Commands(), self._latency.estimate_s
        for loop in dict.fromkeys([self._loop_of_row[row] for row in snapshot.rows]):
            loop.step(snapshot.of(loop.rows), now_s, latency_s, self._listener, self.flows, commands)
        return self._with_receipts(commands)

    def histogram_slots(self) -> list[int]:
        """Those to read in this interval. No law needs them, so each has its turn about once a second."""
        slots = [slot_of(row, slot) for row, loop in self._loop_of_row.items() for slot in loop.slots]
        turns = math.ceil(_HISTOGRAM_S / self.interval_s)
        self._histogram_turn += 1
        return slots[self._histogram_turn % turns :: turns]

    def on_histogram(self, histogram: Histogram) -> None:
        row, slot = row_and_place(histogram.slot)
        loop = self._loop_of_row.get(row)
        if loop is not None and slot in loop.slots:
            key = loop.ports[row], loop.policy.names[loop.slots.index(slot)]
            bins = zip(self.histograms.get(key, histogram.packets), histogram.packets, strict=True)
            self.histograms[key] = tuple(total + (read - total) % WORD for total, read in bins)

    def probes(self, now_s: float | None = None) -> list[bytes]:
        """Ask a v1model switch for a snapshot. Given the time, they also measure its latency."""
        self._serial += 1
        if now_s is not None:
            self._latency.sent(self._serial, now_s)
        return [probes.snapshot_probe(row, slots, self._serial) for row, slots in self.slots_read.items()]

    def reads(self, now_s: float | None = None) -> list[tuple[float, list[bytes]]]:
        """The probes of one interval in groups, each with the time to wait before it is sent."""
        return [(0.0, self.probes(now_s))]

    def on_report(self, payload: bytes, now_s: float) -> Commands:
        """Takes the answer to a probe."""
        report = probes.read_report(payload)
        commands = Commands()
        if isinstance(report, Histogram):
            self.on_histogram(report)
        elif (
            isinstance(report, PortReport)
            and report.serial <= self._serial
            and report.row in self._loop_of_row
        ):
            self.switch_report = report.switch
            self._latency.answered(report.serial, now_s)
            loop = self._loop_of_row[report.row]
            if (snapshot := loop.gathering.add(report)) is not None:
                loop.step(snapshot, now_s, self._latency.estimate_s, self._listener, self.flows, commands)
        return self._with_receipts(commands)

    def on_digest(self, name: str, values: Sequence[int], now_s: float) -> Commands:
        if name in FLOW_DIGESTS:
            return self.flows.on_digest(read_digest(name, values), now_s)
        return self._stations.learn(*values) if name == STATION_DIGEST else Commands()

    def heavy_hitters(self) -> list[Row]:
        """Those of the filter's last whole period."""
        return self.flows.heavy_hitters()

    def _with_receipts(self, commands: Commands, *, again: bool = False) -> Commands:
        for law in self._hop_laws.values():
            commands.receipts += law.receipts(again=again)
        return commands

    def _adopt(self, policy: Policy) -> None:
        """Nothing changes unless all of the policy can be used. A loop whose policy is the same goes on."""
        groups: dict[tuple[Policy, tuple[int, ...], int | None], dict[int, int]] = {}
        for row, managed in enumerate(self.layout.managed):
            local = replace(policy.at(self.layout.name, managed.port), untrusted=False)
            slots = _place_classes(local, self._loop_of_row.get(row), self._places)
            batched = (self._law or law_for(local)).__dict__.get("batched", False) and not _is_hop(local)
            groups.setdefault((local, slots, None if batched else row), {})[row] = managed.port

        self.ledger.adopt(policy)
        loops, hop_laws = [], {}
        rulesets: dict[_Rules, int] = {}
        ruleset_of_row: dict[int, int] = {}
        for (local, slots, _), ports in groups.items():
            loop = self._loop_of_row.get(row := min(ports))
            law: Law | None = self._hop_laws.get(row)
            is_stale = _is_hop(local) and (not isinstance(law, HopLaw) or law.is_stale)
            if loop is None or (loop.policy, loop.slots, loop.ports) != (local, slots, ports) or is_stale:
                law = self._new_law(local, ports[row])
                if (before := loop) is not None:
                    before.hand_over(law, ports)
                pipes = self.layout.pipes if self._virtual else ()
                loop = Loop(law, slots, self.layout.name, ports, pipes=pipes)
                if before is not None:
                    loop.go_on_from(before)
            loops.append(loop)
            if isinstance(law, HopLaw):
                hop_laws[row] = law
            rules = (tuple(expand(local)), slots)
            rulesets[rules] = _number_ruleset(rules, self._rulesets | rulesets)
            ruleset_of_row |= dict.fromkeys(ports, rulesets[rules])

        places = {row: (port, loop.policy, loop.slots) for loop in loops for row, port in loop.ports.items()}
        self.flows.adopt(places)
        self.policy, self._loops, self._rulesets, self._ruleset_of_row = (
            policy,
            loops,
            rulesets,
            ruleset_of_row,
        )
        self._loop_of_row = {row: loop for loop in loops for row in loop.ports}
        self._hop_laws = hop_laws
        self.histograms.clear()

    def _new_law(self, local: Policy, port: int) -> Law:
        law = self._law or law_for(local)
        if not _is_hop(local):
            return law(local)
        ignores = self._law is None and "max_path_delay" not in registry.services()[local.service].reads
        return HopLaw(local, law, self.ledger, End(self.layout.name, port), ignores=ignores)

    def _port_entities(self) -> list[Entity]:
        entities: list[Entity] = []
        for row, managed in enumerate(self.layout.managed):
            loop, ruleset = self._loop_of_row[row], self._ruleset_of_row[row]
            link = loop.policy.link
            entities += [tables.loop_port(port) for port in sorted({managed.loop_in, managed.loop_out})]
            entities.append(tables.neighbour_share(row, link.rate_bps))
            if link.framing:
                entities.append(tables.framing(row, link.framing))
            meters = list(buckets(loop.policy, row, loop.slots))
            entry = tables.managed_port(
                managed.port,
                row,
                managed.loop_out,
                ruleset,
                buffer_in_bytes=not link.in_packets,
                virtual=self._virtual,
                fifo=loop.is_fifo,
                framed=bool(link.framing),
                metered=bool(meters),
                guarded=loop.guarded,
                counts_flows=loop.counts_flows,
                aqm=loop.has_aqm,
            )
            entities += [*meters, entry]
        for port in self.layout.ports:
            untrusted = self.policy.at(self.layout.name, port).untrusted
            learns, watched = self._stations.learns, bool(self.flows.ports)
            entities.append(tables.edge_port(port, untrusted=untrusted, learns=learns, watched=watched))
        return entities


def _is_hop(local: Policy) -> bool:
    return any(each.has_path_budget for each in local.classes)


def _place_classes(policy: Policy, running: Loop | None, places: int) -> tuple[int, ...]:
    """A class keeps its slot, and so its queue and backlog, through a change of policy."""
    if len(policy.classes) > places:
        cause = f"{len(policy.classes)} classes are more than the {places} that a Tofino port has"
        raise InputError(cause, fix="join classes that need the same service")
    held = {} if running is None else dict(zip(running.policy.names, running.slots, strict=True))
    unused = [slot for slot in range(places) if slot not in held.values()]
    vacated = [slot for name, slot in held.items() if name not in policy.names]
    free = iter(unused + vacated)
    return tuple(held[name] if name in held else next(free) for name in policy.names)


def _number_ruleset(rules: _Rules, in_use: dict[_Rules, int]) -> int:
    """The number follows from the rules, so a controller that starts again finds its own entries in place."""
    if rules in in_use:
        return in_use[rules]
    content = [(rule.family, rule.fields, rules[1][rule.class_index], rule.precedence) for rule in rules[0]]
    numbers, place = tables.ruleset_numbers(rules[0]), zlib.crc32(repr(content).encode())
    while numbers[place % len(numbers)] in in_use.values():
        place += 1
    return numbers[place % len(numbers)]
