"""HFSC's service curves for a policy's bounds, floors, weights and rate ratios."""

from __future__ import annotations

from typing import NamedTuple

from p4qos._laws.qdiscs import bounds_s
from p4qos._policy.conflicts import RatioKind, tied_to, ties
from p4qos._policy.model import Policy

_OF_THE_SPARE = 0.9  # what bounded classes of unknown rate may take, so that the others never starve
_LEAST_BPS = 1000


class Curve(NamedTuple):
    """A rate from the moment that a class has a backlog, after another for a first while."""

    rate_bps: float
    first_bps: float = 0.0
    first_s: float = 0.0

    def bytes_within(self, seconds: float) -> float:
        first_s = min(self.first_s, seconds)
        return (self.first_bps * first_s + self.rate_bps * (seconds - first_s)) / 8


def multiples(policy: Policy, name: str, kind: RatioKind) -> dict[str, float]:
    """Of this class's figure, for itself and each class that ratios tie to it."""
    return {other: found[0] for other, found in tied_to(name, ties(policy, kind)).items()}


def shares_bps(policy: Policy) -> dict[str, float]:
    """By weight. Classes that rate ratios chain together divide the sum of theirs by those."""
    weights = {each.name: each.weight for each in policy.classes}
    shares = {}
    for name in policy.names:
        tied = multiples(policy, name, "rate")
        pooled = sum(weights[other] for other in tied) / sum(tied.values())
        shares[name] = policy.link.rate_bps * pooled / sum(weights.values())
    return shares


def real_time(policy: Policy) -> dict[str, Curve]:
    """For the classes that have a bound or a floor. The lasting rates fit into the link."""
    link_bps, bounds, shares = policy.link.rate_bps, bounds_s(policy), shares_bps(policy)
    floors_bps = {each: each.min_rate_bps or 0.0 for each in policy.classes}
    left_bps = link_bps - sum(floors_bps.values())
    # A bounded class is assured its ceiling, as far as there is room. Those without one share the rest.
    extras_bps = {each: each.max_rate_bps - floors_bps[each] for each in bounds if each.max_rate_bps}
    unknown = len(bounds) - len(extras_bps)
    part = min(left_bps * (_OF_THE_SPARE if unknown else 1) / (sum(extras_bps.values()) or 1), 1)
    spare_bps = (left_bps - part * sum(extras_bps.values())) * _OF_THE_SPARE
    curves = {}
    for each, bound_s in bounds.items():
        if each in extras_bps:  # its bucket leaves in half of the bound, if the link is that fast
            rate_bps = floors_bps[each] + part * extras_bps[each]
            first_s = max(bound_s / 2, each.burst_bytes * 8 / link_bps)
            first_bps = each.burst_bytes * 8 / first_s
        else:
            first_s, first_bps = bound_s, floors_bps[each] + spare_bps / unknown
            rate_bps = first_bps
            if policy.is_weighted:  # a greedy class must not get more than its share for long
                rate_bps = max(floors_bps[each], min(shares[each.name], rate_bps))
        rate_bps = max(rate_bps, _LEAST_BPS)
        curves[each.name] = Curve(rate_bps, first_bps, first_s) if first_bps > rate_bps else Curve(rate_bps)
    # The floors' deadlines make room for those bursts.
    after_s = max((curve.first_s for curve in curves.values()), default=0.0)
    return {each.name: Curve(bps, 0.0, after_s) for each, bps in floors_bps.items() if bps} | curves
