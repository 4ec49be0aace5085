"""Tags change neither the class nor the frame."""

from scapy.layers.inet import UDP
from scapy.layers.l2 import Dot1AD, Dot1Q

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4, ipv6, padded

LINK_HEADERS = (
    ether(),
    ether() / Dot1Q(vlan=10, prio=5, dei=1),
    ether() / Dot1Q(vlan=0),  # only a priority
    ether() / Dot1AD(vlan=100) / Dot1Q(vlan=10),
    ether() / Dot1Q(vlan=100) / Dot1Q(vlan=10),
    ether() / Dot1AD(vlan=100) / Dot1AD(vlan=10),
    ether(type=0x9100) / Dot1Q(vlan=100) / Dot1Q(vlan=10),
)


class SameClassWithAnyTags(SwitchTest):
    policy = """
        classes:
          voice: {match: {dscp: ef}}
          sip: {match: {proto: udp, dport: 5060}}
          bulk: {default: true}
    """

    def runTest(self):
        for link in LINK_HEADERS:
            for ip in (ipv4, ipv6):
                self.assert_class(link / ip(EF) / UDP(), "voice")
                self.assert_class(link / ip() / UDP(dport=5060), "sip")
                self.assert_class(link / ip() / UDP(dport=5061), "bulk")


class FullSizePacketUnderTwoTags(SwitchTest):
    def runTest(self):
        self.assert_class(padded(ether() / Dot1AD() / Dot1Q() / ipv4(flags="DF") / UDP(), 1522), "bulk")
