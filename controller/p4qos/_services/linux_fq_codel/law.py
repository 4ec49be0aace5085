"""The switch only classifies."""

from p4qos._laws.qdiscs import Classifier as LinuxFqCodel

__all__ = ["LinuxFqCodel"]
