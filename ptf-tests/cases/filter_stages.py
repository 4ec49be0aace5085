"""The multistage filter passes a flow when every stage says that it may have sent the threshold."""

from harness.base import TIMEOUT_S
from harness.flows import FlowTest, tcp
from p4qos._control.commands import Commands
from p4qos._pipeline import flows
from p4qos._policy.model import HeavyHitters


class ParallelReportsAtTheThreshold(FlowTest):
    def runTest(self):
        for stages in (1, 2, 3, 4):
            self.begin_period(stages=stages)
            self.assertEqual(self.reported(tcp(1, size=899), tcp(2, size=900), tcp(1), tcp(2)), [2])


class SerialStagesFillOneAfterAnother(FlowTest):
    def runTest(self):
        self.begin_period(form="serial", stages=2)
        self.assertEqual(self.reported(*[tcp(1)] * 8), [])  # the fifth packet counts in both stages
        self.assertEqual(self.reported(tcp(1)), [1])


class UnrefinedBucketCountsFromItsSecondPacket(FlowTest):
    """Tofino's form. Each period starts a bucket from the credit again."""

    def runTest(self):
        for period, stages in enumerate((1, 4), 1):
            credit = self.unrefined(period, threshold_bytes=2500, stages=stages)
            for packet in (tcp(1, size=1500), tcp(1, size=credit - 1), tcp(2), tcp(2, size=credit)):
                self.forward(packet)
            report = self.target.receive_flow(TIMEOUT_S)
            self.assertEqual((report.serial, report.key.sport), (period, 2))

        credit = self.unrefined(3, threshold_bytes=7500, stages=3, form="serial")
        for sport, packets in ((3, 3), (4, 4)):  # each stage holds back one
            for _ in range(packets):
                self.forward(tcp(sport, size=credit))
        self.assertEqual(self.target.receive_flow(TIMEOUT_S).key.sport, 4)

    def unrefined(self, period, **settings):
        entry = flows.watch(3, HeavyHitters(**settings), period + 10, refined=False)
        self.target.apply(Commands(writes=[entry]))
        return dict(entry.params)["credit"]


class UpdateIsConservative(FlowTest):
    """A plain update would fill the buckets of every stage with the sum of these flows."""

    def runTest(self):
        self.begin_period(stages=4, buckets=8)
        self.assertEqual(self.reported(*(tcp(sport, size=250) for sport in range(1, 15))), [])


class StagesHaveIndependentHashes(FlowTest):
    """With two buckets, half of all flows share a large flow's in one stage, and a sixteenth in four."""

    def runTest(self):
        counts = []
        for stages in (1, 4):
            self.begin_period(stages=stages, buckets=2, threshold_bytes=1500)
            small = [tcp(sport, size=60) for sport in range(2, 24)]
            counts.append(len(self.reported(tcp(1, size=1500), *small)) - 1)
        self.assertGreaterEqual(counts[0], 7)
        self.assertLessEqual(counts[1], 4)
