"""The entries of each table in the P4 program."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from p4qos._pipeline.entities import Entity, MeterEntry, RegisterWrite, TableEntry
from p4qos._pipeline.wire import FLOW_PERIOD_S, MOMENTS_PER_S, ONE, slot_of
from p4qos._policy.framing import CELLS, Framing
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._policy.rules import Rule, is_wide

_WORD = 1 << 32
_LARGEST = (1 << 31) - 1
_LEAST_FLOW_BYTES = 1600
_LARGEST_ODDS = 1000  # so that an account fits 31 bits; a weight above 1000/1001 picks every packet
_PATIENCE_PER_PRECEDENCE = 3

# A bounded class's allowance is split between the two passes, and some is kept back for the few
# drops that each pass can save up.
_ALLOWANCE_WITHOUT_DEADLINE = 0.95
_ALLOWANCE_BEFORE_QUEUE = 0.75
_ALLOWANCE_AT_DEADLINE = 0.15

_LONGEST_S = 3600.0
_FLOOR_CLOCK = 0.997  # a little slower than the scheduler, so that a floor always catches up with its clock

_BASIC_RULESETS, _WIDE_RULESETS = range(128), range(128, 256)  # see classify_wide.p4

_NEIGHBOUR_SHARE = 0.005  # of the link
_NEIGHBOUR_BURST_BYTES = 2048


class Treatment(NamedTuple):
    """One class's part of a `Decision`, with the same names and meanings."""

    limit: float
    queue: int = 0
    drop_weight: float = 0.0
    gate: float = 0.0
    reserve: float = 0.0
    cap_bytes: float = math.inf
    deadline_s: float = math.inf
    loss_allowance: float = 1.0
    mark_ecn: bool = False


class Guarding(NamedTuple):
    """One class's part of a `Guard`, with the same names and meanings."""

    onset: float = 0.0
    full_gate: float = math.inf
    borrows: float = False
    own_bps: float = 0.0
    own_bytes: float = 0.0
    patience_s: float = math.inf
    congested_patience_s: float = math.inf
    cap_packets: float = math.inf


def loop_port(port: int) -> TableEntry:
    return TableEntry("port_role", (("port", port),), "loop_port")


def edge_port(
    port: int, *, untrusted: bool = False, learns: bool = False, watched: bool = False
) -> TableEntry:
    params = (("untrusted", int(untrusted)), ("learns", int(learns)))
    return TableEntry("port_role", (("port", port),), "watched_port" if watched else "edge_port", params)


def forward(address: int, port: int) -> TableEntry:
    return TableEntry("forward", (("address", address),), "forward_to", (("port", port),))


def known_station(address: int, port: int) -> TableEntry:
    return TableEntry("known_station", (("address", address), ("port", port)), "NoAction")


def managed_port(
    port: int,
    row: int,
    loop_out: int,
    ruleset: int,
    *,
    buffer_in_bytes: bool,
    virtual: bool = False,
    guarded: bool = False,
    fifo: bool = False,
    framed: bool = False,
    metered: bool = False,
    counts_flows: bool = False,
    aqm: bool = False,
) -> TableEntry:
    """With `virtual`, admission goes by the virtual queue, which always counts bytes."""
    params = (
        ("row", row),
        ("loop_port", loop_out),
        ("ruleset", ruleset),
        ("counts_flows", int(counts_flows)),
        ("is_framed", int(framed)),
        ("is_metered", int(metered)),
    )
    if virtual:
        return TableEntry("managed_port", (("port", port),), "manage_virtually", params)
    unit = ("buffer_in_bytes", int(buffer_in_bytes))
    if aqm:
        return TableEntry("managed_port", (("port", port),), "manage_by_aqm", (*params, unit))
    more = (unit, ("is_guarded", int(guarded)), ("is_fifo", int(fifo)))
    return TableEntry("managed_port", (("port", port),), "manage", (*params, *more))


def framing(row: int, charges: Framing) -> TableEntry:
    own, payload, extra = CELLS[charges.cells]
    params = (
        ("shortest", max(charges.least_bytes - charges.overhead_bytes, 0)),
        ("overhead", charges.overhead_bytes % _WORD),
        ("own", own),
        ("extra", extra),
        ("per_cell", _WORD // payload % _WORD),
    )
    return TableEntry("framing", (("row", row),), "charge", params)


def flow_rule(
    row: int,
    slot: int,
    vector: int,
    limit_bps: float,
    *,
    counts_all: bool = False,
    counts_small: bool = False,
) -> TableEntry:
    """To count, a flow must send more than acknowledgements, and more than a frame a period.

    `counts_small` waives the second, and `counts_all` both.
    """
    params = (
        ("vector", vector),
        ("limit_bytes", int(min(limit_bps / 8 * FLOW_PERIOD_S, _LARGEST))),
        ("uncounted_bytes", 0 if counts_all or counts_small else _LEAST_FLOW_BYTES - 1),
        ("counts_acks", int(counts_all)),
    )
    return TableEntry("flow_rule", (("row", row), ("traffic_class", slot)), "set_flow_rule", params)


def flush(row: int, slot: int, serial: int) -> TableEntry:
    return TableEntry("flushing", (("slot", slot_of(row, slot)),), "set_flush", (("serial", serial % _WORD),))


def pace(row: int, pipe: int, tick_shift: int, drain_bytes: int, elsewhere_bytes: int = 0) -> TableEntry:
    params = (("tick_shift", tick_shift), ("drain", drain_bytes), ("elsewhere", elsewhere_bytes % (1 << 32)))
    return TableEntry("pace", (("row", row), ("pipe", pipe)), "set_pace", params)


def neighbour_share(row: int, link_bps: float) -> MeterEntry:
    return MeterEntry(
        "neighbour_share", row, math.ceil(link_bps / 8 * _NEIGHBOUR_SHARE), _NEIGHBOUR_BURST_BYTES
    )


def ruleset_numbers(rules: Sequence[Rule]) -> range:
    """Those that the rules can have. The number tells the switch which tables to look in."""
    return _WIDE_RULESETS if is_wide(rules) else _BASIC_RULESETS


def classifier(ruleset: int, rules: Sequence[Rule], slots: Sequence[int]) -> list[TableEntry]:
    """`slots` gives each class's place in the row."""
    wide = "_wide" * (ruleset in _WIDE_RULESETS)
    return [
        TableEntry(
            f"classify{wide}_ipv{rule.family}",
            (("ruleset", ruleset), *rule.fields),
            f"set{wide}_class",
            (("traffic_class", slots[rule.class_index]), ("precedence", rule.precedence)),
            priority=len(rules) - position,
            origin=rule.origin,
        )
        for position, rule in enumerate(rules)
    ]


def drop_odds(weight: float) -> float:
    """The drops that a class owes for each packet that is passed over; inf if none is. See spread.p4."""
    return weight / (1 - weight) if weight * (_LARGEST_ODDS + 1) < _LARGEST_ODDS else math.inf


def no_drops_owed(slot: int) -> RegisterWrite:
    return RegisterWrite("drop_account", slot, 0)


def profile(
    row: int,
    slot: int,
    treatment: Treatment,
    *,
    precedence: int = 0,
    precedences: int = 1,
    set_dscp: int | None = None,
) -> TableEntry:
    """`slot` is the class's place in the row. Precedence 0 is the best protected of `precedences`."""
    odds = drop_odds(treatment.drop_weight)
    if odds == math.inf:
        odds, patience = 1.0, 0.0
    else:
        patience = 1 + (precedences - 1 - precedence) * _PATIENCE_PER_PRECEDENCE * max(odds, 1.0)
        patience = min(patience, _LARGEST_ODDS)

    has_deadline = treatment.deadline_s < math.inf
    before_queue = _ALLOWANCE_BEFORE_QUEUE if has_deadline else _ALLOWANCE_WITHOUT_DEADLINE
    params = (
        ("slot", slot_of(row, slot)),
        ("queue", treatment.queue),
        ("drop_odds", round(odds * ONE)),
        ("patience", round(patience * ONE)),
        ("gate", int(min(treatment.gate, _LARGEST))),
        ("reserve", int(min(treatment.reserve, _LARGEST))),
        ("limit", int(min(treatment.limit, _LARGEST))),
        ("cap_bytes", _unless_infinite(treatment.cap_bytes)),
        ("allowance", _allowance(treatment.loss_allowance, before_queue)),
        ("deadline_us", _unless_infinite(treatment.deadline_s * 1e6)),
        ("deadline_allowance", _allowance(treatment.loss_allowance, _ALLOWANCE_AT_DEADLINE)),
        ("mark_ecn", int(treatment.mark_ecn)),
        ("rewrite_dscp", int(set_dscp is not None)),
        ("new_dscp", set_dscp or 0),
    )
    match = (("row", row), ("traffic_class", slot), ("precedence", precedence))
    return TableEntry("profile", match, "set_profile", params)


def bounds_in(entities: Iterable[Entity]) -> Iterator[tuple[int, int, float, float]]:
    """Each profile's row and slot, its deadline in seconds and its loss allowance; inf for none."""
    for entity in entities:
        if isinstance(entity, TableEntry) and entity.table == "profile":
            match, params = dict(entity.match), dict(entity.params)
            row, slot, deadline_us = match["row"], match["traffic_class"], params["deadline_us"]
            assert isinstance(row, int) and isinstance(slot, int)
            part = _ALLOWANCE_BEFORE_QUEUE if deadline_us else _ALLOWANCE_WITHOUT_DEADLINE
            yield row, slot, deadline_us * 1e-6 or math.inf, params["allowance"] / ONE / part or math.inf


def guard(
    row: int,
    slot: int,
    guarding: Guarding,
    *,
    precedence: int = 0,
    deferrals: int | None = None,
    part: float = 1,
) -> TableEntry:
    """A precedence of an urgent class has that `part` of its burst and its patience."""
    yields = guarding.patience_s < math.inf
    byte_s = 8 / guarding.own_bps / (1 if yields else _FLOOR_CLOCK) if guarding.own_bps else 0.0
    params = (
        ("onset", int(min(guarding.onset, _LARGEST))),
        ("full_gate", int(min(guarding.full_gate, _LARGEST))),
        ("borrows", int(guarding.borrows)),
        ("deferrals", deferrals or 0),
        ("shares_drops", int(deferrals is not None)),
        ("yields", int(yields)),
        ("byte_time", _moments(byte_s)),
        ("lead", _moments(guarding.own_bytes * byte_s * (part if yields else 1))),
        ("most_lead", _moments((guarding.own_bytes + FULL_FRAME_BYTES) * byte_s)),
        ("patience", _moments(guarding.patience_s * part)),
        ("congested_patience", _moments(guarding.congested_patience_s * part)),
        ("cap_packets", _unless_infinite(guarding.cap_packets * part)),
    )
    match = (("row", row), ("traffic_class", slot), ("precedence", precedence))
    return TableEntry("guarding", match, "set_guard", params)


def _moments(time_s: float) -> int:
    return math.ceil(min(time_s, _LONGEST_S) * MOMENTS_PER_S)


def _unless_infinite(value: float) -> int:
    """The switch reads 0 as "none"."""
    return 0 if value > _LARGEST else max(1, int(value))


def _allowance(loss: float, part: float) -> int:
    return 0 if loss >= 1 else max(1, int(loss * part * ONE))
