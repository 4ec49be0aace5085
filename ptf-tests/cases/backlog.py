"""The backlog is what has gone into the loop and not come out, without the stamps."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from p4qos._control.commands import Commands
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.probes import WRITE_OFF


class BacklogFollowsTheQueue(SwitchTest):
    def runTest(self):
        first, second = self.offer(udp(size=60)), self.offer(udp(size=1514))
        self.assertEqual((self.counts("bulk").backlog, self.counts("voice").backlog), ((2, 1574), (0, 0)))
        voice = self.offer(udp(EF, size=200))
        self.assertEqual((self.backlog(to=3), self.backlog(to=4)), ((3, 1774), (0, 0)))
        for queued, left in [(voice, (2, 1574)), (first, (1, 1514)), (second, (0, 0))]:
            self.release(queued)
            self.assertEqual(self.backlog(), left)


class PacketLostInTheLoopIsWrittenOffByTheNext(SwitchTest):
    def runTest(self):
        lost, next_one = self.offer(udp()), self.offer(udp())
        self.release(next_one)
        counts = self.counts("bulk")
        self.assertEqual((counts.departed.packets, counts.sent.packets, self.backlog()), (2, 1, (0, 0)))

        self.assert_frame(self.release(lost), udp())  # it was only late
        self.assertEqual(self.backlog(), (0, 0))


class ControllerWritesOffTheLastOne(SwitchTest):
    def runTest(self):
        self.offer(udp(EF))
        sequence = self.snapshot().slot(0)["admitted"]
        self.offer(udp(EF, size=200))
        self.target.apply(Commands(registers=[RegisterWrite(WRITE_OFF, 0, sequence)]))
        self.assertEqual(self.backlog(), (1, 200))
