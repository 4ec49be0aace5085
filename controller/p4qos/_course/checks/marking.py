"""Lab 7: marks by forecast keep TCP from losing packets, on a full link."""

from collections.abc import Iterator
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._figures import figure
from p4qos._policy.model import Link
from p4qos._policy.scenario import Scenario

_MOST_LOSS = 0.001
_LEAST_USE = 0.9


def check(lab: Lab) -> Iterator[Finding]:
    scenario = scenario_of(lab)
    own = scenario.policy
    yield keeps_link(own, Link(5e6, 60_000, "bytes"))
    hint = "RED and PI are for comparison. Put `service: fifo` back."
    yield rule("the queue is one FIFO", own.service == "fifo", f"the service is {own.service}", hint)
    hint = "`reference` follows every flow, and needs no filter. Set `marking: heuristic`."
    yield rule("the filter chooses the flows", own.marking != "reference", "marking is reference", hint)
    hint = "Set `marking: heuristic`."
    yield Finding("policy.yaml marks by forecast", own.marking != "off", f"marking is {own.marking}", hint)

    draw = chance(lab)
    other = [f"traffic.0.flows={draw.randrange(8, 20)}", f"traffic.0.rtt=20ms-{draw.randrange(40, 100)}ms"]
    yield from on_both(partial(_judge, lab), scenario, scenario_of(lab, *other_traffic(draw, ()), *other))


def _judge(lab: Lab, scenario: Scenario) -> Iterator[Finding]:
    results = run(lab, scenario)
    yield keeps_classes(results, ("all",))
    loss, used = results.classes["all"]["loss"], results.summary["utilization"]
    kept = loss is not None and loss <= _MOST_LOSS
    hint = "Only flows that pass the filter can be marked. How much does one flow send in a period?"
    yield Finding(f"it loses at most {figure(_MOST_LOSS, 'share')}", kept, figure(loss, "share"), hint)
    goal = f"it does so on a link that is at least {figure(_LEAST_USE, 'share')} busy"
    hint = "Too many marks leave the link idle." if kept else hint
    yield Finding(goal, kept and used >= _LEAST_USE, figure(used, "share"), hint)
