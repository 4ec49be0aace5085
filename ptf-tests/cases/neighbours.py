"""ARP and neighbour discovery get through a full buffer, by a small share that data cannot use."""

from scapy.layers.inet import UDP
from scapy.layers.inet6 import ICMPv6EchoRequest, ICMPv6ND_NA, ICMPv6ND_NS
from scapy.layers.l2 import ARP, Dot1Q

from harness.base import SwitchTest
from harness.packets import ether, ipv6, mac, padded
from harness.reports import Tally
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE

REPLY = ARP(op="is-at", hwsrc=mac(1), psrc="10.0.0.1", hwdst=mac(3), pdst="10.0.0.3")


class NeighboursPassAFullBuffer(SwitchTest):
    def runTest(self):
        self.treat("bulk", limit=0)
        discovery = [ether() / ipv6(hlim=255) / message for message in (ICMPv6ND_NS(), ICMPv6ND_NA())]
        frames = [ether() / REPLY, ether() / Dot1Q(vlan=5) / REPLY, *discovery]
        for frame in frames:
            queued = self.offer(frame)
            self.assertEqual(queued.queue, NEIGHBOUR_QUEUE)
            self.assert_frame(self.release(queued), frame)
        self.assertEqual(Tally.of(self.snapshot().switch.neighbour_frames), (4, sum(map(len, frames))))
        self.assertEqual(self.backlog(), (0, 0))


class LookAlikesWaitInTheirClass(SwitchTest):
    def runTest(self):
        self.assert_class(padded(ether() / REPLY, 1000), "bulk")
        self.assert_class(ether() / ipv6(hlim=254) / ICMPv6ND_NS(), "bulk")  # it has crossed a router
        self.assert_class(ether() / ipv6(hlim=255) / ICMPv6EchoRequest(), "bulk")
        self.assert_class(ether() / ipv6(hlim=255) / UDP(sport=135 << 8), "bulk")


class FloodOfArpGetsOnlyItsShare(SwitchTest):
    policy = SwitchTest.policy + "    link: {rate: 100kbit, buffer: 100 packets}"

    def runTest(self):
        frame = bytes(padded(ether() / REPLY, 128))
        for _ in range(60):
            self.send(frame)
        protected = sum(self.queued().queue == NEIGHBOUR_QUEUE for _ in range(60))
        self.assertIn(protected, range(16, 24))  # a burst of 2 kB, and then 0.5 % of the link
        self.assertEqual(self.counts("bulk").admitted.packets, 60 - protected)
