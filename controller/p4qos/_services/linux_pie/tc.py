"""One pie behind the link."""

from p4qos._laws.qdiscs import Tree, buffer_packets, one_queue, time
from p4qos._policy.model import Policy


def tree(policy: Policy) -> Tree:
    timing = f"target {time(0.015)} tupdate {time(0.015)}"
    return one_queue(policy, f"pie limit {buffer_packets(policy.link)} {timing} ecn")
