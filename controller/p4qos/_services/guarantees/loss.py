"""Holds loss ratios by drop weights.

The switch applies the weights only while the port's backlog is above the gate, and the gate opens as
often as the overload demands. So weights in the promised ratios give losses in those ratios at any load,
before any feedback. The law corrects only what chance and overflow add: it keeps an account of the drops
that each class owes its group, and leans the weights against it.

A class that sends in bursts meets more of the congestion than a steady one, so weights in the promised ratios
are then not enough. The account therefore goes by each class's usual load, of which its bursts are a part.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, clamp
from p4qos._services.guarantees.load import STEP_SIGMAS, Load, Tally
from p4qos._services.guarantees.plan import Plan

_REPAY_REVIEWS = 2  # a debt is repaid over this many, or over more where the load comes in bursts
_LONGEST_REPAY_S = 0.5
_USUAL_S, _USUAL_BURSTY_S = 0.8, 20.0
_SMOOTH = 2.0  # times the variance of Poisson arrivals
_LEAST_SCALE_PACKETS = 0.7  # the scale is the debt that multiplies a weight by e
_LEAST_LOSS = 0.001  # so that the weights do not swing as an overload begins on a fast link
_MOST_SOONER_FRAMES = 4
_MOST_LEAN = 1.5  # as a power of e
_MOST_DEBT_SCALES = 5  # beyond this and the next, the ratio cannot be had, and the rest is forgiven
_MOST_DEBT_PACKETS = 20
_TOO_MUCH_DEBT = 0.9  # of the most
_ACTIVE_SHARE = 0.002  # of the group's packets


class UsualLoad:
    """Packets a second. It starts afresh only at a change that is large beside those that it has seen."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.offered, self.dropped, self._variance = np.zeros((3, *shape))
        self._span_s = np.zeros((*shape[:-1], 1))
        self._age_s = 0.0
        #: How many times the variance of Poisson arrivals the most bursty class has; at least 1.
        self.burstiness = np.ones_like(self._span_s)

    def review(self, load: Load, tally: Tally) -> None:
        recent, elapsed_s = load.recent, tally.elapsed_s
        chance = load.chance_variance(self.offered)
        surprise = (recent.offered_packets - self.offered) ** 2 * (self._age_s > 0)
        stepped = (surprise > STEP_SIGMAS**2 * np.maximum(chance, self._variance)).any(axis=-1, keepdims=True)
        self._age_s = min(self._age_s + elapsed_s, max(_USUAL_BURSTY_S / 4, elapsed_s))
        self._variance += (surprise - self._variance) * (elapsed_s / self._age_s)
        self.burstiness = np.maximum(
            self._variance.max(axis=-1, keepdims=True) / (_SMOOTH * chance.mean(axis=-1, keepdims=True)), 1.0
        )

        longest_s = np.minimum(_USUAL_S * self.burstiness**2, _USUAL_BURSTY_S)
        self._span_s = np.minimum(self._span_s, longest_s) * ~stepped + elapsed_s
        self.offered += (tally.offered_packets - self.offered * elapsed_s) / self._span_s
        self.dropped += (tally.dropped_packets - self.dropped * elapsed_s) / self._span_s


class LossLaw:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._ratios = plan.loss
        self._debt = np.zeros(shape)
        self._usual = UsualLoad(shape)
        self.weights: Floats = np.broadcast_to(plan.loss.factor, shape)
        #: How far below the gate a class in debt starts to be dropped. Periodic sources can fall into a
        #: phase in which one class always arrives just after a departure, and no weight would reach it.
        self.sooner_frames: Floats = np.zeros(shape)
        #: And by what part of the gate, where its weight can lean no further: it then loses between bursts.
        self.sooner_part: Floats = np.zeros(shape)
        self.owes_too_much: Flags = np.zeros(shape, dtype=np.bool_)

    def review(self, load: Load, tally: Tally) -> None:
        """Sets `weights`, of which the largest in each group is 1."""
        factor, together = self._ratios.factor, self._ratios.together
        recent, usual = load.recent, self._usual
        usual.review(load, tally)
        claim = usual.offered * factor
        claims = claim @ together + TINY
        share = claim / claims
        loss = factor * (usual.dropped @ together) / claims

        # Each packet owes the loss that its class should have. The group's real drops settle the difference.
        debt = self._debt + tally.offered_packets * loss - tally.dropped_packets
        debt -= share * (debt @ together)

        dropping = np.maximum(usual.dropped @ together, recent.dropped_packets @ together / usual.burstiness)
        dropping = dropping * share + usual.offered * _LEAST_LOSS
        repay_s = _REPAY_REVIEWS * tally.elapsed_s
        scale = dropping * clamp(repay_s * usual.burstiness, 0.0, max(_LONGEST_REPAY_S, repay_s))
        scale += _LEAST_SCALE_PACKETS
        most = _MOST_DEBT_SCALES * scale + _MOST_DEBT_PACKETS
        self.owes_too_much = debt > most * _TOO_MUCH_DEBT
        self._debt = clamp(debt, -most, most)

        lean = self._debt / scale
        self.sooner_frames = clamp(np.floor(lean), 0.0, _MOST_SOONER_FRAMES)
        self.sooner_part = clamp((lean - _MOST_LEAN) / _MOST_DEBT_SCALES, 0.0, 1.0) * (usual.burstiness > 1)
        weights = factor * np.exp(clamp(lean, -_MOST_LEAN, _MOST_LEAN))
        offered = np.minimum(recent.offered_packets, usual.offered)
        active = offered > (offered @ together) * _ACTIVE_SHARE
        can_pay = active & ~self.owes_too_much
        largest = self._ratios.largest(weights * can_pay)
        self.weights = np.where(largest > 0, np.minimum(weights / (largest + TINY), 1.0), factor)
