"""The ECN bits never change the class. A mark goes only on a packet that can take one."""

from harness.base import SwitchTest
from harness.packets import CE, ECT0, ECT1, EF, NOT_ECT, udp, udp6


class TosB8ToBbAreAllEf(SwitchTest):
    policy = """
        classes:
          voice: {match: {tos: 0xb8}}
          bulk: {default: true}
    """

    def runTest(self):
        for ecn in (NOT_ECT, ECT1, ECT0, CE):
            self.assert_class(udp(EF, ecn), "voice")
            self.assert_class(udp6(EF, ecn), "voice")


class OnlyCapablePacketsBecomeCe(SwitchTest):
    def runTest(self):
        self.treat("voice", drop_weight=1, gate=0, mark_ecn=True)
        for build in (udp, udp6):
            for ecn in (ECT1, ECT0, CE):
                self.assert_frame(self.forward(build(EF, ecn)), build(EF, CE))
            self.assertIsNone(self.forward(build(EF, NOT_ECT)))
        counts = self.counts("voice")
        self.assertEqual((counts.marked, counts.weight_drops), ((6, 600), (2, 200)))


class NoMarkWithoutCongestion(SwitchTest):
    def runTest(self):
        self.treat("voice", drop_weight=1, gate=10, mark_ecn=True)
        self.assert_class(udp(EF, ECT0), "voice")
