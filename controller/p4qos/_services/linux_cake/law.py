"""The switch only classifies."""

from p4qos._laws.qdiscs import Classifier as LinuxCake

__all__ = ["LinuxCake"]
