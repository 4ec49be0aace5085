"""Only a loop port may carry a stamp, and only the CPU port a probe."""

from scapy.layers.l2 import Dot1Q

from harness.base import SwitchTest
from harness.packets import EF, ether, udp
from harness.ports import LOOP_IN
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.probes import register_write, snapshot_probe
from p4qos._pipeline.wire import ETHERTYPE_STAMP


class StampFromAHost(SwitchTest):
    def runTest(self):
        genuine = self.offer(udp(EF))
        before = self.snapshot().classes
        for port in (1, 3):
            self.assert_refused(genuine.stamped, "forged_stamps", port)
        self.assertEqual((self.snapshot().classes, self.backlog()), (before, (1, 100)))
        self.assert_frame(self.release(genuine), udp(EF))


class StampInsideAFrameIsPayload(SwitchTest):
    def runTest(self):
        genuine = self.offer(udp(EF))
        self.assert_class(ether() / Dot1Q(type=ETHERTYPE_STAMP) / genuine.stamped, "bulk")
        self.assertEqual(self.counts("voice").backlog, (1, 100))


class ProbeFromAHost(SwitchTest):
    def runTest(self):
        before = self.snapshot().classes
        for probe in (snapshot_probe(0, 8, 0), register_write(RegisterWrite("arrivals", 0, 12345))):
            self.assert_refused(probe.ljust(60, b"\0"), "forged_probes")
        self.assertEqual(self.snapshot().classes, before)


class LoopPortTakesNothingButStamps(SwitchTest):
    def runTest(self):
        self.release(self.offer(udp()))
        self.assert_refused(udp(), "unstamped", LOOP_IN)
        self.assert_refused(snapshot_probe(0, 8, 0).ljust(60, b"\0"), "forged_probes", LOOP_IN)
