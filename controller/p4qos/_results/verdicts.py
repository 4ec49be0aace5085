"""The guarantees of a run's summary, and their wording."""

from __future__ import annotations

from typing import Any, cast

from p4qos._figures import figure
from p4qos._promises import judge, kinds
from p4qos._promises.measurements import Measurements
from p4qos._results.relaxations import RelaxationLog
from p4qos._results.schema import Guarantee


def guarantees_of(port: str, seen: Measurements, relaxations: RelaxationLog) -> list[Guarantee]:
    """Every guarantee of a port, class by class. The policy's `tolerance.late` must be set."""
    names = seen.policy.names
    guarantees = []
    for kind, promise, finding in judge(seen.policy, seen):
        key = (names[promise.to], kind)
        reason, relaxed_s = finding.reason, relaxations.judged_s.get(key, 0.0)
        if relaxed_s and finding.verdict == "fail":
            reason += (
                f"; the controller relaxed it for {figure(relaxed_s, 's')}: {relaxations.main_reason(key)}"
            )
        entry: dict[str, Any] = {
            "port": port,
            "class": key[0],
            "kind": kind,
            "promised": promise.value,
            "measured": finding.measured,
            "verdict": finding.verdict,
            "reason": reason,
            "of": None if promise.of is None else names[promise.of],
            "relaxed_s": relaxed_s,
            **finding.details,
        }
        guarantees.append(cast(Guarantee, entry))
    return guarantees


def promise_text(guarantee: Guarantee) -> str:
    if (kind := kinds().get(guarantee["kind"])) is None:
        return f"{guarantee['kind']} {guarantee['promised']:g}"
    return kind.wording.format(value=figure(guarantee["promised"], kind.unit, 4), of=guarantee["of"])


def measured_text(guarantee: Guarantee) -> str:
    kind = kinds().get(guarantee["kind"])
    return figure(guarantee["measured"], kind.unit if kind else "count")
