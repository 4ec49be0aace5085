"""What the services that use Linux's own queues share. Each has a tc.py, whose `tree` gives its set-up."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from p4qos._laws.base import Law
from p4qos._policy import registry
from p4qos._policy.model import Link, Policy, TrafficClass

#: Where a queue goes that the `link_nodes` serve.
BEHIND_LINK = "parent 1:1 handle 2:"

_TARGET_S, _INTERVAL_S = 0.005, 0.1  # of CoDel, in RFC 8289
_USUAL_MEMORY_BYTES = 32 << 20  # fq_codel's default
_LINK_BURST_S = 0.0005  # as the link of p4qos's own queues
_FULL_FRAME_MEMORY_BYTES = 2304  # its skb's truesize, which is what a limit on memory counts
_EXACT_SIZES = "mtu 16383 tsize 16384"  # a table with an entry for each length


@dataclass(frozen=True)
class Node:
    """A qdisc or a class, in tc's words. One at the same `place` must always be of the same sort."""

    kind: Literal["qdisc", "class"]
    place: str
    settings: str
    remark: str = field(default="", compare=False)
    change: str = ""  # in place of `settings`, once it is there


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]  # parents first
    #: For each class, the skb->priority of its packets: the handle of a qdisc, and its class or tin.
    priorities: tuple[int, ...]
    shapes: bool = False  # whether it keeps the ceilings of shaped classes


class Classifier(Law):
    """The switch names each packet's class, and leaves the buffer to Linux."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        count = len(policy.classes)
        self.standing = replace(
            self.standing, queue=np.arange(count), limit=np.full(count, np.inf), precedence_limits=False
        )


def tree_for(policy: Policy) -> Tree:
    found: Tree = registry.load(policy.service, "tc").tree(policy)
    return found


def rate(bps: float) -> str:
    whole = max(round(bps), 8)
    unit, size = next(each for each in (("mbit", 10**6), ("kbit", 1000), ("bit", 1)) if whole % each[1] == 0)
    return f"{whole // size}{unit}"


def time(seconds: float) -> str:
    micros = max(round(seconds * 1e6), 1)
    return f"{micros}us" if micros % 1000 else f"{micros // 1000}ms"


def link_nodes(link: Link) -> tuple[Node, Node]:
    """An HTB with one class. tc has no size table for PTM, so there its code comes off the rate."""
    framing, is_ptm = link.framing, link.framing.cells == "ptm"
    rate_bps = link.rate_bps * 64 / 65 if is_ptm else link.rate_bps
    overhead_bytes = framing.overhead_bytes + is_ptm  # with PTM's last, part-filled codeword
    sizes = f"stab overhead {overhead_bytes} linklayer {'atm' if framing.cells == 'atm' else 'ethernet'}"
    if framing.min_frame_bytes or framing.cells == "atm":
        sizes += f" mpu {framing.min_frame_bytes} {_EXACT_SIZES}"
    root = f"{sizes} htb default 1" if framing else "htb default 1"
    burst = math.ceil(rate_bps / 8 * _LINK_BURST_S)
    shaper = f"htb rate {rate(rate_bps)} burst {burst} cburst {burst} quantum {link.full_frame_bytes}"
    return (
        Node("qdisc", "root handle 1:", root, change=sizes),
        Node("class", "parent 1: classid 1:1", shaper, "the link"),
    )


def one_queue(policy: Policy, settings: str) -> Tree:
    """For all classes together."""
    queue = Node("qdisc", BEHIND_LINK, settings, policed(policy))
    return Tree((*link_nodes(policy.link), queue), (0,) * len(policy.classes))


def policed(policy: Policy) -> str:
    """A remark on the ceilings that the switch keeps in front of the queue."""
    names = [each.name for each in policy.classes if each.is_metered and policy.keeps_ceilings]
    return f"the switch polices {', '.join(names)}" if names else ""


def bounds_s(policy: Policy) -> dict[TrafficClass, float]:
    """The longest wait of each bounded class, the shortest first. A loss bound alone allows a full buffer."""
    found = {}
    for each, delay_s in zip(policy.classes, policy.delay_bounds_s, strict=True):
        if delays_s := list(filter(None, (delay_s, each.max_path_delay_s))):
            found[each] = min(delays_s)
        elif (each.max_loss, each.max_path_loss) != (None, None):
            found[each] = buffer_s(policy.link)
    return dict(sorted(found.items(), key=lambda item: item[1]))


def buffer_s(link: Link) -> float:
    return link.buffer_bytes * 8 / link.rate_bps


def buffer_packets(link: Link) -> int:
    """A buffer in bytes is taken to hold full frames."""
    return math.ceil(link.buffer_bytes / link.full_frame_bytes)


def buffer_memory_bytes(link: Link) -> int:
    """Enough for a buffer of full frames, and so for more short ones."""
    return min(buffer_packets(link) * _FULL_FRAME_MEMORY_BYTES, 2**31 - 1)


def fq_codel(link: Link, rate_bps: float, least_target_s: float = 0.0) -> str:
    """For a queue that is served at this rate. The target, the interval and the quantum follow CAKE's rules.

    When it is full it drops one packet. The default is half of the longest flow's, which suits a huge limit.
    """
    target_s = max(_TARGET_S, least_target_s, min(1.5 * link.full_frame_bytes * 8 / rate_bps, 1.0))
    timing = f"target {time(target_s)} interval {time(max(_INTERVAL_S + target_s - _TARGET_S, 2 * target_s))}"
    quantum = min(max(int(rate_bps / 8) >> 12, 300), link.full_frame_bytes)
    # The limit that is not the buffer's is out of the way.
    packets = link.buffer if link.in_packets else max(link.buffer // 64, 1)
    memory_bytes = max(buffer_memory_bytes(link), _USUAL_MEMORY_BYTES * link.in_packets)
    return f"fq_codel limit {packets} memory_limit {memory_bytes} {timing} quantum {quantum} drop_batch 1 ecn"
