"""Bounds and ratios on delay, loss and rate. docs/guarantees.md explains the laws."""

from p4qos._policy.registry import Service

SERVICE = Service(
    tofino_profile="p4qos",
    rank=1,
    reads=(
        "max_delay",
        "max_loss",
        "max_path_delay",
        "max_path_loss",
        "min_rate",
        "max_rate",
        "weight",
        "delay",
        "loss",
        "rate",
        "relax",
    ),
)
