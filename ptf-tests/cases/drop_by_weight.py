"""The drop weight takes its fraction of a class, evenly spaced, and only while the port is congested."""

from itertools import pairwise

from harness.base import SwitchTest
from harness.packets import EF, udp
from p4qos._control.commands import Commands
from p4qos._pipeline import tables


class DropsAreEvenlySpaced(SwitchTest):
    def runTest(self):
        self.treat("bulk", drop_weight=0.2, gate=0)
        dropped = [index for index in range(26) if self.offer(udp()) is None]
        self.assertEqual([later - earlier for earlier, later in pairwise(dropped)], [5] * 4)
        self.assertEqual(self.counts("bulk").weight_drops, (5, 500))
        self.assertIsNotNone(self.offer(udp(EF)))


class DropsOwedToAnOldWeightCanBeForgiven(SwitchTest):
    def runTest(self):
        self.treat("bulk", drop_weight=0.99, gate=0)
        self.assertIsNotNone(self.offer(udp()))
        self.treat("bulk", drop_weight=0.1, gate=0)
        self.assertEqual([self.offer(udp()) for _ in range(3)], [None] * 3)
        self.target.apply(Commands(registers=[tables.no_drops_owed(self.classes.index("bulk"))]))
        self.assertNotIn(None, [self.offer(udp()) for _ in range(5)])


class StaleWeightDropsNothingOnAnIdleLink(SwitchTest):
    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=3)
        for _ in range(5):
            self.assert_class(udp(), "bulk")


class GateCountsTheWholePort(SwitchTest):
    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=3)
        waiting = [self.offer(udp(EF)) for _ in range(4)]
        self.assertIsNone(self.offer(udp()))
        for queued in waiting:
            self.release(queued)
        self.assertIsNotNone(self.offer(udp()))


class ClassUnderItsReserveIsSpared(SwitchTest):
    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=0, reserve=2)
        self.assertEqual([self.offer(udp()) is not None for _ in range(3)], [True, True, False])
