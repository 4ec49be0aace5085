"""A flush drops the packets that its class held, as they leave."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from p4qos._control.commands import Commands
from p4qos._pipeline import tables


class EachFlushTakesWhatItsClassHeldAndNoMore(SwitchTest):
    def runTest(self):
        self.treat("voice", deadline_s=600)
        for serial in (1, 2):
            held, other = [self.offer(udp(EF)) for _ in range(3)], self.offer(udp())
            self.target.apply(Commands(writes=[tables.flush(0, 0, serial)]))
            self.assertIsNone(self.release(held[0]))
            later = self.offer(udp(EF))
            self.assertEqual([self.release(each) for each in held[1:]], [None, None])
            self.assert_frame(self.release(later), udp(EF))
            self.assert_frame(self.release(other), udp())
        counts = self.counts("voice")
        self.assertEqual((counts.sent, counts.deadline_drops, counts.backlog), ((2, 200), (6, 600), (0, 0)))
