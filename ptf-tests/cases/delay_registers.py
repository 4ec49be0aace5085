"""The sum, the maximum and the histogram of the time between the two passes."""

from bisect import bisect_right

from harness.base import SwitchTest
from harness.packets import EF, udp
from harness.ports import LOOP_IN
from p4qos._pipeline.probes import histogram_probe
from p4qos._pipeline.wire import DELAY_BIN_EDGES_S


class DelayIsTheTimeHeld(SwitchTest):
    def runTest(self):
        queued = self.offer(udp(EF))
        self.wait_until(
            lambda: self.snapshot().switch.time_us > queued.arrival_us + 20_000, "20 ms had passed"
        )
        self.release(queued)
        at_most_us = self.snapshot().switch.time_us - queued.arrival_us
        self.assertIn(self.counts("voice").delay_sum_us, range(20_000, at_most_us + 1))
        self.assertEqual(self.counts("bulk").delay_sum_us, 0)


class MaximumIsSinceTheLastSnapshot(SwitchTest):
    def runTest(self):
        for queued in [self.offer(udp()).aged(seconds) for seconds in (100, 300, 200)]:
            self.send(queued.stamped, LOOP_IN)  # `release` would take snapshots
            self.receive(3)
        counts = self.counts("bulk")
        self.assertAlmostEqual(counts.delay_max_us / 1e6, 300, delta=10)
        self.assertAlmostEqual(counts.delay_sum_us / 1e6, 600, delta=30)
        self.assertEqual(self.counts("bulk").delay_max_us, 0)


class HistogramHasEachDelayInItsBin(SwitchTest):
    def runTest(self):
        expected, sum_us = [0] * 16, 0
        for edge_s in (0, *DELAY_BIN_EDGES_S):
            self.release(self.offer(udp(EF)).aged(edge_s))
            before_us, sum_us = sum_us, self.counts("voice").delay_sum_us
            expected[bisect_right([round(edge * 1e6) for edge in DELAY_BIN_EDGES_S], sum_us - before_us)] += 1
        self.assertEqual(list(self.probe(histogram_probe(0)).packets), expected)
        self.assertEqual(sum(self.probe(histogram_probe(1)).packets), 0)
