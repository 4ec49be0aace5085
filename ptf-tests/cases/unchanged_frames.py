"""A frame leaves as it came, whatever it carries and however long it is."""

from scapy.layers.inet import ICMP, TCP, UDP
from scapy.packet import Padding

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4, ipv6, padded, udp


class EveryProtocol(SwitchTest):
    def runTest(self):
        syn = TCP(flags="S", options=[("MSS", 1460), ("WScale", 7)])
        for network in (ipv4(), ipv6()):
            for transport in (UDP() / b"data", syn, ICMP()):
                self.assert_class(ether() / network / transport, "bulk")
        self.assert_class(padded(ether(type=0x88CC), 60), "bulk")
        self.assert_class(ether(type=0x88CC), "bulk")


class FullSizePackets(SwitchTest):
    def runTest(self):
        self.assert_class(padded(ether() / ipv4(flags="DF") / TCP(), 1514), "bulk")
        self.assert_class(padded(ether() / ipv6(EF) / TCP(), 1514), "voice")


class EthernetPadding(SwitchTest):
    def runTest(self):
        self.assert_class(ether() / ipv4() / UDP() / Padding(b"\xaa" * 18), "bulk")


class WrongChecksumsStayWrong(SwitchTest):
    def runTest(self):
        self.assert_class(ether() / ipv4(chksum=0xBAD) / UDP(chksum=0xBAD), "bulk")


class UnmanagedPortHasNoQueueLoop(SwitchTest):
    def runTest(self):
        self.send(udp(EF, to=2))
        self.assert_frame(self.receive(2), udp(EF, to=2))
        self.assertEqual(self.counts("voice").admitted, (0, 0))
