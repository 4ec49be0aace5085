"""What a kind of promise is made of."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from p4qos._figures import Unit, figure
from p4qos._laws.base import Flags, Floats
from p4qos._policy.model import Policy
from p4qos._promises.measurements import Measurements, Windows, quotient
from p4qos._promises.steps import Steps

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
    steps: Steps | None = None  # where it follows a link's rate that changed; `value` is then the mean

    def by_window(self, windows: Windows, most: Floats | None = None) -> Floats:
        """The mean in each window. At no instant does it count for more than that window's `most`."""
        if self.steps is not None:
            return self.steps.means(windows.start_s, windows.seconds, most)
        return np.minimum(self.value, np.full_like(windows.seconds, np.inf) if most is None else most)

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
    missed_s: Floats | None = None  # the starts of the windows in which it was missed; None for all

    def missed_in(self, seen: Measurements, missed: Flags) -> Finding:
        """Where no single window stands out, all that were judged have a part in it."""
        starts_s = seen.windows.start_s
        return replace(self, missed_s=starts_s[missed] if missed.any() else starts_s)

    def saying(self, more: str) -> Finding:
        return replace(self, reason=f"{self.reason}; {more}")


Judge = Callable[[Promise, Measurements], Finding]


@dataclass(frozen=True)
class Kind:
    wording: str  # the promise in words, round its {value} and the other class, {of}
    unit: Unit
    promises: Callable[[Policy], Iterator[Promise]]
    judge: Judge
    #: The verdict rests on no other setting of the policy, so it is judged as one across their changes.
    stands_alone: bool = False

    @property
    def is_bound(self) -> bool:
        """A limit on a figure of the class's own, as a floor is too: no ratio, and no share by weight."""
        return self.wording.endswith(("≤ {value}", "≥ {value}"))


def held(is_held: bool | np.bool_) -> Verdict:
    return "pass" if is_held else "fail"


def unavailable(reason: str, measured: float = math.nan) -> Finding:
    return Finding("unavailable", measured, reason)


def unexercised(reason: str, measured: float = math.nan) -> Finding:
    return Finding("not_exercised", measured, reason)


IDLE = unexercised("the class offered nothing")


def while_both_offer(judge: Judge) -> Judge:
    """A judge of two classes that sees only the windows in which both offered traffic."""

    def judge_shared(promise: Promise, seen: Measurements) -> Finding:
        names = [seen.policy.names[index] for index in promise.pair]
        for index, name in zip(promise.pair, names, strict=True):
            if not seen.all_offer([index]).any():
                return unexercised(f"{name} offered nothing")
        if not (shared := seen.all_offer(promise.pair)).any():
            return unexercised(f"{' and '.join(names)} never offered traffic at the same time")
        part = seen.during(shared)
        finding = judge(promise, part)
        if finding.missed_s is None:
            finding = replace(finding, missed_s=part.windows.start_s)
        if shared.all():
            return finding
        return finding.saying(f"both offered for {figure(part.seconds, 's')} of {figure(seen.seconds, 's')}")

    return judge_shared


def ratio_of(promise: Promise, values: Floats) -> float:
    return float(quotient(*values[promise.pair]))


def judge_ratio(promise: Promise, measured: float, tolerance: float) -> Finding:
    error = abs(measured / promise.value - 1)
    reason = f"off by {figure(round(error, 4), 'share')}; {figure(tolerance, 'share')} allowed"
    return Finding(held(error <= tolerance + ROUNDING), measured, reason)


def off_ratio(promise: Promise, by_window: Floats, tolerance: float) -> Flags:
    """The windows that miss a ratio. `by_window` has a column for each class of the pair."""
    wanted = by_window[:, 1] * promise.value
    return np.asarray(np.abs(by_window[:, 0] - wanted) > wanted * (tolerance + ROUNDING))


def judge_less(promise: Promise, seen: Measurements, measure: str) -> Finding:
    """`measure` names a figure that both the totals and the windows have."""
    measured, by_window = ratio_of(promise, getattr(seen, measure)), getattr(seen.windows, measure)
    reason = f"{figure(measured, 'factor')}; at most {figure(promise.value, 'factor')} allowed"
    missed = by_window[:, promise.to] > promise.value * by_window[:, promise.of]
    return Finding(held(measured <= promise.value), measured, reason).missed_in(seen, missed)


def judge_flow_rates(promise: Promise, seen: Measurements, left_bytes: Floats, flows: Floats) -> Finding:
    """Both arrays have a row for each window, and a column for each of the two sides."""
    tolerance, each_bytes = _FLOW_RATE_TOLERANCES * seen.policy.tolerance.rate, quotient(left_bytes, flows)
    measured = float(quotient(*np.nansum(each_bytes, axis=0)))
    if math.isnan(measured):
        return Finding("fail", measured, f"{seen.policy.names[promise.pair[1]]} sent nothing")
    return judge_ratio(promise, measured, tolerance).missed_in(
        seen, off_ratio(promise, each_bytes, tolerance)
    )


def with_its_loss(finding: Finding, promise: Promise, seen: Measurements) -> Finding:
    """A dropped packet is never late, so a promise about delay that held must say what that cost."""
    if finding.verdict != "pass" or not seen.dropped_packets[promise.to]:
        return finding
    text = f"kept with {figure(seen.loss[promise.to], 'share')} of its packets dropped"
    own = seen.policy.classes[promise.to]
    is_bounded = own.max_loss is not None or own.max_path_loss is not None
    return finding.saying(text if is_bounded else f"{text}: add `max_loss` to bound that loss")
