"""A user's PTF cases, which call every method of `SwitchTest` that the manual lists."""

from scapy.layers.inet import UDP

from harness.base import SwitchTest
from harness.packets import ECT0, EF, ether, ipv4, udp

POLICY = """
    classes:
      dns: {match: {proto: udp, dport: 53}}
      rest: {default: true}
"""


class DnsHasAShortQueue(SwitchTest):
    policy = POLICY

    def runTest(self):
        query = ether() / ipv4() / UDP(dport=53)
        self.assert_class(query, "dns")
        self.assert_class(udp(EF), "rest")

        self.treat("dns", cap_bytes=len(query))
        waiting = self.offer(query)
        self.assertIsNone(self.offer(query))
        self.assertEqual(self.backlog(), (1, len(query)))
        self.assert_frame(self.release(waiting), query)
        self.assertEqual(self.counts("dns").cap_drops.packets, 1)


class EveryRegisterCanBeRead(SwitchTest):
    policy = POLICY

    def runTest(self):
        self.steer()
        self.treat("rest", drop_weight=0, gate=50, reserve=0, limit=100, loss_allowance=1, mark_ecn=True)
        self.treat("rest", deadline_s=30, queue=1)
        self.assert_frame(self.forward(udp(ecn=ECT0), port=2), udp(ecn=ECT0))
        late = self.offer(udp())
        self.assertEqual(late.queue, 1)
        self.assertTrue(late.frame and late.stamped)
        self.assertIsNone(self.release(late.aged(60)))

        counts = self.counts("rest")
        expected = {"admitted": 2, "sent": 1, "deadline_drops": 1, "departed": 2, "backlog": 0, "marked": 0}
        for name, packets in (expected | {"weight_drops": 0, "cap_drops": 0, "overflow_drops": 0}).items():
            self.assertEqual(getattr(counts, name), (packets, packets * 100), name)
        self.assertGreater(counts.delay_sum_us, counts.delay_max_us)
        self.assert_refused(late.stamped, "forged_stamps")


class FramesCanBeMovedOneByOne(SwitchTest):
    def runTest(self):
        self.send(udp(to=2), 1)
        self.assert_frame(self.receive(2), udp(to=2))
        self.send(udp(), 1)
        self.assert_frame(self.release(self.queued()), udp())
        self.wait_until(lambda: self.snapshot() and self.dataplane, "the switch answers")
