"""The classes share the port's buffer, which is counted in the unit that the policy gives."""

from harness.base import SwitchTest
from harness.packets import EF, udp

POLICY = """
    link: {rate: 20Mbit, buffer: BUFFER}
    service: fifo
    classes:
      voice: {match: {dscp: ef}}
      bulk: {default: true}
"""


class BufferInPackets(SwitchTest):
    policy = POLICY.replace("BUFFER", "10 packets")

    def runTest(self):
        waiting = [self.offer(udp(dscp)) for dscp in (0, EF) * 6]
        self.assertEqual([queued is not None for queued in waiting], [True] * 10 + [False] * 2)
        self.assertEqual([self.counts(name).overflow_drops for name in self.classes], [(1, 100)] * 2)
        self.release(waiting[0])
        self.assertIsNotNone(self.offer(udp(size=1514)))


class BufferInBytes(SwitchTest):
    policy = POLICY.replace("BUFFER", "10kB")

    def runTest(self):
        admitted = [self.offer(udp(size=size)) is not None for size in [1500] * 6 + [1001, 1000, 60]]
        self.assertEqual(admitted, [True] * 6 + [False, True, False])
        self.assertEqual(self.backlog(), (7, 10_000))


class LowerPrecedenceIsCutOffFirst(SwitchTest):
    policy = """
        link: {rate: 20Mbit, buffer: 10 packets}
        service: fifo
        classes:
          assured: {match: {dscp: [af11, af13]}, precedences: {af11: 100%, af13: 30%}}
          bulk: {default: true}
    """

    def runTest(self):
        af11, af13 = udp(dscp=10), udp(dscp=14)
        self.assertEqual([self.offer(af13) is not None for _ in range(4)], [True, True, True, False])
        self.assertIsNotNone(self.offer(af11))
