"""Tofino's admission: a level for each pipe, and two meters for each class."""

from harness.packets import CE, ECT0, EF, NOT_ECT, udp, udp6
from harness.virtual_queue import VirtualQueueTest
from p4qos._pipeline.wire import PASSES_ALWAYS, PASSES_WITHIN_RESERVE


class LevelAndNotTheBacklogMeetsTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=2500)
        self.assertEqual(self.admitted(5), [True, True, True, False, False])
        self.assertEqual(self.backlog().packets, 0)
        self.assertEqual(self.counts("bulk").overflow_drops, (2, 2 * self.size))
        self.assertEqual(self.pipe(0).virtual_backlog, 3000)


class QueueHoldsNoMoreThanTwiceTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=1000, reserve=PASSES_ALWAYS)
        self.assertEqual(
            [self.offer(udp(EF, size=1000)) is not None for _ in range(4)], [True, True, True, False]
        )


class ClockDrainsTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=2500)
        self.assertEqual(self.admitted(4), [True, True, True, False])
        self.pace(0, shift=1, drain=10_000)
        self.assertEqual(self.admitted(4), [True] * 4)
        self.assertEqual(self.pipe(0).virtual_backlog, 0)


class WeightActsAboveTheGate(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=100_000, drop_weight=1, gate=1500)
        self.assertEqual(self.admitted(3), [True, True, False])
        self.assertEqual(self.counts("bulk").weight_drops, (1, self.size))
        self.assertEqual(self.admitted(1, EF), [True])


class ReserveMeterSparesFromTheWeight(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=100_000, drop_weight=1, gate=0)
        self.meter("class_reserve", "bulk", frames=3)
        self.assert_metered(3)


class CapNeedsBothItsMeterAndTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=100_000, cap_bytes=2500)
        self.meter("class_cap", "voice", frames=0)
        self.assertEqual(self.admitted(5, EF), [True, True, True, False, False])
        self.assertEqual(self.counts("voice").cap_drops, (2, 2 * self.size))
        self.meter("class_cap", "voice", frames=3)
        self.assert_metered(3, EF)


class AllowanceOverrulesTheWeight(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=100_000, drop_weight=1, gate=0, loss_allowance=0.2)
        self.assertIn(self.admitted(20, EF).count(False), (2, 3, 4))


class EachPipeHasItsOwnLevelMetersAndCounts(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=100_000, drop_weight=1, gate=0)
        self.meter("class_reserve", "bulk", frames=3)
        self.assert_metered(3)
        self.assertEqual(self.admitted(2, pipe=1), [True, True])
        first, second, third = map(self.pipe, (0, 1, 2))
        self.assertEqual((second.virtual_backlog, third.virtual_backlog), (2000, 0))
        self.assertEqual(first.virtual_backlog, 1000 * (self.counts("bulk").admitted.packets - 2))
        self.assertEqual([first.offered_bytes[:2], second.offered_bytes[:2]], [[0, 7000], [0, 2000]])


class WhatWaitsElsewhereCountsTowardsTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=2500)
        self.pace(0, elsewhere=2000)
        self.pace(1, elsewhere=-1000)
        self.assertEqual(self.admitted(2), [True, False])
        self.assertEqual(self.admitted(5, pipe=1), [True, True, True, True, False])


class BoundsPassTheLimitAndLeaveTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=500, reserve=PASSES_ALWAYS)
        self.treat("bulk", limit=500, reserve=PASSES_WITHIN_RESERVE)
        self.meter("class_reserve", "bulk", frames=2)
        self.assertEqual(self.admitted(3, EF), [True] * 3)
        self.assert_metered(2)
        self.assertEqual(self.pipe(0).virtual_backlog, 1000)


class MarkTakesThePlaceOfADropByWeight(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=100_000, drop_weight=1, gate=500, mark_ecn=True)
        self.assert_class(udp(EF, ECT0, size=1000), "voice")
        for build in (udp, udp6):
            self.assert_frame(self.forward(build(EF, ECT0)), build(EF, CE))
            self.assertIsNone(self.forward(build(EF, NOT_ECT)))
        counts = self.counts("voice")
        self.assertEqual((counts.marked, counts.weight_drops), ((2, 200), (2, 200)))
