"""A meter drops or moves what is beyond a class's ceiling. At 1 kbit/s no bucket refills within a case."""

from harness.base import SwitchTest
from harness.packets import EF, udp

AF11, AF13, AF21 = 10, 14, 18


class Metered(SwitchTest):
    policy = """
        service: guarantees
        classes:
          voice: {match: {dscp: ef}, max_delay: 60s, max_rate: 1kbit, burst: 3100B}
          gold: {match: {dscp: af21}, max_rate: 1kbit, burst: 3100B, exceed: bulk}
          video:
            match: {dscp: [af11, af13]}
            precedences: {af11: 100%, af13: 50%}
            max_delay: 60s
            max_rate: 1kbit
            burst: 6200B
          bulk: {default: true, set_dscp: cs1}
    """

    def admitted(self, *dscps):
        return [self.offer(udp(dscp, size=1500)) is not None for dscp in dscps]


class ExcessIsDroppedAndCountedApart(Metered):
    def runTest(self):
        self.assertEqual(self.admitted(EF, EF, EF, EF, 0), [True, True, False, False, True])
        counts = self.counts("voice")
        self.assertEqual((counts.policed_drops, counts.cap_drops), ((2, 3000), (0, 0)))
        self.assertIsNotNone(self.offer(udp(EF, size=100)))


class ExcessTakesTheQueueAndTheDscpOfAnotherClass(Metered):
    def runTest(self):
        frame = udp(AF21, size=1500)
        waiting = [self.offer(frame) for _ in range(3)]
        self.assertEqual([queued.queue for queued in waiting], [1, 1, 3])
        self.assertEqual([self.counts(name).admitted.packets for name in ("gold", "bulk")], [2, 1])
        self.assert_frame(self.release(waiting[0]), frame)
        self.assert_frame(self.release(waiting[2]), udp(8, size=1500))


class WorsePrecedenceLeavesHalfOfTheBucket(Metered):
    def runTest(self):
        self.assertEqual(self.admitted(AF13, AF13, AF13), [True, True, False])
        self.assertEqual(self.admitted(AF11, AF11, AF11), [True, True, False])


class BucketCountsWhatTheLinkCharges(Metered):
    policy = (
        Metered.policy
        + """
        link: {rate: 20Mbit, buffer: 100 packets, min_frame: 1000B}
    """
    )

    def runTest(self):
        offered = [self.offer(udp(EF, size=100)) for _ in range(4)]
        self.assertEqual([queued is not None for queued in offered], [True, True, True, False])
