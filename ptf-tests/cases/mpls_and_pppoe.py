"""IP behind labels or PPPoE is classified, marked and followed like any other, and the wrapping stays."""

from scapy.contrib.mpls import MPLS
from scapy.layers.inet import TCP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import ICMPv6ND_NS
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from scapy.layers.ppp import PPP_LCP_Echo, PPPoE
from scapy.packet import Raw

from harness.base import SwitchTest
from harness.flows import FlowTest
from harness.packets import CE, CS1, ECT0, EF, ether, ipv4, ipv6, padded
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE


def labelled(packet, depth=1, exp=0, link=None):
    """`exp` is the top label's, and those below have another."""
    frame = link or ether()
    for number in range(depth):
        frame = frame / MPLS(label=100 + number, cos=7 - exp if number else exp, s=int(number == depth - 1))
    return frame / bytes(packet)


def in_session(packet, protocol=None, link=None):
    protocol = protocol or {4: 0x21, 6: 0x57}[packet.version]
    return (link or ether()) / PPPoE(sessionid=1) / Raw(protocol.to_bytes(2) + bytes(packet))


WRAPPINGS = (
    labelled,
    lambda packet: labelled(packet, 4, link=ether() / Dot1Q(vlan=5)),
    in_session,
    lambda packet: in_session(packet, link=ether() / Dot1AD(vlan=5) / Dot1Q(vlan=7)),
)


class IpFieldsAreRead(SwitchTest):
    policy = """
        classes:
          voice: {match: {dscp: ef}}
          sip: {match: {dport: 5060, dst: [10.0.0.3, "fd00::3"]}}
          bulk: {default: true}
    """

    def runTest(self):
        for wrap in WRAPPINGS:
            for ip in (ipv4, ipv6):
                self.assert_class(wrap(ip(EF) / UDP()), "voice")
                self.assert_class(wrap(ip() / TCP(dport=5060)), "sip")
                self.assert_class(wrap(ip() / UDP(dport=5061)), "bulk")
        self.assert_class(labelled(ipv4(options=[IPOption_Router_Alert()]) / UDP(dport=5060)), "sip")


class TopLabelGivesExp(SwitchTest):
    policy = """
        classes:
          gold: {match: {exp: [0, 5]}}
          bulk: {default: true}
    """

    def runTest(self):
        for depth in (1, 2, 5):
            for exp, name in {0: "gold", 2: "bulk", 5: "gold"}.items():
                self.assert_class(labelled(ipv4() / UDP(), depth, exp), name)
        self.assert_class(labelled(bytes(60), exp=5), "gold")
        self.assert_class(ether() / ipv4() / UDP(), "bulk")  # it has no label, not class 0


class WhatCannotBeReadIsForwarded(SwitchTest):
    def runTest(self):
        voice = ipv4(EF) / UDP()
        self.assert_class(labelled(voice, 5), "bulk")
        self.assert_class(labelled(bytes(4) + bytes(ether() / voice)), "bulk")  # a control word
        self.assert_class(labelled(ipv4(EF, ihl=4) / UDP()), "bulk")
        self.assert_class(in_session(voice, protocol=0xFD), "bulk")  # compressed


class CutFramesAreForwarded(SwitchTest):
    def runTest(self):
        for frame in (bytes(labelled(ipv4(EF) / UDP(), 2)), bytes(in_session(ipv4(EF) / UDP()))):
            for length, name in {
                14: "bulk",
                17: "bulk",
                22: "bulk",
                41: "bulk",
                42: "voice",
                45: "voice",
            }.items():
                self.assert_class(frame[:length], name)


class RewritesAndMarksReachIp(SwitchTest):
    policy = """
        classes:
          demoted: {match: {dscp: ef}, set_dscp: cs1}
          bulk: {default: true}
    """

    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=0, mark_ecn=True)
        for wrap in WRAPPINGS:
            for ip in (ipv4, ipv6):
                self.assert_frame(self.forward(wrap(ip(EF) / UDP())), wrap(ip(CS1) / UDP()))
                self.assert_frame(self.forward(wrap(ip(0, ECT0) / TCP())), wrap(ip(0, CE) / TCP()))


class PseudowireThatLooksLikeIpIsNotChanged(SwitchTest):
    policy = "classes: {bulk: {default: true, set_dscp: cs1}}"

    def runTest(self):
        frames = [
            labelled(
                padded(Ether(dst=f"{first}:22:33:44:55:66", src="02:00:00:00:00:09") / ipv4() / UDP(), 200)
            )
            for first in ("48", "60")
        ]
        for frame in frames:
            self.assert_class(frame, "bulk")
        self.treat("bulk", drop_weight=1, gate=0, mark_ecn=True)
        for frame in frames:
            self.assertIsNone(self.forward(frame))  # its address has ECT(0) where IP has


class NeighboursAndLcpPassAFullBuffer(SwitchTest):
    def runTest(self):
        self.treat("bulk", limit=0)
        discovery = ipv6(hlim=255) / ICMPv6ND_NS()
        for frame in (
            labelled(discovery),
            in_session(discovery),
            in_session(PPP_LCP_Echo(), protocol=0xC021),
        ):
            queued = self.offer(frame)
            self.assertEqual(queued.queue, NEIGHBOUR_QUEUE)
            self.assert_frame(self.release(queued), frame)


class FlowsAreFollowed(FlowTest):
    def runTest(self):
        def segment(sport, ecn=ECT0):
            return padded(ipv4(0, ecn) / TCP(sport=sport, dport=80, flags="A"), 100)

        cell = self.track(1)
        for sport, wrap in enumerate((labelled, in_session), 2):
            self.arm(cell)
            self.assert_frame(self.forward(wrap(segment(1))), wrap(segment(1, CE)))
            self.assertEqual(self.reported(wrap(padded(segment(sport), 1200))), [sport])
