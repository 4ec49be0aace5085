"""The switch only classifies."""

from p4qos._laws.qdiscs import Classifier as LinuxHfsc

__all__ = ["LinuxHfsc"]
