"""The state of each guarantee over the last few seconds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from p4qos._figures import Unit
from p4qos._operation.monitor import PortView
from p4qos._promises import judge, kinds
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
