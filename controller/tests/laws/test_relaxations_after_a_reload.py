"""A reload makes a new law, whose averages start from nothing. A few drops then are no relaxation."""

import pytest

from p4qos._policy.load import load_policy
from p4qos._targets.sim import Simulation
from support.simulated import Recording, scenario_of

CLASSES = {"voice": {"match": {"dscp": 46}, "max_delay": "8ms", "max_loss": "1%"}, "bulk": {"default": True}}


class Decisions(Recording):
    def step(self, port, sample, decision):
        self.samples[port] += [each.kind for each in decision.relaxations]


@pytest.mark.parametrize(("voice", "is_relaxed"), [("2Mbit", False), ("12Mbit", True)])
def test_max_loss_is_relaxed_only_if_the_slower_link_cannot_keep_it(voice, is_relaxed):
    traffic = ({"kind": "poisson", "dscp": 46, "rate": voice}, {"kind": "poisson", "rate": "22Mbit"})
    policy = {"service": "guarantees", "interval": "5ms"}
    scenario = scenario_of(
        *traffic, rate="20Mbit", buffer="50ms", classes=CLASSES, duration="3s", policy=policy
    )
    simulation = Simulation(scenario, seen := Decisions())
    simulation.run_until(1.0)
    simulation.change_policy(load_policy(scenario.document, ["link.rate=10Mbit"]))
    simulation.run_until(2.5)
    assert ("max_loss" in seen.samples["s1:3"]) == is_relaxed
