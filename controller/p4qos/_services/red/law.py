"""The law is among those that services share."""

from p4qos._laws.red import Red

__all__ = ["Red"]
