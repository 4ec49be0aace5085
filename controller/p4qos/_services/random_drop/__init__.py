"""Shares and delays that differ by class, from the buffer's management alone.

Pletka, Droz and Stiller, "A Buffer-Management Scheme for Bandwidth and Delay Differentiation using a
Virtual Scheduler" (2001).
"""

from p4qos._policy.registry import Service

SERVICE = Service(tofino_profile="p4qos", rank=2, reads=("weight", "thresholds"))
