"""The IP fields are the outer packet's, `inner` tests the other, and only the outer one changes."""

import struct

from scapy.layers.inet import TCP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrFragment
from scapy.layers.l2 import GRE, Dot1Q
from scapy.layers.vxlan import VXLAN

from harness.base import SwitchTest
from harness.packets import CE, CS1, ECT0, EF, ether, ipv4, ipv6


def vxlan(packet, vni=1, link=None):
    return UDP(sport=50000, dport=4789) / VXLAN(flags=8, vni=vni) / (link or ether()) / packet


def gtpu(packet, teid=1, flags=0, options=b"", message=255):
    payload = options + bytes(packet)
    return UDP(sport=2152, dport=2152) / (
        struct.pack("!BBHI", 0x30 | flags, message, len(payload), teid) + payload
    )


TUNNELS = (
    vxlan,
    lambda packet: vxlan(packet, link=ether() / Dot1Q(vlan=5)),
    gtpu,
    lambda packet: gtpu(packet, flags=2, options=bytes.fromhex("00070085")),  # without E, no type counts
    lambda packet: gtpu(packet, flags=4, options=bytes.fromhex("00000040 01086885 0210090000000000")),
    lambda packet: GRE() / packet,
    lambda packet: GRE(chksum_present=1, key_present=1, seqnum_present=1, key=9) / packet,
    lambda packet: GRE(key_present=1, proto=0x6558) / ether() / packet,
    lambda packet: packet,
)


class InnerAndOuterAreApart(SwitchTest):
    policy = """
        classes:
          outer: {match: [{dscp: ef}, {dport: 5060}]}
          inner: {match: {inner: {dscp: ef, dport: 5060, src: [10.0.0.1, "fd00::1"]}}}
          rest: {default: true}
    """

    def runTest(self):
        for tunnel in TUNNELS:
            for outer, inner in ((ipv4, ipv6), (ipv6, ipv4)):
                self.assert_class(ether() / outer() / tunnel(inner(EF) / UDP(dport=5060)), "inner")
                self.assert_class(ether() / outer() / tunnel(inner(0) / TCP(dport=5060)), "rest")
            self.assert_class(ether() / ipv4(EF) / tunnel(ipv4() / UDP()), "outer")


class Identifiers(SwitchTest):
    policy = """
        classes:
          tenant: {match: {vni: [0, 5000-5009]}}
          bearer: {match: {teid: [0, 0xffffffff]}}
          rest: {default: true}
    """

    def runTest(self):
        packet = ipv4() / UDP()
        for vni, name in {0: "tenant", 4999: "rest", 5000: "tenant", 5009: "tenant", 5010: "rest"}.items():
            self.assert_class(ether() / ipv4() / vxlan(packet, vni), name)
        for teid, name in {0: "bearer", 5000: "rest", 0xFFFFFFFF: "bearer"}.items():
            self.assert_class(ether() / ipv6() / gtpu(packet, teid), name)
        self.assert_class(ether() / ipv4() / gtpu(b"", 0, flags=2, options=bytes(4), message=1), "bearer")
        self.assert_class(ether() / packet, "rest")  # it has no identifier, not identifier 0


class OptionsFragmentsAndCuts(SwitchTest):
    policy = """
        classes:
          sip: {match: {inner: {dport: 5060}}}
          udp: {match: {inner: {proto: udp}}}
          rest: {default: true}
    """

    def runTest(self):
        call = UDP(dport=5060)
        for inner, name in [
            (ipv4(options=[IPOption_Router_Alert()]) / call, "sip"),
            (ipv4(flags="MF") / call, "sip"),
            (ipv4(frag=100, proto=17) / call, "udp"),
            (ipv6() / IPv6ExtHdrDestOpt() / IPv6ExtHdrFragment(m=1) / call, "sip"),
            (ipv6() / IPv6ExtHdrFragment(offset=100) / call, "udp"),
            (ipv4(ihl=4) / call, "rest"),
        ]:
            self.assert_class(ether() / ipv4() / GRE() / inner, name)
        self.assert_class(ether() / ipv4(frag=100, proto=47) / GRE() / ipv4() / call, "rest")
        frame = bytes(ether() / ipv4() / GRE(key_present=1) / ipv4() / call)
        for length, name in {34: "rest", 37: "rest", 41: "rest", 61: "rest", 65: "udp", 66: "sip"}.items():
            self.assert_class(frame[:length], name)


class OnlyTheOuterHeaderChanges(SwitchTest):
    policy = """
        classes:
          demoted: {match: {inner: {dscp: ef}}, set_dscp: cs1}
          bulk: {default: true}
    """

    def runTest(self):
        self.treat("bulk", drop_weight=1, gate=0, mark_ecn=True)
        for number, tunnel in enumerate(TUNNELS):
            outer = (ipv4, ipv6)[number % 2]
            voice, data = tunnel(ipv4(EF) / UDP()), tunnel(ipv4(0, ECT0) / TCP())
            self.assert_frame(self.forward(ether() / outer(EF) / voice), ether() / outer(CS1) / voice)
            self.assert_frame(self.forward(ether() / outer(0, ECT0) / data), ether() / outer(0, CE) / data)
            self.assertIsNone(self.forward(ether() / outer() / data))  # the tunnel would lose the mark
