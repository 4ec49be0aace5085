"""Linux's FQ-CoDel, which knows flows and no classes."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=202, reads=("max_rate",), qdiscs=("fq_codel",))
