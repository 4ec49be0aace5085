"""IPv4 options are kept, and the ports are found behind them."""

from scapy.layers.inet import TCP, UDP, IPOption, IPOption_NOP

from harness.base import SwitchTest
from harness.packets import ether, ipv4


class PortsBehindOptions(SwitchTest):
    policy = """
        classes:
          sip: {match: {dport: 5060}}
          bulk: {default: true}
    """

    def runTest(self):
        for ihl in (5, 6, 15):
            header = ether() / ipv4(options=[IPOption_NOP()] * 4 * (ihl - 5))
            self.assert_class(header / UDP(dport=5060), "sip")
            self.assert_class(header / TCP(dport=5060), "sip")
            self.assert_class(header / UDP(sport=5060, dport=9), "bulk")

        looks_like_ports = IPOption(b"\x88\x04" + (5060).to_bytes(2))
        self.assert_class(ether() / ipv4(options=[looks_like_ports]) / UDP(dport=9), "bulk")
