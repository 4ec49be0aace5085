"""Proportional Integral controller Enhanced (RFC 8033) on one FIFO."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, rank=6)
