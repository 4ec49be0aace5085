"""The table entries and the queues of a port with active queue management. See p4src/v1model/aqm."""

from __future__ import annotations

import math

from p4qos._control.commands import QueueSetting
from p4qos._laws.base import Aqm, CodelAqm, DualAqm, PieAqm
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.wire import MOMENTS_PER_S
from p4qos._policy.model import MAX_CLASSES, Link

_CERTAIN = 1 << 32
_LARGEST = (1 << 32) - 1


def entries(aqm: Aqm, row: int, queue: int, link: Link) -> list[TableEntry]:
    """`queue` is the one that the classes share."""

    def entry(name: str, **params: float) -> TableEntry:
        whole = tuple((key, round(value)) for key, value in params.items())
        return TableEntry(f"aqm_{name}", (("row", row),), f"set_{name}", whole)

    if isinstance(aqm, CodelAqm):
        return [
            entry(
                "codel",
                target_us=aqm.target_s * 1e6,
                interval_us=aqm.interval_s * 1e6,
                byte_time=8 / link.rate_bps * MOMENTS_PER_S,
                full_frame_bytes=link.full_frame_bytes,
                takes_marks=aqm.takes_marks,
            )
        ]
    spared_bytes = min(aqm.spared_bytes, _LARGEST)
    if isinstance(aqm, PieAqm):
        probability = aqm.probability * _CERTAIN
        return [entry("pie", probability=probability, spared_bytes=spared_bytes, takes_marks=aqm.takes_marks)]
    start_us, end_us = (round(each * 1e6) for each in aqm.ramp_s)
    return [
        entry(
            "l_marking",
            coupled=aqm.coupled * _CERTAIN,
            spared_bytes=spared_bytes,
            ramp_start_us=start_us,
            slope=math.ceil(_LARGEST / max(end_us - start_us, 1)),
        ),
        entry(
            "dualpi2",
            probability=aqm.classic * _CERTAIN,
            spared_bytes=spared_bytes,
            takes_marks=aqm.coupled < 1,
            any_ect=aqm.any_ect,
            l_queue=_l_queue(queue),
        ),
    ]


def dual_queues(aqm: DualAqm, queue: int, link: Link) -> tuple[QueueSetting, ...]:
    """C, which is that queue, and L, in a weighted round robin."""
    parts = {queue: aqm.classic_share, _l_queue(queue): 1 - aqm.classic_share}
    return tuple(
        QueueSetting(number, 0, 0.0, 0.0, part * link.rate_bps, steered=False)
        for number, part in parts.items()
    )


def _l_queue(c_queue: int) -> int:
    return (c_queue + 1) % MAX_CLASSES
