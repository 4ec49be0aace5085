"""`set_dscp` changes the DSCP and the IPv4 checksum, and nothing else."""

from scapy.layers.inet import IP, UDP, IPOption_Router_Alert
from scapy.layers.l2 import Dot1Q, Ether
from scapy.utils import checksum

from harness.base import SwitchTest
from harness.packets import CE, CS1, ECT0, EF, NOT_ECT, ether, ipv4, udp, udp6

POLICY = """
    classes:
      demoted: {match: {dscp: ef}, set_dscp: cs1}
      rest: {default: true}
"""


class OnlyTheDscpChanges(SwitchTest):
    policy = POLICY

    def runTest(self):
        def elaborate(dscp, ecn):
            return ether() / Dot1Q(vlan=5) / ipv4(dscp, ecn, options=[IPOption_Router_Alert()]) / UDP()

        for build in (udp, udp6, elaborate):
            for ecn in (NOT_ECT, ECT0, CE):
                self.assert_frame(self.forward(build(EF, ecn)), build(CS1, ecn))
        self.assert_class(udp(dscp=1), "rest")


class ChecksumIsRightWhereItCarries(SwitchTest):
    policy = POLICY

    def runTest(self):
        # The identification is chosen so that the new checksum is 0x0001, 0x0000, 0xfffe and 0xfffd.
        zero = IP(bytes(ipv4(CS1, id=0) / UDP())).chksum
        for identification in range(zero - 1, zero + 3):
            left = self.forward(ether() / ipv4(EF, id=identification) / UDP())
            self.assert_frame(left, ether() / ipv4(CS1, id=identification) / UDP())


class CorruptHeaderIsNotRepaired(SwitchTest):
    policy = POLICY

    def runTest(self):
        header = Ether(self.forward(ether() / ipv4(EF, chksum=0xBAD) / UDP()))[IP]
        self.assertEqual(header.tos, CS1 << 2)
        self.assertNotEqual(checksum(bytes(header)[:20]), 0)
