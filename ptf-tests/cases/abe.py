"""The service `abe`: a queue for each colour, and drops that are biased against green."""

from harness.base import SwitchTest
from harness.packets import AF21, EF, udp

POLICY = """
    service: abe
    abe: {green: voice, beta: 2, blue_offset: %s}
    red: {thresholds: [0%%, 90%%], max_p: 0.5, weight: 1}
    classes:
      web: {match: {dscp: af21}}
      voice: {match: {dscp: ef}}
      bulk: {default: true}
"""


class AllBlueClassesShareOneQueue(SwitchTest):
    policy = POLICY % "200ms"

    def runTest(self):
        self.assertEqual([self.offer(udp(dscp)).queue for dscp in (AF21, EF, 0)], [0, 1, 0])


class NoOffsetIsOneQueue(SwitchTest):
    policy = POLICY % "0s"

    def runTest(self):
        self.assertEqual([self.offer(udp(dscp)).queue for dscp in (AF21, EF, 0)], [0, 0, 0])


class GreenLosesBetaSquaredTimesAsMuch(SwitchTest):
    policy = POLICY % "200ms"

    def runTest(self):
        self.steer()
        for dscp in (EF, 0) * 7:
            self.offer(udp(dscp))
        self.steer()
        dropped = [dscp for dscp in (EF, 0) * 20 if self.offer(udp(dscp)) is None]
        self.assertEqual((dropped.count(EF), dropped.count(0)), (8, 2))
