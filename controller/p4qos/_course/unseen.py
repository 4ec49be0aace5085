"""The inputs that a student has not seen. They are drawn from the lab's seed, so a check can be repeated."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding
from p4qos._figures import figure
from p4qos._policy.scenario import Scenario

Span = tuple[float, float]


def chance(lab: Lab) -> random.Random:
    return random.Random(f"{lab.name} {lab.seed}")


def other_traffic(draw: random.Random, rates_mbit: Sequence[Span]) -> list[str]:
    """Overrides for the first sources' rates. Only its DSCP still tells one source from another."""
    overrides = [f"seed={draw.randrange(2, 1 << 30)}", "traffic.*.from=h1"]
    for index, span in enumerate(rates_mbit):
        keys = {"rate": f"{draw.uniform(*span):.2f}Mbit", "sport": draw.randrange(1024, 60_000)}
        keys["dport"] = draw.randrange(1024, 60_000)
        overrides += [f"traffic.{index}.{key}={value}" for key, value in keys.items()]
    return overrides


def on_both(
    judge: Callable[[Scenario], Iterable[Finding]], handout: Scenario, unseen: Scenario
) -> Iterator[Finding]:
    """A goal is met if it is met in both scenarios. `judge` gives the same goals for each."""
    findings = []
    for finding in judge(handout):
        if finding.is_rule:
            yield finding
        else:
            findings.append(finding)
    if not any(finding.met for finding in findings):
        yield from findings
        return
    rates = ", ".join(figure(source.rate_bps, "bps") for source in unseen.traffic if source.rate_bps)
    where = "on other traffic" + (f" ({rates})" if rates else "")
    missed = {}
    for finding in (each for each in judge(unseen) if not each.met):
        missed[finding.goal] = replace(finding, seen=f"{where}, {finding.seen}")
        if finding.is_rule:
            yield missed[finding.goal]
    yield from (missed.get(each.goal, each) if each.met else each for each in findings)
