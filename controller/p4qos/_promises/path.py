"""Path budgets. A way is judged as one port would be, by each packet's summed waits and its last fate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from p4qos._figures import figure
from p4qos._policy.model import Policy, TrafficClass
from p4qos._promises import common
from p4qos._promises.kind import IDLE, ROUNDING, Finding, held, unavailable
from p4qos._promises.measurements import Measurements

#: The bound at one port that each budget is judged as.
AS_ONE_PORT = {"max_path_delay": "max_delay", "max_path_loss": "max_loss"}
KINDS = {
    name: replace(
        kind, wording=f"path {kind.wording}", promises=lambda policy: iter(())
    )  # no port makes them
    for name, kind in ((name, common.KINDS[bound]) for name, bound in AS_ONE_PORT.items())
}

_WORST_FIRST = ("fail", "unavailable", "pass", "not_exercised")
_SAME_PACKETS = 0.05  # two hops' counts are of spans of time that differ a little

#: What the registers of a hop's ports counted; None for one that is not being read.
Hop = Sequence[Measurements | None]


def budgets(policy: Policy) -> Iterator[tuple[str, str, float]]:
    """Each with its class and its kind."""
    for each in policy.classes:
        for kind, value in (("max_path_delay", each.max_path_delay_s), ("max_path_loss", each.max_path_loss)):
            if value is not None:
                yield each.name, kind, value


def as_one_port(policy: Policy, names: Sequence[str]) -> Policy:
    """With these classes, which have their budgets as bounds and promise nothing else."""
    stated = {each.name: each for each in policy.classes}
    classes = tuple(
        TrafficClass(each.name, max_delay_s=each.max_path_delay_s, max_loss=each.max_path_loss)
        for each in (stated.get(name, TrafficClass(name)) for name in names)
    )
    return Policy(policy.link, classes, tolerance=policy.tolerance)


def severity(verdict: str, measured: float) -> tuple[int, float]:
    """A class is judged by the way for which this is least, so that a busy way cannot hide a bad one."""
    return _WORST_FIRST.index(verdict), -math.inf if math.isnan(measured) else -measured


def from_registers(kind: str, name: str, budget: float, way: Sequence[Hop]) -> Finding:
    """Registers cannot follow a packet, so this is a verdict only where every way of joining them agrees."""
    hops = [[(s, s.policy.names.index(name)) for s in hop if s and name in s.policy.names] for hop in way]
    is_whole = all(seen for hop in way for seen in hop)
    hops = [[(seen, at) for seen, at in hop if seen.offered_packets[at]] for hop in hops]
    if is_whole and not all(hops):
        return IDLE
    if kind == "max_path_delay":
        worst = [max((seen.windows.delay_max_s[:, at].max() for seen, at in hop), default=0) for hop in hops]
    else:
        worst = [max((seen.loss[at] for seen, at in hop), default=0) for hop in hops]
    if max(worst) > budget * (1 + ROUNDING):
        return Finding("fail", float(max(worst)), "one hop alone is beyond it")
    if not is_whole:
        return unavailable("not every hop's registers are read")
    if kind == "max_path_delay":
        if sum(worst) <= budget * (1 + ROUNDING):
            return Finding("pass", float(sum(worst)), "by the sum of the hops' longest waits")
        return unavailable(f"the hops' longest waits, {figure(sum(worst), 's')}, may not be of one packet")
    loss = 1 - math.prod(1 - each for each in worst)
    if loss and len(hops) > 1 and not _carry_the_same(hops):
        return unavailable("registers do not show which way the dropped packets were on")
    return Finding(held(loss <= budget * (1 + ROUNDING)), float(loss), "by the hops' losses")


def _carry_the_same(hops: Sequence[Sequence[tuple[Measurements, int]]]) -> bool:
    if any(len(hop) > 1 for hop in hops):
        return False
    return all(
        math.isclose(
            one.sent_packets[at] / one.seconds,
            other.offered_packets[to] / other.seconds,
            rel_tol=_SAME_PACKETS,
        )
        for [(one, at)], [(other, to)] in pairwise(hops)
    )
