"""Lab 4: the student's own law holds the ratios of the handout, and those of a policy that is drawn."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from unittest.mock import patch

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import run, scenario_of
from p4qos._course.unseen import chance
from p4qos._errors import InputError
from p4qos._figures import figure
from p4qos._laws.base import Law
from p4qos._policy.model import Policy, Tolerance
from p4qos._policy.scenario import Scenario
from p4qos._results.saved import Results

_LAW = Path("law.py")
_HINTS = {
    "delay": "A class waits about its backlog over its rate. Solve that for the rate, and set `share_bps`.",
    "loss": "Tail drop hits all classes alike. Give each a `drop_weight`, and a `gate` under the buffer.",
}
_LEAST_USE = 0.97
_BUSY = f"the link is at least {figure(_LEAST_USE, 'share')} busy"
_FACTORS = (1.0, 1.5, 2.0, 3.0, 4.0)
_SHED = 0.75  # of what drop weights that add up to 1 could shed


def check(lab: Lab) -> Iterator[Finding]:
    borrowed = _private_imports()
    yield _is_own(borrowed)
    handout = scenario_of(lab)
    results = _run(lab, handout, borrowed)
    unseen = list(_on_unseen(lab, borrowed))
    yield _is_own(borrowed)
    for kind in _HINTS:
        yield from _ratios(handout.policy, results, kind)
    yield _busy(results)
    yield from (replace(each, goal=f"under another policy and load, {each.goal}") for each in unseen)


def _on_unseen(lab: Lab, borrowed: set[str]) -> Iterator[Finding]:
    scenario, hint = scenario_of(lab, *_other_policy(chance(lab))), "Take every number from the policy."
    goals = {kind: f"the {kind} ratios hold" for kind in _HINTS}
    try:
        results = _run(lab, scenario, borrowed)
    except InputError as error:
        seen = f"with {len(scenario.policy.classes)} classes, {error.cause}"
        yield from (Finding(goal, False, seen, hint) for goal in (*goals.values(), _BUSY))
        return
    for kind, goal in goals.items():
        missed = next((each for each in _ratios(scenario.policy, results, kind) if not each.met), None)
        seen = f"{missed.seen} where {missed.goal}" if missed else ""
        yield Finding(goal, not missed, seen, f"{_HINTS[kind]} {hint}")
    yield _busy(results)


def _is_own(borrowed: set[str]) -> Finding:
    hint = "Write the law yourself, from `p4qos.Law` and numpy."
    return rule(
        "the law uses only the public API", not borrowed, f"it uses {min(borrowed, default='')}", hint
    )


def _private_imports() -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(_LAW.read_text("utf-8"))))
    except (SyntaxError, ValueError):
        return set()  # the run says where
    names = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [module + each.name for each in node.names]
    return {name for name in names if re.match(r"p4qos\._(?!_)", name)}


def _run(lab: Lab, scenario: Scenario, borrowed: set[str]) -> Results:
    """Notes each of the product's own laws that comes to life, however it was reached."""
    start = Law.__init__

    def noting(law: Law, policy: Policy) -> None:
        modules = (each.__module__ for each in type(law).__mro__)
        borrowed.update(each for each in modules if each.startswith("p4qos._services"))
        start(law, policy)

    with patch.object(Law, "__init__", noting):
        return run(lab, scenario, law=_LAW)


def _other_policy(draw: Random) -> list[str]:
    """Overrides for four classes in no order, whose loads differ."""
    names = draw.sample(("amber", "coral", "indigo", "jade", "olive", "pearl"), 4)
    factors = {kind: draw.sample(_FACTORS, len(names)) for kind in _HINTS}
    classes: dict[str, dict[str, object]] = {}
    for index, name in enumerate(names):
        classes[name] = {"match": {"dscp": index + 1}} if name != names[-1] else {"default": True}
        for kind, own in factors.items() if index else ():
            other = draw.randrange(index)
            classes[name][kind] = f"{own[index] / own[other]:.3g}x {names[other]}"
    parts = [each / 6 for each in draw.sample((1.0, 1.25, 1.75, 2.0), len(names))]
    loss = _SHED * sum(a * b for a, b in zip(parts, factors["loss"], strict=True)) / sum(factors["loss"])
    link_mbit, size = draw.randint(14, 18), draw.randrange(500, 700)
    traffic = [
        {
            "kind": "poisson",
            "dscp": index + 1,
            "rate": f"{link_mbit * part / (1 - loss):.3f}Mbit",
            "size": f"{size}B",
        }
        for index, part in enumerate(parts)
    ]
    link = {"rate": f"{link_mbit}Mbit", "buffer": f"{draw.randrange(400, 600)} packets"}
    keys = {"policy.link": link, "policy.classes": classes, "traffic": traffic, "seed": draw.getrandbits(30)}
    return [f"{key}={json.dumps(value)}" for key, value in keys.items()]


def _ratios(policy: Policy, results: Results, kind: str) -> Iterator[Finding]:
    """From the classes' own figures, so a law cannot escape a goal by leaving it unexercised."""
    figures = {
        name: each["delay_mean_s" if kind == "delay" else "loss"] for name, each in results.classes.items()
    }
    for each in policy.classes:
        if ratio := getattr(each, kind):
            own, other = figures[each.name], figures[ratio.of]
            measured = own / other if own and other else None
            met = measured is not None and abs(measured / ratio.factor - 1) <= getattr(Tolerance, kind)
            goal = f"{each.name} has {figure(ratio.factor, 'factor')} the {kind} of {ratio.of}"
            yield Finding(goal, met, figure(measured, "factor"), _HINTS[kind])


def _busy(results: Results) -> Finding:
    used, hint = results.summary["utilization"], "Drop only while the queue is long: raise `gate`."
    return Finding(_BUSY, used >= _LEAST_USE, figure(used, "share"), hint)
