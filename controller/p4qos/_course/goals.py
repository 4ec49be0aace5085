"""What the labs' checks share. The traffic and the limits are the lab's; only the policy is the student's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import p4qos
from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._errors import RunError
from p4qos._figures import Unit, figure
from p4qos._known_targets import IN_LAB
from p4qos._policy.load import load_scenario
from p4qos._policy.model import Link, Policy, Tolerance
from p4qos._policy.scenario import Scenario
from p4qos._results.saved import Results
from p4qos._results.schema import Guarantee, faults_of
from p4qos._results.verdicts import measured_text
from p4qos._results.wording import conclusion

POLICY = "policy.yaml"

_BOUNDS: dict[str, tuple[str, str, Unit]] = {
    "max_delay": ("max_delay_s", "waits at most", "s"),
    "max_loss": ("max_loss", "loses at most", "share"),
    "min_rate": ("min_rate_bps", "gets at least", "bps"),
}


def scenario_of(lab: Lab, *overrides: str, name: str = "scenario") -> Scenario:
    """The lab's own scenario. Its policy is the student's, if the lab has them write one."""
    own = [f"policy={POLICY}"] if POLICY in lab.files else []
    scenario = load_scenario(lab.folder / f"{name}.yaml", own)
    if overrides:
        scenario = load_scenario(scenario.document, overrides)
    return replace(scenario, policy=at_bottleneck(scenario))


def run(lab: Lab, scenario: Scenario, *, law: Path | None = None, packets: bool = False) -> Results:
    """A run in a lab that proves nothing is no ground for a mark."""
    target, clock = lab.venue
    results = p4qos.run(scenario, target=target, clock=clock, law=law, packets=packets)
    if target in IN_LAB and faults_of(results.summary):
        raise RunError(conclusion(results.summary))
    return results


def at_bottleneck(scenario: Scenario) -> Policy:
    """With the usual tolerances, whatever the student has set."""
    end = scenario.topology.managed[0]
    return replace(scenario.policy_at(end), tolerance=Tolerance())


def keeps_link(policy: Policy, link: Link) -> Finding:
    def text(link: Link) -> str:
        return f"{figure(link.rate_bps, 'bps')} with a buffer of {link.buffer} {link.buffer_unit}"

    hint = "Put `link` back as it was in the starter."
    return rule(f"the link is {text(link)}", policy.link == link, f"it is {text(policy.link)}", hint)


def keeps_classes(results: Results, classes: Sequence[str]) -> Finding:
    """`classes` has the class of each of the scenario's sources."""
    flows = results.table("flows")
    seen = sorted(set(zip(flows["source"].tolist(), flows["class"].tolist(), strict=True)))
    wrong = (
        f"{classes[int(source)]} traffic is in {name}"
        for source, name in seen
        if name != classes[int(source)]
    )
    problem = next(wrong, "")
    hint = "Keep the names and the matches of the starter's classes."
    return rule("each source is in its class", not problem, problem, hint)


@dataclass(frozen=True)
class Bound:
    """One of the lab's promises. A stricter one in the student's policy is as good, if it holds."""

    class_name: str
    kind: Literal["max_delay", "max_loss", "min_rate"]
    value: float
    hint: str = ""

    def __str__(self) -> str:
        _, verb, unit = _BOUNDS[self.kind]
        return f"{self.class_name} {verb} {figure(self.value, unit)}"

    def is_in(self, policy: Policy) -> bool:
        values = (
            getattr(each, _BOUNDS[self.kind][0]) for each in policy.classes if each.name == self.class_name
        )
        value = next(values, None)
        sign = -1 if self.kind == "min_rate" else 1
        return value is not None and sign * (value - self.value) <= 1e-9 * self.value

    def judged(self, results: Results, policy: Policy, when: str = "") -> Finding:
        goal = f"{when}{self}"
        if not self.is_in(policy):
            hint = f"Give {self.class_name} that `{self.kind}`."
            return Finding(goal, False, "the policy does not promise it", hint)
        guarantee = results.guarantee(self.class_name, self.kind)
        return Finding(goal, guarantee["verdict"] == "pass", _seen(guarantee), self.hint)


def _seen(guarantee: Guarantee) -> str:
    return measured_text(guarantee) + ("" if guarantee["verdict"] == "pass" else f"; {guarantee['reason']}")
