"""Rounds the controller's commands as Tofino would, so that the simulator can show what that costs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from p4qos._control.commands import Commands, QueueSetting
from p4qos._pipeline.entities import Entity, MeterEntry
from p4qos._targets.tofino.chip import LARGEST_WEIGHT, TOFINO1, Chip


def dwrr_weights(queues: Sequence[QueueSetting]) -> list[int]:
    """The largest share at each priority gets the largest weight. A weight of 0 would turn DWRR off."""
    largest: dict[int, float] = {}
    for queue in queues:
        if queue.share_bps > largest.get(queue.priority, 0.0):
            largest[queue.priority] = queue.share_bps
    return [round(LARGEST_WEIGHT * each.share_bps / largest.get(each.priority, 1)) or 1 for each in queues]


def quantize(commands: Commands, chip: Chip = TOFINO1) -> Commands:
    """Tofino 1 has the coarser steps."""
    queues = {port: _queues(settings, chip) for port, settings in commands.queues.items()}
    return replace(commands, queues=queues, writes=[_entity(entity, chip) for entity in commands.writes])


def _queues(queues: Sequence[QueueSetting], chip: Chip) -> tuple[QueueSetting, ...]:
    unit_bps = max((queue.share_bps for queue in queues), default=0.0) / LARGEST_WEIGHT
    return tuple(
        replace(
            queue,
            assured_bps=chip.shaper_rate_bps(queue.assured_bps),
            burst_bytes=chip.shaper_burst_bytes(queue.burst_bytes),
            share_bps=weight * unit_bps,
            ceiling=(chip.shaper_rate_bps(queue.ceiling[0]), chip.shaper_burst_bytes(queue.ceiling[1])),
        )
        for queue, weight in zip(queues, dwrr_weights(queues), strict=True)
    )


def _entity(entity: Entity, chip: Chip) -> Entity:
    if not isinstance(entity, MeterEntry):
        return entity
    rate = chip.meter_rate_bytes_per_s(entity.rate_bytes_per_s)
    return replace(entity, rate_bytes_per_s=rate, burst_bytes=chip.meter_burst_bytes(entity.burst_bytes))
