"""Lab 7, from saved runs of its scenario: RED, PI, and the student's marking, which loses nearly nothing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding
from p4qos._course.goals import at_bottleneck, keeps_link, scenario_of
from p4qos._errors import InputError
from p4qos._figures import figure
from p4qos._policy.load import load_scenario
from p4qos._policy.model import Link, Policy
from p4qos._policy.scenario import Scenario
from p4qos._results.saved import read_results
from p4qos._results.schema import Summary

_MOST_LOSS = 0.001
_LEAST_USE = 0.9


class _Run(NamedTuple):
    folder: str
    summary: Summary | None = None
    policy: Policy | None = None
    flaw: str = ""  # why it does not count


def check(lab: Lab) -> Iterator[Finding]:
    scenario = scenario_of(lab)
    own = scenario.policy
    yield keeps_link(own, Link(5e6, 60_000, "bytes"))
    runs = [_read(path, scenario) for path in sorted(Path("runs").rglob("summary.json"))]

    hint = "Run step 3's `p4qos compare` with `marking: off`, and keep its folder beside policy.yaml."
    for service in ("red", "pi"):
        found, seen = _pick(runs, _is_baseline(service))
        yield Finding(f"a run of {service} with ECN is saved", found is not None, seen, hint)

    marks = own.marking != "off" and own.service == "fifo"
    hint = "Set `marking: heuristic`, and leave `service: fifo`."
    yield Finding("policy.yaml marks by forecast, in one FIFO", marks, f"marking is {own.marking}", hint)
    found, seen = _pick(runs, lambda policy: marks and policy == own)
    hint = "Run the scenario again after each change to policy.yaml."
    yield Finding("a run of policy.yaml as it stands, with marking, is saved", found is not None, seen, hint)

    loss, used = (_loss(found), found["utilization"]) if found else (None, None)
    hint = "Only flows that pass the filter can be marked. How much does one flow send in a period?"
    goal = f"it loses at most {figure(_MOST_LOSS, 'share')}"
    yield Finding(goal, loss is not None and loss <= _MOST_LOSS, figure(loss, "share"), hint if found else "")
    goal = f"it keeps the link at least {figure(_LEAST_USE, 'share')} busy"
    hint = "Too many marks, or a busy machine. Run it again with nothing else running."
    yield Finding(goal, used is not None and used >= _LEAST_USE, figure(used, "share"), hint if found else "")


def _is_baseline(service: str) -> Callable[[Policy], bool]:
    return lambda policy: (
        policy.service == service and policy.marking == "off" and getattr(policy, service).ecn
    )


def _read(path: Path, lab: Scenario) -> _Run:
    folder = str(path.parent.relative_to("runs"))
    try:
        summary = read_results(path).summary
        ran = load_scenario(summary["scenario"])
    except InputError as error:
        return _Run(folder, flaw=f"cannot be used: {error.cause}")
    policy = at_bottleneck(ran)
    flaws = {
        "is not of the lab's traffic": replace(ran, name=lab.name, policy=lab.policy, seed=lab.seed) != lab,
        "is not on the lab's link": policy.link != lab.policy.link,
        "used another law or P4 program": summary["law"] is not None or summary["own_program"] is not None,
        "proves nothing: " + "; ".join(summary["invalid"]): summary["verdict"] == "invalid",
    }
    return _Run(folder, summary, policy, next((flaw for flaw, found in flaws.items() if found), ""))


def _pick(runs: list[_Run], is_wanted: Callable[[Policy], bool]) -> tuple[Summary | None, str]:
    """The best of the runs that count, and what it shows; or else why there is none."""
    wanted = [run for run in runs if run.policy is None or is_wanted(run.policy)]
    sound = [(run.folder, run.summary) for run in wanted if run.summary and not run.flaw]
    if not sound:
        return None, f"{wanted[-1].folder} {wanted[-1].flaw}" if wanted else "there is none"
    folder, summary = min(sound, key=lambda run: (run[1]["utilization"] < _LEAST_USE, _loss(run[1])))
    return summary, f"{folder}, on {summary['target']}, lost {figure(_loss(summary), 'share')}"


def _loss(summary: Summary) -> float:
    classes = summary["classes"].values()
    offered = sum(each["offered_packets"] for each in classes)
    return sum(each["dropped_packets"] for each in classes) / offered if offered else 1.0
