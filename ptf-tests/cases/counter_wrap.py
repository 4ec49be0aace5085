"""Counters and the clock wrap, and neither the switch nor the controller's reading of it goes wrong."""

from harness.base import TIMEOUT_S, SwitchTest
from harness.packets import EF, udp
from p4qos._control.commands import Commands
from p4qos._control.steering import Steering
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.probes import histogram_probe

# One packet and 150 bytes short of a wrap, in each half of a tally.
ALMOST = (2**32 - 150) << 32 | (2**32 - 1)


def preset(test, **values):
    """Sets cell 0 of each register, which belongs to the first class of port 3."""
    test.target.apply(Commands(registers=[RegisterWrite(name, 0, value) for name, value in values.items()]))


class SampleIsRightAcrossAWrap(SwitchTest):
    def runTest(self):
        preset(self, arrivals=ALMOST, departures=ALMOST, departed=ALMOST, delay_sum_us=2**64 - 1)
        samples = {}
        listener = lambda port, sample, decision: samples.update({port: sample})  # noqa: E731
        steering = Steering(self.steering.policy, self.steering.layout, listener=listener)

        def step():
            for probe in steering.probes():
                steering.on_report(self.target.exchange(probe, TIMEOUT_S), 0.0)

        step()
        waiting = [self.offer(udp(EF, size=100)) for _ in range(3)]
        for queued in waiting[:2]:
            self.release(queued.aged(100))
        step()
        sample = samples["s1:3"]
        self.assertEqual((sample.offered_packets[0], sample.offered_bytes[0]), (3, 300))
        self.assertEqual(
            (sample.sent_packets[0], sample.sent_bytes[0], sample.dropped_packets[0]), (2, 200, 0)
        )
        self.assertEqual((sample.backlog_packets[0], sample.backlog_bytes[0]), (1, 100))
        self.assertAlmostEqual(sample.delay_sum_s[0], 200, delta=20)


class CapHoldsAcrossAWrap(SwitchTest):
    def runTest(self):
        preset(self, arrivals=ALMOST, departed=ALMOST)
        self.treat("voice", cap_bytes=300)
        waiting = [self.offer(udp(EF, size=100)) for _ in range(4)]
        self.assertEqual([queued is not None for queued in waiting], [True, True, True, False])
        for queued in waiting[:3]:
            self.release(queued)
        self.assertEqual(self.backlog(), (0, 0))


class ClockWrapsWhileAPacketWaits(SwitchTest):
    def runTest(self):
        queued = self.offer(udp(EF))
        age_s = queued.arrival_us / 1e6 + 2  # from two seconds before the clock's zero
        self.release(queued.aged(age_s))
        self.assertAlmostEqual(self.counts("voice").delay_sum_us / 1e6, age_s, delta=TIMEOUT_S)
        self.assertEqual(self.probe(histogram_probe(0)).packets[-1], 1)
