"""The switch only classifies."""

from p4qos._laws.qdiscs import Classifier as LinuxPie

__all__ = ["LinuxPie"]
