"""Linux's CAKE, with each class in the tin that suits it."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=201, reads=("max_rate", "weight"), qdiscs=("cake",))
