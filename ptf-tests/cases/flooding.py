"""A frame for an unknown or a group address goes to every other port, through each managed port's queue."""

from scapy.layers.inet import UDP

from harness.base import SwitchTest
from harness.packets import BROADCAST, EF, ether, ipv4, udp


class CopiesQueueLikeAnyPacket(SwitchTest):
    def runTest(self):
        for address in (BROADCAST, "01:00:5e:00:00:01", "02:00:00:00:00:99"):
            packet = ether(dst=address) / ipv4(EF) / UDP()
            self.send(packet, port=1)
            self.assert_frame(self.receive(2), packet)
            for to in (3, 4):
                self.assert_frame(self.release(self.queued(to)), packet)
        self.assertEqual([self.counts("voice", to).sent for to in (3, 4)], [(3, 3 * len(packet))] * 2)


class CopyIsStampedWithTheTimeOfItsArrival(SwitchTest):
    def runTest(self):
        before_us = self.snapshot().switch.time_us
        self.send(ether(dst=BROADCAST) / ipv4() / UDP(), port=1)
        self.receive(2)
        for queued in (self.queued(3), self.queued(4)):
            self.assertIn(queued.arrival_us, range(before_us, self.snapshot().switch.time_us + 1))


class CopyIsClassifiedByItsOwnIngressPort(SwitchTest):
    policy = """
        classes:
          from_four: {match: {port: 4}}
          rest: {default: true}
    """

    def runTest(self):
        packet = ether(dst=BROADCAST) / ipv4() / UDP()
        self.send(packet, port=4)
        for frame in (self.receive(1), self.receive(2), self.release(self.queued(3))):
            self.assert_frame(frame, packet)
        self.assertEqual(self.counts("from_four").sent.packets, 1)


class FrameIsNotSentBackWhereItCameFrom(SwitchTest):
    def runTest(self):
        self.send(udp(to=2), port=2)
        self.wait_until(lambda: self.target.read_counter("filtered", 0)[0] == 1, "it was counted")
