"""Which of a scenario's ports have one of Linux's own queues, and what is left to the switch there."""

from __future__ import annotations

from dataclasses import replace

from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._laws.qdiscs import tree_for
from p4qos._policy.model import Policy
from p4qos._policy.registry import qdiscs
from p4qos._policy.scenario import End, Scenario

#: Such a queue reorders a class and drops without a word. A packet that stays longer counts as lost.
LONGEST_WAIT_S = 60.0


def ports_with_qdiscs(scenario: Scenario) -> list[End]:
    return [end for end in scenario.topology.managed if qdiscs(scenario.policy.at(end.node, end.port))]


def needed_qdiscs(scenario: Scenario) -> list[str]:
    """Raises if a change would put in such a queue, or take it out."""
    needed: list[str] = []
    for end in scenario.topology.managed:
        first = scenario.policy.at(end.node, end.port)
        needed += qdiscs(first)
        for change in scenario.changes:
            later = change.policy.at(end.node, end.port)
            if later.service != first.service and (qdiscs(first) or qdiscs(later)):
                raise InputError(
                    f"the change at {change.at_s:g} s takes {end.name} from {first.service} to "
                    f"{later.service}, but Linux's own queue can neither come nor go during a run",
                    fix="run each service by itself, as `p4qos compare --services` does",
                )
    return needed


def for_the_switches(scenario: Scenario, law: type[Law] | None) -> Scenario:
    """Before Linux's queue a switch marks nothing, and polices the ceilings that the queue cannot shape."""
    if not (ends := ports_with_qdiscs(scenario)):
        return scenario
    if law is not None:
        service = scenario.policy.at(ends[0].node, ends[0].port).service
        raise InputError(
            f"the service {service} is Linux's own queue, which no law steers",
            fix="leave out the law, or name another service in the policy",
        )
    changes = tuple(replace(each, policy=_for_a_switch(each.policy)) for each in scenario.changes)
    return replace(scenario, policy=_for_a_switch(scenario.policy), changes=changes)


def _for_a_switch(policy: Policy) -> Policy:
    policy = replace(policy, ports=tuple((port, _for_a_switch(local)) for port, local in policy.ports))
    if not qdiscs(policy):
        return policy
    shapes = tree_for(policy).shapes
    classes = (replace(c, excess="policed") if c.is_shaped and not shapes else c for c in policy.classes)
    return replace(policy, marking="off", classes=tuple(classes))
