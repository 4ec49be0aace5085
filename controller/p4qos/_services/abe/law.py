"""Splits a dropper's losses between the colours in the ratio alpha, and the link by their deadlines."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from p4qos._laws.base import Decision, Law, Sample
from p4qos._laws.red import Red
from p4qos._policy.model import Policy
from p4qos._services.abe.colours import BLUE, GREEN, Colours
from p4qos._services.abe.deadlines import Deadlines
from p4qos._services.abe.droppers import EstimatesDropper, RedDropper
from p4qos._services.abe.trim import Trim

_MOST_GREEN_LOSS = 0.5  # Eq. 7 is about the rates sent, and would take all of green's packets
_LOWEST_CEILING = 2.0  # to which that may hold alpha down
_MOST_OVER_CEILING = 1.5  # or a debt would have green lose every packet for seconds
_DEBT_SCALE_S = 0.25  # green's debt counts in the losses of this much time
_MOST_DEBT, _DOUBLINGS_PER_DEBT = 1.5, 3
_LEAST_SHARE, _SHARE_STEP = 1 / 256, 1 / 32  # of the link
_WORTH_A_WRITE = 0.03


def target_alpha(beta: float, blue_loss: float) -> float:
    """Green's loss over blue's, for a blue flow to send `beta` times the packets in a round trip (Eq. 7)."""
    return beta**2 / (1 + (beta - 1) * (math.sqrt(blue_loss * (blue_loss + 2)) - blue_loss))


def split(fraction: float, green: float, alpha: float) -> tuple[float, float]:
    """Drop weights in the ratio `alpha` that take `fraction` of arrivals; `green` is green's part of them."""
    blue = fraction / (1 - green + alpha * green)
    if alpha * blue <= 1:
        return alpha * blue, min(blue, 1.0)
    return 1.0, min((fraction - green) / (1 - green), 1.0) if green < 1 else 1.0


class Abe(Law):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        assert policy.abe is not None
        self._settings = settings = policy.abe
        self._colours = Colours(policy.names, settings.green)
        self._dropper = (RedDropper if settings.dropper == "red" else EstimatesDropper)(policy, settings)
        self._deadlines = Deadlines(settings.blue_offset_s, policy.link.rate_bps)
        self._trim, self._debt = Trim(settings), 0.0
        self._weights, self._blue_share = (0.0, 0.0), 0.5
        self.standing = Red(policy).standing  # for its gate, which suits either dropper
        if settings.blue_offset_s:
            is_green = self._colours.is_green
            self.standing = replace(
                self.standing, queue=np.where(is_green, is_green.argmax(), is_green.argmin())
            )
        self._decision = self.standing = replace(self.standing, _counts_flows=settings.steering == "counted")

    def step(self, sample: Sample) -> Decision:
        colours = self._colours
        colours.update(sample)
        self._trim.update(colours.steady, sample.interval_s)
        target, alpha = self._published() if self._settings.steering == "published" else self._corrected()
        fraction, mark_ecn = self._dropper.step(sample, colours, target)
        self._set_weights(split(min(fraction, 1.0), colours.green_part, alpha), mark_ecn=mark_ecn)
        if self._settings.blue_offset_s:
            self._set_shares(sample)
        return self._decision

    def _published(self) -> tuple[float, float]:
        """Eqs. 7 and 2. The loss is each colour's own over the last seconds, and alpha is at least 1."""
        steady = self._colours.steady
        green, blue = (
            lost / max(offered, 1.0)
            for lost, offered in zip(steady.lost_packets, steady.offered_packets, strict=True)
        )
        target = target_alpha(self._settings.beta, min(blue, 1.0))
        alpha = max(target**2 * blue / green, 1.0) if green and blue else target
        return alpha, alpha

    def _corrected(self) -> tuple[float, float]:
        """The ratio of the losses to aim at, and that of the weights which leads there."""
        ceiling = self._ceiling()
        target = min(self._target(), ceiling) * self._trim.factor
        alpha = min(target * self._correction(target), ceiling * _MOST_OVER_CEILING)
        return target, max(alpha, 1.0)

    def _target(self) -> float:
        """Eq. 7 relates windows: a flow's bit rate times its round trip, over its frame size."""
        steady, beta = self._colours.steady, self._settings.beta

        def window_per_rate(colour: int) -> float:
            rtt_s = self._settings.rtt_s + steady.delay_sum_s[colour] / steady.sent_packets[colour]
            return rtt_s * steady.offered_packets[colour] / steady.offered_bytes[colour]

        if min(*steady.sent_packets, *steady.offered_bytes) >= 1:
            beta = max(beta * window_per_rate(BLUE) / window_per_rate(GREEN), 1.0)
        blue_loss = steady.lost_packets[BLUE] / max(steady.offered_packets[BLUE], 1.0)
        return target_alpha(beta, min(blue_loss, 1.0))

    def _ceiling(self) -> float:
        recent = self._colours.recent
        offered, lost = recent.offered_packets[BLUE], recent.lost_packets[BLUE]
        return max(_MOST_GREEN_LOSS * offered / lost, _LOWEST_CEILING) if lost else math.inf

    def _correction(self, target: float) -> float:
        """In place of Eq. 2, which at best halves an error: keeps count of the drops that green is owed."""
        (green, blue), lost = self._colours.over_many_losses, self._colours.latest.lost_packets
        due = target * green / (blue + target * green or 1)
        scale = max(self._colours.losses_per_s * _DEBT_SCALE_S, 1.0)
        debt = self._debt + (due * sum(lost) - lost[GREEN]) / scale
        self._debt = min(max(debt, -_MOST_DEBT), _MOST_DEBT)
        return math.exp2(_DOUBLINGS_PER_DEBT * self._debt)

    def _set_weights(self, weights: tuple[float, float], *, mark_ecn: bool) -> None:
        pairs = zip(weights, self._weights, strict=True)
        moved = any(abs(new - old) > _WORTH_A_WRITE * new for new, old in pairs)
        if moved or mark_ecn != self._decision.mark_ecn:
            self._weights = weights
            drop_weight = self._colours.by_class(*weights)
            self._decision = replace(self._decision, drop_weight=drop_weight, mark_ecn=mark_ecn)

    def _set_shares(self, sample: Sample) -> None:
        """Shares and not priorities, because a change of priority can reorder a queue's packets."""
        colours = self._colours
        admitted, backlog = colours.latest.admitted_bytes, colours.by_colour(sample.backlog_bytes)
        exact = self._deadlines.blue_share(sample.time_s, sample.interval_s, admitted, backlog)
        share = min(max(round(exact / _SHARE_STEP) * _SHARE_STEP, _LEAST_SHARE), 1 - _LEAST_SHARE)
        if share != self._blue_share:
            self._blue_share = share
            share_bps = colours.by_class(1 - share, share) * self.policy.link.rate_bps
            self._decision = replace(self._decision, share_bps=share_bps)
