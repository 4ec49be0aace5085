"""A DSCP rule takes every fragment. Only the first has ports: a payload is never read as ports."""

from scapy.layers.inet import UDP, fragment
from scapy.layers.inet6 import IPv6ExtHdrFragment, fragment6

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4, ipv6

POLICY = """
    classes:
      voice: {match: {dscp: ef}}
      sip: {match: {dport: 5060}}
      bulk: {default: true}
"""
# Every fragment of it starts with what looks like port 5060.
DATAGRAM = UDP(dport=5060) / ((5060).to_bytes(2) * 2000)


def pieces(dscp):
    """The three fragments of the datagram, over IPv4 and over IPv6."""
    yield [ether() / piece for piece in fragment(ipv4(dscp) / DATAGRAM, 1480)]
    yield [ether() / piece for piece in fragment6(ipv6(dscp) / IPv6ExtHdrFragment(id=7) / DATAGRAM, 1500)]


class DscpRuleTakesAllFragments(SwitchTest):
    policy = POLICY

    def runTest(self):
        for first, second, third in pieces(EF):
            for piece in (first, second, third):
                self.assert_class(piece, "voice")


class PortRuleTakesTheFirstOnly(SwitchTest):
    policy = POLICY

    def runTest(self):
        for first, second, third in pieces(0):
            self.assert_class(first, "sip")
            self.assert_class(second, "bulk")
            self.assert_class(third, "bulk")
