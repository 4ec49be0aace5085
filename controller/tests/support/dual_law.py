"""The law that `guarantees` was chosen over: caps hold the delays, and service rates steer the losses.

It knows only delay and loss ratios, each in one chain.
"""

from dataclasses import replace

import numpy as np

from p4qos._laws.base import TINY, Law
from p4qos._services.guarantees.load import Load
from p4qos._services.guarantees.plan import Plan

TRIM_RECENTS = 6


class Dual(Law):
    def __init__(self, policy):
        super().__init__(policy)
        count = len(policy.classes)
        self.plan = Plan(policy)
        self.load = Load(policy, (count,))
        self.delay_trim = np.zeros(count)
        self.drop_debt = np.zeros(count)
        self.standing = replace(self.standing, queue=np.arange(count))

    def step(self, sample):
        plan, load = self.plan, self.load
        load.update(sample)
        load.notice_steps()
        span_s = TRIM_RECENTS * load.recent_s
        frame_bytes = load.frame_bytes()

        claim = load.steady.offered_packets * plan.loss.factor
        self.drop_debt += claim / (claim.sum() + TINY) * sample.dropped_packets.sum() - sample.dropped_packets
        excess = max(load.steady.offered_bytes.sum() - plan.capacity, 0)
        loss = plan.loss.factor * excess / (load.steady.offered_bytes @ plan.loss.factor + TINY)
        rates = load.steady.offered_bytes * (1 - loss) - self.drop_debt * frame_bytes / span_s
        rates = np.maximum(rates, plan.capacity * 1e-3)
        rates *= plan.capacity / rates.sum()

        level_s = sample.delay_sum_s.sum() / (sample.sent_packets @ plan.delay.factor + TINY)
        excess_packets = sample.delay_sum_s / (plan.delay.factor * level_s + TINY) - sample.sent_packets
        self.delay_trim = np.clip(
            self.delay_trim - excess_packets / (load.steady.sent_packets * span_s + 1), -2, 2
        )
        caps = rates * plan.delay.factor * np.exp(self.delay_trim)
        held = (caps / frame_bytes if self.policy.link.in_packets else caps).sum()
        return replace(
            self.standing, share_bps=rates * 8, cap_bytes=caps * 0.95 * self.policy.link.buffer / held
        )
