"""What a check found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

#: `error`: the work could not be judged to its end. `unavailable`: this machine cannot judge it.
Status = Literal["pass", "fail", "error", "timeout", "unavailable"]


@dataclass(frozen=True)
class Finding:
    goal: str
    met: bool
    seen: str = ""
    hint: str = ""
    #: A rule of the lab, such as to leave the link alone. It earns nothing, and breaking it ends the check.
    is_rule: bool = False


@dataclass(frozen=True)
class Outcome:
    status: Status
    findings: tuple[Finding, ...] = ()
    cause: str = ""  # why the check stopped early
    fix: str = ""

    @property
    def score(self) -> int | None:
        """The percentage of the lab's goals that were met; 0 if the check stopped early."""
        if self.status == "unavailable":
            return None
        goals = [finding.met for finding in self.findings if not finding.is_rule]
        return round(100 * sum(goals) / len(goals)) if goals and self.status in ("pass", "fail") else 0


def rule(goal: str, met: bool, seen: str, hint: str) -> Finding:
    return Finding(goal, met, "" if met else seen, hint, is_rule=True)
