"""Keeps what the control loop has measured, for the live table, the metrics and the log."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from p4qos._laws.base import DROP_REASONS, Decision, Floats, Sample, in_frames
from p4qos._policy.model import Policy
from p4qos._promises.measurements import WINDOW_S, Measurements, Windows, quotient
from p4qos._targets.runner import Runner

#: The fields of a sample that add up over time.
SUMMED = (
    *("offered_packets", "offered_bytes", "sent_packets", "sent_bytes", "marked_packets", "delay_sum_s"),
    *(f"{reason}_drops" for reason in DROP_REASONS),
    *("dropped_packets", "_policed_bytes"),
)
#: Totals have these too: the offered and the sent bytes without the link's framing.
_TOTALS = (*SUMMED, "offered_frame_bytes", "sent_frame_bytes")
_RECENT_S = 5.0
_STALE_S = 1.0
_RELAXATION_GAP_S = 1.0  # a law may flip each interval, and the log must not
_summed = attrgetter(*SUMMED)
_log = logging.getLogger("p4qos")


@dataclass(frozen=True)
class Recent:
    """The last few seconds at a port."""

    seen: Measurements
    throughput_bps: Floats  # of frames, where `seen` counts the link's framing too
    sample: Sample
    decision: Decision
    relaxed: dict[tuple[str, str], str]  # class and kind, to the reason


@dataclass(frozen=True)
class PortView:
    """`totals` is None before the first sample, and `recent` whenever samples have stopped."""

    switch: str
    port: int
    policy: Policy
    totals: dict[str, Floats] | None
    relaxations: dict[tuple[str, str], int]
    recent: Recent | None


@dataclass
class _Slice:
    start_s: float
    sums: Floats
    delay_max_s: Floats
    backlog_bytes: Floats  # at its start
    least_backlog_bytes: Floats
    seconds: float = 0.0


@dataclass
class _Episode:
    start_s: float
    last_s: float
    reason: str


class _Port:
    def __init__(self, switch: Runner, port: int) -> None:
        self.switch, self.port = switch, port
        self.whole_policy = switch.policy
        self.policy = switch.policy.at(switch.status.name, port)
        self.totals: Floats | None = None
        self.slices: deque[_Slice] = deque()
        self.last: tuple[float, Sample, Decision] | None = None
        self.episodes: dict[tuple[str, str], _Episode] = {}
        self.relaxations: Counter[tuple[str, str]] = Counter()

    def follow_policy(self) -> None:
        """A class that keeps its name keeps its totals."""
        if self.whole_policy is self.switch.policy:
            return
        names, self.whole_policy = self.policy.names, self.switch.policy
        self.policy = self.whole_policy.at(self.switch.status.name, self.port)
        if self.totals is not None:
            old = dict(zip(names, self.totals.T, strict=True))
            self.totals = np.column_stack([old.get(n, np.zeros(len(_TOTALS))) for n in self.policy.names])
        self.relaxations = Counter({k: n for k, n in self.relaxations.items() if k[0] in self.policy.names})
        self.slices.clear()
        self.last = None

    def add(self, now_s: float, sample: Sample, decision: Decision) -> None:
        frames = in_frames(sample)
        values = np.array((*_summed(sample), frames.offered_bytes, frames.sent_bytes))
        self.totals = values if self.totals is None else self.totals + values
        if not self.slices or now_s - self.slices[-1].start_s >= WINDOW_S:
            nothing = np.zeros(values.shape[1])
            backlog = nothing if self.last is None else self.last[1].backlog_bytes.copy()
            self.slices.append(_Slice(now_s, np.zeros_like(values), nothing.copy(), backlog, backlog.copy()))
            while now_s - self.slices[0].start_s >= _RECENT_S:
                self.slices.popleft()
        latest = self.slices[-1]
        latest.sums += values
        latest.seconds += sample.interval_s
        np.maximum(latest.delay_max_s, sample.delay_max_s, out=latest.delay_max_s)
        np.minimum(latest.least_backlog_bytes, sample.backlog_bytes, out=latest.least_backlog_bytes)
        self.last = now_s, sample, decision

    def log_relaxations(self, now_s: float, decision: Decision) -> None:
        for relaxation in decision.relaxations:
            key: tuple[str, str] = (relaxation.class_name, relaxation.kind)
            if key not in self.episodes:
                self.episodes[key] = _Episode(now_s, now_s, relaxation.reason)
                self.relaxations[key] += 1
                self._say(logging.WARNING, "relaxed", key, f"is relaxed: {relaxation.reason}")
            self.episodes[key].last_s = now_s
        for key, episode in list(self.episodes.items()):
            if now_s - episode.last_s > _RELAXATION_GAP_S:
                del self.episodes[key]
                seconds = episode.last_s - episode.start_s + self.policy.interval_s
                text = f"is no longer relaxed, after {seconds:.3g} s"
                self._say(logging.INFO, "restored", key, text, duration_s=seconds)

    def view(self, now_s: float) -> PortView:
        recent = None
        if self.last is not None and now_s - self.last[0] < max(_STALE_S, 3 * self.policy.interval_s):
            relaxed = {key: episode.reason for key, episode in self.episodes.items()}
            seen = self._measurements(self.last[1])
            sent_bytes = np.sum([each.sums[_TOTALS.index("sent_frame_bytes")] for each in self.slices], 0)
            recent = Recent(seen, quotient(8 * sent_bytes, np.array(seen.seconds)), *self.last[1:], relaxed)
        totals = None if self.totals is None else dict(zip(_TOTALS, self.totals, strict=True))
        name = self.switch.status.name
        return PortView(name, self.port, self.policy, totals, dict(self.relaxations), recent)

    def _measurements(self, latest: Sample) -> Measurements:
        """Registers count a packet as sent when it leaves. Backlogs tell the fate of a window's arrivals."""
        sums = dict(zip(_TOTALS, np.stack([each.sums for each in self.slices], axis=1), strict=True))
        for name in ("offered_packets", "dropped_packets"):
            sums[name] = sums[name] - sums["policed_drops"]
        sums["offered_bytes"] = sums["offered_bytes"] - sums["_policed_bytes"]
        seconds, left_bytes = np.array([each.seconds for each in self.slices]), sums["sent_bytes"]
        backlogs = np.array([*(each.backlog_bytes for each in self.slices), latest.backlog_bytes])
        kept_bytes = np.clip(left_bytes + np.diff(backlogs, axis=0), 0, sums["offered_bytes"])
        # What waited at a window's end is overdue if it still does a window later, once that one is over.
        overdue_bytes = np.zeros_like(kept_bytes)
        overdue_bytes[:-2] = np.maximum(backlogs[1:-2] - left_bytes[1:-1], 0)
        least_bytes = np.array([each.least_backlog_bytes for each in self.slices])
        windows = Windows(
            start_s=np.array([each.start_s for each in self.slices]),
            seconds=seconds,
            offered_packets=sums["offered_packets"],
            offered_bytes=sums["offered_bytes"],
            steady_bytes=sums["offered_bytes"],
            policed_packets=sums["policed_drops"],
            policed_bytes=sums["_policed_bytes"],
            dropped_packets=sums["dropped_packets"],
            marked_packets=sums["marked_packets"],
            sent_packets=sums["sent_packets"],
            sent_bytes=kept_bytes,
            prompt_bytes=np.maximum(kept_bytes - overdue_bytes, 0),
            left_bytes=left_bytes,
            delay_sum_s=sums["delay_sum_s"],
            delay_squares=np.full_like(kept_bytes, np.nan),
            delay_min_s=least_bytes * 8 / self.policy.link.rate_bps,
            delay_max_s=np.array([each.delay_max_s for each in self.slices]),
        )
        frame_bytes = quotient(windows.offered_bytes.sum(axis=0), windows.offered_packets.sum(axis=0))
        return Measurements(self.policy, windows, np.nan_to_num(frame_bytes))

    def _say(self, level: int, event: str, key: tuple[str, str], text: str, **more: float) -> None:
        name, kind = key
        place = {"switch": self.switch.status.name, "port": self.port, "class": name, "kind": kind}
        _log.log(level, f"{kind} of {name} {text}", extra={"event": event, **place, **more})


class Monitor:
    """The listener of every switch. Any thread may read it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.switches: Sequence[Runner] = ()
        self._clock = clock
        self._ports: dict[str, _Port] = {}
        self._lock = threading.Lock()

    def watch(self, switches: Sequence[Runner]) -> None:
        self.switches = switches
        self._ports = {f"{s.status.name}:{port}": _Port(s, port) for s in switches for port in s.status.ports}

    def __call__(self, port: str, sample: Sample, decision: Decision) -> None:
        state, now_s = self._ports[port], self._clock()
        with self._lock:
            state.follow_policy()
            if len(sample.sent_packets) == len(state.policy.classes):
                state.add(now_s, sample, decision)
                state.log_relaxations(now_s, decision)

    def views(self) -> list[PortView]:
        views = []
        for state in self._ports.values():
            with self._lock:
                state.follow_policy()
                views.append(state.view(self._clock()))
        return views
