"""The heavy hitters as the results and the live table show them."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field
from typing import Any

from p4qos._control.flows.flow import Totals
from p4qos._pipeline.flows import CONNECTIONS, FlowKey

Row = dict[str, Any]

_MOST_REMEMBERED = 8 * CONNECTIONS
_LEAST_COUNTED = 0.1  # of the threshold; a rate over less would be that of one burst


@dataclass(slots=True)
class Hitter:
    port: str
    key: FlowKey
    class_name: str | None
    threshold_bytes: int
    totals: Totals = field(default_factory=Totals)

    def row(self) -> Row:
        totals = self.totals
        has_rate = totals.span_s and totals.size_bytes >= _LEAST_COUNTED * self.threshold_bytes
        return {
            "port": self.port,
            "flow": self.key.name,
            "class": self.class_name,
            "rate_bps": 8 * totals.size_bytes / totals.span_s if has_rate else None,
            "window_packets": totals.window_sum / totals.rounds if totals.rounds else None,
            "rtt_s": totals.rtt_sum_s / totals.rounds if totals.rounds else None,
        }


class History:
    """All the heavy hitters of a run. Its memory is bounded: those that sent least are forgotten."""

    def __init__(self) -> None:
        self._hitters: dict[tuple[str, FlowKey], Hitter] = {}

    def add(self, hitter: Hitter) -> None:
        known = self._hitters.get((hitter.port, hitter.key))
        if known is not None:
            hitter.totals.add(known.totals)
        self._hitters[hitter.port, hitter.key] = hitter
        if len(self._hitters) > _MOST_REMEMBERED:
            self._hitters = {(each.port, each.key): each for each in self._largest(_MOST_REMEMBERED // 2)}

    def rows(self, unfinished: list[Hitter]) -> list[Row]:
        """Together with the periods that have not ended. Those that sent most come first."""
        whole = History()
        whole._hitters = self._hitters.copy()
        for hitter in unfinished:
            whole.add(hitter)
        return [hitter.row() for hitter in whole._largest(2 * CONNECTIONS)]

    def _largest(self, count: int) -> list[Hitter]:
        return heapq.nlargest(count, self._hitters.values(), key=lambda hitter: hitter.totals.size_bytes)
