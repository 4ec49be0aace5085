"""A policy's ceilings. They follow from the policy alone, so they hold under any law, and without one."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from p4qos._control.commands import NO_CEILING
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.wire import MOMENTS_PER_S, slot_of
from p4qos._policy.model import WORST_PRECEDENCE_BUCKET, Policy


def shapers(policy: Policy) -> list[tuple[float, float]]:
    """For each class's queue, as `QueueSetting.ceiling`."""
    return [
        (each.max_rate_bps or 0.0, each.burst_bytes)
        if each.is_shaped and policy.keeps_ceilings
        else NO_CEILING
        for each in policy.classes
    ]


def buckets(policy: Policy, row: int, slots: Sequence[int]) -> Iterator[TableEntry]:
    """A worse drop precedence has less of the bucket, and what is moved gets the worst of its new class."""
    for each, slot in zip(policy.classes, slots, strict=True):
        if not (each.is_metered and each.max_rate_bps and policy.keeps_ceilings):
            continue
        byte_time = max(math.floor(8 / each.max_rate_bps * MOMENTS_PER_S), 1)
        target = policy.names.index(each.exceed or each.name)
        worst = max(len(each.precedences) - 1, 0)
        for precedence in range(worst + 1):
            part = 1 - (1 - WORST_PRECEDENCE_BUCKET) * precedence / max(worst, 1)
            params = (
                ("slot", slot_of(row, slot)),
                ("byte_time", byte_time),
                ("depth", round(each.burst_bytes * part) * byte_time),
                ("whole_depth", each.burst_bytes * byte_time),
                ("moves", int(each.exceed is not None)),
                ("to_class", slots[target]),
                ("to_precedence", max(len(policy.classes[target].precedences) - 1, 0)),
            )
            match = (("row", row), ("traffic_class", slot), ("precedence", precedence))
            yield TableEntry("ceiling", match, "set_ceiling", params)
