"""Strict priority in the policy's order."""

from p4qos._policy.registry import Service

SERVICE = Service(baseline=True, tofino_profile="p4qos", rank=2)
