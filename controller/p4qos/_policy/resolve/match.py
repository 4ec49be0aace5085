"""One entry of a class's `match` to a Match."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from p4qos._policy import boxes
from p4qos._policy.doubts import doubt_about_tos
from p4qos._policy.fields import INNER, tested
from p4qos._policy.formats.policy import MatchSection, PolicySection
from p4qos._policy.model import Match
from p4qos._policy.ranges import merge_ranges
from p4qos._policy.reading.sections import Section

_ANY_DSCP = ((0, 63),)


def resolve_match(section: MatchSection) -> Match:
    place = section.place()
    given = _fields(section)
    if inner := given.pop("inner", None):
        values = _fields(inner)
        if not any(values.values()):  # with `any` for each, there must still be an inner packet
            values = {"dscp": _ANY_DSCP}
        given |= {INNER + name: value for name, value in values.items()}
    match = Match(**given, origin=str(place))
    fields = tested(match)
    if not all(field.is_basic for field in fields) and boxes.is_empty(boxes.box_of(match)):
        names = ", ".join(f"`{field.path}`" for field in fields)
        raise place.error(
            f"no frame has these values of {names} together, so nothing matches",
            "drop one of them; for any of several, write a list of matches",
        )
    return match


def _fields(section: Section) -> dict[str, Any]:
    """Those of the outer packet, or of the inner one."""
    place = section.place()
    if not section.model_fields_set:
        raise place.error("has no field", "add one, like {dscp: ef}; `default: true` takes all the rest")
    given = {name: value for name, value in section if value is not None}
    if "tos" in given:
        if "dscp" in given:
            raise section.place("tos").error("`dscp` and `tos` test the same bits", "keep one of the two")
        given["dscp"] = merge_ranges((low >> 2, high >> 2) for low, high in given.pop("tos"))
    src, dst = ({each.version for each in given.get(name, ())} for name in ("src", "dst"))
    if src and dst and not src & dst:
        raise place.error(
            "`src` and `dst` are of different IP versions, so nothing matches", "use one version"
        )
    protocols = given.get("proto", ())
    with_ports = any(low <= code <= high for low, high in protocols for code in (6, 17))
    if (given.get("sport") or given.get("dport")) and protocols and not with_ports:
        raise place.error(
            "only TCP and UDP ports are read, so nothing matches", "change `proto`, or drop the ports"
        )
    return given


def tos_mix_ups(section: PolicySection) -> Iterator[str]:
    matches = [match for each in section.classes.values() for match in each.match or ()]
    for keys in filter(None, (*matches, *(dict(match)["inner"] for match in matches))):
        for low, high in dict(keys)["tos"] or ():
            if text := doubt_about_tos(low, high):
                yield keys.place("tos").note(text)
