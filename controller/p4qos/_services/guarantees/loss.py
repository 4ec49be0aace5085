"""Holds loss ratios by drop weights.

The switch applies the weights only while the port's backlog is above the gate, and the gate opens as
often as the overload demands. So weights in the promised ratios give losses in those ratios at any load,
before any feedback. The law corrects only what chance and overflow add: it keeps an account of the drops
that each class owes its group, and leans the weights against it.
"""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Flags, Floats, Sample, clamp
from p4qos._services.guarantees.load import Load
from p4qos._services.guarantees.plan import Plan

_REPAY_REVIEWS = 2  # a debt is repaid over this many
_LEAST_SCALE_PACKETS = 0.7  # the scale is the debt that multiplies a weight by e
_LEAST_LOSS = 0.001  # so that the weights do not swing as an overload begins on a fast link
_MOST_SOONER_FRAMES = 4
_MOST_LEAN = 1.5  # as a power of e
_MOST_DEBT_SCALES = 5  # beyond this and the next, the ratio cannot be had, and the rest is forgiven
_MOST_DEBT_PACKETS = 20
_TOO_MUCH_DEBT = 0.9  # of the most
_ACTIVE_SHARE = 0.002  # of the group's packets


class LossLaw:
    def __init__(self, plan: Plan, shape: tuple[int, ...]) -> None:
        self._ratios = plan.loss
        self._debt = np.zeros(shape)
        self._offered = np.zeros(shape)
        self._dropped = np.zeros(shape)
        self.weights: Floats = np.broadcast_to(plan.loss.factor, shape)
        #: How far below the gate a class in debt starts to be dropped. Periodic sources can fall into a
        #: phase in which one class always arrives just after a departure, and no weight would reach it.
        self.sooner_frames: Floats = np.zeros(shape)
        self.owes_too_much: Flags = np.zeros(shape, dtype=np.bool_)

    def count(self, sample: Sample) -> None:
        self._offered += sample.offered_packets
        self._dropped += sample.dropped_packets

    def review(self, load: Load, elapsed_s: float) -> None:
        """Sets `weights`, of which the largest in each group is 1."""
        factor, together = self._ratios.factor, self._ratios.together
        recent, steady = load.recent, load.steady
        claim = steady.offered_packets * factor
        claims = claim @ together + TINY
        share = claim / claims
        loss = factor * (steady.dropped_packets @ together) / claims

        # Each packet owes the loss that its class should have. The group's real drops settle the difference.
        debt = self._debt + self._offered * loss - self._dropped
        debt -= share * (debt @ together)
        self._offered[...] = 0
        self._dropped[...] = 0

        dropping = np.maximum(steady.dropped_packets @ together, recent.dropped_packets @ together) * share
        dropping += steady.offered_packets * _LEAST_LOSS
        scale = dropping * (_REPAY_REVIEWS * elapsed_s) + _LEAST_SCALE_PACKETS
        most = _MOST_DEBT_SCALES * scale + _MOST_DEBT_PACKETS
        self.owes_too_much = debt > most * _TOO_MUCH_DEBT
        self._debt = clamp(debt, -most, most)

        lean = self._debt / scale
        self.sooner_frames = clamp(np.floor(lean), 0.0, _MOST_SOONER_FRAMES)
        weights = factor * np.exp(clamp(lean, -_MOST_LEAN, _MOST_LEAN))
        active = recent.offered_packets > (recent.offered_packets @ together) * _ACTIVE_SHARE
        can_pay = active & ~self.owes_too_much
        largest = self._ratios.largest(weights * can_pay)
        self.weights = np.where(largest > 0, np.minimum(weights / (largest + TINY), 1.0), factor)
