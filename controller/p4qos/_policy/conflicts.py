"""Finds guarantees that no scheduler could keep together, and names the fewest that show it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

from p4qos._policy.model import FULL_FRAME_BYTES, Policy
from p4qos._policy.reading.units import rounded, show_rate, show_time

RatioKind = Literal["delay", "loss", "rate"]
RATIO_KINDS: tuple[RatioKind, ...] = ("delay", "loss", "rate")
_MOST_TRIED_RATIOS = 7  # in every combination; of more, those that are not needed are left out one by one


class Guarantee(NamedTuple):
    class_name: str
    key: str
    text: str


@dataclass(frozen=True)
class Conflict:
    guarantees: tuple[Guarantee, ...]
    cause: str
    fix: str


class Tie(NamedTuple):
    """The figure of class `name` is `factor` times that of class `of`."""

    kind: RatioKind
    name: str
    factor: float
    of: str

    @property
    def guarantee(self) -> Guarantee:
        return Guarantee(self.name, self.kind, f"{self.kind} {self.factor:g}x {self.of}")


def find_conflict(policy: Policy) -> Conflict | None:
    """The conflict with the fewest guarantees, if there is any."""
    found = [*_short_bounds(policy), *_cycles(policy), *_delay_with_rate(policy), *_floors(policy)]
    found += _ceilings(policy)
    return min(found, key=lambda conflict: len(conflict.guarantees), default=None)


def frame_time_s(policy: Policy, frame_bytes: int = FULL_FRAME_BYTES) -> float:
    return policy.link.charged(frame_bytes) * 8 / policy.link.rate_bps


def ties(policy: Policy, kind: RatioKind) -> list[Tie]:
    ratios = ((each.name, getattr(each, kind)) for each in policy.classes)
    return [Tie(kind, name, ratio.factor, ratio.of) for name, ratio in ratios if ratio]


def tied_to(start: str, among: Sequence[Tie]) -> dict[str, tuple[float, tuple[Tie, ...]]]:
    """Each class that ratios tie to `start`: its multiple of start's figure, and the shortest chain there."""
    reached: dict[str, tuple[float, tuple[Tie, ...]]] = {start: (1.0, ())}
    frontier = [start]
    for here in frontier:
        multiple, chain = reached[here]
        for tie in among:
            for near, far, factor in ((tie.of, tie.name, tie.factor), (tie.name, tie.of, 1 / tie.factor)):
                if near == here and far not in reached:
                    reached[far] = (multiple * factor, (*chain, tie))
                    frontier.append(far)
    return reached


def _short_bounds(policy: Policy) -> Iterator[Conflict]:
    bounds = [(c.name, "max_delay", c.max_delay_s, FULL_FRAME_BYTES) for c in policy.classes if c.max_delay_s]
    if settings := policy.settings(policy.service):
        largest = settings.largest_frame_bytes
        bounds += [(name, policy.service, own_s, largest) for name, own_s in settings.delay_bounds_s.items()]
    for name, key, bound_s, frame_bytes in bounds:
        if bound_s < (frame_s := frame_time_s(policy, frame_bytes)):
            frame = show_time(rounded(frame_s))
            yield Conflict(
                (Guarantee(name, key, f"max_delay {show_time(bound_s)}"),),
                f"a packet may have to wait for one frame of {frame_bytes} B, "
                f"which takes {frame} at {show_rate(policy.link.rate_bps)}",
                f"raise the bound above {frame}, or the link's rate",
            )


def _cycles(policy: Policy) -> Iterator[Conflict]:
    for kind in RATIO_KINDS:
        by_name = {tie.name: tie for tie in ties(policy, kind)}
        for start, first in by_name.items():
            chain = [first]
            while chain[-1].of != start and chain[-1].of in by_name and len(chain) < len(by_name):
                chain.append(by_name[chain[-1].of])
            if chain[-1].of == start:
                product = math.prod(tie.factor for tie in chain)
                yield Conflict(
                    tuple(tie.guarantee for tie in chain),
                    f"a cycle of ratios makes the {kind} of {start!r} {product:g} times itself",
                    "remove one of these ratios" if len(chain) > 1 else "name another class in the ratio",
                )


def _delay_with_rate(policy: Policy) -> Iterator[Conflict]:
    for first, second in combinations(policy.names, 2):
        by_delay = tied_to(first, ties(policy, "delay")).get(second)
        by_rate = by_delay and tied_to(first, ties(policy, "rate")).get(second)
        if by_delay and by_rate:
            yield Conflict(
                tuple(tie.guarantee for tie in by_delay[1] + by_rate[1]),
                f"{first!r} and {second!r} are tied by a delay ratio and by a rate ratio, "
                "and each of the two decides their shares of the link",
                "keep one of the two kinds; `min_rate` or `max_delay` can stand in for the other",
            )


def _ceilings(policy: Policy) -> Iterator[Conflict]:
    """A ceiling under the class's own floor, or under what a rate ratio makes of another's."""
    classes = dict(zip(policy.names, policy.classes, strict=True))
    for each in policy.classes:
        for name, (multiple, chain) in tied_to(each.name, ties(policy, "rate")).items():
            floor_bps, ceiling_bps = each.min_rate_bps or 0.0, classes[name].max_rate_bps or math.inf
            if floor_bps * multiple > ceiling_bps * (1 + 1e-9):
                yield Conflict(
                    (
                        Guarantee(each.name, "min_rate", f"min_rate {show_rate(floor_bps)}"),
                        *(tie.guarantee for tie in chain),
                        Guarantee(name, "max_rate", f"max_rate {show_rate(ceiling_bps)}"),
                    ),
                    f"{name!r} is promised {show_rate(rounded(floor_bps * multiple))}, more than its ceiling",
                    "lower the floor, or raise the ceiling",
                )


def _floors(policy: Policy) -> Iterator[Conflict]:
    """Floors above the link. Through a rate ratio, a floor also claims a share for the other class."""
    floors = {each.name: each.min_rate_bps for each in policy.classes if each.min_rate_bps}
    ratios = ties(policy, "rate")
    if not floors or not _overbooking(policy, floors, ratios):
        return
    for tie in ratios if len(ratios) > _MOST_TRIED_RATIOS else ():
        others = [other for other in ratios if other != tie]
        ratios = others if _overbooking(policy, floors, others) else ratios
    for size in range(len(ratios) + 1) if len(ratios) <= _MOST_TRIED_RATIOS else (len(ratios),):
        for chosen in combinations(ratios, size):
            if found := _overbooking(policy, floors, chosen):
                yield found


def _overbooking(policy: Policy, floors: dict[str, float], ratios: Sequence[Tie]) -> Conflict | None:
    groups = {name: tied_to(name, ratios) for name in floors}
    claims = {name: floors[name] * sum(multiple for multiple, _ in groups[name].values()) for name in floors}
    counted: list[str] = []
    for name in sorted(claims, key=lambda name: -claims[name]):
        if not any(name in groups[other] for other in counted):
            counted.append(name)
        total_bps = sum(claims[other] for other in counted)
        if total_bps > policy.link.rate_bps * (1 + 1e-9):
            named = [
                Guarantee(n, "min_rate", f"min_rate {show_rate(floors[n])}") for n in floors if n in counted
            ]
            return Conflict(
                (*named, *(tie.guarantee for tie in ratios)),
                f"{show_rate(float(f'{total_bps:.7g}'))} is promised in rate floors"
                f"{' and what rate ratios add to them' if ratios else ''}, "
                f"and the link has {show_rate(policy.link.rate_bps)}",
                "lower a floor, or raise the link's rate",
            )
    return None
