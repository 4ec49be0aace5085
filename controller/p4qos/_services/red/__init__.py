"""Random Early Detection (Floyd and Jacobson, 1993) on one FIFO."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, tofino_profile="p4qos", rank=3)
