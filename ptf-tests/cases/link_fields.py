"""The fields outside IP select their packets, and so do the ECN bits."""

from scapy.layers.inet import UDP
from scapy.layers.l2 import Dot1AD, Dot1Q

from harness.base import SwitchTest, read_policy
from harness.packets import CE, ECT0, ECT1, EF, NOT_ECT, ether, ipv4, ipv6, mac, padded, udp, udp6


class EcnAndPriority(SwitchTest):
    policy = """
        classes:
          l4s: {match: {ecn: [ect1, ce]}}
          classic: {match: {ecn: not-ect, dscp: ef}}
          tagged: {match: {pcp: [0, 5-6]}}
          rest: {default: true}
    """

    def runTest(self):
        for build in (udp, udp6):
            for ecn, name in {NOT_ECT: "classic", ECT1: "l4s", ECT0: "rest", CE: "l4s"}.items():
                self.assert_class(build(EF, ecn), name)
        datagram = ipv4() / UDP()
        for pcp, name in {0: "tagged", 4: "rest", 5: "tagged", 6: "tagged", 7: "rest"}.items():
            self.assert_class(ether() / Dot1Q(vlan=9, prio=pcp) / datagram, name)
        self.assert_class(ether() / Dot1AD(prio=4) / Dot1Q(prio=5) / datagram, "rest")  # the outer one counts
        self.assert_class(udp(), "rest")  # it has no priority, not priority 0


class StationsAndType(SwitchTest):
    policy = f"""
        classes:
          phones: {{match: {{smac: "00:1b:54:00:00:00/24"}}}}
          timing: {{match: {{ethertype: ptp}}}}
          six: {{match: {{ethertype: ipv6, dmac: "{mac(3)}"}}}}
          rest: {{default: true}}
    """

    def runTest(self):
        self.assert_class(ether(src="00:1b:54:ff:ff:ff") / ipv4() / UDP(), "phones")
        self.assert_class(ether(src="00:1b:55:00:00:00") / ipv4() / UDP(), "rest")
        self.assert_class(padded(ether(type=0x88F7), 60), "timing")
        self.assert_class(padded(ether() / Dot1AD() / Dot1Q(type=0x88F7), 60), "timing")
        self.assert_class(ether() / Dot1Q() / ipv6() / UDP(), "six")
        self.assert_class(udp6(to=4), "rest", to=4)


class Length(SwitchTest):
    policy = """
        classes:
          small: {match: {length: 0-200B}}
          full: {match: {length: 1514}}
          rest: {default: true}
    """

    def runTest(self):
        for size, name in {64: "small", 200: "small", 201: "rest", 1513: "rest", 1514: "full"}.items():
            self.assert_class(udp(size=size), name)
            self.assert_class(udp6(size=size), name)


class ReloadBetweenTheSmallTablesAndTheWide(SwitchTest):
    def runTest(self):
        wide = "classes: {voice: {match: {ecn: ect1}}, bulk: {default: true}}"
        for policy, names in ((wide, ("bulk", "voice")), (self.policy, ("voice", "bulk"))):
            self.target.apply(self.steering.change_policy(read_policy(policy)))
            for packet, name in zip((udp(EF), udp6(0, ECT1)), names, strict=True):
                self.assert_class(packet, name)
