from pathlib import Path

from scapy.layers.inet import UDP

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4


def packet(dscp=0, src="10.0.0.2", transport=UDP, dport=9):
    return ether() / ipv4(dscp, src=src) / transport(sport=40000, dport=dport)


class PolicyFollowsTheSpecification(SwitchTest):
    policy = Path(__file__).with_name("policy.yaml").read_text(encoding="utf-8-sig")

    def runTest(self):
        self.assert_class(packet(EF, src="10.0.0.1"), "voice")
        self.assert_class(packet(), "rest")
        # Add what would catch a wrong policy: each line of the specification, and the queues.
