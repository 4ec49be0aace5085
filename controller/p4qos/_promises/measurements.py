"""What a judge may read of one port: a row for each window of the judged time, and their totals by class."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Flags, Floats
from p4qos._policy.model import JUDGED_FRAME_TIMES, Link, Policy
from p4qos._promises.steps import Steps

WINDOW_S = 0.5
_SLOWING_WAIT_S = 0.02  # where the round trip is unknown, a shorter wait is taken not to slow TCP down


def quotient(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """NaN where there is nothing to divide by."""
    result: Floats = top / np.where(bottom > 0, bottom, np.nan)
    return result


def full_frame_s(link: Link, rate_bps: float | None = None) -> float:
    """At the link's own rate, unless another is given."""
    return link.full_frame_bytes * 8 / (rate_bps or link.rate_bps)


def _deviation_s(sums: Windows | Measurements) -> Floats:
    return np.sqrt(np.maximum(quotient(sums.delay_squares, sums.sent_packets) - sums.delay_mean_s**2, 0.0))


@dataclass(frozen=True)
class _Rows:
    """Every field has a row for each window."""

    def __getitem__(self, rows: Flags | slice) -> Self:
        return replace(self, **{each.name: getattr(self, each.name)[rows] for each in fields(self)})

    def of_classes(self, columns: list[int]) -> Self:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: each[:, columns] for name, each in values.items() if each.ndim > 1})


@dataclass(frozen=True)
class Windows(_Rows):
    """All but the times have a column for each class. A packet counts in the window of its arrival.

    A policed packet is no part of what was offered or dropped, since no promise was made for it.
    Bytes are those that the link charges, as floors and ceilings count them.
    """

    start_s: Floats
    seconds: Floats
    offered_packets: Floats
    offered_bytes: Floats
    steady_bytes: Floats  # the same at the rate of the window's deepest lull, where the policy has weights
    policed_packets: Floats
    policed_bytes: Floats
    dropped_packets: Floats
    marked_packets: Floats
    sent_packets: Floats
    sent_bytes: Floats
    prompt_bytes: Floats  # those of them that waited no longer than a window
    left_bytes: Floats  # these count in the window in which they left
    delay_sum_s: Floats
    delay_squares: Floats  # the sum of each wait squared; NaN from registers
    delay_min_s: Floats
    delay_max_s: Floats

    @property
    def delay_mean_s(self) -> Floats:
        return quotient(self.delay_sum_s, self.sent_packets)

    @property
    def loss(self) -> Floats:
        return quotient(self.dropped_packets, self.offered_packets)

    @property
    def delay_sd_s(self) -> Floats:
        return _deviation_s(self)


@dataclass(frozen=True)
class Flows(_Rows):
    """The scenario's flows in each class. A flow counts by the part of the window for which it ran."""

    greedy: Floats  # those that take what they can get
    other: Floats
    transfers: Floats  # those of the others that are TCP, and so slow down when they are held back
    passing: Floats  # of either kind, those that come or go after the warm-up
    #: For how long the class offered without limit: a greedy flow was up to speed, with its bottleneck here.
    unlimited_s: Floats


@dataclass(frozen=True)
class Delays:
    """What takes the wait of each packet to know."""

    late_packets: Floats  # by window and class
    #: Of a class, by the share of its sent packets. Given windows, of those sent under their delay bounds.
    quantile_s: Callable[[int, float, Windows], float]


class _Total:
    """The sum of the windows' field of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, seen: Measurements, owner: type) -> Floats:
        total: Floats = getattr(seen.windows, self._name).sum(axis=0)
        return total


@dataclass(frozen=True)
class Measurements:
    """Totals have one value per class. Registers can show neither `delays` nor `flows`."""

    policy: Policy
    windows: Windows
    frame_bytes: Floats  # each class's largest, or from registers its mean
    delays: Delays | None = None
    flows: Flows | None = None
    link: Steps | None = None  # its rate, where that changed
    #: And then the floors and ceilings, by the class's name and the attribute.
    class_rates: Mapping[tuple[str, str], Steps] = field(default_factory=dict)

    offered_packets = _Total()
    offered_bytes = _Total()
    policed_packets = _Total()
    policed_bytes = _Total()
    dropped_packets = _Total()
    marked_packets = _Total()
    sent_packets = _Total()
    sent_bytes = _Total()
    left_bytes = _Total()
    delay_sum_s = _Total()
    delay_squares = _Total()

    def during(self, chosen: Flags) -> Measurements:
        """The same of some of the windows. It has no `delays`, whose quantiles are of them all."""
        flows = None if self.flows is None else self.flows[chosen]
        return replace(self, windows=self.windows[chosen], delays=None, flows=flows)

    def part(self, chosen: Flags, policy: Policy) -> Measurements:
        """Of the windows in which a policy was in force, with the classes in its order."""
        columns = [self.policy.names.index(name) for name in policy.names]
        whole, delays = self.delays, None
        if whole is not None:
            delays = Delays(
                whole.late_packets[chosen][:, columns],
                lambda index, share, windows: whole.quantile_s(columns[index], share, windows),
            )
        return replace(
            self,
            policy=policy,
            windows=self.windows[chosen].of_classes(columns),
            frame_bytes=self.frame_bytes[columns],
            delays=delays,
            flows=None if self.flows is None else self.flows[chosen].of_classes(columns),
        )

    @cached_property
    def link_bps(self) -> float:
        """The mean over the windows."""
        if self.link is None or not len(self.windows.seconds):
            return self.policy.link.rate_bps
        return self.link.mean(self.windows.start_s, self.windows.seconds)

    def bytes_at(self, rate: Steps | float) -> Floats:
        """What a rate carries in each window."""
        start_s, seconds = self.windows.start_s, self.windows.seconds
        return (rate.means(start_s, seconds) if isinstance(rate, Steps) else rate) / 8 * seconds

    def bytes_by_class(self, attribute: str, absent: float) -> Floats:
        """The same for each class's floor or ceiling."""
        rates = (
            self.class_rates.get((each.name, attribute)) or getattr(each, attribute) or absent
            for each in self.policy.classes
        )
        return np.column_stack([self.bytes_at(rate) for rate in rates])

    @cached_property
    def is_unlimited(self) -> Flags:
        """By window and class."""
        if self.flows is None:
            return np.zeros(self.windows.offered_packets.shape, dtype=np.bool_)
        return self.flows.unlimited_s > 0

    def all_offer(self, classes: Sequence[int]) -> Flags:
        """The windows in which each of these classes offered traffic, as TCP does while it awaits a timer."""
        offers = (self.windows.offered_packets > 0) | self.is_unlimited
        return np.asarray(offers[:, classes].all(axis=1))

    def may_hide_demand(self, index: int) -> bool:
        """Whether the port pushed back on a class, so that TCP in it would offer less than it wants."""
        least_s = max(_SLOWING_WAIT_S, JUDGED_FRAME_TIMES * full_frame_s(self.policy.link, self.link_bps))
        return bool(
            self.dropped_packets[index] or self.marked_packets[index] or self.delay_mean_s[index] > least_s
        )

    @property
    def seconds(self) -> float:
        return float(self.windows.seconds.sum())

    @property
    def offered_bps(self) -> Floats:
        return quotient(self.offered_bytes * 8, np.array(self.seconds))

    @property
    def throughput_bps(self) -> Floats:
        return quotient(self.left_bytes * 8, np.array(self.seconds))

    @property
    def link_use(self) -> float:
        """What left, over the link rate. A frame at either end can take it just above 1."""
        return float(self.throughput_bps.sum() / self.link_bps)

    @property
    def loss(self) -> Floats:
        return quotient(self.dropped_packets, self.offered_packets)

    @property
    def delay_mean_s(self) -> Floats:
        return quotient(self.delay_sum_s, self.sent_packets)

    @property
    def delay_sd_s(self) -> Floats:
        return _deviation_s(self)

    @property
    def delay_max_s(self) -> Floats:
        """NaN if the class sent nothing."""
        return np.where(self.sent_packets > 0, self.windows.delay_max_s.max(axis=0, initial=0), np.nan)

    @property
    def frame_time_s(self) -> float:
        """How long the link takes for a frame of the mean size."""
        return float(self.sent_bytes.sum() * 8 / max(self.sent_packets.sum(), 1) / self.link_bps)
