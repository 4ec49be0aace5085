"""One fq_codel behind the link."""

from p4qos._laws.qdiscs import Tree, fq_codel, one_queue
from p4qos._policy.model import Policy


def tree(policy: Policy) -> Tree:
    return one_queue(policy, fq_codel(policy.link, policy.link.rate_bps))
