"""One probe reads all of a port's registers at one instant."""

from harness.base import SwitchTest
from harness.packets import EF, udp
from harness.ports import LOOP_IN
from harness.reports import Tally, class_counts
from p4qos._pipeline.probes import snapshot_probe


class OfferedIsSentPlusDroppedPlusQueued(SwitchTest):
    def runTest(self):
        self.treat("voice", cap_bytes=400)
        sizes = [60, 100, 300, 700]
        waiting = [self.offer(udp(EF, size=size)) for size in sizes]
        self.release(waiting[0])
        counts = self.counts("voice")
        self.assertEqual((counts.sent, counts.backlog, counts.cap_drops), ((1, 60), (2, 400), (1, 700)))
        self.assertEqual((counts.admitted, counts.departed), ((3, 460), (1, 60)))
        self.assertEqual(set(self.snapshot().slot(1).values()), {0})


class SnapshotIsConsistentUnderTraffic(SwitchTest):
    def runTest(self):
        burst = [bytes(udp(EF, size=100)), bytes(udp(size=200))] * 10
        waiting = []
        for _ in range(10):
            for frame, queued in zip(burst, waiting or [None] * len(burst), strict=True):
                self.send(frame)
                if queued:
                    self.send(queued.stamped, LOOP_IN)
            snapshot = self.snapshot()  # while the switch is still busy with the burst
            voice, bulk = class_counts(snapshot, 0), class_counts(snapshot, 1)
            queued_bytes = sum(each.admitted.bytes - each.sent.bytes for each in (voice, bulk))
            self.assertEqual(Tally.of(snapshot.switch.port_backlog).bytes, queued_bytes)
            self.assertIn(voice.admitted.packets - bulk.admitted.packets, (0, 1))
            for _ in waiting:
                self.receive(3)
            waiting = [self.queued() for _ in burst]


class ProbeNamesItsReportAndIsCounted(SwitchTest):
    def runTest(self):
        reports = [self.probe(snapshot_probe(1, slots, 2**64 - 1)) for slots in (0, 8)]
        self.assertEqual({(report.row, report.serial) for report in reports}, {(1, 2**64 - 1)})
        self.assertLess(reports[0].switch.time_us, reports[1].switch.time_us)
        self.assertEqual(set(reports[1].slot(7).values()), {0})
        self.assertEqual(self.target.read_counter("snapshots", 0)[0], 2)
