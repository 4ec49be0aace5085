"""Sums up the packets seen at one port, in memory that does not grow with their number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p4qos._control.witness import DROPPED, MARKED, Packets
from p4qos._laws.base import Floats
from p4qos._policy.model import Policy
from p4qos._policy.scenario import Source
from p4qos._promises.measurements import WINDOW_S, Delays, Flows, Measurements, quotient
from p4qos._results.tables import Columns, Labels

_TIMELINE_BINS = 250
_HALF_TICK_S = 0.5e-9  # clocks count nanoseconds; less than this over a bound is rounding

# A float's exponent and first eight mantissa bits are a logarithmic bin, at most 0.4 % wide.
_BIN_SHIFT = 52 - 8
_FIRST_BIN = (1023 - 30) << 8  # 2**-30 s, about 1 ns; it also takes everything shorter
_DELAY_BINS = 42 << 8  # up to 4096 s


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-9))


class Wires:
    """Arrays have one value per class, over the run after the warm-up.

    A packet counts at the time of its arrival. Only throughput goes by the time that it left.
    """

    def __init__(self, policy: Policy, duration_s: float, warmup_s: float) -> None:
        self.policy = policy
        self._duration_s, self._warmup_s = duration_s, warmup_s
        self.span_s = duration_s - warmup_s
        self._count = count = len(policy.classes)
        self._bounds_s = np.array([bound_s or np.inf for bound_s in policy.delay_bounds_s]) + _HALF_TICK_S

        # Bins meet at the end of the warm-up. One more takes whatever comes after the run's end.
        self._bin_s = round_step(max(duration_s / _TIMELINE_BINS, 1e-6))
        self._first = math.ceil(warmup_s / self._bin_s - 1e-9)
        self._last = self._first + max(1, math.ceil(self.span_s / self._bin_s - 1e-9))
        self._packets = np.zeros((self._last + 1, count, 3))
        self._bytes = np.zeros((self._last + 1, count, 3))
        self._delay_sum_s = np.zeros((self._last + 1, count))
        self._delay_max_s = np.zeros((self._last + 1, count))
        self._left_bytes = np.zeros((self._last + 1, count))

        self._windows = int(self.span_s / WINDOW_S + 1e-9)
        self._window_sent = np.zeros((self._windows + 1, count))
        self._window_delay_s = np.zeros((self._windows + 1, count))
        self._histogram = np.zeros((count, _DELAY_BINS))
        self._late_packets = np.zeros(count)
        self._flows = Flows(*np.zeros((3, count)))

    def add(self, packets: Packets) -> None:
        classes = packets.traffic_class.astype(np.intp)
        size, arrival = packets.size_bytes.astype(np.float64), packets.arrival_s
        sent = packets.fate != DROPPED
        delay = np.fmax(packets.delay_s, 0.0) * sent

        cell = self._bin(arrival) * self._count + classes
        by_fate = cell * 3 + packets.fate
        _add(self._packets, by_fate, None)
        _add(self._bytes, by_fate, size)
        _add(self._delay_sum_s, cell, delay)
        np.maximum.at(self._delay_max_s.reshape(-1), cell, delay)
        _add(self._left_bytes, self._bin(arrival + delay) * self._count + classes, size * sent)

        judged = np.flatnonzero(sent & (arrival >= self._warmup_s))
        classes, delay, arrival = classes[judged], delay[judged], arrival[judged]
        _add(self._late_packets, classes[delay > self._bounds_s[classes]], None)
        bins = np.clip((delay.view(np.int64) >> _BIN_SHIFT) - _FIRST_BIN, 0, _DELAY_BINS - 1)
        np.add.at(self._histogram.reshape(-1), classes * _DELAY_BINS + bins, 1.0)
        window = np.minimum(((arrival - self._warmup_s) / WINDOW_S).astype(np.intp), self._windows)
        cell = window * self._count + classes
        np.add.at(self._window_sent.reshape(-1), cell, 1.0)
        np.add.at(self._window_delay_s.reshape(-1), cell, delay)

    def count_flows(self, source: Source, class_name: str, count: int) -> None:
        if class_name not in self.policy.names:
            return
        index = self.policy.names.index(class_name)
        lasts = source.start_s + source.stagger_s <= self._warmup_s and source.stop_s >= self._duration_s
        self._flows.passing[index] += count * (source.kind == "web" or not lasts)
        if source.kind == "green" or (source.kind == "tcp" and not source.burst_packets):
            start_s = max(source.start_s + source.stagger_s / 2, self._warmup_s)
            self._flows.greedy[index] += count * max(source.stop_s - start_s, 0) / self.span_s
        else:
            self._flows.other[index] += count

    def _bin(self, time_s: Floats) -> NDArray[np.intp]:
        bins = np.floor((time_s - self._warmup_s) / self._bin_s).astype(np.intp) + self._first
        np.clip(bins, 0, self._last - 1, out=bins)
        bins[time_s >= self._duration_s] = self._last
        return bins

    def _total(self, bins: Floats) -> Floats:
        total: Floats = bins[self._first :].sum(axis=0)
        return total

    def _rate_bps(self, bins: Floats) -> Floats:
        return self._total(bins[:-1]) * 8 / self.span_s

    def measurements(self) -> Measurements:
        offered_bytes = self._bytes.sum(axis=2)
        sent_bytes = self._total(self._bytes[..., :DROPPED].sum(axis=2))
        return Measurements(
            self.policy,
            offered_packets=self._total(self._packets.sum(axis=2)),
            dropped_packets=self._total(self._packets[..., DROPPED]),
            sent_packets=self.sent_packets,
            sent_bytes=sent_bytes,
            byte_loss=1 - quotient(sent_bytes, self._total(offered_bytes)),
            offered_bps=self._rate_bps(offered_bytes),
            throughput_bps=self._rate_bps(self._left_bytes),
            delay_sum_s=self._total(self._delay_sum_s),
            delay_max_s=self._longest_s(),
            active_share=np.array([self._active_share(index) for index in range(self._count)]),
            window_delays_s=quotient(self._window_delay_s[:-1], self._window_sent[:-1]),
            delays=Delays(self._late_packets, self.delay_quantile_s),
            flows=self._flows,
        )

    @property
    def marked_packets(self) -> Floats:
        return self._total(self._packets[..., MARKED])

    @property
    def sent_packets(self) -> Floats:
        return self._total(self._packets[..., :DROPPED].sum(axis=2))

    def _longest_s(self) -> Floats:
        return np.where(self.sent_packets > 0, self._delay_max_s[self._first :].max(axis=0), np.nan)

    @property
    def whole_run_packets(self) -> Floats:
        """By class and fate, with the warm-up."""
        total: Floats = self._packets.sum(axis=0)
        return total

    def _active_share(self, index: int) -> float:
        active = np.flatnonzero(self._packets[self._first : -1, index].sum(axis=1))
        return float(active[-1] - active[0] + 1) / (self._last - self._first) if len(active) else 0.0

    def delay_quantiles_s(self, index: int, shares: Floats) -> Floats:
        """The least delays within which these shares of a class's sent packets stayed, to 0.2 %."""
        within = self._histogram[index].cumsum()
        rank = np.clip(np.ceil(shares * within[-1] - 1e-6), 1, None)
        bins = np.searchsorted(within, rank).astype(np.int64)
        middle = (((bins + _FIRST_BIN) << _BIN_SHIFT) + (1 << _BIN_SHIFT - 1)).view(np.float64)
        delays = np.where(rank >= within[-1], np.inf, middle * (bins > 0))
        quantiles: Floats = np.minimum(delays, self._longest_s()[index])
        return quantiles

    def delay_quantile_s(self, index: int, share: float) -> float:
        return float(self.delay_quantiles_s(index, np.array([share]))[0])

    def timeline(self, port: str) -> Columns:
        edges = self._warmup_s + (np.arange(self._last + 1) - self._first) * self._bin_s
        edges = edges.clip(0, self._duration_s)
        width_s = np.diff(edges).repeat(self._count)
        packets = self._packets[:-1].reshape(-1, 3)
        sent = packets[:, :DROPPED].sum(axis=1)
        return {
            "time_s": edges[1:].repeat(self._count),
            "port": Labels(np.zeros(len(sent), dtype=np.intp), [port]),
            "class": Labels(np.arange(len(sent)) % self._count, self.policy.names),
            "interval_s": width_s,
            "offered_packets": packets.sum(axis=1),
            "sent_packets": sent,
            "dropped_packets": packets[:, DROPPED],
            "marked_packets": packets[:, MARKED],
            "offered_bps": quotient(self._bytes[:-1].sum(axis=2).ravel() * 8, width_s),
            "throughput_bps": quotient(self._left_bytes[:-1].ravel() * 8, width_s),
            "delay_mean_s": quotient(self._delay_sum_s[:-1].ravel(), sent),
            "delay_max_s": np.where(sent > 0, self._delay_max_s[:-1].ravel(), np.nan),
        }

    def distribution(self, port: str, index: int) -> Columns:
        """Every percentile of a class's delay, then ten points a decade into the tail."""
        above = np.concatenate([np.arange(100, 10, -1) / 100, 10 ** (-np.arange(10, 120) / 10)])
        above = above[above * self.sent_packets[index] >= 1]
        same = np.zeros(len(above), dtype=np.intp)
        return {
            "port": Labels(same, [port]),
            "class": Labels(same + index, self.policy.names),
            "delay_s": self.delay_quantiles_s(index, 1 - above),
            "share_above": above,
        }


def _add(totals: Floats, cells: NDArray[Any], weights: Floats | None) -> None:
    totals += np.bincount(cells, weights, minlength=totals.size).reshape(totals.shape)
