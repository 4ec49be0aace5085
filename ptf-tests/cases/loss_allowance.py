"""With no controller at all, a class loses no more than its allowance to drops that are a choice."""

from harness.base import SwitchTest
from harness.packets import EF, udp

OFFERED = 40


class AllowanceOverrulesTheWeight(SwitchTest):
    def runTest(self):
        self.treat("voice", drop_weight=1, gate=0, loss_allowance=0.2)
        lost = sum(self.offer(udp(EF)) is None for _ in range(OFFERED))
        self.assertIn(lost, range(4, 9))


class AllowanceOverrulesTheCap(SwitchTest):
    def runTest(self):
        self.treat("voice", cap_bytes=100, loss_allowance=0.2)
        lost = sum(self.offer(udp(EF)) is None for _ in range(OFFERED))
        self.assertIn(lost, range(4, 9))


class BothPassesTogetherStayWithinIt(SwitchTest):
    def runTest(self):
        self.treat("voice", drop_weight=1, gate=0, deadline_s=1, loss_allowance=0.5)
        for _ in range(OFFERED):
            if queued := self.offer(udp(EF)):
                self.release(queued.aged(2))
        counts = self.counts("voice")
        self.assertGreater(counts.deadline_drops.packets, 0)
        self.assertLessEqual(counts.weight_drops.packets + counts.deadline_drops.packets, OFFERED / 2)


class FullBufferIsNotOverruled(SwitchTest):
    def runTest(self):
        self.treat("voice", limit=1, loss_allowance=0.01)
        self.assertEqual([self.offer(udp(EF)) is not None for _ in range(3)], [True, False, False])
