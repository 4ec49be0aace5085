"""A stand-in for a Tofino and its BF Runtime server, for the tests and for `p4qos bench`.

It holds tables and refuses what the vendor's drivers would. It forwards no packets.
"""

from p4qos._targets.tofino.stand_in.server import Server
from p4qos._targets.tofino.stand_in.switch import StandIn

__all__ = ["Server", "StandIn"]
