"""Flows that carry traffic are counted, and a flow over its limit is dropped while the port is congested."""

import time

from scapy.layers.inet import TCP, UDP

from harness.base import SwitchTest
from harness.packets import EF, ether, ipv4, ipv6, padded
from harness.target import Undrained
from harness.virtual_queue import VirtualQueueTest
from p4qos._control.commands import Commands
from p4qos._pipeline import tables
from p4qos._pipeline.wire import FLOW_PERIOD_S

PERIOD_US = round(FLOW_PERIOD_S * 1e6)


def packet(sport, size=1000, dscp=0, ip=ipv4, transport=UDP):
    return padded(ether() / ip(dscp) / transport(sport=sport, dport=9), size)


class RateDelayTest(SwitchTest):
    policy = """
        service: rate-delay
        rate-delay: {delay_class: delay, max_delay: 10s}
        classes:
          delay: {match: {dscp: ef}}
          rate: {default: true}
    """

    def setUp(self):
        super().setUp()
        # Until a period has passed, a cell that was never written looks recent.
        time.sleep(max(PERIOD_US - self.snapshot().switch.time_us, 0) / 1e6)

    def within_a_period(self, attempt):
        """What `attempt` returns for a source port. It is tried again if a period ended meanwhile."""
        if isinstance(self.target, Undrained):  # its clock moves only with the frames
            return attempt(1000)
        for sport in range(1000, 9000, 1000):
            period = self.snapshot().switch.time_us // PERIOD_US
            result = attempt(sport)
            if self.snapshot().switch.time_us // PERIOD_US == period:
                return result
        return self.fail("no attempt fitted into a period")

    def gains_us(self, *packets):
        """What each packet adds to the flow time of D and of R."""
        gains = []
        for each in packets:
            before = [self.counts(name).flow_time_us for name in self.classes]
            self.forward(each)
            gains.append([self.counts(n).flow_time_us - b for n, b in zip(self.classes, before, strict=True)])
        return gains


class FlowCountsOnceItCarriesTraffic(RateDelayTest):
    def runTest(self):
        def three(sport):
            return self.gains_us(*[packet(sport, dscp=EF)] * 3)

        first, second, third = self.within_a_period(three)
        self.assertEqual((first, second), ([0, 0], [PERIOD_US, 0]))
        self.assertTrue(0 < third[0] < PERIOD_US, "a live cell gains only the time since its last packet")

        gains = self.within_a_period(lambda sport: self.gains_us(*[packet(sport, ip=ipv6)] * 2))
        self.assertEqual(gains, [[0, 0], [0, PERIOD_US]])

        before_us = self.counts("rate").flow_time_us
        for sport in range(20, 25):
            self.forward(packet(sport, 1514))
        for _ in range(16):
            self.forward(packet(30, 127, transport=TCP))
        self.assertEqual(self.counts("rate").flow_time_us, before_us, "single packets or acknowledgements")


class EveryFlowCanCountFromItsFirstByte(RateDelayTest):
    def runTest(self):
        self.target.apply(Commands(writes=[tables.flow_rule(0, 1, 1, float("inf"), counts_all=True)]))
        self.assertEqual(self.gains_us(packet(1, 64), packet(2, 64, transport=TCP)), [[0, PERIOD_US]] * 2)


class FlowOverItsLimitIsDroppedOnlyUnderCongestion(RateDelayTest):
    def runTest(self):
        self.treat("delay", gate=1)
        self.target.apply(Commands(writes=[tables.flow_rule(0, 0, 0, 8 * 2500 / FLOW_PERIOD_S)]))

        def sent(sport):
            ports = (sport, sport, sport, sport + 1)
            return [self.forward(packet(each, dscp=EF)) is not None for each in ports]

        self.assertEqual(self.within_a_period(sent), [True] * 4)
        self.offer(packet(1))
        self.assertEqual(self.within_a_period(lambda sport: sent(sport + 2)), [True, True, False, True])
        self.assertGreater(self.counts("delay").weight_drops.packets, 0)


class OnlyFlowsThatCarryTrafficAddFlowTime(RateDelayTest):
    def runTest(self):
        def gainers(sport):
            acknowledgements = [packet(sport + 2, 127, transport=TCP)] * 14
            packets = [packet(sport, dscp=EF)] * 2 + [packet(sport + 1, ip=ipv6)] * 2 + acknowledgements
            return [[gain > 0 for gain in gains] for gains in self.gains_us(*packets)]

        neither = [False, False]
        expected = [neither, [True, False], neither, [False, True], *[neither] * 14]
        self.assertEqual(self.within_a_period(gainers), expected)


class FlowOverItsLimitIsDroppedAboveTheVirtualGate(RateDelayTest, VirtualQueueTest):
    def runTest(self):
        self.treat("delay", limit=100_000, gate=0)
        self.write(tables.flow_rule(0, 0, 0, 8 * 2500 / FLOW_PERIOD_S))

        def sent(sport):
            ports = (sport, sport, sport, sport + 1)
            return [self.forward(packet(each, dscp=EF)) is not None for each in ports]

        self.assertEqual(self.within_a_period(sent), [True, True, False, True])


class OtherServicesCountNoFlows(SwitchTest):
    def runTest(self):
        for _ in range(4):
            self.forward(packet(1))
        self.assertEqual(self.counts("bulk").flow_time_us, 0)
