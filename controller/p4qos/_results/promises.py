"""What a kind of promise is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from p4qos._policy.model import BASELINES, Policy
from p4qos._results.figures import Unit
from p4qos._results.schema import Verdict
from p4qos._results.wires import Wires


@dataclass(frozen=True)
class Promise:
    """Classes are positions in the policy."""

    to: int
    value: float
    of: int | None = None


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    measured: float  # NaN if there is no measurement
    reason: str
    details: Mapping[str, float] = field(default_factory=dict)  # further entries for the summary


@dataclass(frozen=True)
class Kind:
    wording: str  # the promise in words, round its {value} and the other class, {of}
    unit: Unit
    promises: Callable[[Policy], Iterator[Promise]]
    judge: Callable[[Promise, Wires], Finding]


def judged_as(policy: Policy, service: str) -> bool:
    """Whether a service's own promises count. A baseline is held to those of each that the policy sets up."""
    return policy.service == service or policy.service in BASELINES
