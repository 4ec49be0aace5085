"""One queue with tail drop."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, tofino_profile="p4qos", rank=1)
