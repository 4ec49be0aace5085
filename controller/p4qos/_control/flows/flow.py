"""A tracked flow: its rate, its rounds, and the way in which the switch finds them."""

from __future__ import annotations

from dataclasses import dataclass

from p4qos._control.flows.rounds import Rounds
from p4qos._pipeline.flows import ROUND, SIGNAL, TCP, WORD, FlowEvent, FlowKey
from p4qos._policy.model import HeavyHitters

# A flow that sends this much, for this long, without a round has no timestamps that can be followed.
_PATIENCE_PACKETS, _PATIENCE_S = 32, 1.0
_LEAST_GAP_US = 100
_WORTH_A_WRITE = 0.25


@dataclass(slots=True)
class Totals:
    """Over a stretch of time in which a flow was tracked."""

    size_bytes: int = 0
    span_s: float = 0.0
    rounds: int = 0
    window_sum: float = 0.0
    rtt_sum_s: float = 0.0

    def add(self, other: Totals) -> None:
        self.size_bytes += other.size_bytes
        self.span_s += other.span_s
        self.rounds += other.rounds
        self.window_sum += other.window_sum
        self.rtt_sum_s += other.rtt_sum_s


class Flow:
    def __init__(self, key: FlowKey, port: int, slot: int, now_s: float, settings: HeavyHitters) -> None:
        self._settings = settings
        self.key = key
        self.port = port
        self.slot = slot
        self.cell = 0
        #: In bytes per second. Until the switch has counted some of it, what the filter suggests.
        self.rate = 0.0
        self.reported_s = now_s
        self.in_l1 = True  # the filter has passed it in this period
        self.in_l2 = False  # and in the last
        self.is_heavy = False
        self.takes_marks = False
        self.packet_bytes = 0.0
        self.rounds = Rounds(
            by_gaps=settings.rounds == "gaps" and key.proto == TCP, smoothing=settings.smoothing
        )
        self.gap_us = self._wanted_gap_us()
        #: Since the period began.
        self.totals = Totals()
        self._last: FlowEvent | None = None
        self._waiting = (now_s, 0)  # since when there has been no round, and the packets since then

    def update(self, event: FlowEvent, now_s: float) -> bool:
        """Whether there is a new estimate of its round."""
        last, self._last, self.slot = self._last, event, event.slot
        self.takes_marks = event.ecn != 0
        # The packets start again just after the entry is written, so the first events may be of other counts.
        if last is not None and 0 < (packets := (event.packets - last.packets) % WORD) < WORD // 2:
            size = (event.size_bytes - last.size_bytes) % WORD
            size += WORD * max(round((packets * self.packet_bytes - size) / WORD), 0)
            self.packet_bytes = size / packets
            self.totals.size_bytes += size
            self.totals.span_s += (event.time_us - last.time_us) % WORD * 1e-6
            self._waiting = (self._waiting[0], self._waiting[1] + packets)

        estimated = False
        if event.events & ROUND:
            self._waiting = (now_s, 0)
            estimated = self.rounds.open(event, now_s)
            if estimated and not self.rounds.has_collapsed:
                self.totals.rounds += 1
                self.totals.window_sum += self.rounds.measured
                self.totals.rtt_sum_s += self.rounds.rtt_s or 0.0
        if event.events & SIGNAL:
            self.rounds.signal(now_s, is_mark=False)
        return estimated

    def bytes_in(self, period_s: float) -> float:
        """What it sent in the period that is ending. Without rounds its counts come too seldom to say."""
        totals = self.totals
        return totals.size_bytes * (1 if totals.rounds else period_s / max(totals.span_s, period_s / 4))

    def has_lost_its_rounds(self, now_s: float) -> bool:
        """True once for each long wait. After two in a row, or one from the start, it goes by gaps."""
        since_s, packets = self._waiting
        if self.key.proto != TCP or self.rounds.by_gaps or packets < _PATIENCE_PACKETS:
            return False
        if now_s - since_s < _PATIENCE_S + 2 * (self.rounds.rtt_s or 0.0):
            return False
        self._waiting = (now_s, 0)
        self.rounds = Rounds(by_gaps=self.rounds.rtt_s is None, smoothing=self._settings.smoothing)
        return True

    def needs_another_gap(self) -> bool:
        wanted_us = self._wanted_gap_us()
        if abs(wanted_us - self.gap_us) <= _WORTH_A_WRITE * self.gap_us:
            return False
        self.gap_us = wanted_us
        return True

    def _wanted_gap_us(self) -> int:
        if not self.rounds.by_gaps:
            return 0
        return max(round(self.rounds.seen[1] * 1e6 / self._settings.gaps_per_round), _LEAST_GAP_US)
