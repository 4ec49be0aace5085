"""Two ways to find the fraction of all arrivals to drop: RED, and the estimates of the paper's appendix."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from p4qos._laws.base import Sample, backlog_of
from p4qos._laws.red import Red
from p4qos._policy.model import Policy
from p4qos._services.abe.colours import Colours
from p4qos._services.abe.settings import Abe

_PAUSE_ROUND_TRIPS = 2
_LIGHT_CONGESTION = 0.25  # of RED's ramp
_MOSTLY_GREEN = (0.6, 0.9)  # over these parts of the arrivals, RED gives way to the projected backlog
_LEAD_ROUND_TRIPS = 4  # how far ahead the backlog is projected
_GROWTH_MEMORY_S = 0.05
_LEAST_LOSS = 0.002  # so that dropping can start from none
_FULL_BUFFER_GAIN = 2.0  # times the steady loss, when the projected backlog fills the buffer

# The appendix gives none of its constants.
_WINDOW_S, _MOST_WINDOW_SAMPLES = 0.5, 256
_SMOOTHING_S = 0.05
_GREEN_DELAY_OF_OFFSET = 0.25
_REVIEW_S = 0.25
_LOSS_GAIN, _BACKLOG_GAIN_PER_S = 0.5, 0.5  # its K1, and K2 and K3
_MOST_CORRECTION = 2.0


class Dropping(NamedTuple):
    fraction: float
    mark_ecn: bool


class RedDropper:
    def __init__(self, policy: Policy, settings: Abe) -> None:
        self._policy, self._rtt_s = policy, settings.rtt_s
        self._red, self._is_plain = Red(policy), settings.steering == "published"
        self._filled = self._growth_per_s = 0.0  # of the buffer
        self._paused_until_s = -math.inf

    def step(self, sample: Sample, colours: Colours, alpha: float) -> Dropping:
        plain, green = self._red.step(sample), colours.green_part
        # With RED's count shared, a drop comes every 1 / (p * (mean multiplier + 1)) arrivals.
        fraction = float(plain.drop_weight[0]) * (2 - green + alpha * green)
        if self._is_plain:
            return Dropping(fraction, plain.mark_ecn)
        start, end = _MOSTLY_GREEN
        blend = min(max((green - start) / (end - start), 0), 1)
        fraction += (self._projected(sample, colours) - fraction) * blend
        return Dropping(0.0 if self._is_paused(sample.time_s, colours) else fraction, plain.mark_ecn)

    def _projected(self, sample: Sample, colours: Colours) -> float:
        """What to drop of mostly green traffic: the steady loss, scaled by where the backlog is heading.

        A window slows down as the queue grows, but a rate does not. Under RED it swings, and idles the link.
        """
        link, steady = self._policy.link, colours.steady
        before, self._filled = self._filled, float(backlog_of(sample, link).sum()) / link.buffer
        change = self._filled - before - self._growth_per_s * sample.interval_s
        self._growth_per_s += change / max(_GROWTH_MEMORY_S, sample.interval_s)
        projected = self._filled + self._growth_per_s * _LEAD_ROUND_TRIPS * self._rtt_s
        loss = max(sum(steady.lost_packets) / max(sum(steady.offered_packets), 1.0), _LEAST_LOSS)
        return loss * _FULL_BUFFER_GAIN * min(max(projected, 0.0), 1.0)

    def _is_paused(self, now_s: float, colours: Colours) -> bool:
        """With few flows, a second drop before the first has had its effect spoils the ratio of rates."""
        if any(colours.latest.lost_packets) and colours.losses_per_s * self._rtt_s * _PAUSE_ROUND_TRIPS < 1:
            self._paused_until_s = now_s + _PAUSE_ROUND_TRIPS * self._rtt_s
        low, high = self._policy.red.thresholds
        return now_s < self._paused_until_s and self._red.average < low + (high - low) * _LIGHT_CONGESTION


class EstimatesDropper:
    """Drops what the two colours need beyond the link: green for a delay, and blue for half the buffer."""

    def __init__(self, policy: Policy, settings: Abe) -> None:
        self._link_bps = policy.link.rate_bps
        delay_s = max(settings.blue_offset_s * _GREEN_DELAY_OF_OFFSET, policy.interval_s)
        self._estimates = (
            Estimate(policy.interval_s, settings.correction, delay_s=delay_s),
            Estimate(policy.interval_s, settings.correction, backlog_bytes=policy.link.buffer_bytes / 2),
        )

    def step(self, sample: Sample, colours: Colours, alpha: float) -> Dropping:
        latest = colours.latest
        for colour, estimate in enumerate(self._estimates):
            offered_bytes, packets = latest.offered_bytes[colour], max(latest.offered_packets[colour], 1.0)
            overflow_bytes = offered_bytes * latest.overflow_drops[colour] / packets
            estimate.update(offered_bytes, overflow_bytes, sample.interval_s)
        load = 8 * sum(estimate.rate for estimate in self._estimates) / self._link_bps
        return Dropping(1 - 1 / max(load, 1.0), mark_ecn=False)


class Estimate:
    """The least rate that keeps a colour within a delay (Eq. 8) or a backlog (Eq. 9), corrected."""

    def __init__(
        self, interval_s: float, correction: str = "peak", *, delay_s: float = 0.0, backlog_bytes: float = 0.0
    ) -> None:
        self.rate = 0.0  # bytes per second
        self._delay_s, self._backlog_bytes = delay_s, backlog_bytes
        # For each sample in the window: the bytes and the time since, and the most that a stretch needed.
        self._stretches = np.zeros((3, min(max(round(_WINDOW_S / interval_s), 1), _MOST_WINDOW_SAMPLES)))
        self._oldest = 0
        self._smoothed, self._correction = 0.0, 1.0
        self._queue = self._peak = self._lost = self._unreviewed_s = self._slack = 0.0
        self._correct = self._correct_by_peak if correction == "peak" else self._correct_by_balance

    def update(self, offered_bytes: float, overflow_bytes: float, interval_s: float) -> None:
        self._stretches[:, self._oldest] = 0
        self._oldest = (self._oldest + 1) % self._stretches.shape[1]
        sent, lasted_s, needed = self._stretches
        sent += offered_bytes
        lasted_s += interval_s
        np.maximum(needed, (sent - self._backlog_bytes) / (lasted_s + self._delay_s), out=needed)
        self._smoothed += (float(needed.max()) - self._smoothed) * min(interval_s / _SMOOTHING_S, 1.0)
        self._correct(offered_bytes, overflow_bytes, interval_s)
        self.rate = self._correction * self._smoothed

    def _correct_by_balance(self, offered_bytes: float, overflow_bytes: float, interval_s: float) -> None:
        """Method 2: by the losses, by a queue that is served at the estimate, and by its mirror image.

        Neither may pass what is allowed, or the correction would swing for as long as they took to empty.
        """
        allowed = self._backlog_bytes + self.rate * self._delay_s
        excess = offered_bytes - self.rate * interval_s
        self._queue = min(max(self._queue + excess, 0.0), allowed)
        self._slack = min(max(self._slack - excess, 0.0), allowed)
        per_review = _LOSS_GAIN * overflow_bytes / interval_s + _BACKLOG_GAIN_PER_S * (
            self._queue - self._slack
        )
        self._adjust(per_review * interval_s / _REVIEW_S)

    def _adjust(self, rate: float) -> None:
        if self.rate > 1:
            self._correction = min(
                max(self._correction + rate / self.rate, 1 / _MOST_CORRECTION), _MOST_CORRECTION
            )

    def _correct_by_peak(self, offered_bytes: float, overflow_bytes: float, interval_s: float) -> None:
        """Method 1: by the losses, and by the peak of a queue that is served at the estimate."""
        allowed = self._backlog_bytes + self.rate * self._delay_s
        self._queue = min(max(self._queue + offered_bytes - self.rate * interval_s, 0.0), 2 * allowed)
        self._peak = max(self._peak, self._queue)
        self._lost += overflow_bytes
        self._unreviewed_s += interval_s
        if self._unreviewed_s >= _REVIEW_S:
            loss = _LOSS_GAIN * self._lost / self._unreviewed_s
            self._adjust(loss + _BACKLOG_GAIN_PER_S * (self._peak - allowed))
            self._peak = self._lost = self._unreviewed_s = 0.0
