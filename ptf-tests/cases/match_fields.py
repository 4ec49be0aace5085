"""Each field of a `match` selects its packets, up to the edges of a range and no further."""

from scapy.layers.inet import ICMP, TCP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q

from harness.base import SwitchTest
from harness.packets import ether, ipv4, ipv6, padded, udp, udp6


class DscpAndProtocol(SwitchTest):
    policy = """
        classes:
          low: {match: {dscp: [0, 9-11]}}
          tunnel: {match: {proto: 47}}
          rest: {default: true}
    """

    def runTest(self):
        for dscp, name in {0: "low", 8: "rest", 9: "low", 11: "low", 12: "rest"}.items():
            self.assert_class(udp(dscp), name)
            self.assert_class(udp6(dscp), name)
        self.assert_class(ether() / ipv4(1, proto=47), "tunnel")
        self.assert_class(ether() / ipv6(1, nh=47), "tunnel")
        self.assert_class(padded(ether(type=0x88CC), 60), "rest")  # it has no DSCP, not DSCP 0


class Addresses(SwitchTest):
    policy = """
        classes:
          from_lab: {match: {src: [10.0.1.0/24, "fd00:1::/32"]}}
          to_store: {match: {dst: [10.9.0.5-10.9.0.9, "fd00::9"]}}
          rest: {default: true}
    """

    def runTest(self):
        for ip, name in [
            (ipv4(src="10.0.1.255"), "from_lab"),
            (ipv4(src="10.0.2.0"), "rest"),
            (ipv4(dst="10.0.1.1"), "rest"),
            (ipv4(dst="10.9.0.4"), "rest"),
            (ipv4(dst="10.9.0.5"), "to_store"),
            (ipv4(dst="10.9.0.9"), "to_store"),
            (ipv4(dst="10.9.0.10"), "rest"),
            (ipv6(src="fd00:1:ffff::1"), "from_lab"),
            (ipv6(src="fd00:2::1"), "rest"),
            (ipv6(dst="fd00::9"), "to_store"),
            (ipv6(dst="fd01::9"), "rest"),
        ]:
            self.assert_class(ether() / ip / UDP(), name)


class TransportPorts(SwitchTest):
    policy = """
        classes:
          replies: {match: {sport: 443}}
          media: {match: {dport: [0, 5004-5007]}}
          rest: {default: true}
    """

    def runTest(self):
        for header in (ether() / ipv4(), ether() / ipv6()):
            self.assert_class(header / TCP(sport=443), "replies")
            self.assert_class(header / TCP(dport=443), "rest")
            for dport, name in {5003: "rest", 5004: "media", 5007: "media", 5008: "rest"}.items():
                self.assert_class(header / UDP(dport=dport), name)
        self.assert_class(ether() / ipv4() / ICMP(), "rest")  # it has no port, not port 0


class VlanAndSwitchPort(SwitchTest):
    policy = """
        classes:
          tenant: {match: {vlan: 100}}
          guests: {match: {port: 2}}
          rest: {default: true}
    """

    def runTest(self):
        datagram = ipv4() / UDP()
        self.assert_class(ether() / Dot1Q(vlan=100, prio=7) / datagram, "tenant")
        self.assert_class(ether() / Dot1Q(vlan=100, type=0x88CC) / bytes(50), "tenant")
        self.assert_class(ether() / Dot1AD(vlan=100) / Dot1Q(vlan=7) / datagram, "tenant")
        self.assert_class(
            ether() / Dot1AD(vlan=7) / Dot1Q(vlan=100) / datagram, "rest"
        )  # the outer one counts
        self.assert_class(udp(), "guests", port=2)
        self.assert_class(udp6(), "guests", port=2)
        self.assert_class(udp(), "rest", port=1)
