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
        # Step 5: also set drop_weight and gate here.
        self.standing = replace(self.standing, queue=np.arange(len(policy.classes)))

    def step(self, sample):
        # Step 3: these shares are equal. Work them out from the sample.
        weights = np.ones(len(self.policy.classes))
        return replace(self.standing, share_bps=self.policy.link.rate_bps * weights / weights.sum())
