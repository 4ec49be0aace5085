"""One codel behind the link."""

from p4qos._laws.qdiscs import Tree, buffer_packets, one_queue, time
from p4qos._policy.model import Policy


def tree(policy: Policy) -> Tree:
    timing = f"target {time(0.005)} interval {time(0.1)}"
    return one_queue(policy, f"codel limit {buffer_packets(policy.link)} {timing} ecn")
