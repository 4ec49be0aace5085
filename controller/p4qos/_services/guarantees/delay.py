"""Holds delay ratios by service rates.

Class i should wait m_i * x, for its factor m_i and a level x that all share. So by the end of the horizon
it must have sent whatever it admitted more than m_i * x before then, and its arrival curve says how much
that is. The level is the one at which these amounts add up to what the link will carry. There is no gain
to choose: the rates are the solution of that equation.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp
from p4qos._services.guarantees.arrivals import ArrivalCurves
from p4qos._services.guarantees.load import Load, Tally, total
from p4qos._services.guarantees.plan import Plan

_HORIZON_INTERVALS = 1.25  # more than 1, since a decision takes effect some time after its snapshot
_HORIZON_FRAMES = 4  # a scheduler cannot realise a rate over fewer
_DAMPING = 0.1  # keeps the Newton step finite while no class follows the level
_USUAL_S = 2.0
_LONG_S = 30.0
_MOST_LEAN, _LEAN_S = 0.1, 1.0  # it comes slowly, so that a single step of the load settles first
_HIGHEST_LEVEL_S = 100.0
_MOST_LEVERAGE = 20.0  # by which a step of the trim is multiplied
_LARGEST_TRIM = 0.5  # of the class's delay, plus the horizon
# A class whose bursts come and go between two steps needs a rate well above its mean, so its trim may go
# this much lower. Where the steps are far apart, it would then starve the others for a whole one.
_MOST_LEAD_HORIZONS, _MOST_LEAD_S = 3.0, 0.02

#: A bounded class that is not served first aims at this part of its bound, which leaves room for bursts.
AIM_WITHIN_BOUND = 0.6
_MOST_AIM = 0.68 / AIM_WITHIN_BOUND  # with its trim, which grows while the others wait too long


class DelayLaw:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._plan = plan
        self.curves = ArrivalCurves(shape)
        self.horizon_s = max(
            _HORIZON_INTERVALS * plan.policy.interval_s,
            _HORIZON_FRAMES * plan.full_frame_bytes / plan.capacity,
        )
        # A class in no ratio waits as long as the middle of a group does.
        together = plan.delay.together
        self.factor = plan.delay.factor / np.exp(np.log(plan.delay.factor) @ together / together.sum(axis=0))
        self._steered = plan.steered.astype(np.float64)
        self._most_due = np.where(plan.shaped, plan.most * self.horizon_s, np.inf)
        # Under weights each pool has a rate of its own, and so a level of its own.
        self._level_s = np.zeros(shape if plan.pools else (*shape[:-1], 1))
        self._trim_s = np.zeros(shape)
        self.target_s = np.zeros(shape)
        self._usual = np.zeros(
            (2, *shape)
        )  # the waits and the factors of a group's packets, summed and faded
        # Levels and packets, of those kept and offered, summed and faded.
        self._met = np.zeros((2, 2, *shape))
        self._leaning = self.factor
        self.read_bounds()

    def read_bounds(self) -> None:
        self._longest_s = self._plan.max_delay_s * AIM_WITHIN_BOUND

    def rates(self, sample: Sample, load: Load, floor: Floats) -> Floats:
        """What each steered class should be served at, beyond its floor."""
        arriving = load.recent.admitted_bytes
        wanted_s = self._leaning * self._level_s
        self.target_s = np.minimum(wanted_s, self._longest_s)
        aim_s = np.minimum(self.target_s + self._trim_s, self._longest_s * _MOST_AIM)
        coming = arriving * self.horizon_s
        due = sample.backlog_bytes - self.curves.since(self.horizon_s - aim_s, arriving)
        due = np.minimum(due, self._most_due)
        assured = np.minimum(floor * self.horizon_s, sample.backlog_bytes + coming)

        # One Newton step on the level. A class that is at its floor, ceiling or bound does not follow it.
        slope = arriving * self.factor * self._steered
        following = slope * ((due > assured) & (due < self._most_due) & (wanted_s < self._longest_s))
        surplus = self._pooled((np.maximum(due, assured) - coming) * self._steered)
        step_s = surplus / self._pooled(following + slope * _DAMPING + TINY)
        step_s = clamp(step_s, -self._level_s, self._level_s + self.horizon_s)
        self._level_s += step_s
        rates: Floats = (due - slope * step_s - assured) / self.horizon_s
        return rates

    def _pooled(self, values: Floats) -> Floats:
        return values @ self._plan.pools.together if self._plan.pools else total(values)

    def shortest_s(self) -> Floats:
        """Of late, the mean wait of the class in each group that should wait least."""
        least_factor = 1 / self._plan.delay.largest(1 / self.factor)
        shortest_s: Floats = least_factor * self._usual[0] / (self._usual[1] + TINY)
        return shortest_s

    def review(self, sample: Sample, load: Load, tally: Tally, in_turn: Flags) -> None:
        """Trims each aim for what the fluid model leaves out: whole frames, empty queues, scheduler error.

        A class that was not served `in_turn` has no such error. To make up for its short waits would have it
        miss its bound as soon as it took its turn again.
        """
        together, sent, waited_s = self._plan.delay.together, tally.sent_packets, tally.delay_sum_s
        self._usual *= _USUAL_S / (_USUAL_S + tally.elapsed_s)
        self._usual += (waited_s @ together, (sent * self.factor) @ together)
        sent, waited_s = sent * in_turn, waited_s * in_turn
        level_s = (waited_s @ together) / ((sent * self._leaning) @ together + TINY)
        excess_s = waited_s - sent * self._leaning * level_s
        if self._plan.loss.tied.any():
            self._lean(tally, level_s)
        # A class that aims below zero is served faster than it arrives, and its delay then falls only in
        # inverse proportion to the aim. Either way a step removes about half of the error.
        leverage = clamp(-self._trim_s / (2 * self.target_s + TINY), 1.0, _MOST_LEVERAGE)
        self._trim_s -= leverage * excess_s / (load.steady.sent_packets * tally.elapsed_s + sent + 1)
        # By Little's law some class must be waiting about as long as the level says, or the level is stale.
        littles_s = sample.backlog_bytes * self._steered / (load.recent.admitted_bytes * self.factor + TINY)
        highest_s = 2 * np.maximum.reduce(littles_s, axis=-1, keepdims=True) + self.horizon_s
        np.minimum(self._level_s, np.minimum(highest_s, _HIGHEST_LEVEL_S), out=self._level_s)
        largest_s = _LARGEST_TRIM * self.factor * self._level_s + self.horizon_s
        lead_s = min(_MOST_LEAD_HORIZONS * self.horizon_s, _MOST_LEAD_S)
        self._trim_s = clamp(self._trim_s, -largest_s - lead_s, largest_s)

    def _lean(self, tally: Tally, level_s: Floats) -> None:
        """A class that loses more sends fewer of its packets while all wait long. So where overload comes and
        goes, a ratio that holds at every moment fails over the whole time. The two share that error equally.
        """
        self._met *= _LONG_S / (_LONG_S + tally.elapsed_s)
        packets = np.array(
            [np.maximum(tally.offered_packets - tally.dropped_packets, 0), tally.offered_packets]
        )
        self._met += (packets * level_s, packets)
        kept_s, offered_s = (self._met[0] + TINY) / (self._met[1] + 1)
        lean, together = np.log(offered_s / kept_s) / 2, self._plan.delay.together
        lean -= lean @ together / together.sum(axis=0)
        wanted = self.factor * np.exp(clamp(lean, -_MOST_LEAN, _MOST_LEAN))
        self._leaning = wanted + (self._leaning - wanted) * (_LEAN_S / (_LEAN_S + tally.elapsed_s))
