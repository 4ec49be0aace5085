"""Controlled Delay (RFC 8289) on one FIFO."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=5)
