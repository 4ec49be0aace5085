"""What CAKE cannot be told."""

from p4qos._policy.model import Policy
from p4qos._policy.reading.tree import Problem

_MOST_BYTES = 256
#: CAKE's overhead is on top of the IP packet.
ETHERNET_BYTES = 14


def check(policy: Policy) -> None:
    framing = policy.link.framing
    if max(framing.overhead_bytes + ETHERNET_BYTES, framing.min_frame_bytes) > _MOST_BYTES:
        raise Problem(
            f"CAKE takes an `overhead` of up to {_MOST_BYTES - ETHERNET_BYTES} B, "
            f"and a `min_frame` of up to {_MOST_BYTES} B",
            "lower them, or use linux-hfsc or linux-fq-codel",
        )
