"""Lab 6: a filter within the memory budget finds every large flow, and few small ones."""

from collections.abc import Iterator
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._policy.model import HeavyHitters, Link
from p4qos._policy.scenario import Scenario

_COUNTERS = 256
_MOST_FALSE = 10


def check(lab: Lab) -> Iterator[Finding]:
    scenario = scenario_of(lab)
    yield keeps_link(scenario.policy, Link(20e6, 100, "packets"))
    hitters = scenario.policy.heavy_hitters
    yield rule(
        "a large flow is one that sends 25 kB in a period of 1 s",
        hitters is not None and (hitters.threshold_bytes, hitters.period_s) == (25_000, 1.0),
        "`heavy_hitters` says otherwise",
        "Change only `form`, `stages` and `buckets`.",
    )
    hitters = hitters or HeavyHitters()
    counters = hitters.stages * hitters.buckets
    yield rule(
        f"the filter has at most {_COUNTERS} counters",
        counters <= _COUNTERS,
        f"it has {counters}",
        "Each stage has `buckets` counters.",
    )
    unseen = scenario_of(lab, *other_traffic(chance(lab), ((5, 7), (5.5, 6.5))))
    yield from on_both(partial(_judge, lab), scenario, unseen)


def _judge(lab: Lab, scenario: Scenario) -> Iterator[Finding]:
    results = run(lab, scenario)
    yield keeps_classes(results, ("large", "small"))

    reported = [flow.get("class") for flow in results.summary.get("heavy_hitters", [])]
    found, false, large = reported.count("large"), reported.count("small"), scenario.traffic[0].flows
    hint = "The filter misses no flow, but the flow table is finite. Report fewer small flows."
    yield Finding(f"all {large} large flows are reported", found == large, f"{found} are", hint)
    hint = (
        "A small flow passes a stage by sharing a large flow's bucket. What if it had to do so several times?"
    )
    yield Finding(
        f"at most {_MOST_FALSE} small flows are reported", false <= _MOST_FALSE, f"{false} are", hint
    )
