"""The service `abe`: Hurley, Le Boudec, Hamdi, Blazevic and Thiran, "The Asymmetric Best-Effort Service" (1999).

Green waits less and loses more. Pairs of values are (green, blue).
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
_DROP_MEMORY = 200  # drops of a colour
_PRIOR_DROPS = 10
_MOST_CORRECTION = 2.0
_WORTH_A_WRITE = 0.03

# The appendix gives none of its constants.
_WINDOW_S = 0.5
_MOST_WINDOW_SAMPLES = 256
_SMOOTHING_S = 0.05
_GREEN_TARGET_OF_OFFSET = 0.25
_REVIEW_S = 0.25
_LOSS_GAIN, _BACKLOG_GAIN_PER_S = 0.5, 0.5


def target_alpha(beta: float, blue_loss: float) -> float:
    """Green's loss over blue's, for a blue flow to send `beta` times the packets in a round trip (Eq. 7)."""
    return beta**2 / (1 + (beta - 1) * (math.sqrt(blue_loss * (blue_loss + 2)) - blue_loss))


def excess_drops(green_bps: float, blue_bps: float, link_bps: float, alpha: float) -> tuple[float, float]:
    """The appendix's two probabilities, which together drop just what the link cannot carry."""
    if green_bps + blue_bps <= link_bps:
        return 0.0, 0.0
    blue = (green_bps + blue_bps - link_bps) / (blue_bps + alpha * green_bps)
    return (alpha * blue, blue) if alpha * blue <= 1 else (1.0, 1 - link_bps / blue_bps)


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
        # For each start of a stretch in the window: the bytes and the time since, and the most that it needed.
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
                self._correction = _bounded(self._correction + change)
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
        self.alpha = settings.beta**2
        self._recent = np.zeros((5, 2))  # the first five of a step's sums, faded with time
        self._meant, self._lost = [0.0, 0.0], [0.0, 0.0]  # drops, faded with their number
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
        packets, octets, losses, _, _, admitted, backlog, overflows = sums.tolist()
        self.alpha = max(self._target() * self._correction(packets, losses), 1.0)

        if self._settings.dropper == "red":
            plain = self._red.step(sample)
            weights, mark_ecn = self._biased(float(plain.drop_weight[0])), plain.mark_ecn
        else:
            for estimate, size, count, dropped in zip(
                self._estimates, octets, packets, overflows, strict=True
            ):
                estimate.update(size, size * dropped / max(count, 1.0), sample.interval_s)
            green, blue = (8 * estimate.rate for estimate in self._estimates)
            weights, mark_ecn = excess_drops(green, blue, self.policy.link.rate_bps, self.alpha), False
        share = self._deadlines.blue_share(sample.time_s, sample.interval_s, admitted, backlog)
        return self._decide(weights, share, mark_ecn=mark_ecn)

    def _target(self) -> float:
        """A flow's window is its bit rate times its round trip, over its frame size. Eq. 7 relates windows."""
        packets, octets, losses, sent, waited_s = self._recent.tolist()
        beta = self._settings.beta
        if min(*sent, *octets) >= 1:
            green, blue = (
                (self._settings.rtt_s + waited_s[c] / sent[c]) * packets[c] / octets[c] for c in (0, 1)
            )
            beta = max(beta * blue / green, 1.0)
        return target_alpha(beta, min(losses[1] / max(packets[1], 1.0), 1.0))

    def _correction(self, packets: list[float], losses: list[float]) -> float:
        """In place of Eq. 2, which halves an error at best: what each colour lost, over what it was meant to."""
        for colour in (0, 1):
            meant = self._weights[colour] * packets[colour]
            kept = (1 - 1 / _DROP_MEMORY) ** max(meant, losses[colour])
            self._meant[colour] = self._meant[colour] * kept + meant
            self._lost[colour] = self._lost[colour] * kept + losses[colour]
        green, blue = ((self._lost[c] + _PRIOR_DROPS) / (self._meant[c] + _PRIOR_DROPS) for c in (0, 1))
        return _bounded(blue / green)

    def _biased(self, probability: float) -> tuple[float, float]:
        """With RED's count shared, a drop comes every 1 / (probability * (mean + 1)) packets.

        `mean` is the mean multiplier of an arrival: alpha for green, and 1 for blue.
        """
        green, blue = self._recent[0].tolist()
        mean = (self.alpha * green + blue + 1) / (green + blue + 1)
        weight = probability * (1 + 1 / mean)
        return min(self.alpha * weight, 1.0), min(weight, 1.0)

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


def _bounded(correction: float) -> float:
    return min(max(correction, 1 / _MOST_CORRECTION), _MOST_CORRECTION)
