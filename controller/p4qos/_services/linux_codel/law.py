"""The switch only classifies."""

from p4qos._laws.qdiscs import Classifier as LinuxCodel

__all__ = ["LinuxCodel"]
