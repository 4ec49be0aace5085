"""A port has sixteen classes, each with its own queue and registers."""

from harness.base import SwitchTest, read_policy
from harness.packets import udp


def numbered(count):
    """Class cN takes DSCP N."""
    rest = "".join(f"  c{n}: {{match: {{dscp: {n}}}}}\n" for n in range(1, count))
    return "classes:\n  c0: {default: true}\n" + rest


class SixteenClassesHaveSixteenQueuesAndTheirOwnCounts(SwitchTest):
    policy = numbered(16)

    def runTest(self):
        waiting = [self.offer(udp(n, size=100 + n)) for n in range(16)]
        self.assertEqual([queued.queue for queued in waiting], list(range(16)))
        self.assert_class(udp(9, to=4), "c9", to=4)
        self.assertEqual(self.backlog(), (16, 1720))
        for n, queued in enumerate(waiting):
            self.assert_frame(self.release(queued), udp(n, size=100 + n))
        self.assertEqual([self.counts(f"c{n}").sent for n in range(16)], [(1, 100 + n) for n in range(16)])
        self.assertEqual([self.counts(f"c{n}", 4).sent.packets for n in (1, 8, 9)], [0, 0, 1])
        self.assertEqual([self.backlog(3), self.backlog(4)], [(0, 0), (0, 0)])


class TreatmentOfALateClassTouchesNoOther(SwitchTest):
    policy = numbered(16)

    def runTest(self):
        self.treat("c15", cap_bytes=100)
        self.assertIsNotNone(self.offer(udp(7)))
        self.assertEqual([self.offer(udp(n)) is not None for n in (15, 15, 7)], [True, False, True])


class ReloadFromEightClassesToTwelveKeepsWhatWaits(SwitchTest):
    policy = numbered(8)

    def runTest(self):
        waiting = [self.offer(udp(n)) for n in (7, 11)]
        self.target.apply(self.steering.change_policy(read_policy(numbered(12))))
        self.classes = self.steering.policy.names
        waiting.append(self.offer(udp(11)))
        self.assertEqual([queued.queue for queued in waiting], [7, 0, 11])
        for queued in waiting:
            self.release(queued)
        self.assertEqual([self.counts(name).sent.packets for name in ("c7", "c0", "c11")], [1, 1, 1])
        self.assertEqual(self.backlog(), (0, 0))
