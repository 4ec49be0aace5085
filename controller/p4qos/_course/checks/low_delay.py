"""Lab 8: under each of three services, the quick class waits little, and pays for it."""

from collections.abc import Iterator
from functools import partial

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import keeps_classes, keeps_link, run, scenario_of
from p4qos._course.unseen import chance, on_both, other_traffic
from p4qos._figures import figure
from p4qos._policy.model import Link
from p4qos._policy.scenario import Scenario

_LONGEST_S = 0.025
_PRICE = (1.2, 2.0)
_SLACK = 1.1  # on other traffic, so that chance does not decide a mark

#: For each service, a hint for the delay and one for the price.
_HINTS = {
    "abe": (
        "A blue packet goes before green once it has waited `blue_offset` longer.",
        "`beta` sets how much more green loses.",
    ),
    "rate-delay": (
        "D may queue only what it can send in `max_delay`.",
        "`k` is an R flow's rate over a D flow's.",
    ),
    "random-drop": (
        "A queue waits its length over its rate. Its `thresholds` set the length.",
        "`weight` sets each class's share of the link.",
    ),
}


def check(lab: Lab) -> Iterator[Finding]:
    draw = chance(lab)
    other = [*other_traffic(draw, ((6, 6.5), (6, 6.3))), f"traffic.*.flows={draw.randrange(12, 30)}"]
    for service in _HINTS:
        scenario = scenario_of(lab, f"policy.service={service}")
        yield keeps_link(scenario.policy, Link(10e6, 150, "packets"))
        own = scenario.policy.service
        yield rule("the check chooses the service", own == service, f"`ports` sets {own}", "Remove that.")
        levels = any(each.precedences for each in scenario.policy.classes)
        yield rule(
            "the services alone set delay and price", not levels, "a class has `precedences`", "Remove them."
        )
        yield from on_both(
            partial(_judge, lab, scenario), scenario, scenario_of(lab, f"policy.service={service}", *other)
        )


def _judge(lab: Lab, handout: Scenario, scenario: Scenario) -> Iterator[Finding]:
    service, slack = scenario.policy.service, 1.0 if scenario is handout else _SLACK
    delay_hint, price_hint = _HINTS[service]
    results = run(lab, scenario)
    yield keeps_classes(results, ("quick", "steady"))
    quick, steady = results.classes["quick"], results.classes["steady"]

    delay_s = quick["delay_p99_s"]
    goal = f"{service}: 99 % of quick's packets wait at most {figure(_LONGEST_S, 's')}"
    yield Finding(
        goal, delay_s is not None and delay_s <= _LONGEST_S * slack, figure(delay_s, "s"), delay_hint
    )
    price, used = (
        steady["throughput_bps"] / max(quick["throughput_bps"], 1),
        results.summary["utilization"],
    )
    yield Finding(
        f"{service}: steady gets {_PRICE[0]:g} to {_PRICE[1]:g} times quick's rate, on a link 95 % busy",
        _PRICE[0] / slack <= price <= _PRICE[1] * slack and used >= 0.95,
        f"{figure(price, 'factor')} at {figure(used, 'share')}",
        price_hint,
    )
