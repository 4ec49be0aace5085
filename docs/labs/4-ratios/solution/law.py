from dataclasses import replace

import numpy as np

import p4qos


def factors(policy, kind):
    """Each class's "delay" or "loss" as a multiple of the first's. Each ratio names a class further up."""
    found = {}
    for each in policy.classes:
        ratio = getattr(each, kind)
        found[each.name] = ratio.factor * found[ratio.of] if ratio else 1.0
    return np.array(list(found.values()))


class Proportional(p4qos.Law):
    def __init__(self, policy):
        super().__init__(policy)
        self.delay_factors = factors(policy, "delay")
        # Every class sees the gate shut equally often, so losses are in the ratio of the weights.
        loss_factors = factors(policy, "loss")
        self.standing = replace(
            self.standing,
            queue=np.arange(len(policy.classes)),
            drop_weight=loss_factors / loss_factors.max(),
            gate=0.8 * policy.link.buffer,
        )

    def step(self, sample):
        # A class waits backlog / rate. The extra frame leaves an empty class a share for its next packet.
        weights = (sample.backlog_bytes + 1024) / self.delay_factors
        return replace(self.standing, share_bps=self.policy.link.rate_bps * weights / weights.sum())
