"""Lab 1: every promise is in the policy, and holds."""

from collections.abc import Iterator
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding
from p4qos._course.goals import Bound, keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._policy.model import Link
from p4qos._policy.scenario import Scenario

_STARVED = (
    "A FIFO shares the link by what each class sends, and priority starves the last. Try another service."
)
_BOUNDS = (
    Bound("voice", "max_delay", 0.010, "In one queue, voice waits behind all the rest. Look at `service`."),
    Bound("voice", "max_loss", 0.01, "A full FIFO drops from all classes alike. Look at `service`."),
    Bound("video", "min_rate", 5e6, _STARVED),
    Bound("backup", "min_rate", 3.5e6, _STARVED),
)


def check(lab: Lab) -> Iterator[Finding]:
    scenario = scenario_of(lab)
    yield keeps_link(scenario.policy, Link(10e6, 100, "packets"))
    unseen = scenario_of(lab, *other_traffic(chance(lab), ((0.5, 0.9), (6, 8), (8, 10))), "duration=3s")
    yield from on_both(partial(_judge, lab), scenario, unseen)


def _judge(lab: Lab, scenario: Scenario) -> Iterator[Finding]:
    results = run(lab, scenario)
    yield keeps_classes(results, ("voice", "video", "backup"))
    yield from (bound.judged(results, scenario.policy) for bound in _BOUNDS)
