"""Finds classes that can get no packet, because the classes above them take all that they match."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy import boxes
from p4qos._policy.model import Policy

# Covering a box by others is hard in general. Past this many comparisons the search gives no warning.
_MAX_COMPARISONS = 20_000


def find_shadows(policy: Policy) -> Iterator[tuple[str, str]]:
    """Each warning with the class that it concerns."""
    above: list[tuple[str, boxes.Box]] = []
    for each in policy.classes:
        own = [boxes.box_of(match) for match in each.matches]
        if not each.default and (takers := _covered(own, above)):
            names = ", ".join(repr(name) for name in policy.names if name in takers)
            yield (
                each.name,
                f"class {each.name!r} is shadowed and gets no packets: all that it matches goes to {names}; "
                "put the narrower class first",
            )
        above += [(each.name, box) for box in own]


def _covered(own: list[boxes.Box], above: list[tuple[str, boxes.Box]]) -> set[str]:
    """The classes that between them take all of `own`; none if a packet is left."""
    takers = set()
    comparisons = 0
    pending = [(part, 0) for box in own for part in boxes.parts(box)]
    while pending:
        part, index = pending.pop()
        if comparisons > _MAX_COMPARISONS or (index == len(above) and boxes.holds_a_packet(part)):
            return set()
        if index == len(above):
            comparisons += len(part)
            continue
        name, other = above[index]
        comparisons += max(map(len, part + other))
        if shared := boxes.common(part, other):
            if name not in takers and boxes.holds_a_packet(shared):
                takers.add(name)
            pending += [(rest, index + 1) for rest in boxes.without(part, shared)]
        else:
            pending.append((part, index + 1))
    return takers
