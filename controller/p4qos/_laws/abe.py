"""The service `abe`: green waits less, and loses more.

Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service" (1999).
Every pair of values is (green, blue).
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from heapq import merge

import numpy as np

from p4qos._laws.base import Decision, Floats, Law, Sample
from p4qos._laws.red import Red
from p4qos._policy.model import Policy

_LEAST_SHARE = 1 / 256
_SHARE_STEP = 1 / 32
_MEMORY_S = 5.0
_MIX_MEMORY_S = 0.25
_DEBT_SCALE_S, _MOST_DEBT, _DOUBLINGS_PER_DEBT = 0.25, 1.5, 3
_PAUSE_ROUND_TRIPS = 2
_LIGHT_CONGESTION = 0.25  # of RED's ramp
_MOST_GREEN_LOSS = 0.5  # Eq. 7 is about the rates sent, and would take all of green's packets
_MOSTLY_GREEN = (0.6, 0.9)  # over these parts of the arrivals, RED gives way to the projected backlog
_LEAD_ROUND_TRIPS, _GROWTH_MEMORY_S = 4, 0.05
_LEAST_LOSS, _MOST_OF_RECENT_LOSS = 0.002, 2.0
_WORTH_A_WRITE = 0.03

# The appendix gives none of its constants.
_WINDOW_S = 0.5
_MOST_WINDOW_SAMPLES = 256
_SMOOTHING_S = 0.05
_GREEN_TARGET_OF_OFFSET = 0.25
_REVIEW_S = 0.25
_LOSS_GAIN, _BACKLOG_GAIN_PER_S = 0.5, 0.5
_MOST_CORRECTION = 2.0


def target_alpha(beta: float, blue_loss: float) -> float:
    """Green's loss over blue's, for a blue flow to send `beta` times the packets in a round trip (Eq. 7)."""
    return beta**2 / (1 + (beta - 1) * (math.sqrt(blue_loss * (blue_loss + 2)) - blue_loss))


def split(fraction: float, green: float, alpha: float) -> tuple[float, float]:
    """Drop weights in the ratio `alpha` that take `fraction` of arrivals; `green` is green's part of them."""
    blue = fraction / (1 - green + alpha * green)
    if alpha * blue <= 1:
        return alpha * blue, min(blue, 1.0)
    return 1.0, min((fraction - green) / (1 - green), 1.0) if green < 1 else 1.0


class Deadlines:
    """Earliest deadline first, as a fluid: splits the next interval as that order would."""

    def __init__(self, offset_s: float, link_bps: float) -> None:
        self._offsets_s = (0.0, offset_s)
        self._capacity = link_bps / 8
        self._waiting: tuple[deque[tuple[float, int, float]], ...] = (
            deque(),
            deque(),
        )  # deadline, colour, bytes
        self._held = [0.0, 0.0]

    def blue_share(
        self, now_s: float, interval_s: float, admitted: list[float], backlog: list[float]
    ) -> float:
        for colour, waiting in enumerate(self._waiting):
            if admitted[colour]:
                waiting.append((now_s - interval_s / 2 + self._offsets_s[colour], colour, admitted[colour]))
                self._held[colour] += admitted[colour]
            while waiting and (gone := self._held[colour] - backlog[colour]) > 0:
                deadline_s, _, size = waiting.popleft()
                self._held[colour] -= min(gone, size)
                if gone < size:
                    waiting.appendleft((deadline_s, colour, size - gone))

        coming = [(now_s + interval_s / 2 + self._offsets_s[c], c, admitted[c]) for c in (0, 1)]
        if (self._waiting[1] or coming[1:])[0][0] > now_s + interval_s:
            return 0.0
        served, left = [0.0, 0.0], self._capacity * interval_s
        for _, colour, size in merge(*self._waiting, coming):
            served[colour] += min(size, left)
            if (left := left - size) <= 0:
                break
        return served[1] / max(sum(served), 1.0)


class Estimate:
    """The least rate that keeps a colour within a delay (Eq. 8) or a backlog (Eq. 9), with correction 1."""

    def __init__(self, interval_s: float, *, delay_s: float = 0.0, backlog_bytes: float = 0.0) -> None:
        self.rate = 0.0  # bytes per second
        self._delay_s, self._backlog_bytes = delay_s, backlog_bytes
        # For each sample in the window: the bytes and the time since, and the most that a stretch needed.
        self._stretches = np.zeros((3, min(max(round(_WINDOW_S / interval_s), 1), _MOST_WINDOW_SAMPLES)))
        self._oldest = 0
        self._smoothed, self._correction = 0.0, 1.0
        self._queue = self._peak = self._lost = self._unreviewed_s = 0.0

    def update(self, offered_bytes: float, overflow_bytes: float, interval_s: float) -> None:
        self._stretches[:, self._oldest] = 0
        self._oldest = (self._oldest + 1) % self._stretches.shape[1]
        sent, lasted_s, needed = self._stretches
        sent += offered_bytes
        lasted_s += interval_s
        np.maximum(needed, (sent - self._backlog_bytes) / (lasted_s + self._delay_s), out=needed)
        self._smoothed += (float(needed.max()) - self._smoothed) * min(interval_s / _SMOOTHING_S, 1.0)

        allowed = self._backlog_bytes + self.rate * self._delay_s
        self._queue = min(max(self._queue + offered_bytes - self.rate * interval_s, 0.0), 2 * allowed)
        self._peak = max(self._peak, self._queue)
        self._lost += overflow_bytes
        self._unreviewed_s += interval_s
        if self._unreviewed_s >= _REVIEW_S:
            if self.rate > 1:
                loss = _LOSS_GAIN * self._lost / self._unreviewed_s
                change = (loss + _BACKLOG_GAIN_PER_S * (self._peak - allowed)) / self.rate
                self._correction = min(max(self._correction + change, 1 / _MOST_CORRECTION), _MOST_CORRECTION)
            self._peak = self._lost = self._unreviewed_s = 0.0
        self.rate = self._correction * self._smoothed


class Abe(Law):
    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        assert policy.abe is not None
        self._settings = settings = policy.abe
        self._is_green = np.array([name == settings.green for name in policy.names])
        self._colours = np.array([self._is_green, ~self._is_green], dtype=float).T
        self._red = Red(policy)
        self._deadlines = Deadlines(settings.blue_offset_s, policy.link.rate_bps)
        target_s = max(settings.blue_offset_s * _GREEN_TARGET_OF_OFFSET, policy.interval_s)
        self._estimates = (
            Estimate(policy.interval_s, delay_s=target_s),
            Estimate(policy.interval_s, backlog_bytes=policy.link.buffer_bytes / 2),
        )
        self._recent = np.zeros((5, 2))  # the first five of a step's sums, faded with time
        self._mix = np.zeros((3, 2))  # the first three, faded sooner
        self._debt = self._filled = self._growth_per_s = 0.0
        self._paused_until_s = -math.inf
        self._weights, self._blue_share = (0.0, 0.0), 0.5

        queue = np.where(self._is_green, self._is_green.argmax(), self._is_green.argmin())
        self._decision = self.standing = replace(
            self._red.standing, queue=queue if settings.blue_offset_s else self.standing.queue
        )

    def step(self, sample: Sample) -> Decision:
        lost = sample.dropped_packets + sample.marked_packets
        counts = (sample.offered_packets, sample.offered_bytes, lost, sample.sent_packets, sample.delay_sum_s)
        sums = (
            np.array((*counts, sample.admitted_bytes, sample.backlog_bytes, sample.overflow_drops))
            @ self._colours
        )
        self._recent = self._recent * math.exp(-sample.interval_s / _MEMORY_S) + sums[:5]
        self._mix = self._mix * math.exp(-sample.interval_s / _MIX_MEMORY_S) + sums[:3]
        packets, octets, losses, _, _, admitted, backlog, overflows = sums.tolist()
        (green, blue), _, (_, blue_lost) = self._mix.tolist()
        most_alpha = max(_MOST_GREEN_LOSS * blue / blue_lost, 2.0) if blue_lost else math.inf
        green, target = green / (green + blue or 1), min(self._target(), most_alpha)
        drops_per_s = float(self._recent[2].sum()) / _MEMORY_S

        if self._settings.dropper == "red":
            plain = self._red.step(sample)
            # With RED's count shared, a drop comes every 1 / (p * (mean multiplier + 1)) arrivals.
            fraction, mark_ecn = float(plain.drop_weight[0]) * (2 - green + target * green), plain.mark_ecn
            start, end = _MOSTLY_GREEN
            fraction += (self._projected(sample) - fraction) * min(max((green - start) / (end - start), 0), 1)
            if self._is_paused(sample.time_s, any(losses), drops_per_s):
                fraction = 0.0
        else:
            for estimate, size, count, dropped in zip(
                self._estimates, octets, packets, overflows, strict=True
            ):
                estimate.update(size, size * dropped / max(count, 1.0), sample.interval_s)
            load = 8 * sum(estimate.rate for estimate in self._estimates) / self.policy.link.rate_bps
            fraction, mark_ecn = 1 - 1 / max(load, 1.0), False
        alpha = max(target * self._correction(target, green, losses, drops_per_s), 1.0)
        share = self._deadlines.blue_share(sample.time_s, sample.interval_s, admitted, backlog)
        return self._decide(split(min(fraction, 1.0), green, alpha), share, mark_ecn=mark_ecn)

    def _target(self) -> float:
        """Eq. 7 relates windows: a flow's bit rate times its round trip, over its frame size."""
        packets, octets, losses, sent, waited_s = self._recent.tolist()
        beta = self._settings.beta
        if min(*sent, *octets) >= 1:
            green, blue = (
                (self._settings.rtt_s + waited_s[c] / sent[c]) * packets[c] / octets[c] for c in (0, 1)
            )
            beta = max(beta * blue / green, 1.0)
        return target_alpha(beta, min(losses[1] / max(packets[1], 1.0), 1.0))

    def _projected(self, sample: Sample) -> float:
        """What to drop of mostly green traffic: the recent loss, scaled by where the backlog is heading.

        A window slows down as the queue grows, but a rate does not. Under RED it swings, and idles the link.
        """
        link = self.policy.link
        backlog = sample.backlog_packets if link.buffer_unit == "packets" else sample.backlog_bytes
        before, self._filled = self._filled, float(backlog.sum()) / link.buffer
        change = self._filled - before - self._growth_per_s * sample.interval_s
        self._growth_per_s += change / max(_GROWTH_MEMORY_S, sample.interval_s)
        projected = self._filled + self._growth_per_s * _LEAD_ROUND_TRIPS * self._settings.rtt_s
        packets, _, losses, _, _ = self._recent.sum(axis=1).tolist()
        loss: float = max(losses / max(packets, 1.0), _LEAST_LOSS)
        return loss * _MOST_OF_RECENT_LOSS * min(max(projected, 0.0), 1.0)

    def _correction(self, target: float, green: float, losses: list[float], drops_per_s: float) -> float:
        """In place of Eq. 2, which at best halves an error: keeps count of the drops that green is owed."""
        due = target * green / (1 - green + target * green)
        scale = max(drops_per_s * _DEBT_SCALE_S, 1.0)
        debt = self._debt + (due * sum(losses) - losses[0]) / scale
        self._debt = min(max(debt, -_MOST_DEBT), _MOST_DEBT)
        return math.exp2(_DOUBLINGS_PER_DEBT * self._debt)

    def _is_paused(self, now_s: float, has_lost: bool, drops_per_s: float) -> bool:
        """With few flows, a second drop before the first has had its effect spoils the ratio of rates."""
        rtt_s, (low, high) = self._settings.rtt_s, self.policy.red.thresholds
        if has_lost and drops_per_s * rtt_s * _PAUSE_ROUND_TRIPS < 1:
            self._paused_until_s = now_s + _PAUSE_ROUND_TRIPS * rtt_s
        return now_s < self._paused_until_s and self._red.average < low + (high - low) * _LIGHT_CONGESTION

    def _decide(self, weights: tuple[float, float], blue_share: float, *, mark_ecn: bool) -> Decision:
        decision = self._decision
        moved = any(
            abs(new - old) > _WORTH_A_WRITE * new for new, old in zip(weights, self._weights, strict=True)
        )
        if moved or mark_ecn != decision.mark_ecn:
            self._weights = weights
            decision = replace(decision, drop_weight=self._by_class(*weights), mark_ecn=mark_ecn)
        # Shares and not priorities, because a change of priority can reorder a queue's packets.
        share = min(max(round(blue_share / _SHARE_STEP) * _SHARE_STEP, _LEAST_SHARE), 1 - _LEAST_SHARE)
        if share != self._blue_share and self._settings.blue_offset_s:
            self._blue_share = share
            decision = replace(
                decision, share_bps=self._by_class(1 - share, share) * self.policy.link.rate_bps
            )
        self._decision = decision
        return decision

    def _by_class(self, green: float, blue: float) -> Floats:
        return np.where(self._is_green, green, blue)
