"""An armed flow gets CE on its next ECN-capable packet to leave the queue. Timestamps give its rounds."""

from scapy.layers.inet import TCP

from harness.flows import FlowTest, tcp
from harness.packets import CE, ECT0, ECT1, NOT_ECT, ether, ipv4
from p4qos._pipeline.flows import ROUND


class OneMarkForEachCodepointThatTakesOne(FlowTest):
    def runTest(self):
        cells = {version: self.track(1, version) for version in (4, 6)}
        for version, cell in cells.items():
            for ecn in (ECT1, ECT0, CE):
                self.arm(cell)
                self.assert_class(tcp(1, version=version, ecn=NOT_ECT), "bulk")
                self.assert_class(tcp(2, version=version, ecn=ecn), "bulk")
                packet = tcp(1, version=version, ecn=ecn)
                self.assert_frame(self.forward(packet), tcp(1, version=version, ecn=CE))
                self.assert_class(tcp(1, version=version), "bulk")
        self.assertEqual(self.counts("bulk").marked, (6, 600))


class MarkGoesOnTheOldestQueuedPacket(FlowTest):
    def runTest(self):
        cell = self.track(1)
        first, second = self.offer(tcp(1)), self.offer(tcp(1))
        self.arm(cell)
        self.assert_frame(self.release(first), tcp(1, ecn=CE))
        self.assert_frame(self.release(second), tcp(1))


class RoundOpensWhenItsTimestampHasComeBack(FlowTest):
    def opens(self, value, echo):
        digests = self.digests_of(
            tcp(1, options=[("NOP", None), ("NOP", None), ("Timestamp", (value, echo))])
        )
        return any(digest.events & ROUND for digest in digests)

    def answer(self, value, echo):
        options = [("NOP", None), ("NOP", None), ("Timestamp", (value, echo))]
        reply = ether(to=1) / ipv4(src="10.0.0.3", dst="10.0.0.1") / TCP(sport=80, dport=1, options=options)
        self.send(reply, port=2)
        self.assert_frame(self.receive(1), reply)

    def runTest(self):
        self.track(1)
        self.assertTrue(self.opens(100, 5))
        self.answer(10, 99)
        self.idle(0.0042)  # a flow's rounds are reported once in 4096 units of the clock
        self.assertFalse(self.opens(101, 10))
        self.answer(20, 100)
        self.assertFalse(self.opens(102, 19))
        self.assertTrue(self.opens(103, 20))


class CutTcpHeaderIsStillForwarded(FlowTest):
    def runTest(self):
        self.assert_class(bytes(tcp(1, dataofs=8))[:60], "bulk")
