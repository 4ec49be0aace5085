"""A class that holds its cap admits no more, whatever the others hold."""

from harness.base import SwitchTest
from harness.packets import EF, udp


class CapHoldsTheClassBacklog(SwitchTest):
    def runTest(self):
        self.treat("voice", cap_bytes=300)
        self.assertIsNotNone(self.offer(udp(size=1500)))
        waiting = [self.offer(udp(EF, size=100)) for _ in range(5)]
        self.assertEqual([queued is not None for queued in waiting], [True, True, True, False, False])
        self.assertEqual(self.counts("voice").cap_drops, (2, 200))
        self.assertIsNotNone(self.offer(udp()))

        self.release(waiting[0])
        self.assertIsNotNone(self.offer(udp(EF)))


class EmptyClassAdmitsAPacketLargerThanItsCap(SwitchTest):
    def runTest(self):
        self.treat("voice", cap_bytes=300)
        self.assert_class(udp(EF, size=1500), "voice")
