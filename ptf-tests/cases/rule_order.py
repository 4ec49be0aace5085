"""All the fields of one match must hold, any match of a class will do, and the first class wins."""

from scapy.layers.inet import TCP, UDP

from harness.base import SwitchTest, read_policy
from harness.packets import AF41, EF, ether, ipv4, udp


class FirstClassWins(SwitchTest):
    policy = """
        classes:
          calls:
            match: [{dscp: ef, proto: udp}, {dport: 5060}]
          rest: {default: true}
          marked: {match: {dscp: 1-63}}
    """

    def runTest(self):
        self.assert_class(ether() / ipv4(EF) / UDP(), "calls")
        self.assert_class(ether() / ipv4(AF41) / TCP(dport=5060), "calls")
        self.assert_class(ether() / ipv4(EF) / TCP(), "marked")
        self.assert_class(ether() / ipv4() / UDP(), "rest")


class PolicyChangesWhileAPacketWaits(SwitchTest):
    def runTest(self):
        waiting = self.offer(udp(EF))
        changed = read_policy(self.policy.replace("dscp: ef", "dscp: af41"))
        self.target.apply(self.steering.change_policy(changed))
        self.assert_frame(self.release(waiting), udp(EF))
        self.assertEqual(self.counts("voice").sent.packets, 1)
        self.assert_class(udp(EF), "bulk")
        self.assert_class(udp(AF41), "voice")
