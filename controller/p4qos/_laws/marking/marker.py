"""Chooses the flows to mark: first to keep the delay bounds feasible, then to keep the buffer free."""

from __future__ import annotations

import numpy as np

from p4qos._laws.base import TINY, Decision, Floats, Ints, Sample, backlog_of
from p4qos._laws.marking.forecast import Flows, Forecast
from p4qos._policy.model import FULL_FRAME_BYTES, Policy

_RATE_MEMORY_S = 0.1
_PEAK = 2.0  # of the queue, in targets


class Marker:
    """For one port. Like a law it has no I/O and no clock. Rates are in bytes per second."""

    def __init__(self, policy: Policy) -> None:
        self._capacity = policy.link.rate_bps / 8
        self._settings = policy.marker
        self._link = policy.link
        self._regulates = policy.service == "guarantees"
        self._floor = np.array([each.min_rate_bps or 0.0 for each in policy.classes]) / 8
        bounds = np.array([each.max_delay_s or each.max_path_delay_s or np.inf for each in policy.classes])
        self._bounded = np.flatnonzero((bounds < np.inf) & self._regulates)
        self._max_delay_s = bounds[self._bounded]
        self._sent = np.zeros(len(policy.classes))
        self._packets_per_s = 0.0

    def step(self, sample: Sample, decision: Decision, flows: Flows, correction: float | None) -> list[int]:
        """The positions in `flows` of those to mark now. With a correction factor, by the heuristic."""
        weight = sample.interval_s / (sample.interval_s + _RATE_MEMORY_S)
        self._sent += weight * (sample.sent_bytes / sample.interval_s - self._sent)
        self._packets_per_s += weight * (sample.sent_packets.sum() / sample.interval_s - self._packets_per_s)
        peak = min(_PEAK * self._settings.target, 1.0) * self._link.buffer
        pressure = min(float(backlog_of(sample, self._link).sum()) / peak, 1.0)
        forecast = Forecast(flows, sample.time_s, correction=correction, pressure=pressure)
        if not forecast.markable.any():
            return []
        if len(self._bounded):
            self._regulate(forecast, sample, decision)
        self._prevent_overflow(forecast, sample, decision, correction)
        return forecast.marked

    def _regulate(self, forecast: Forecast, sample: Sample, decision: Decision) -> None:
        """Eq. 12: the rates that would clear each class's projected backlog within its bound fit the link."""
        bounded, instants = self._bounded, forecast.instants
        members = forecast.traffic_class == bounded[:, None]
        delay_s = (sample.delay_sum_s / (sample.sent_packets + TINY))[bounded]
        parts_s = np.nan if decision._path_delay_s is None else decision._path_delay_s[bounded]
        slack_s = np.maximum(np.fmin(self._max_delay_s, parts_s) - delay_s, TINY)[:, None]
        # A class can grow into all that it and those served no later than it leave of the link.
        unused = self._capacity - (decision.priority <= decision.priority[bounded, None]) @ self._sent
        drained = np.maximum(unused, 0.0)[:, None] * forecast.until_s
        floor, backlog = self._floor[bounded, None], sample.backlog_bytes[bounded, None]
        room = self._capacity - self._floor.sum()

        def beyond_floors(changes: Floats) -> Floats:
            projected = backlog + np.cumsum(changes * members, axis=1)[:, instants] - drained
            beyond: Floats = np.maximum(projected / slack_s - floor, 0.0)
            return beyond

        demand = beyond_floors(forecast.change_bytes)
        if demand.sum(axis=0).max() > room:
            candidates = forecast.largest_first()
            needy = members[demand.any(axis=1)].any(axis=0)
            forecast.mark_until(
                lambda changes: beyond_floors(changes).sum(axis=0).max() <= room,
                candidates[needy[candidates]],
            )

    def _prevent_overflow(
        self, forecast: Forecast, sample: Sample, decision: Decision, correction: float | None
    ) -> None:
        """Eq. 7. A mark cannot act at once, so the limit comes down to the aim only by the last instant."""
        sent = float(self._sent.sum())
        frame_bytes = sent / self._packets_per_s if self._packets_per_s > TINY else FULL_FRAME_BYTES
        unit_bytes = frame_bytes if self._link.in_packets else 1.0
        buffer = float(decision.limit.max()) * unit_bytes
        aim = self._settings.target * buffer
        if self._regulates:  # the law starts to drop at its gate, which can be far below the limit
            buffer = min(buffer, float(decision.gate.max()) * unit_bytes)
            aim = min(aim, buffer / 2)
        until_s = forecast.until_s
        allowed = buffer - (buffer - aim) * (until_s + TINY) / (until_s[-1] + TINY)
        room = allowed - sample.backlog_bytes.sum() + max(self._capacity - sent, 0.0) * until_s
        if self._settings.forecast == "windows":
            present = np.cumsum(forecast.window_bytes * (correction or 1.0) - forecast.change_bytes)
            room = aim - sample.backlog_bytes.sum() + self._capacity * until_s - present[forecast.instants]

        def holds(changes: Floats) -> bool:
            return bool((np.cumsum(changes)[forecast.instants] <= room).all())

        if not holds(forecast.change_bytes):
            candidates = forecast.largest_first()
            if decision.queue.any():
                own_part = np.maximum(aim / len(self._floor), decision.reserve * unit_bytes)
                candidates = self._within_reason(forecast, candidates, sample.backlog_bytes - own_part)
            forecast.mark_until(holds, candidates)

    def _within_reason(self, forecast: Forecast, candidates: Ints, surplus_bytes: Floats) -> Ints:
        """A class gives up backlog beyond its own part, and rate beyond its floor and an equal share.

        Otherwise a sender that ignores marks could fill the buffer, and have every other class marked away.
        """
        count, classes = len(self._floor), forecast.traffic_class
        changes = np.bincount(classes, forecast.change_bytes, count)
        rate_changes = np.bincount(classes, forecast.change_bytes / forecast.rtt_s, count)
        surplus_rate = self._sent + rate_changes - np.maximum(self._floor, self._capacity / count)
        members = classes[candidates] == np.arange(count)[:, None]
        gains = members * forecast.gain_bytes[candidates]
        for_backlog = np.cumsum(gains, axis=1) - gains < (surplus_bytes + changes)[:, None]
        for_rate = np.cumsum(gains / forecast.rtt_s[candidates], axis=1) <= surplus_rate[:, None]
        affordable = for_backlog & (surplus_bytes > 0)[:, None] | for_rate
        chosen: Ints = candidates[(affordable & members).any(axis=0)]
        return chosen
