"""What IPv6 hosts say unasked is forwarded like any frame, and the test's own interfaces say none of it."""

from pathlib import Path

from scapy.layers.inet6 import ICMPv6MLReport2, ICMPv6ND_RS, IPv6ExtHdrHopByHop, RouterAlert

from harness.base import SwitchTest
from harness.packets import ether, ipv6


class ReportsAndSolicitationsAreFlooded(SwitchTest):
    def runTest(self):
        alert = IPv6ExtHdrHopByHop(options=[RouterAlert()])
        report = ether(dst="33:33:00:00:00:16") / ipv6(dst="ff02::16", hlim=1) / alert / ICMPv6MLReport2()
        solicitation = ether(dst="33:33:00:00:00:02") / ipv6(dst="ff02::2", hlim=255) / ICMPv6ND_RS()
        for packet in (report, solicitation):
            self.send(packet)
            for frame in (self.receive(2), self.release(self.queued(3)), self.release(self.queued(4))):
                self.assert_frame(frame, packet)
        self.assertEqual(self.counts("bulk").sent, (1, len(report)))  # a solicitation is protected


class NoInterfaceHasAnAddressToAnnounce(SwitchTest):
    def runTest(self):
        addresses = Path("/proc/net/if_inet6")
        speakers = (
            {line.split()[-1] for line in addresses.read_text().splitlines()} if addresses.exists() else set()
        )
        ours = {port.interface_name for port in self.dataplane.ports.values()}
        self.assertEqual(speakers & (ours | {name.replace("test", "switch") for name in ours}), set())
        self.assertEqual(self.snapshot().switch.unstamped, 0)
