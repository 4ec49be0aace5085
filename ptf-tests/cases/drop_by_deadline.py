"""The second pass drops a packet that has waited past its class's deadline."""

from harness.base import SwitchTest
from harness.packets import EF, udp


class LatePacketIsDroppedAndCounted(SwitchTest):
    def runTest(self):
        self.treat("voice", deadline_s=60)
        self.assert_frame(self.release(self.offer(udp(EF)).aged(30)), udp(EF))
        delay_sum_us = self.counts("voice").delay_sum_us

        self.assertIsNone(self.release(self.offer(udp(EF)).aged(60)))
        counts = self.counts("voice")
        self.assertEqual((counts.sent, counts.deadline_drops, counts.backlog), ((1, 100), (1, 100), (0, 0)))
        self.assertEqual(counts.delay_sum_us, delay_sum_us, "only a packet that is sent has a delay")


class OtherClassesHaveNoDeadline(SwitchTest):
    def runTest(self):
        self.treat("voice", deadline_s=0.008)
        self.assert_frame(self.release(self.offer(udp()).aged(60)), udp())


class LatePacketTeachesACapAndAnEarlyOneLiftsIt(SwitchTest):
    def runTest(self):
        self.treat("voice", deadline_s=600)
        late, early = self.offer(udp(EF)), self.offer(udp(EF))
        self.assertIsNone(self.release(late.aged(600)))
        self.assertEqual([self.offer(udp(EF)) is not None for _ in range(2)], [True, False])
        self.assertEqual(self.counts("voice").cap_drops, (1, 100))
        self.assert_frame(self.release(early), udp(EF))
        self.assertEqual([self.offer(udp(EF)) is not None for _ in range(2)], [True, True])
