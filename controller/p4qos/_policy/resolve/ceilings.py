"""Gives each class its ceiling: the rate, the bucket, and what becomes of the excess."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from p4qos._policy.formats.policy import ClassSection
from p4qos._policy.formats.service import refer
from p4qos._policy.model import Excess, Link, TrafficClass
from p4qos._policy.reading.units import show_rate

_LEAST_BPS = 1e3
# A meter's bucket has to hold the class's own bursts. A shaper has a queue for those, and its bucket need
# only make up for the time that the class waited for others.
_METERED_S, _SHAPED_S = 0.1, 0.02
_USUAL_FRAMES, _LEAST_FRAMES = 4, 2
_OF_THE_BOUND = 0.8  # a whole bucket, arriving at once, leaves within this part of the delay bound


def with_ceilings(
    classes: Sequence[TrafficClass], sections: Sequence[ClassSection], link: Link
) -> tuple[TrafficClass, ...]:
    """`classes` may end with an added default class, which has no section."""
    names = [each.name for each in classes]
    stated = list(zip(classes, sections, strict=False))
    found = (
        *(_with_ceiling(each, section, names, link) for each, section in stated),
        *classes[len(stated) :],
    )
    for each, section in zip(found, sections, strict=False):
        if each.exceed == each.name:
            raise section.place("exceed").error(
                "names the class itself", "name the class to move the excess to"
            )
        if each.exceed and found[names.index(each.exceed)].is_metered:
            cause = f"{each.exceed!r} has a meter of its own, and a packet passes only one"
            raise section.place("exceed").error(cause, "name a class that is shaped, or has no `max_rate`")
    return found


def _with_ceiling(
    each: TrafficClass, section: ClassSection, names: Sequence[str], link: Link
) -> TrafficClass:
    if section.max_rate is None:
        for key in sorted({"burst", "exceed"} & section.model_fields_set):
            raise section.place(key).error("has no ceiling to go with", f"add `max_rate`, or remove `{key}`")
        return each
    rate_bps = section.max_rate.on(link.rate_bps)
    if rate_bps < _LEAST_BPS:
        cause = f"a ceiling of {show_rate(rate_bps)} is too low to keep"
        raise section.place("max_rate").error(cause, f"use {show_rate(_LEAST_BPS)} or more")
    if section.burst is not None and section.burst < link.full_frame_bytes:
        cause = f"a bucket of {section.burst} B cannot hold one full frame"
        raise section.place("burst").error(cause, f"make it {link.full_frame_bytes} B or more")

    bound_s = min(filter(None, (each.max_delay_s, each.max_path_delay_s)), default=None)
    excess: Excess = "moved" if section.exceed else "shaped" if bound_s is None else "policed"
    burst_bytes = rate_bps / 8 * (_SHAPED_S if excess == "shaped" else _METERED_S)
    if excess != "shaped":
        burst_bytes = max(burst_bytes, _USUAL_FRAMES * link.full_frame_bytes)
    if bound_s is not None:
        burst_bytes = min(burst_bytes, link.rate_bps / 8 * bound_s * _OF_THE_BOUND)
    return replace(
        each,
        max_rate_bps=rate_bps,
        burst_bytes=section.burst or round(max(burst_bytes, _LEAST_FRAMES * link.full_frame_bytes)),
        excess=excess,
        exceed=section.exceed and refer(section.exceed, names, section.place("exceed")),
    )
