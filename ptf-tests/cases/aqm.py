"""What CoDel, PIE and DualPI2 do with each packet. The cases set the probabilities themselves."""

from dataclasses import replace

from harness.base import SwitchTest
from harness.packets import CE, ECT0, ECT1, EF, NOT_ECT, udp, udp6
from p4qos._control import aqm
from p4qos._control.commands import Commands
from p4qos._laws.base import DualAqm, PieAqm

CALM = DualAqm(classic=0, coupled=0, spared_bytes=0, ramp_s=(60, 120), classic_share=0.1, any_ect=False)
C_QUEUE, L_QUEUE = 0, 1


def install(test, settings):
    test.target.apply(Commands(writes=aqm.entries(settings, 0, C_QUEUE, test.steering.policy.link)))


def policy_of(service, more=""):
    return f"""
        service: {service}
        {more}
        classes:
          voice: {{match: {{dscp: ef}}}}
          bulk: {{default: true}}
    """


class CodelDropsOrMarksBeforeTheQueueOnceTheWaitHasStood(SwitchTest):
    policy = policy_of("codel", "codel: {target: 0.5ms, interval: 0.1ms}")  # a frame takes 0.4 ms

    def runTest(self):
        held = [self.offer(udp(size=1000)) for _ in range(3)]
        self.idle(0.001)
        self.assertIsNone(self.offer(udp(size=1000)))
        self.idle(0.001)
        capable = self.offer(udp(EF, ECT0))
        for each in held:
            self.assert_frame(self.release(each.aged(60)), udp(size=1000))
        self.assert_frame(self.release(capable), udp(EF, CE))
        self.assert_class(udp(), "bulk")
        self.assertEqual((self.counts("bulk").weight_drops, self.backlog()), ((1, 1000), (0, 0)))


class CodelLetsABurstPass(SwitchTest):
    policy = policy_of("codel", "codel: {target: 0.5ms, interval: 10s}")

    def runTest(self):
        self.assertNotIn(None, [self.offer(udp(size=1000)) for _ in range(5)])


class PieSparesAShortQueueAndMarksOnlyIfItMay(SwitchTest):
    policy = policy_of("pie")

    def runTest(self):
        install(self, PieAqm(probability=1, spared_bytes=100, takes_marks=True))
        held = [self.offer(udp()) for _ in range(2)]
        self.assertIsNone(self.offer(udp()))
        capable = self.offer(udp6(ecn=ECT0))
        install(self, PieAqm(probability=1, spared_bytes=100, takes_marks=False))
        self.assertIsNone(self.offer(udp(ecn=ECT0)))
        self.assertEqual([self.release(each) for each in held], [bytes(udp())] * 2)
        self.assert_frame(self.release(capable), udp6(ecn=CE))


class DualPi2ChoosesTheQueueByEcnInEveryClass(SwitchTest):
    policy = policy_of("dualpi2")

    def runTest(self):
        for any_ect in (False, True):
            install(self, replace(CALM, any_ect=any_ect))
            queues = {NOT_ECT: C_QUEUE, ECT0: L_QUEUE if any_ect else C_QUEUE, ECT1: L_QUEUE, CE: L_QUEUE}
            for ecn, queue in queues.items():
                for packet in (udp(EF, ecn), udp6(0, ecn)):
                    queued = self.offer(packet)
                    self.assertEqual(queued.queue, queue, repr(packet))
                    self.assert_frame(self.release(queued), packet)


class DualPi2KeepsTheBacklogOfAClassThatOvertakesItself(SwitchTest):
    policy = policy_of("dualpi2")

    def runTest(self):
        install(self, CALM)
        sent = [(NOT_ECT, 100), (ECT1, 200), (NOT_ECT, 400), (ECT1, 800)]
        held = [self.offer(udp(0, ecn, size=size)) for ecn, size in sent]
        for index, left in ((1, (3, 1300)), (0, (2, 1200)), (3, (1, 400)), (2, (0, 0))):
            self.release(held[index])
            self.assertEqual((self.counts("bulk").backlog, self.backlog()), (left, left))


class DualPi2MarksLByItsOwnWaitUnlessItIsNearlyEmpty(SwitchTest):
    policy = policy_of("dualpi2")

    def runTest(self):
        install(self, CALM)
        held = [self.offer(udp(0, ECT1)) for _ in range(4)]
        for queued, wait_s, ecn in zip(held, (0, 120, 120, 120), (ECT1, CE, ECT1, ECT1), strict=True):
            self.assert_frame(self.release(queued.aged(wait_s)), udp(0, ecn))


class DualPi2CouplesLToCAndDropsFromBothInOverload(SwitchTest):
    policy = policy_of("dualpi2")

    def runTest(self):
        self.offer(udp())
        install(self, replace(CALM, classic=1, coupled=0.5))
        left = [self.forward(udp(0, ECT1)) for _ in range(4)]
        self.assertEqual(left, [bytes(udp(0, ecn)) for ecn in (ECT1, CE, ECT1, CE)])
        self.assertIsNone(self.offer(udp()))
        capable = self.offer(udp(0, ECT0))
        install(self, replace(CALM, classic=1, coupled=1))
        self.assertEqual([self.offer(udp(0, ecn)) for ecn in (ECT0, ECT1)], [None, None])
        self.assert_frame(self.release(capable), udp(0, CE))
