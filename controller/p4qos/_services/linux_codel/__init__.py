"""Linux's CoDel, with the settings of the service codel."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=204, reads=("codel",), qdiscs=("codel",))
