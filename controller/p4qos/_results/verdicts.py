"""The guarantees of a run's summary, and their wording."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from p4qos._figures import figure
from p4qos._promises import judge, kinds
from p4qos._promises.measurements import Measurements
from p4qos._results import causes
from p4qos._results.schema import Guarantee

if TYPE_CHECKING:
    from p4qos._results.port import PortRecord

_EXPLAINS = 0.25  # a relaxation for this part of the time in which a guarantee failed is cause enough


def guarantees_of(port: PortRecord, seen: Measurements, *, own_law: bool) -> list[Guarantee]:
    """Every guarantee of a port, class by class. The policy's `tolerance.late` must be set."""
    names = seen.policy.names
    guarantees = []
    for kind, promise, finding in judge(seen.policy, seen):
        key = (names[promise.to], kind)
        relaxed_s = port.relaxations.judged_s.get(key, 0.0)
        entry: dict[str, Any] = {
            "port": port.name,
            "class": key[0],
            "kind": kind,
            "promised": promise.value,
            "measured": finding.measured,
            "verdict": finding.verdict,
            "reason": finding.reason,
            "of": None if promise.of is None else names[promise.of],
            "relaxed_s": relaxed_s,
            **finding.details,
        }
        if finding.verdict == "fail":
            starts_s = seen.windows.start_s
            missed = seen.during(
                np.isin(starts_s, starts_s if finding.missed_s is None else finding.missed_s)
            )
            found = []
            if relaxed_s < _EXPLAINS * missed.seconds:
                found.append(causes.likely_cause(kind, promise, missed, port.series.totals, own_law=own_law))
            if relaxed_s:
                forced_by = port.relaxations.main_reason(key)
                found.append(f"the controller relaxed it for {figure(relaxed_s, 's')}: {forced_by}")
            entry |= {"failed_s": causes.stretches_s(missed.windows), "cause": "; ".join(found)}
            entry["reason"] += f"; failed {causes.when(missed.windows)}; likely cause: {entry['cause']}"
        guarantees.append(cast(Guarantee, entry))
    return guarantees


def promise_text(guarantee: Guarantee) -> str:
    if (kind := kinds().get(guarantee["kind"])) is None:
        return f"{guarantee['kind']} {guarantee['promised']:g}"
    return kind.wording.format(value=figure(guarantee["promised"], kind.unit, 4), of=guarantee["of"])


def measured_text(guarantee: Guarantee) -> str:
    kind = kinds().get(guarantee["kind"])
    return figure(guarantee["measured"], kind.unit if kind else "count")
