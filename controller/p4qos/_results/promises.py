"""What a kind of promise is made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from p4qos._figures import Unit, figure
from p4qos._laws.base import Floats
from p4qos._policy.model import Policy
from p4qos._results.schema import Verdict
from p4qos._results.wires import Wires, quotient

ROUNDING = 1e-9  # a measurement exactly at its limit passes


@dataclass(frozen=True)
class Promise:
    """Classes are positions in the policy."""

    to: int
    value: float
    of: int | None = None

    @property
    def pair(self) -> list[int]:
        """The two classes of a ratio."""
        assert self.of is not None
        return [self.to, self.of]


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
    return policy.is_judged_as(service)


def unexercised(reason: str, measured: float = math.nan) -> Finding:
    return Finding("not_exercised", measured, reason)


def ratio_of(promise: Promise, values: Floats) -> float:
    return float(quotient(*values[promise.pair]))


def judge_ratio(promise: Promise, measured: float, tolerance: float) -> Finding:
    error = abs(measured / promise.value - 1)
    reason = f"off by {figure(round(error, 4), 'share')}; {figure(tolerance, 'share')} allowed"
    return Finding("pass" if error <= tolerance + ROUNDING else "fail", measured, reason)
