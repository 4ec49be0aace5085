"""The first pass stamps a packet with its class's queue, and sends it into its own port's loop."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from p4qos._pipeline.wire import ETHERTYPE_STAMP


class EightClassesHaveEightQueues(SwitchTest):
    policy = "classes:\n" + "".join(f"  cs{n}: {{match: {{dscp: cs{n}}}}}\n" for n in range(1, 8))
    policy += "  rest: {default: true}"

    def runTest(self):
        queues = [self.offer(udp(dscp=8 * n)).queue for n in (1, 2, 3, 4, 5, 6, 7, 0)]
        self.assertEqual(queues, list(range(8)))


class FifoHasOneQueue(SwitchTest):
    policy = SwitchTest.policy + "    service: fifo"

    def runTest(self):
        self.assertEqual(self.offer(udp(EF)).queue, self.offer(udp()).queue)
        self.assertEqual([self.counts(name).admitted.packets for name in ("voice", "bulk")], [1, 1])


class StampGoesInFrontOfTheFrame(SwitchTest):
    def runTest(self):
        queued = self.offer(udp())
        self.assertEqual(queued.stamped[12:14], ETHERTYPE_STAMP.to_bytes(2))
        self.assert_frame(queued.frame, udp())
        self.assert_frame(self.release(queued), udp())


class EachManagedPortHasItsOwnLoopAndCounts(SwitchTest):
    def runTest(self):
        self.treat("bulk", limit=0)
        self.assertIsNone(self.forward(udp(to=3)))
        self.assert_class(udp(to=4), "bulk", to=4)
        self.assertEqual([self.counts("bulk", to).sent.packets for to in (3, 4)], [0, 1])
