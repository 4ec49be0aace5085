"""Linux's HFSC, with service curves from the policy."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=203, reads=("max_rate", "weight", "relax"), qdiscs=("hfsc", "fq_codel"))
