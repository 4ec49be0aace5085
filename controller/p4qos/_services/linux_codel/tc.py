"""One codel behind the link."""

from p4qos._laws.qdiscs import Tree, buffer_packets, one_queue, time
from p4qos._policy.model import Policy


def tree(policy: Policy) -> Tree:
    settings = policy.settings("codel")
    timing = f"target {time(settings.target_s)} interval {time(settings.interval_s)}"
    ecn = "ecn" if settings.ecn else "noecn"
    return one_queue(policy, f"codel limit {buffer_packets(policy.link)} {timing} {ecn}")
