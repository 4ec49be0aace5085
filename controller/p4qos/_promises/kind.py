"""What a kind of promise is made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from p4qos._figures import Unit, figure
from p4qos._laws.base import Floats
from p4qos._policy.model import Policy
from p4qos._promises.measurements import Measurements, quotient

ROUNDING = 1e-9  # a measurement exactly at its limit passes
CLEARLY_LESS = 0.95  # under one FIFO, either of two classes is a little ahead by chance
_FLOW_RATE_TOLERANCES = 2  # a flow's rate rests on its own reaction to loss, or on a count of flows
NO_FLOWS = "registers do not show what kind of flows a class is made of"

#: `unavailable`: the measurements cannot decide it. Those of a run always can.
Verdict = Literal["pass", "fail", "not_exercised", "unavailable"]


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
    judge: Callable[[Promise, Measurements], Finding]


def unavailable(reason: str, measured: float = math.nan) -> Finding:
    return Finding("unavailable", measured, reason)


def unexercised(reason: str, measured: float = math.nan) -> Finding:
    return Finding("not_exercised", measured, reason)


def ratio_of(promise: Promise, values: Floats) -> float:
    return float(quotient(*values[promise.pair]))


def judge_ratio(promise: Promise, measured: float, tolerance: float) -> Finding:
    error = abs(measured / promise.value - 1)
    reason = f"off by {figure(round(error, 4), 'share')}; {figure(tolerance, 'share')} allowed"
    return Finding("pass" if error <= tolerance + ROUNDING else "fail", measured, reason)


def judge_less(promise: Promise, values: Floats) -> Finding:
    measured = ratio_of(promise, values)
    reason = f"{figure(measured, 'factor')}; at most {figure(promise.value, 'factor')} allowed"
    return Finding("pass" if measured <= promise.value else "fail", measured, reason)


def judge_flow_rates(promise: Promise, measured: float, seen: Measurements) -> Finding:
    return judge_ratio(promise, measured, _FLOW_RATE_TOLERANCES * seen.policy.tolerance.rate)
