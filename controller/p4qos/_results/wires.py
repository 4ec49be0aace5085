"""Sums up the packets seen at one port, in memory that does not grow with their number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._control.witness import DROPPED, MARKED, Packets
from p4qos._laws.base import Flags, Floats
from p4qos._policy.model import Policy
from p4qos._promises.measurements import (
    WINDOW_S,
    Delays,
    Flows,
    Measurements,
    Windows,
    full_frame_s,
    quotient,
)
from p4qos._results.bins import Bins, count
from p4qos._results.lulls import Lulls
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
    """A timeline for the plots, windows for the judge, and a histogram of each class's delays.

    The timeline counts the bytes of frames, and the windows those that the link charges.
    """

    def __init__(self, policy: Policy, in_force: InForce, duration_s: float, warmup_s: float) -> None:
        """`policy` has all the classes of the run."""
        self.policy = policy
        self._in_force = in_force
        self._warmup_s = warmup_s
        self._count = classes = len(policy.classes)
        # The histogram has a row for each delay bound that a class has had.
        rows: dict[tuple[int, float], int] = {}
        by_stage = in_force.delay_bounds_s().tolist()
        self._rows = np.array(
            [[rows.setdefault(key, len(rows)) for key in enumerate(each)] for each in by_stage]
        )
        self._row_classes = np.array([index for index, _ in rows])
        self._bounds_s = np.array([bound_s for _, bound_s in rows]) + _HALF_TICK_S
        self._prompt_s = WINDOW_S + 2 * max(full_frame_s(each.link) for each in in_force.policies)

        bin_s = round_step(max(duration_s / _TIMELINE_BINS, 1e-6))
        self._timeline = Bins(bin_s, classes, duration_s, warmup_s)
        self._charged = Bins(bin_s, classes, duration_s, warmup_s) if in_force.is_framed else self._timeline
        self._windows = Bins(WINDOW_S, classes, duration_s, warmup_s, in_force.stage_starts_s.tolist())
        self._late_packets, self._prompt_bytes = np.zeros((2, *self._windows.left_bytes.shape))
        self._policed = Bins(WINDOW_S, classes, duration_s, warmup_s, in_force.stage_starts_s.tolist())
        is_weighted = any(each.is_weighted for each in in_force.policies)
        self._lulls = Lulls(self._windows.edges_s, classes) if is_weighted else None
        self._delay_min_s = np.full_like(self._late_packets, np.inf)
        self._delay_squares = np.zeros_like(self._late_packets)
        self._frame_bytes = np.zeros(classes)
        self._histogram = np.zeros((len(rows), _DELAY_BINS))

    def add(self, packets: Packets, policed: Flags) -> None:
        classes = packets.traffic_class.astype(np.int64)
        size, arrival = packets.size_bytes.astype(np.float64), packets.arrival_s
        sent = packets.fate != DROPPED
        delay = np.fmax(packets.delay_s, 0.0) * sent

        self._timeline.add(classes, size, arrival, delay, packets.fate)
        size = self._in_force.charged(size, arrival)
        columns: tuple[Any, ...] = classes, size, arrival, delay, packets.fate
        if self._charged is not self._timeline:
            self._charged.add(*columns)
        if policed.any():  # the judge sees them as never offered
            self._policed.add(*(each[policed] for each in columns))
            columns = tuple(each[~policed] for each in columns)
            classes, size, arrival, delay, _ = columns
            sent = sent[~policed]
        cells = self._windows.add(*columns)
        if self._lulls:
            self._lulls.add(cells, arrival)
        rows = classes if len(self._rows) == 1 else self._rows[self._in_force.stage_at(arrival), classes]
        count(self._late_packets, cells, delay > self._bounds_s[rows])
        count(self._delay_squares, cells, delay * delay)
        count(self._prompt_bytes, cells, size * (sent & (delay <= self._prompt_s)))
        np.minimum.at(self._delay_min_s.reshape(-1), cells[sent], delay[sent])
        np.maximum.at(self._frame_bytes, classes, size)

        judged = np.flatnonzero(sent & (arrival >= self._warmup_s))
        bins = np.clip((delay[judged].view(np.int64) >> _BIN_SHIFT) - _FIRST_BIN, 0, _DELAY_BINS - 1)
        np.add.at(self._histogram.reshape(-1), rows[judged] * _DELAY_BINS + bins, 1.0)

    def history(self) -> Windows:
        """Every window, with the warm-up's. What an earlier port sends on after the end is in no rate."""
        bins = self._windows
        packets = _folded(bins.packets)
        return Windows(
            start_s=bins.edges_s[:-1],
            seconds=np.diff(bins.edges_s),
            offered_packets=packets.sum(axis=2),
            offered_bytes=bins.bytes[:-1].sum(axis=2),
            steady_bytes=bins.bytes[:-1].sum(axis=2) * (self._lulls.depth() if self._lulls else 1),
            policed_packets=_folded(self._policed.packets)[..., DROPPED],
            policed_bytes=self._policed.bytes[:-1, :, DROPPED],
            dropped_packets=packets[..., DROPPED],
            marked_packets=packets[..., MARKED],
            sent_packets=packets[..., :DROPPED].sum(axis=2),
            sent_bytes=bins.bytes[:-1, :, :DROPPED].sum(axis=2),
            prompt_bytes=self._prompt_bytes[:-1],
            left_bytes=bins.left_bytes[:-1],
            delay_sum_s=_folded(bins.delay_sum_s),
            delay_squares=_folded(self._delay_squares),
            delay_min_s=self._delay_min_s[:-1],
            delay_max_s=_folded(bins.delay_max_s, np.maximum),
        )

    def measurements(self, flows: Flows) -> Measurements:
        """`flows` has a row for each window of `history`."""
        judged = slice(self._windows.first, None)
        delays = Delays(_folded(self._late_packets)[judged], self._quantile_during_s)
        link = self._in_force.link if len(self._in_force.policies) > 1 else None
        return Measurements(
            self.policy, self.history()[judged], self._frame_bytes, delays, flows[judged], link
        )

    @property
    def sent_packets(self) -> Floats:
        """By class, after the warm-up."""
        return np.bincount(self._row_classes, self._histogram.sum(axis=1), self._count).astype(np.float64)

    def frames_bps(self) -> tuple[Floats, Floats]:
        """By class, what was offered and what left after the warm-up, without the link's framing."""
        bins, judged = self._timeline, slice(self._timeline.first, -1)
        seconds = bins.edges_s[-1] - self._warmup_s
        return bins.bytes[judged].sum(axis=(0, 2)) * 8 / seconds, bins.left_bytes[judged].sum(
            axis=0
        ) * 8 / seconds

    def longest_beyond_mean_s(self, index: int) -> Floats:
        """For each judged window, a class's longest wait less its mean of the run; 0 if none was sent."""
        windows = self.history()[self._windows.first :]
        sent = windows.sent_packets[:, index]
        mean_s = windows.delay_sum_s[:, index].sum() / max(sent.sum(), 1)
        return np.where(sent > 0, windows.delay_max_s[:, index] - mean_s, 0.0)

    def _longest_s(self) -> Floats:
        longest_s = self._timeline.delay_max_s[self._timeline.first :].max(axis=0)
        return np.where(self.sent_packets > 0, longest_s, np.nan)

    @property
    def whole_run_packets(self) -> Floats:
        """By class and fate, with the warm-up."""
        total: Floats = self._timeline.packets.sum(axis=0)
        return total

    def delay_quantiles_s(self, index: int, shares: Floats) -> Floats:
        """The least delays within which these shares of a class's sent packets stayed, to 0.2 %."""
        return _quantiles_s(self._histogram[self._row_classes == index], shares, self._longest_s()[index])

    def _quantile_during_s(self, index: int, share: float, windows: Windows) -> float:
        stages = self._in_force.stage_at(windows.start_s + windows.seconds / 2)
        chosen = np.isin(self._windows.edges_s[:-1], windows.start_s)
        longest_s = _folded(self._windows.delay_max_s, np.maximum)[chosen, index].max()
        histogram = self._histogram[np.unique(self._rows[stages, index])]
        return float(_quantiles_s(histogram, np.array([share]), longest_s)[0])

    def delay_quantile_s(self, index: int, share: float) -> float:
        return float(self.delay_quantiles_s(index, np.array([share]))[0])

    def timeline(self, port: str) -> Columns:
        bins, edges = self._timeline, self._timeline.edges_s
        width_s = np.diff(edges).repeat(self._count)
        packets = bins.packets[:-1].reshape(-1, 3)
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
            "offered_bps": quotient(bins.bytes[:-1].sum(axis=2).ravel() * 8, width_s),
            "throughput_bps": quotient(bins.left_bytes[:-1].ravel() * 8, width_s),
            "charged_bps": quotient(self._charged.left_bytes[:-1].ravel() * 8, width_s),
            "delay_mean_s": quotient(bins.delay_sum_s[:-1].ravel(), sent),
            "delay_max_s": np.where(sent > 0, bins.delay_max_s[:-1].ravel(), np.nan),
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


def _quantiles_s(histogram: Floats, shares: Floats, longest_s: float) -> Floats:
    within = histogram.sum(axis=0).cumsum()
    rank = np.clip(np.ceil(shares * within[-1] - 1e-6), 1, None)
    bins = np.searchsorted(within, rank).astype(np.int64)
    middle = (((bins + _FIRST_BIN) << _BIN_SHIFT) + (1 << _BIN_SHIFT - 1)).view(np.float64)
    quantiles: Floats = np.minimum(np.where(rank >= within[-1], np.inf, middle * (bins > 0)), longest_s)
    return quantiles


def _folded(rows: Floats, join: np.ufunc = np.add) -> Floats:
    """With what came after the end as part of the last window."""
    folded = rows[:-1].copy()
    folded[-1] = join(rows[-2], rows[-1])
    return folded
