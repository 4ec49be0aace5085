"""A class of HFSC for each of the policy's, with the queue that suits its promises.

HFSC's own upper limit does not hold back real-time service, so it would not be a link. An HTB above it is.
"""

from __future__ import annotations

import math

from p4qos._laws import qdiscs
from p4qos._laws.qdiscs import Node, Tree, rate, time
from p4qos._policy.conflicts import frame_time_s
from p4qos._policy.model import Policy, TrafficClass
from p4qos._services.linux_hfsc.curves import Curve, multiples, real_time, shares_bps

#: A class gets its rate only while it has a backlog, which TCP does not keep up under CoDel's usual target.
_TARGET_OF_THE_BUFFER = 0.25


def tree(policy: Policy) -> Tree:
    root = Node("qdisc", qdiscs.BEHIND_LINK, "hfsc", qdiscs.policed(policy))
    nodes, priorities = [*qdiscs.link_nodes(policy.link), root], []
    shares, curves = shares_bps(policy), real_time(policy)
    for index, each in enumerate(policy.classes):
        curve = curves.get(each.name)
        settings = f"hfsc {f'rt {_written(curve)} ' if curve else ''}ls m2 {rate(shares[each.name])}"
        if each.is_shaped:
            settings += f" ul m2 {rate(each.max_rate_bps or 0)}"
        leaf = _leaf(policy, each, curve or Curve(0.0), shares)
        # tc can neither take a curve away nor change a leaf's sort, so each combination has its own number.
        sort = leaf.startswith("bfifo") << 2 | each.is_shaped << 1 | bool(curve)
        minor = sort << 8 | index + 1
        nodes.append(Node("class", f"parent 2: classid 2:{minor:x}", settings, each.name))
        nodes.append(Node("qdisc", f"parent 2:{minor:x}", leaf))
        priorities.append(2 << 16 | minor)
    return Tree(tuple(nodes), tuple(priorities), shapes=True)


def _written(curve: Curve) -> str:
    first = f"m1 {rate(curve.first_bps) if curve.first_bps else 0} d {time(curve.first_s)} "
    return f"{first if curve.first_s else ''}m2 {rate(curve.rate_bps)}"


def _leaf(policy: Policy, each: TrafficClass, curve: Curve, shares: dict[str, float]) -> str:
    link, tied = policy.link, multiples(policy, each.name, "delay")
    if bound_s := qdiscs.bounds_s(policy).get(each):
        # What the curve sends in time. Where loss is bounded too, the relax order says which gives way.
        limit_bytes = curve.bytes_within(bound_s - frame_time_s(policy))
        has_loss_bound = (each.max_loss, each.max_path_loss) != (None, None)
        if has_loss_bound and policy.relax.index("delay") < policy.relax.index("loss"):
            limit_bytes = link.buffer_bytes
    elif len(tied) > 1:  # full queues then have waits in the ratio
        limit_bytes = link.buffer_bytes * shares[each.name] / sum(tied[name] * shares[name] for name in tied)
    else:
        rate_bps = min(max(curve.rate_bps, shares[each.name]), each.max_rate_bps or math.inf)
        has_rate = each.min_rate_bps or policy.is_weighted or len(multiples(policy, each.name, "rate")) > 1
        return qdiscs.fq_codel(link, rate_bps, qdiscs.buffer_s(link) * _TARGET_OF_THE_BUFFER * bool(has_rate))
    return f"bfifo limit {max(round(min(limit_bytes, link.buffer_bytes)), 2 * link.full_frame_bytes)}"
