from pathlib import Path

from scapy.layers.inet import TCP, UDP

from harness.base import SwitchTest
from harness.packets import AF41, EF, ether, ipv4


def packet(dscp=0, src="10.0.0.2", transport=UDP, dport=9):
    return ether() / ipv4(dscp, src=src) / transport(sport=40000, dport=dport)


class PolicyFollowsTheSpecification(SwitchTest):
    policy = Path(__file__).with_name("policy.yaml").read_text(encoding="utf-8-sig")

    def runTest(self):
        self.assert_class(packet(EF, src="10.0.0.1"), "voice")
        self.assert_class(packet(EF), "rest")
        self.assert_class(packet(src="10.0.0.1"), "rest")

        self.assert_class(packet(dport=5060), "voice")
        self.assert_class(packet(dport=5060, transport=TCP), "rest")

        for dport, name in {8729: "rest", 8730: "backup", 8739: "backup", 8740: "rest"}.items():
            self.assert_class(packet(dport=dport), name)
        self.assert_class(packet(AF41, dport=8735), "backup")

        for dscp, name in {34: "video", 35: "rest", 36: "video", 38: "video"}.items():
            self.assert_class(packet(dscp), name)

        one_of_each = [packet(dport=5060), packet(dport=8730), packet(AF41), packet()]
        self.assertEqual(len({self.offer(each).queue for each in one_of_each}), 4)
