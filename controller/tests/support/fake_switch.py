"""A switch that only remembers its policy, and samples made by hand."""

from dataclasses import fields

import numpy as np

from p4qos._errors import RunError
from p4qos._laws.base import Sample
from p4qos._targets.status import SwitchStatus


class FakeSwitch:
    def __init__(self, policy, name="s1", *, refuses=False):
        self.policy = policy
        self.status = SwitchStatus(name, (3,), "steering")
        self.refuses = refuses
        self.hitters = []

    def check_policy(self, policy):
        pass

    async def change_policy(self, policy, *, checked=False):
        if self.refuses:
            raise RunError("the table is full")
        self.policy = policy

    def heavy_hitters(self):
        return self.hitters


def sample(classes, interval_s=1.0, **values):
    """Each value is one number for every class, or a list."""
    names = (field.name for field in fields(Sample) if field.type == "Floats" or "policed" in field.name)
    return Sample(0.0, interval_s, **{n: np.full(classes, values.get(n, 0), dtype=float) for n in names})
