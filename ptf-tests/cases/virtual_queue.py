"""Tofino's admission, in the v1model program: a level for each pipe, and two meters for each class."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from harness.ports import IN_ANOTHER_PIPE
from p4qos._control.commands import Commands
from p4qos._control.meters import open_meters
from p4qos._control.steering import Steering
from p4qos._pipeline import probes, tables
from p4qos._pipeline.entities import MeterEntry
from p4qos._pipeline.wire import PASSES_ALWAYS, PASSES_WITHIN_RESERVE, PIPE_SLOTS

STOPPED = 32  # a shift at which the clock never ticks
PORT_OF_PIPE = (1, IN_ANOTHER_PIPE)


class VirtualQueueTest(SwitchTest):
    """Frames have 100 bytes. Nothing drains until a case starts the clock."""

    def setUp(self):
        super().setUp()
        self._need_loop()
        self.steering = Steering(self.steering.policy, self.steering.layout, gate="meter")
        self.target.reset(self.steering.setup())
        for pipe in (0, 1):
            self.pace(pipe)
        for name in self.classes:
            self.treat(name, limit=10_000)
            self.write(*open_meters(0, self.classes.index(name)))
            self.meter("class_reserve", name, frames=0, pipe=1)

    def write(self, *entities):
        self.target.apply(Commands(writes=list(entities)))

    def pace(self, pipe, shift=STOPPED, drain=0, elsewhere=0):
        self.write(tables.pace(0, pipe, shift, drain, elsewhere))

    def meter(self, meter, name, frames, pipe=0):
        """So many frames conform, and the next one only after a minute."""
        index = pipe * PIPE_SLOTS + self.classes.index(name)
        self.write(MeterEntry(meter, index, 1, 100 * frames + 30))

    def admitted(self, count, dscp=0, pipe=0):
        return [self.forward(udp(dscp), PORT_OF_PIPE[pipe]) is not None for _ in range(count)]

    def pipe(self, pipe):
        return self.probe(probes.pipe_probe(0, pipe, 0))


class LevelAndNotTheBacklogMeetsTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=250)
        self.assertEqual(self.admitted(5), [True, True, True, False, False])
        self.assertEqual(self.backlog().packets, 0)
        self.assertEqual(self.counts("bulk").overflow_drops, (2, 200))
        self.assertEqual(self.pipe(0).virtual_backlog, 300)


class QueueHoldsNoMoreThanTwiceTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=100, reserve=PASSES_ALWAYS)
        self.assertEqual([self.offer(udp(EF)) is not None for _ in range(4)], [True, True, True, False])


class ClockDrainsTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=250)
        self.assertEqual(self.admitted(4), [True, True, True, False])
        self.pace(0, shift=1, drain=1000)
        self.assertEqual(self.admitted(4), [True] * 4)
        self.assertEqual(self.pipe(0).virtual_backlog, 0)


class WeightActsAboveTheGate(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=10_000, drop_weight=1, gate=150)
        self.assertEqual(self.admitted(3), [True, True, False])
        self.assertEqual(self.counts("bulk").weight_drops, (1, 100))
        self.assertEqual(self.admitted(1, EF), [True])


class ReserveMeterSparesFromTheWeight(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=10_000, drop_weight=1, gate=0)
        self.meter("class_reserve", "bulk", frames=3)
        self.assertEqual(self.admitted(5), [True, True, True, False, False])


class CapNeedsBothItsMeterAndTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=10_000, cap_bytes=150)
        self.meter("class_cap", "voice", frames=1)
        self.assertEqual(self.admitted(3, EF), [True, True, False])
        self.meter("class_cap", "voice", frames=2)
        self.assertEqual(self.admitted(3, EF), [True, True, False])
        self.assertEqual(self.counts("voice").cap_drops, (2, 200))


class AllowanceOverrulesTheWeight(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=10_000, drop_weight=1, gate=0, loss_allowance=0.2)
        self.assertIn(self.admitted(20, EF).count(False), (2, 3, 4))


class EachPipeHasItsOwnLevelMetersAndCounts(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=10_000, drop_weight=1, gate=0)
        self.meter("class_reserve", "bulk", frames=3)
        self.meter("class_reserve", "bulk", frames=2, pipe=1)
        self.assertEqual(self.admitted(4), [True, True, True, False])
        self.assertEqual(self.admitted(3, pipe=1), [True, True, False])
        self.assertEqual([self.pipe(pipe).virtual_backlog for pipe in (0, 1, 2)], [300, 200, 0])
        self.assertEqual([self.pipe(pipe).offered_bytes[:2] for pipe in (0, 1)], [[0, 400], [0, 300]])


class WhatWaitsElsewhereCountsTowardsTheLimit(VirtualQueueTest):
    def runTest(self):
        self.treat("bulk", limit=250)
        self.pace(0, elsewhere=200)
        self.pace(1, elsewhere=-100)
        self.assertEqual(self.admitted(2), [True, False])
        self.assertEqual(self.admitted(5, pipe=1), [True, True, True, True, False])


class BoundsPassTheLimitAndLeaveTheLevel(VirtualQueueTest):
    def runTest(self):
        self.treat("voice", limit=50, reserve=PASSES_ALWAYS)
        self.treat("bulk", limit=50, reserve=PASSES_WITHIN_RESERVE)
        self.meter("class_reserve", "bulk", frames=2)
        self.assertEqual(self.admitted(3, EF), [True] * 3)
        self.assertEqual(self.admitted(3), [True, True, False])
        self.assertEqual(self.pipe(0).virtual_backlog, 100)
