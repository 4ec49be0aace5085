"""Linux's PIE, with the settings of the service pie."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=205, reads=("pie",), qdiscs=("pie",))
