"""A class owes the switch drops for each packet that passes its weight. They must end with that weight."""

from dataclasses import replace

import numpy as np
import pytest

import p4qos
from p4qos._laws.base import Law

POLICY = {
    "link": {"rate": "10Mbit", "buffer": "100 packets"},
    "classes": {"slow": {"match": {"dscp": 1}}, "flood": {"default": True}},
}
TRAFFIC = [
    {"kind": "cbr", "dscp": 1, "rate": "400kbit", "size": "1000B"},
    {"kind": "cbr", "rate": "9.9Mbit", "size": "1000B"},
]


def dropping(weights):
    class Dropping(Law):
        """Drops `slow` by a weight that changes at 0.3 s, and `flood` by the limit."""

        def step(self, sample):
            weight = weights[sample.time_s > 0.3]
            limit, gate = np.array([100.0, 50.0]), np.zeros(2)
            return replace(self.standing, drop_weight=np.array([weight, 0.0]), gate=gate, limit=limit)

    return Dropping


@pytest.mark.parametrize("tofino_model", [False, True])
@pytest.mark.parametrize("first", [0.1, 0.99, 0.998, 1])
def test_a_class_loses_its_present_weight_whatever_came_before(first, tofino_model):
    scenario = {"policy": POLICY | {"service": "fifo"}, "traffic": TRAFFIC, "duration": "5s", "warmup": "1s"}
    results = p4qos.run(scenario, law=dropping((first, 0.1)), tofino_model=tofino_model)
    assert results.classes["slow"]["loss"] == pytest.approx(0.1, abs=0.03)
