"""A flow chooses between a higher rate and a bound on its delay.

Podlesny and Gorinsky, "Enabling a Low-delay Internet Service via Built-in Performance Incentives" (2009).
"""

from p4qos._policy.registry import Service

SERVICE = Service(
    tofino_profile="p4qos_rate_delay",
    rank=4,
    reads_in_class=lambda policy, name: (
        ("max_delay",) if name in policy.settings("rate-delay").delay_bounds_s else ()
    ),
)
