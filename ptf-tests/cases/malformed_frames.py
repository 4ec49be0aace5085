"""A frame whose headers cannot be read is dropped and counted, and touches no other register."""

from scapy.layers.inet import UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrHopByHop
from scapy.layers.l2 import Dot1AD, Dot1Q

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4, ipv6, padded, udp
from harness.ports import LOOP_IN


class CutInsideEachHeader(SwitchTest):
    def runTest(self):
        four = bytes(ether() / Dot1AD() / Dot1Q() / ipv4(EF, options=[IPOption_NOP()] * 8) / UDP())
        six = bytes(ether() / ipv6(EF) / IPv6ExtHdrHopByHop() / UDP())
        before = self.snapshot().classes
        # Linux itself discards a frame that ends inside its outer tag.
        for frame, lengths in ((four, (21, 22, 41, 42, 49, 50, 53)), (six, (14, 53, 54, 57, 61, 62, 65))):
            for length in lengths:
                self.assert_refused(frame[:length], "malformed")
        self.assertEqual(self.snapshot().classes, before)
        self.assert_class(four, "voice")
        self.assert_class(six, "voice")


class ImpossibleHeaders(SwitchTest):
    def runTest(self):
        for network in (
            ipv4(ihl=4),
            ipv4(ihl=0),
            ipv4(ihl=15),  # longer than the frame
            ipv4(version=6),
            ipv6(version=4),
            ipv6() / IPv6ExtHdrHopByHop(len=255),
        ):
            self.assert_refused(padded(ether() / network / UDP(), 70), "malformed")
        self.assertEqual(self.counts("bulk").admitted, (0, 0))


class CutStamp(SwitchTest):
    def runTest(self):
        queued = self.offer(udp())
        self.assert_refused(queued.stamped[:20], "malformed", LOOP_IN)
        self.assert_frame(self.release(queued), udp())
