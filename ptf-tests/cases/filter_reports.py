"""A flow is reported once a period, each period starts clean, and a full table keeps its largest flows."""

from ipaddress import ip_address

from harness.flows import FlowTest, tcp
from p4qos._control.flows.table import FlowTable
from p4qos._pipeline.flows import HEAVY, FlowKey


class ReportHasTheFiveTuple(FlowTest):
    def runTest(self):
        for version, ends in ((4, ("10.0.0.1", "10.0.0.3")), (6, ("fd00::1", "fd00::3"))):
            (report,) = self.digests_of(*self.heavy(7, version))
            self.assertEqual(report.key, FlowKey(version, *(int(ip_address(end)) for end in ends), 6, 7, 80))


class OneReportEachPeriod(FlowTest):
    def runTest(self):
        for _ in range(2):
            self.assertEqual(self.reported(*[tcp(1, size=600)] * 4), [1])
            self.begin_period()


class NewPeriodStartsClean(FlowTest):
    def runTest(self):
        for form in ("parallel", "parallel", "serial", "serial"):
            self.begin_period(form=form, stages=1)
            self.assertEqual(self.reported(tcp(1, size=900)), [])


class TrackedFlowIsReportedWithItsTotals(FlowTest):
    def runTest(self):
        cell = self.track(1)
        self.begin_period()
        (event,) = (each for each in self.digests_of(*[tcp(1, size=400)] * 3) if each.events & HEAVY)
        packets = 2 if self.target.is_tofino else 3
        self.assertEqual((event.cell, event.packets, event.size_bytes), (cell, packets, 400 * packets))


class FullTableRefusesAndCounts(FlowTest):
    def runTest(self):
        self.steering.flows.table = FlowTable(connections=2)
        self.assertEqual([self.track(sport) for sport in (1, 2, 3)], [0, 2, None])
        self.assertEqual(self.steering.flows.counts()["table_overflow"], 1)
        self.begin_period()
        digests = self.digests_of(*(packet for sport in (1, 2, 3) for packet in self.heavy(sport)))
        self.assertEqual({each.cell for each in digests[:-1]}, {0, 2})
        self.assertEqual(digests[-1].key.sport, 3)
