"""Turns a law's decisions into commands. Those are worked out again only where a value changes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from p4qos._control import aqm
from p4qos._control.ceilings import shapers
from p4qos._control.commands import NO_CEILING, Commands, QueueSetting
from p4qos._errors import RunError
from p4qos._laws.base import Aqm, Decision, DualAqm, Flags, Floats
from p4qos._pipeline import tables
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.wire import slot_of
from p4qos._policy.model import Policy

_TREATMENT_FIELDS = tables.Treatment._fields[:-1]  # the last, mark_ecn, is not an array
_treatment_arrays = attrgetter(*_TREATMENT_FIELDS)
_guarding_arrays = attrgetter("cap_bytes", "worst_part", *tables.Guarding._fields)
_WORST_PART = len(_TREATMENT_FIELDS) + 1  # a profile follows from the values up to this, a guard from it on

# A queue must be able to catch up on its assured rate, after it ran empty or waited behind a higher priority.
_ASSURED_BURST_FRAMES = 24
_DEFERRALS = 64  # for each better precedence: enough for chance, while the worse ones have a tenth to spare
_UNMARKED_RANKS = 4  # the patience of an unmarked packet, in precedences: it must outlast a burst of its kind
_STALE_ODDS = 4  # times the present ones


class _Sharing(NamedTuple):
    """How a port's classes are spread over its queues."""

    leaders: list[int]  # the first class in each queue, which sets its service
    slots: list[int]
    ceilings: list[tuple[float, float]]


class _Part:
    """Some fields of the decisions, as one array by field, port and class."""

    def __init__(self, ports: int, classes: int) -> None:
        self.values: Floats = np.empty((0, ports, classes))
        self._contents: object = None
        self._flags: tuple[int, ...] = ()

    def take(self, arrays: tuple[Any, ...], *flags: int) -> Flags | None:
        """Which values are new; None if none is. An array without a port axis holds for every port."""
        try:  # by a copy, since a law may alter an array in place
            contents: object = [array.tobytes() for array in arrays], flags
        except AttributeError:  # not all are arrays
            contents = object()
        if contents == self._contents:
            return None
        old, new = self.values, self._stacked(arrays)
        is_same_kind = (old.shape, self._flags) == (new.shape, flags)
        self.values, self._contents, self._flags = new, contents, flags
        return new != old if is_same_kind else np.ones(new.shape, np.bool_)

    def _stacked(self, arrays: tuple[Any, ...]) -> Floats:
        _, ports, classes = self.values.shape
        if ports == 1:  # in one call, since this is a tenth of such a port's step
            return np.array(arrays, np.float64).reshape(len(arrays), 1, classes)
        new = np.empty((len(arrays), ports, classes))
        for position, array in enumerate(map(np.asarray, arrays)):
            if array.shape[-1:] != (classes,):
                raise ValueError
            new[position] = array
        return new


def _either(new: Flags) -> Flags:
    """Whether any of the fields is new."""
    either: Flags = np.logical_or.reduce(new)
    return either


def _positions(new: Flags) -> list[int]:
    """Of the ports with anything new."""
    if new.shape[1] == 1:
        return [0] if np.count_nonzero(new) else []
    return np.flatnonzero(new.any(axis=(0, 2))).tolist()


class Actuator:
    """Serves several ports of one policy at once. A port's position is that in the decisions' arrays."""

    def __init__(self, policy: Policy, ports: Mapping[int, int], slots: Sequence[int]) -> None:
        """`ports` gives the port number of each row."""
        #: By position, in the unit of the limits.
        self.buffers: Sequence[float] = [policy.link.buffer] * len(ports)
        self._policy = policy
        self._rows, self._ports = list(ports), list(ports.values())
        self._slots = slots
        self._burst_bytes = _ASSURED_BURST_FRAMES * policy.link.full_frame_bytes
        self._catch_up_s = max((c.max_delay_s or 0.0 for c in policy.classes), default=0.0)
        self._shapers = shapers(policy)
        self._steered = not policy.is_weighted or any(each.delay for each in policy.classes)
        self._service, self._treatment, self._flows = (_Part(len(ports), len(slots)) for _ in range(3))
        self._sharings: dict[tuple[float, ...], _Sharing] = {}
        self._queues: dict[int, tuple[QueueSetting, ...]] = {}  # by port
        self._entries: dict[tuple[str, int, int], list[TableEntry]] = {}  # by kind, position and class
        self._most_odds: dict[int, float] = {}  # by slot, since its account was last cleared
        self._flushes: tuple[int, ...] = ()
        self._aqm: Aqm | None = None

    def carry_out(self, decision: Decision, commands: Commands) -> None:
        guard = decision._guard
        first = (guard.first_bps, guard.burst_bytes) if guard else (decision.assured_bps,)
        service = (decision.queue, decision.priority, decision.share_bps, *first)
        if (new := self._take(self._service, service)) is not None:
            self._set_queues(_positions(new), commands)
        if decision._aqm is not None:
            self._set_aqm(decision._aqm, commands)
            decision = replace(decision, drop_weight=np.zeros(len(self._slots)))
        treatment = _treatment_arrays(decision) + (_guarding_arrays(guard) if guard else ())
        flags = decision.mark_ecn, decision.precedence_limits
        if (new := self._take(self._treatment, treatment, *flags, *decision._marked)) is not None:
            self._set_profiles(new, *flags, decision._marked, commands)
        limits = decision.flow_limit_bps
        if limits is not None or decision._counts_flows or len(self._flows.values):
            rules = (decision.queue, np.full(len(self._slots), np.inf) if limits is None else limits)
            which = {"counts_all": decision._counts_every_flow, "counts_small": decision._counts_flows}
            if (new := self._take(self._flows, rules, *which.values())) is not None:
                self._set_flow_rules(_positions(new), which, commands)
        if decision._flushes != self._flushes:
            self._flushes = decision._flushes
            serials = list(zip(self._slots, self._flushes, strict=False))
            entries = [
                tables.flush(row, slot, serial) for row in self._rows for slot, serial in serials if serial
            ]
            self._write(("flushing", 0, 0), entries, commands)

    def restate(self, commands: Commands) -> None:
        """Adds all that is in force, and forgives the drops that are owed to an earlier law."""
        commands.queues.update(self._queues)
        commands.writes.extend(entry for entries in self._entries.values() for entry in entries)
        slots = (slot_of(row, slot) for row in self._rows for slot in self._slots)
        commands.registers.extend(map(tables.no_drops_owed, slots))

    def _take(self, part: _Part, arrays: tuple[Any, ...], *flags: int) -> Flags | None:
        try:
            return part.take(arrays, *flags)
        except (TypeError, ValueError):
            raise self._refusal(0, f"an array that does not have {len(self._slots)} values") from None

    def _write(self, key: tuple[str, int, int], entries: list[TableEntry], commands: Commands) -> None:
        self._entries[key] = entries
        commands.writes += entries

    def _set_aqm(self, settings: Aqm, commands: Commands) -> None:
        for position, (row, port) in enumerate(zip(self._rows, self._ports, strict=True)):
            queues = self._queues[port]
            if isinstance(settings, DualAqm) and len(queues) == 1:
                both = aqm.dual_queues(settings, queues[0].queue, self._policy.link)
                commands.queues[port] = self._queues[port] = both
            if settings != self._aqm:
                entries = aqm.entries(settings, row, queues[0].queue, self._policy.link)
                self._write(("aqm", position, 0), entries, commands)
        self._aqm = settings

    def _set_flow_rules(self, positions: list[int], which: dict[str, bool], commands: Commands) -> None:
        """The classes in the first one's queue have one timestamp vector, and all others the second."""
        for position in positions:
            queues, limits = self._flows.values[:, position].tolist()
            if not all(limit >= 0 for limit in limits):
                raise self._refusal(position, f"flow_limit_bps {limits}")
            rules = [
                tables.flow_rule(self._rows[position], slot, int(queue != queues[0]), limit, **which)
                for slot, queue, limit in zip(self._slots, queues, limits, strict=True)
            ]
            self._write(("flow_rule", position, 0), rules, commands)

    def _set_queues(self, positions: list[int], commands: Commands) -> None:
        values = self._service.values
        queues, _, shares, assured, *given = values.tolist()
        priorities = values[1].astype(np.int64).tolist()
        bursts = given[0] if given else (self._burst_bytes + values[3] / 8 * self._catch_up_s).tolist()
        is_sound = len(positions) > 1 and 0 <= values[2:4].min() <= values[2:4].max() < math.inf  # not NaN
        for position in positions:
            leaders, slots, ceilings = self._sharing(position, tuple(queues[position]))
            own = priorities[position], assured[position], bursts[position], shares[position]
            if len(leaders) < len(self._slots):
                own = tuple([each[index] for index in leaders] for each in own)  # type: ignore[assignment]
            settings = tuple(map(QueueSetting, slots, *own, ceilings, repeat(self._steered)))
            for each in () if is_sound else settings:
                if not (0 <= each.assured_bps < math.inf and 0 <= each.share_bps < math.inf):
                    what = f"assured_bps {each.assured_bps} and share_bps {each.share_bps}"
                    raise self._refusal(position, what)
            commands.queues[self._ports[position]] = self._queues[self._ports[position]] = settings

    def _sharing(self, position: int, queues: tuple[float, ...]) -> _Sharing:
        if (known := self._sharings.get(queues)) is not None:
            return known
        if not all(0 <= queue < len(self._slots) for queue in queues):
            raise self._refusal(position, f"queue {list(queues)}")
        whole = [int(queue) for queue in queues]
        leaders = sorted({whole.index(queue) for queue in whole})
        # The ceiling of a class in a shared queue would hold back the others too.
        ceilings = [self._shapers[at] if whole.count(whole[at]) == 1 else NO_CEILING for at in leaders]
        self._sharings[queues] = _Sharing(leaders, [self._slots[whole[at]] for at in leaders], ceilings)
        return self._sharings[queues]

    def _set_profiles(
        self, new: Flags, mark_ecn: bool, precedence_limits: bool, marked: tuple[int, ...], commands: Commands
    ) -> None:
        changed, count = _either(new), len(_TREATMENT_FIELDS)
        positions, indexes = changed.nonzero()
        lines = self._treatment.values[:, changed].T
        for position, index, values, is_sound, has_profile, has_guard in zip(
            positions.tolist(),
            indexes.tolist(),
            lines.tolist(),
            (lines.min(axis=1) >= 0).tolist(),  # NaN fails this too
            _either(new[: _WORST_PART + 1, changed]).tolist(),
            _either(new[_WORST_PART:, changed]).tolist(),
            strict=True,
        ):
            if not is_sound:
                wrong = tables.Treatment._make((*values[:count], mark_ecn))
                raise self._refusal(position, repr(wrong).removeprefix("Treatment"))
            limit, queue, *others = values[:count]
            treatment = tables.Treatment._make((limit, self._slots[int(queue)], *others, mark_ecn))
            self._forgive(slot_of(self._rows[position], self._slots[index]), treatment.drop_weight, commands)
            if len(values) == count:
                entries = list(self._profiles(position, index, treatment, precedence_limits, marked))
                self._write(("profile", position, index), entries, commands)
                continue
            cap_bytes, worst_part, *guarding = values[count:]
            parts = self._parts(index, worst_part)
            if has_profile:
                entries = list(self._guarded_profiles(position, index, treatment, cap_bytes, parts))
                self._write(("profile", position, index), entries, commands)
            if has_guard:
                entries = list(self._guards(position, index, tables.Guarding._make(guarding), parts))
                self._write(("guard", position, index), entries, commands)

    def _forgive(self, slot: int, weight: float, commands: Commands) -> None:
        """One packet that passes a weight near 1 owes hundreds of drops, which would outlast that weight."""
        odds, most = tables.drop_odds(weight), self._most_odds.get(slot, 0.0)
        if most > _STALE_ODDS * max(odds, 1.0):
            commands.registers.append(tables.no_drops_owed(slot))
            self._most_odds[slot] = odds
        elif most < odds < math.inf:
            self._most_odds[slot] = odds

    def _profiles(
        self,
        position: int,
        index: int,
        treatment: tables.Treatment,
        precedence_limits: bool,
        marked: tuple[int, ...],
    ) -> Iterator[TableEntry]:
        traffic_class = self._policy.classes[index]
        thresholds = [level.threshold for level in traffic_class.precedences] or [math.inf]
        for precedence, threshold in enumerate(thresholds):
            limit = threshold * self.buffers[position] if precedence_limits else math.inf
            ranks = len(thresholds)
            if marked:
                is_spared = 0 < marked[index] < ranks - precedence
                ranks = precedence + 1 + _UNMARKED_RANKS * is_spared
            yield tables.profile(
                self._rows[position],
                self._slots[index],
                treatment._replace(limit=limit) if limit < treatment.limit else treatment,
                precedence=precedence,
                precedences=ranks,
                set_dscp=traffic_class.set_dscp,
            )

    def _parts(self, index: int, worst_part: float) -> list[float]:
        """What each precedence of a guarded class may use of its cap."""
        worst = max(len(self._policy.classes[index].precedences) - 1, 0)
        return [1 - (1 - worst_part) * precedence / max(worst, 1) for precedence in range(worst + 1)]

    def _guarded_profiles(
        self, position: int, index: int, treatment: tables.Treatment, cap_bytes: float, parts: list[float]
    ) -> Iterator[TableEntry]:
        """The weight picks among all precedences alike, and the guard passes the drops down."""
        for precedence, part in enumerate(parts):
            yield tables.profile(
                self._rows[position],
                self._slots[index],
                treatment._replace(cap_bytes=cap_bytes * part),
                precedence=precedence,
                precedences=precedence + 1,
                set_dscp=self._policy.classes[index].set_dscp,
            )

    def _guards(
        self, position: int, index: int, guarding: tables.Guarding, parts: list[float]
    ) -> Iterator[TableEntry]:
        worst = len(parts) - 1
        for precedence, part in enumerate(parts):
            yield tables.guard(
                self._rows[position],
                self._slots[index],
                guarding,
                precedence=precedence,
                deferrals=(worst - precedence) * _DEFERRALS if worst else None,
                part=part,
            )

    def _refusal(self, position: int, what: str) -> RunError:
        return RunError(
            f"the law decided on {what} at port {self._ports[position]}",
            fix="give each field of a Decision one number per class, not negative and not NaN",
        )
