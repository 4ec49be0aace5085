"""Lab 5: the whole contract holds on a normal day, and in a surge only the agreed promise gives way."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import Bound, keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._errors import InputError
from p4qos._policy.model import Link
from p4qos._policy.scenario import Scenario

_ORDER = "`relax` lists what gives way first. Which kind of promise did the operator agree to give up?"
_KEPT = (
    Bound("voice", "max_delay", 0.015, _ORDER),
    Bound("video", "min_rate", 5e6, _ORDER),
    Bound("data", "min_rate", 2e6, _ORDER),
)
_GIVEN_UP = Bound("voice", "max_loss", 0.01)
_CALM_S = 3.0


def check(lab: Lab) -> Iterator[Finding]:
    try:
        surge = scenario_of(lab)
    except InputError as error:
        if "conflict" not in error.cause:
            raise
        hint = "The contract gives data less than sales have promised."
        yield rule("the promises do not contradict each other", False, error.cause, hint)
        return
    yield keeps_link(surge.policy, Link(10e6, 100, "packets"))
    rates_mbit = ((1, 1.5), (6, 9), (3, 6), (4, 5))
    yield from on_both(partial(_judge, lab), surge, scenario_of(lab, *other_traffic(chance(lab), rates_mbit)))


def _judge(lab: Lab, surge: Scenario) -> Iterator[Finding]:
    policy, normal = surge.policy, tuple(replace(each, stop_s=_CALM_S) for each in surge.traffic[:-1])
    calm = run(lab, replace(surge, traffic=normal, duration_s=_CALM_S))
    yield keeps_classes(calm, ("voice", "video", "data"))
    for bound in (*_KEPT, _GIVEN_UP):
        bound = replace(bound, hint="The floors must leave room for all of voice, and for its bursts.")
        yield bound.judged(calm, policy, "without the surge, ")

    results = run(lab, surge)
    yield keeps_classes(results, ("voice", "video", "data", "voice"))
    yield from (bound.judged(results, policy, "in the surge, ") for bound in _KEPT)
    logged = sorted({f"{entry['class']} {entry['kind']}" for entry in results.summary["relaxations"]})
    goal = "in the surge, the log says that voice's loss bound gave way"
    yield Finding(goal, "voice max_loss" in logged, "it names " + (", ".join(logged) or "nothing"), _ORDER)
