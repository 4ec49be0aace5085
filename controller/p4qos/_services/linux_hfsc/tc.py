"""A class of HFSC for each of the policy's: real-time curves for bounds, link-sharing ones for the rest.

HFSC's own upper limit does not hold back real-time service, so it would not be a link. An HTB above it is.
"""

from __future__ import annotations

import math

from p4qos._laws import qdiscs
from p4qos._laws.qdiscs import Node, Tree, rate, time
from p4qos._policy.conflicts import RatioKind, frame_time_s, tied_to, ties
from p4qos._policy.model import Policy, TrafficClass

_LEAVES = ("fq_codel", "bfifo", "pie")
_PIE_TARGET_S = 0.015
_OF_THE_SPARE = 0.9  # what bounded classes of unknown rate may take, so that the others never starve


def tree(policy: Policy) -> Tree:
    nodes = [
        *qdiscs.link_nodes(policy.link),
        Node("qdisc", qdiscs.BEHIND_LINK, "hfsc", qdiscs.policed(policy)),
    ]
    shares_bps, priorities = _shares_bps(policy), []
    curves = _real_time(policy, shares_bps)
    for index, each in enumerate(policy.classes):
        first_bps, first_s, later_bps = curves.get(each.name, (0.0, 0.0, 0.0))
        settings = f"ls m2 {rate(shares_bps[each.name])}"
        if later_bps:
            first = f"m1 {rate(first_bps) if first_bps else 0} d {time(first_s)} " if first_s else ""
            settings = f"rt {first}m2 {rate(later_bps)} {settings}"
        if each.is_shaped:
            settings += f" ul m2 {rate(each.max_rate_bps or 0)}"
        leaf = _leaf(policy, each, max(first_bps, later_bps), shares_bps[each.name])
        # tc can neither take a curve away nor change a leaf's sort, so each combination has its own number.
        sort = _LEAVES.index(leaf.split()[0]) << 2 | each.is_shaped << 1 | bool(later_bps)
        minor = sort << 8 | index + 1
        nodes.append(Node("class", f"parent 2: classid 2:{minor:x}", f"hfsc {settings}", each.name))
        nodes.append(Node("qdisc", f"parent 2:{minor:x}", leaf))
        priorities.append(2 << 16 | minor)
    return Tree(tuple(nodes), tuple(priorities), shapes=True)


def _multiples(policy: Policy, name: str, kind: RatioKind) -> dict[str, float]:
    """Of this class's figure, for each class that ratios tie to it."""
    return {other: found[0] for other, found in tied_to(name, ties(policy, kind)).items()}


def _shares_bps(policy: Policy) -> dict[str, float]:
    """By weight. Classes that rate ratios chain together divide the sum of theirs by those."""
    weights = {each.name: each.weight for each in policy.classes}
    shares = {}
    for name in policy.names:
        multiples = _multiples(policy, name, "rate")
        pooled = sum(weights[other] for other in multiples) / sum(multiples.values())
        shares[name] = policy.link.rate_bps * pooled / sum(weights.values())
    return shares


def _real_time(policy: Policy, shares_bps: dict[str, float]) -> dict[str, tuple[float, float, float]]:
    """By class: the first rate, how long it lasts, and the rate from then on."""
    link = policy.link
    bounds_s = {each: bound_s for each in policy.classes if (bound_s := qdiscs.delay_bound_s(policy, each))}
    floors_bps = {each: each.min_rate_bps or 0.0 for each in policy.classes}
    unfloored_bps = link.rate_bps - sum(floors_bps.values())
    # A bounded class is assured its ceiling, as far as the floors leave room.
    extras_bps = {each: each.max_rate_bps - floors_bps[each] for each in bounds_s if each.max_rate_bps}
    part = min(
        unfloored_bps * (1 if len(extras_bps) == len(bounds_s) else 0.5) / (sum(extras_bps.values()) or 1), 1
    )
    spare_bps = (unfloored_bps - part * sum(extras_bps.values())) * _OF_THE_SPARE
    curves = {}
    for each, bound_s in bounds_s.items():
        # A packet may find a frame on the link, and HFSC's deadline is for its last bit.
        first_s = max(bound_s - frame_time_s(policy), bound_s / 2)
        if each in extras_bps:
            later_bps = floors_bps[each] + part * extras_bps[each]
            first_bps = min(each.burst_bytes * 8 / first_s, link.rate_bps)
        else:
            first_bps = later_bps = floors_bps[each] + spare_bps / (len(bounds_s) - len(extras_bps))
            if policy.is_weighted:
                later_bps = max(floors_bps[each], min(shares_bps[each.name], later_bps))
        later_bps = max(later_bps, 1000)
        curves[each.name] = (
            (first_bps, first_s, later_bps) if first_bps > later_bps else (0.0, 0.0, later_bps)
        )
    # Where the bursts need the room, a floor's deadlines start after them.
    waits_s = max((first_s for _, first_s, _ in curves.values()), default=0.0)
    floors = {each.name: (0.0, waits_s, floor_bps) for each, floor_bps in floors_bps.items() if floor_bps}
    return floors | curves


def _leaf(policy: Policy, each: TrafficClass, assured_bps: float, share_bps: float) -> str:
    link = policy.link
    if bound_s := qdiscs.delay_bound_s(policy, each):
        in_time_bytes = math.ceil(assured_bps / 8 * bound_s)
        return f"bfifo limit {max(min(in_time_bytes, link.buffer_bytes), 2 * link.full_frame_bytes)}"
    multiples = _multiples(policy, each.name, "delay")
    if len(multiples) > 1:  # PIE holds the mean delay at its target
        target_s = _PIE_TARGET_S / min(multiples.values())
        return f"pie limit {qdiscs.buffer_packets(link)} target {time(target_s)} ecn"
    return qdiscs.fq_codel(link, min(max(assured_bps, share_bps), each.max_rate_bps or math.inf))
