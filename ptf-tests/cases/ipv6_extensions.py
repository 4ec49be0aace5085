"""IPv6 extension headers are kept, and the protocol and ports are found behind them."""

from scapy.layers.inet import TCP, UDP
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop, IPv6ExtHdrRouting, PadN

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv6

POLICY = """
    classes:
      voice: {match: {dscp: ef}}
      sip: {match: {proto: udp, dport: 5060}}
      tcp: {match: {proto: tcp}}
      bulk: {default: true}
"""


class PortsBehindExtensions(SwitchTest):
    policy = POLICY

    def runTest(self):
        routing = IPv6ExtHdrRouting(addresses=["fd00::7", "fd00::8"])
        longest = IPv6ExtHdrDestOpt(options=[PadN(optdata=bytes(253))] * 8 + [PadN(optdata=bytes(4))])
        for chain in (IPv6ExtHdrHopByHop(), IPv6ExtHdrHopByHop() / routing / IPv6ExtHdrDestOpt(), longest):
            self.assert_class(ether() / ipv6() / chain / UDP(dport=5060), "sip")
            self.assert_class(ether() / ipv6() / chain / UDP(dport=5061), "bulk")
            self.assert_class(ether() / ipv6() / chain / TCP(dport=5060), "tcp")


class OverlongChainIsClassifiedWithoutPorts(SwitchTest):
    policy = POLICY

    def runTest(self):
        chain = IPv6ExtHdrHopByHop()
        for _ in range(10):
            chain /= IPv6ExtHdrDestOpt()
        self.assert_class(ether() / ipv6() / chain / UDP(dport=5060), "bulk")
        self.assert_class(ether() / ipv6(EF) / chain / UDP(dport=5060), "voice")
