"""One TCP flow's round-trip time and window, from the rounds that the switch reports."""

from __future__ import annotations

import math

from p4qos._laws.marking.forecast import FLAGGED_ROUNDS, LEAST_WINDOW_PACKETS
from p4qos._pipeline.flows import WORD, FlowEvent
from p4qos._policy.model import HeavyHitters

FIRST_GUESS_S = 0.1  # the paper's first estimate is a round trip only if it spans the handshake

# The weight of the old estimate. It is less than by gaps, since these samples are true ones.
_KEPT_BY_TIMESTAMPS = 0.5
_LEAST_BURST = 4
_PAUSE_S = 0.2  # beyond the round trip. Linux then starts again from its initial window
_MOST_PAUSES = 2  # in a row; more, and the round trip has grown
_INITIAL_WINDOW = 10
_SLOW_START_RATIO = 1.5
_TELLING_WINDOW = 8  # in a smaller one, a packet more or less is noise
_HEEDED_RATIO = 0.85  # CUBIC comes down to 0.7
_MOST_UNHEEDED = 4


class Rounds:
    """Windows are in packets. `rtt_s` is None until a whole round has been seen."""

    def __init__(self, *, by_gaps: bool, smoothing: float = HeavyHitters.smoothing) -> None:
        self.by_gaps, self._kept = by_gaps, smoothing
        self.rtt_s: float | None = None
        self.start_s = -math.inf
        self.measured = 0.0  # in the last whole round
        self.window = 0.0  # what the present round should bring
        self.growth = 1.0
        self.signal_s = -math.inf
        self.cut = 0.0
        #: The window and round trip as the rounds give them, whether or not they can be believed.
        self.seen = (0.0, FIRST_GUESS_S)
        self.has_collapsed = False
        self._mean_window = 0.0
        self._opened: FlowEvent | None = None
        self._pauses = 0
        self._measured_at_mark = 0.0
        self._unheeded = 0

    @property
    def heeds_marks(self) -> bool:
        return self._unheeded < _MOST_UNHEEDED

    def open(self, event: FlowEvent, now_s: float) -> bool:
        """Whether the round that ends here was a whole one, with a new estimate."""
        last, self._opened, self.start_s = self._opened, event, now_s
        count = 0 if last is None else (event.rounds - last.rounds) % (1 << 16)
        if last is None or not count or (packets := (event.packets - last.packets) % WORD) > WORD // 2:
            return False
        sample_s = max((event.time_us - last.time_us) % WORD, 1) * 1e-6 / count
        window = packets / count
        if self.by_gaps:
            window, self.rtt_s = self._from_gaps(window, sample_s)
        elif self.rtt_s is None or sample_s < self.rtt_s / 2 or self._pauses >= _MOST_PAUSES:
            self.rtt_s = sample_s
        elif sample_s > 2 * self.rtt_s + _PAUSE_S:
            self._pauses += 1
            self.window = self.growth = self.measured = _INITIAL_WINDOW
            return False
        else:
            self.rtt_s += (1 - _KEPT_BY_TIMESTAMPS) * (min(sample_s, 2 * self.rtt_s) - self.rtt_s)
        if not self.by_gaps:
            self._pauses, self.seen = 0, (window, self.rtt_s)
        self._note_window(window, since_signal=(now_s - self.signal_s) / self.rtt_s)
        return True

    def signal(self, now_s: float, *, is_mark: bool) -> None:
        """A sender answers one signal a round at most."""
        if self.rtt_s is None or (not is_mark and now_s < self.signal_s + FLAGGED_ROUNDS * self.rtt_s):
            return
        self.signal_s, self.growth = now_s, 1.0
        self.cut = max(min(self.window / 2, self.window - LEAST_WINDOW_PACKETS), 0.0)
        self.window -= self.cut
        if is_mark:
            self._measured_at_mark = self.measured
            self._unheeded += 1

    def forgive(self) -> None:
        """A flow that has ignored its marks gets one more."""
        self._unheeded = min(self._unheeded, _MOST_UNHEEDED - 1)

    def _from_gaps(self, window: float, sample_s: float) -> tuple[float, float]:
        """Where packets come singly or in pairs, each gap opens a round. Only their rate can then be used."""
        rtt_s = self._kept * self.seen[1] + (1 - self._kept) * sample_s
        self._mean_window += (1 - self._kept) * (window - self._mean_window)
        self.seen, self.has_collapsed = (window, rtt_s), self._mean_window < _LEAST_BURST
        return (self._mean_window / rtt_s * FIRST_GUESS_S, FIRST_GUESS_S) if self.has_collapsed else self.seen

    def _note_window(self, measured: float, since_signal: float) -> None:
        before, self.measured = self.measured, measured
        if measured < max(_HEEDED_RATIO * self._measured_at_mark, _TELLING_WINDOW):
            self._unheeded = 0
        if since_signal < FLAGGED_ROUNDS:  # that round left before the sender had slowed down
            self.window = min(measured, self.window + 1)
        elif before and measured >= max(_SLOW_START_RATIO * before, _TELLING_WINDOW):
            self.window = self.growth = 2 * measured
        else:
            self.window, self.growth = measured + 1, 1.0
