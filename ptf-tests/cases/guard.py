"""What `guarantees` adds to admission: the onset, drops passed down the precedences, and floors kept."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from p4qos._control.commands import Commands
from p4qos._pipeline import tables

AF11, AF13 = 10, 14


class Guarded(SwitchTest):
    policy = """
        service: guarantees
        classes:
          voice: {match: {dscp: ef}}
          data: {match: {dscp: [af11, af13]}, precedences: {af11: 100%, af13: 50%}}
          bulk: {default: true}
    """

    def guard(self, name, precedence=0, deferrals=None, **guarding):
        slot = self.classes.index(name)
        entry = tables.guard(0, slot, tables.Guarding(**guarding), precedence=precedence, deferrals=deferrals)
        self.target.apply(Commands(writes=[entry]))

    def admitted(self, *dscps):
        return [self.offer(udp(dscp)) is not None for dscp in dscps]


class GateWaitsForTheOnsetAndLastsUntilThePortIsEmpty(Guarded):
    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=1)
        self.guard("bulk", onset=3)
        waiting = [self.offer(udp()) for _ in range(4)]
        self.assertEqual([queued is not None for queued in waiting], [True, True, True, False])
        for queued in waiting[:2]:
            self.release(queued)
        self.assertEqual(self.admitted(0), [False])
        self.release(waiting[2])
        self.assertEqual(self.admitted(0, 0, 0), [True] * 3)


class WorsePrecedencePaysForTheBetter(Guarded):
    def runTest(self):
        for precedence, weight, deferrals in ((0, 1, 2), (1, 0, 0)):
            treatment = tables.Treatment(limit=100, queue=1, drop_weight=weight)
            entry = tables.profile(0, 1, treatment, precedence=precedence, precedences=precedence + 1)
            self.target.apply(Commands(writes=[entry]))
            self.guard("data", precedence, deferrals)
        self.assertEqual(self.admitted(AF11, AF11, AF11), [True, True, False])
        self.assertEqual(self.admitted(AF13, AF13, AF13), [False, False, True])
        self.assertEqual(self.counts("data").weight_drops.packets, 3)


class UrgentClassYieldsBeyondItsRateWhileAFloorIsBehind(Guarded):
    def runTest(self):
        self.guard("bulk", own_bps=1e6, own_bytes=1e9)
        self.guard("voice", own_bps=8, own_bytes=150, patience_s=1e-6, congested_patience_s=1e-6)
        owed = self.offer(udp())
        self.assertEqual(self.admitted(EF, EF, EF), [True, True, False])
        self.assertEqual(self.counts("voice").cap_drops.packets, 1)
        self.release(owed)
        self.assertEqual(self.admitted(EF), [True])
