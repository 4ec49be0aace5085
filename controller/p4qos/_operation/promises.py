"""The state of each guarantee over the last few seconds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from p4qos._figures import Unit
from p4qos._operation.monitor import Monitor, PortView
from p4qos._policy.scenario import End
from p4qos._promises import judge, kinds, path
from p4qos._promises.kind import Verdict

State = Literal["held", "missed", "relaxed", "idle", "unavailable"]

_STATES: dict[Verdict, State] = {
    "pass": "held",
    "fail": "missed",
    "not_exercised": "idle",
    "unavailable": "unavailable",
}


@dataclass(frozen=True)
class Standing:
    class_name: str
    kind: str
    unit: Unit
    promised: float
    other: str  # the class that a ratio is taken to
    measured: float | None
    state: State


def promises(view: PortView) -> Iterator[Standing]:
    names, recent = view.policy.names, view.recent
    for kind, promise, finding in judge(view.policy, recent.seen if recent else None):
        name, state = names[promise.to], _STATES[finding.verdict]
        if recent and state != "held" and (name, kind) in recent.relaxed:
            state = "relaxed"
        other = "" if promise.of is None else names[promise.of]
        measured = None if math.isnan(finding.measured) else float(finding.measured)
        yield Standing(name, kind, kinds()[kind].unit, promise.value, other, measured, state)


def path_promises(monitor: Monitor, views: Sequence[PortView]) -> Iterator[Standing]:
    """Each by its worst way."""
    recent = {End(view.switch, view.port): view.recent for view in views if view.recent}
    seen = {end: each.seen for end, each in recent.items()}
    for switch in monitor.switches[:1]:
        for name, kind, budget in path.budgets(switch.policy):
            ways = (
                [[seen.get(end) for end in hop] for hop in way.hops] for way in switch.steering.ledger.ways
            )
            findings = (path.from_registers(kind, name, budget, way) for way in ways)
            worst = min(findings, key=lambda finding: path.severity(finding.verdict, finding.measured))
            state = _STATES[worst.verdict]
            if state != "held" and any((name, kind) in each.relaxed for each in recent.values()):
                state = "relaxed"
            measured = None if math.isnan(worst.measured) else worst.measured
            yield Standing(name, kind, kinds()[kind].unit, budget, "", measured, state)


def parts_held(view: PortView) -> Iterator[tuple[str, str, float]]:
    """What the port holds of each path budget, with the class and the kind."""
    if view.recent and (decision := view.recent.decision)._path_loss is not None:
        for kind, values in (
            ("max_path_delay", decision._path_delay_s),
            ("max_path_loss", decision._path_loss),
        ):
            assert values is not None
            for name, part in zip(view.policy.names, values.tolist(), strict=True):
                if not math.isnan(part):
                    yield name, kind, part
