"""The guarantees of a run's summary, and their wording."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from p4qos._figures import figure
from p4qos._promises import kinds
from p4qos._promises.measurements import Measurements
from p4qos._results import causes
from p4qos._results.schema import Guarantee
from p4qos._results.terms import judge_terms

if TYPE_CHECKING:
    from p4qos._results.port import PortRecord

_EXPLAINS = 0.25  # a relaxation for this part of the time in which a guarantee failed is cause enough


def guarantees_of(port: PortRecord, whole: Measurements, *, own_law: bool) -> list[Guarantee]:
    """Every guarantee of a port, class by class. The policy's `tolerance.late` must be set."""
    guarantees, in_force = [], port.in_force
    for term, promised, finding, promise, seen in judge_terms(in_force, whole):
        key, kind = (term.name, term.kind), term.kind
        relaxed_s = port.relaxations.relaxed_s(key, {in_force.stages[turn] for turn in term.values})
        entry: dict[str, Any] = {
            "port": port.name,
            "class": key[0],
            "kind": kind,
            "promised": promised,
            "measured": finding.measured,
            "verdict": finding.verdict,
            "reason": finding.reason,
            "of": term.of,
            "relaxed_s": relaxed_s,
            **finding.details,
        }
        if (stretches := term.steps(in_force).listed()) != [[0.0, in_force.edges_s[-1], promised]]:
            entry["in_force"] = stretches
        if finding.verdict == "fail":
            starts_s = seen.windows.start_s
            missed = seen.during(
                np.isin(starts_s, starts_s if finding.missed_s is None else finding.missed_s)
            )
            found = []
            if relaxed_s < _EXPLAINS * missed.seconds:
                columns = [in_force.names.index(name) for name in seen.policy.names]
                registers = {name: totals[columns] for name, totals in port.series.totals.items()}
                then = in_force.policies[int(in_force.turn_at(missed.windows.start_s[0] + 1e-9))]
                missed = replace(missed, policy=replace(missed.policy, service=then.service))
                found.append(causes.likely_cause(kind, promise, missed, registers, own_law=own_law))
            if relaxed_s:
                forced_by = port.relaxations.main_reason(key, seen.windows)
                found.append(f"the controller relaxed it for {figure(relaxed_s, 's')}: {forced_by}")
            entry |= {"failed_s": causes.stretches_s(missed.windows), "cause": "; ".join(found)}
            entry["reason"] += f"; failed {causes.when(missed.windows)}; likely cause: {entry['cause']}"
        guarantees.append(cast(Guarantee, entry))
    return guarantees


def promise_text(guarantee: Guarantee) -> str:
    if (kind := kinds().get(guarantee["kind"])) is None:
        return f"{guarantee['kind']} {guarantee['promised']:g}"
    text = kind.wording.format(value=figure(guarantee["promised"], kind.unit, 4), of=guarantee["of"])
    return text + _when(guarantee.get("in_force", []))


def _when(stretches: list[list[float]]) -> str:
    if not stretches:
        return ""
    if len({value for *_, value in stretches}) > 1:
        return " on average"
    if len(stretches) > 2:
        return f" in {len(stretches)} stretches"
    return " at " + ", ".join(f"{start_s:g}–{end_s:g} s" for start_s, end_s, _ in stretches)


def measured_text(guarantee: Guarantee) -> str:
    kind = kinds().get(guarantee["kind"])
    return figure(guarantee["measured"], kind.unit if kind else "count")
