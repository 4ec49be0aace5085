"""What comes in by an untrusted port has its DSCP ignored and cleared."""

from scapy.layers.inet import UDP

from harness.base import SwitchTest
from harness.packets import AF41, ECT0, EF, ether, ipv4, udp, udp6

POLICY = """
    classes:
      voice: {match: {dscp: ef}}
      sip: {match: {dport: 5060}, set_dscp: af41}
      bulk: {default: true}
    ports:
      s1:2: {untrusted: true}
"""


class DscpIsIgnoredAndCleared(SwitchTest):
    policy = POLICY

    def runTest(self):
        for build in (udp, udp6):
            self.assert_frame(self.forward(build(EF, ECT0), port=2), build(0, ECT0))
            self.assert_class(build(EF), "voice", port=1)
        self.assertEqual(self.counts("bulk").sent.packets, 2)


class ClearedOnTheWayToAnUnmanagedPortToo(SwitchTest):
    policy = POLICY

    def runTest(self):
        self.send(udp(EF, to=1), port=2)
        self.assert_frame(self.receive(1), udp(0, to=1))


class OtherRulesStillApply(SwitchTest):
    policy = POLICY

    def runTest(self):
        left = self.forward(ether() / ipv4(EF) / UDP(dport=5060), port=2)
        self.assert_frame(left, ether() / ipv4(AF41) / UDP(dport=5060))
