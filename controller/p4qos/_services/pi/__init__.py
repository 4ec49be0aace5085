"""The proportional-integral controller of Hollot, Misra, Towsley and Gong (2001) on one FIFO."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, tofino_profile="p4qos", rank=4)
