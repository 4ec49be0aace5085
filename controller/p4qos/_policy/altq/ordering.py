"""ALTQ orders filters, and a policy orders classes. This gives each packet the same class in both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from p4qos._policy import boxes
from p4qos._policy.altq.filters import Filter
from p4qos._policy.model import Match
from p4qos._policy.reading.tree import Place
from p4qos._policy.rules import MAX_RULES


@dataclass
class Arrangement:
    matches: dict[str, list[Match]]  # the classes in their new order
    losses: list[tuple[Place, str]] = field(default_factory=list)


def arrange(names: Sequence[str], filters: Sequence[Filter]) -> Arrangement:
    """Keeps the order of `names` where the filters allow. Where no order will do, filters are cut."""
    ranked = sorted(filters, key=lambda each: (each.rule_number, each.place.line or 0), reverse=True)
    shapes = [boxes.parts(boxes.box_of(each.match)) for each in ranked]
    outlines = [boxes.box_of(each.match) for each in ranked]
    # For each filter, those of other classes that are tried before it and share packets with it.
    rivals = [
        [
            earlier
            for earlier in range(index)
            if ranked[earlier].class_name != each.class_name
            and boxes.common(outlines[index], outlines[earlier])
            and any(boxes.common(part, outlines[earlier]) for part in shapes[index])
        ]
        for index, each in enumerate(ranked)
    ]
    before = {
        (ranked[rival].class_name, each.class_name)
        for each, own in zip(ranked, rivals, strict=True)
        for rival in own
    }
    order = _class_order(names, before)
    arrangement = Arrangement({name: [] for name in order})
    for index in sorted(range(len(ranked)), key=lambda index: ranked[index].place.line or 0):
        each = ranked[index]
        if tied := [
            ranked[rival] for rival in rivals[index] if ranked[rival].rule_number == each.rule_number
        ]:
            text = f"the order of this filter and line {tied[0].place.line}: with one ruleno, the later wins"
            arrangement.losses.append((each.place, text))
        cuts = [
            outlines[rival]
            for rival in rivals[index]
            if order.index(ranked[rival].class_name) > order.index(each.class_name)
        ]
        if not cuts:
            arrangement.matches[each.class_name].append(each.match)
            continue
        pieces = _cut(shapes[index], cuts, each.place)
        arrangement.matches[each.class_name] += filter(None, map(boxes.match_of, pieces))
        text = "this filter was cut around others with a larger ruleno; later fragments may now miss it"
        arrangement.losses.append((each.place, text))
    return arrangement


def _class_order(names: Sequence[str], before: set[tuple[str, str]]) -> list[str]:
    left = list(names)
    order = []
    while left:
        free = (name for name in left if not any((other, name) in before for other in left))
        order.append(next(free, left[0]))
        left.remove(order[-1])
    return order


def _cut(pieces: list[boxes.Box], cuts: Sequence[boxes.Box], place: Place) -> list[boxes.Box]:
    for cut in cuts:
        shared = ((piece, boxes.common(piece, cut)) for piece in pieces)
        pieces = [
            rest for piece, inner in shared for rest in (boxes.without(piece, inner) if inner else [piece])
        ]
        if len(pieces) > MAX_RULES // 8:
            fix = "give the filters of one class neighbouring rule numbers"
            raise place.error("too many filters of other classes come before this one and overlap it", fix)
    return pieces
