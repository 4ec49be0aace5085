"""Names each guarantee that is giving way, and the measurement that forces it to."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Relaxation
from p4qos._policy.model import GuaranteeKind
from p4qos._services.guarantees.delay import AIM_WITHIN_BOUND, DelayLaw
from p4qos._services.guarantees.load import Load, Tally
from p4qos._services.guarantees.loss import LossLaw
from p4qos._services.guarantees.plan import Plan
from p4qos._services.guarantees.rate import RateLaw

_NEAR_FLOOR = 1.05  # two rates within this factor count as one
_NEAR_LOSS_BOUND = 0.6  # the switch spends only part of the bound before the queue
_STRAY_DROPS = 8  # beyond the bound; averages that have just started make much of fewer
_Class = tuple[int, ...]  # an index into the arrays: the port, if there are several, and the class


class Relaxations:
    def __init__(self, plan: Plan, load: Load, delay: DelayLaw, loss: LossLaw, rate: RateLaw) -> None:
        self._plan, self._load, self._delay, self._loss, self._rate = plan, load, delay, loss, rate
        self._excess_drops = np.zeros(rate.floor.shape)
        self.read_bounds()

    def read_bounds(self) -> None:
        """As they were stated, since the plan leaves out those that a ratio outranks."""
        classes = self._plan.policy.classes
        self._max_delay_s = np.array([c.max_delay_s or np.inf for c in classes])
        self._max_loss = np.array([1.0 if c.max_loss is None else c.max_loss for c in classes])
        self._floor = np.array([c.min_rate_bps or 0.0 for c in classes]) / 8

    def review(self, tally: Tally) -> tuple[Relaxation, ...]:
        excess = self._excess_drops + tally.dropped_packets - tally.offered_packets * self._max_loss
        self._excess_drops, longest_s = np.clip(excess, 0, 2 * _STRAY_DROPS), tally.delay_max_s
        reasons = (*self._delay_bounds(longest_s), *self._loss_bounds(), *self._floors(), *self._ratios())
        return tuple({(r.row, r.class_name, r.kind): r for r in reasons}.values())

    def _delay_bounds(self, longest_s: Floats) -> Iterator[Relaxation]:
        plan = self._plan
        for at in _each(longest_s > self._max_delay_s):
            if not plan.has_delay_bound[at[-1]]:
                cause = "its ratio outranks the bound"
            elif plan.has_loss_bound[at[-1]] and plan.gives_way("delay", to="loss"):
                cause = "its loss bound allows no more drops"
            else:
                continue
            waited_ms = longest_s[at] * 1e3
            yield self._of(at, "max_delay", f"a packet waited {waited_ms:.3g} ms, and {cause}")

    def _loss_bounds(self) -> Iterator[Relaxation]:
        plan, load = self._plan, self._load
        is_over = load.steady.dropped_packets > load.steady.offered_packets * self._max_loss + 1
        for at in _each(is_over & (self._excess_drops > _STRAY_DROPS)):
            if self._rate.hopeless[at]:
                cause = f"it offers {_rate_text(load.steady.offered_bytes[at])}, more than the link"
            elif not plan.has_loss_bound[at[-1]]:
                cause = "its ratio outranks the bound"
            elif plan.drops_at_its_cap[at[-1]] and plan.has_delay_bound[at[-1]]:
                cause = "its delay bound outranks its loss bound"
            else:
                cause = "the buffer is full"
            yield self._of(at, "max_loss", f"it loses {self._lost(at):.2%}, and {cause}")

    def _floors(self) -> Iterator[Relaxation]:
        plan, load = self._plan, self._load
        owed = np.minimum(self._floor, load.steady.offered_bytes)
        for at in _each(load.steady.admitted_bytes * _NEAR_FLOOR < owed):
            if plan.floor[at[-1]] == 0:
                cause = "its ratio outranks the floor"
            elif self._rate.floor[at] < plan.floor[at[-1]]:
                offered = load.steady.offered_bytes[at[:-1]] @ plan.has_loss_bound
                cause = f"the classes with loss bounds offer {_rate_text(offered)}"
            else:
                continue
            got = _rate_text(load.steady.admitted_bytes[at])
            yield self._of(at, "min_rate", f"it gets {got}, and {cause}")

    def _ratios(self) -> Iterator[Relaxation]:
        plan, load = self._plan, self._load
        active = load.recent.offered_packets > 1
        at_floor = active & (load.steady.admitted_bytes < self._rate.floor * _NEAR_FLOOR)
        at_bound = active & (self._delay.target_s >= plan.max_delay_s * AIM_WITHIN_BOUND)
        for at in _each(plan.delay.tied & (at_floor | at_bound)):
            bound = f"must stay within its bound of {plan.max_delay_s[at[-1]] * 1e3:.3g} ms"
            yield from self._ties(at, "delay", self._on_floor(at) if at_floor[at] else bound)

        losing = load.steady.dropped_packets @ plan.loss.together > 1
        for at in _each(plan.loss.tied & self._loss.owes_too_much & losing):
            if at_floor[at]:
                cause = self._on_floor(at)
            elif self._lost(at) > plan.max_loss[at[-1]] * _NEAR_LOSS_BOUND and plan.has_loss_bound[at[-1]]:
                cause = f"loses {self._lost(at):.2%}, all that its bound allows"
            elif plan.rate.tied[at[-1]]:
                cause = f"gets {_rate_text(load.steady.admitted_bytes[at])} from its rate ratio"
            else:
                cause = f"loses {self._lost(at):.1%} and cannot be made to lose more"
            yield from self._ties(at, "loss", cause)

        for at in _each(self._rate.off_ratio):
            yield from self._ties(at, "rate", f"needs {_rate_text(self._rate.held[at])} for its bounds")

    def _ties(self, at: _Class, kind: GuaranteeKind, cause: str) -> Iterator[Relaxation]:
        """Every ratio of this kind that the class is on either side of."""
        name = self._plan.policy.names[at[-1]]
        for index, other in enumerate(self._plan.policy.classes):
            ratio = getattr(other, kind)
            if ratio is not None and name in (other.name, ratio.of):
                yield self._of((*at[:-1], index), kind, f"{name} {cause}")

    def _of(self, at: _Class, kind: GuaranteeKind, reason: str) -> Relaxation:
        return Relaxation(self._plan.policy.names[at[-1]], kind, reason, row=at[0] if len(at) > 1 else 0)

    def _on_floor(self, at: _Class) -> str:
        offered = _rate_text(self._load.steady.offered_bytes[at])
        return f"offers {offered} and is served at its floor of {_rate_text(self._rate.floor[at])}"

    def _lost(self, at: _Class) -> float:
        return float(self._load.steady.dropped_packets[at] / (self._load.steady.offered_packets[at] + TINY))


def _each(condition: Flags) -> list[_Class]:
    return list(map(tuple, np.argwhere(condition).tolist())) if np.count_nonzero(condition) else []


def _rate_text(bytes_per_s: float | Floats) -> str:
    rate_bps = 8 * float(bytes_per_s)
    return f"{rate_bps / 1e6:.3g} Mbit/s" if rate_bps < 8e8 else f"{rate_bps / 1e9:.3g} Gbit/s"
