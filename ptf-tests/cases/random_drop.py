"""The service `random-drop`: its queues and thresholds, and the drop precedences inside a queue."""

from harness.base import SwitchTest
from harness.packets import udp

AF11, AF12, AF13, AF21 = 10, 12, 14, 18
POLICY = """
    link: {rate: 10Mbit, buffer: 4000B}
    service: random-drop
    random-drop: {scheduler: %s}
    classes:
      af1: {match: {dscp: [af11, af12, af13]}, thresholds: [5%%, 90%%],
            precedences: {af11: 100%%, af12: 80%%, af13: 60%%}}
      af2: {match: {dscp: af21}, thresholds: [5%%, 10%%]}
      rest: {default: true}
"""


class PrecedencesShareTheirClassQueue(SwitchTest):
    policy = POLICY % "virtual"

    def runTest(self):
        self.assertEqual(
            [self.offer(udp(dscp)).queue for dscp in (AF11, AF12, AF13, AF21, 0)], [0, 0, 0, 1, 2]
        )


class FirstComeFirstServedIsOneQueue(SwitchTest):
    policy = POLICY % "fcfs"

    def runTest(self):
        self.assertEqual([self.offer(udp(dscp)).queue for dscp in (AF11, AF21, 0)], [0, 0, 0])


class UpperThresholdEndsOneQueueOnly(SwitchTest):
    policy = POLICY % "wfq"

    def runTest(self):
        self.assertEqual([self.offer(udp(AF21)) is not None for _ in range(5)], [True] * 4 + [False])
        self.assertEqual(self.counts("af2").cap_drops.packets, 1)
        self.assertIsNotNone(self.offer(udp(AF11)))


class EarlyDropsTakeTheWorstPrecedence(SwitchTest):
    policy = POLICY % "wfq"

    def runTest(self):
        self.steer()
        for _ in range(14):
            self.offer(udp(AF11))
        self.steer()
        dropped = [dscp for dscp in (AF11, AF12, AF13) * 6 if self.offer(udp(dscp)) is None]
        self.assertEqual(set(dropped), {AF13})
        self.assertEqual(self.counts("af1").weight_drops.packets, len(dropped))
