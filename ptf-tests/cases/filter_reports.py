"""A flow is reported once a period, each period starts clean, and a full table keeps its largest flows."""

from ipaddress import ip_address

from harness.flows import FlowTest, tcp
from p4qos._control.flows.table import FlowTable
from p4qos._pipeline.flows import HEAVY, FlowEvent, FlowKey


class ReportHasTheFiveTuple(FlowTest):
    def runTest(self):
        for version, ends in ((4, ("10.0.0.1", "10.0.0.3")), (6, ("fd00::1", "fd00::3"))):
            (report,) = self.digests_of(tcp(7, version=version, size=1000))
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
        last = self.digests_of(*[tcp(1, size=400)] * 3)[-1]
        self.assertEqual((last.cell, last.events, last.packets, last.size_bytes), (cell, HEAVY, 3, 1200))


class FullTableRefusesAndCounts(FlowTest):
    def runTest(self):
        self.steering.flows.table = FlowTable(connections=2)
        self.assertEqual([self.track(sport) for sport in (1, 2, 3)], [0, 2, None])
        self.assertEqual(self.steering.flows.counts()["table_overflow"], 1)
        self.begin_period()
        digests = self.digests_of(*(tcp(sport, size=1000) for sport in (1, 2, 3)))
        self.assertEqual([isinstance(digest, FlowEvent) for digest in digests], [True, True, False])
