"""The log of the guarantees that the controller gave up at one port."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from p4qos._laws.base import Relaxation
from p4qos._promises.measurements import Windows

_MERGE_GAP_S = 0.25
_MOST_EPISODES = 20  # for each guarantee; past this, the two nearest are merged


@dataclass
class Episode:
    start_s: float
    end_s: float
    duration_s: float  # without the gaps that were merged into it
    reason: str  # the measurement that began it


class RelaxationLog:
    """Keyed by class name and kind."""

    def __init__(self, duration_s: float, warmup_s: float, stages_s: Sequence[float] = (0.0,)) -> None:
        """A promise can begin or end only where one of the stages starts."""
        self._stages_s = stages_s
        self._duration_s, self._warmup_s = duration_s, warmup_s
        self._since_s = 0.0
        self._standing: tuple[Relaxation, ...] = ()
        self.episodes: dict[tuple[str, str], list[Episode]] = {}
        self._judged_s: dict[tuple[str, str], dict[int, float]] = defaultdict(Counter)  # type: ignore[arg-type]

    def step(self, time_s: float, relaxations: tuple[Relaxation, ...]) -> None:
        """A decision stands until the next one."""
        if self._standing:
            start_s, end_s = max(self._since_s, 0.0), min(time_s, self._duration_s)
            if end_s > start_s:
                for key, reason in {(r.class_name, r.kind): r.reason for r in self._standing}.items():
                    self._extend(key, start_s, end_s, reason)
        self._since_s, self._standing = time_s, relaxations

    def close(self) -> None:
        self.step(self._duration_s, ())

    def relaxed_s(self, key: tuple[str, str], stages: set[int]) -> float:
        """In those stages, after the warm-up."""
        return float(sum(self._judged_s[key][stage] for stage in stages))

    def main_reason(self, key: tuple[str, str], windows: Windows) -> str:
        """What forced the longest episode that reaches into those windows, or else into any."""
        ends_s = windows.start_s + windows.seconds

        def weight(episode: Episode) -> tuple[bool, float]:
            return bool(
                ((episode.end_s > windows.start_s) & (episode.start_s < ends_s)).any()
            ), episode.duration_s

        return max(self.episodes[key], key=weight).reason

    def _extend(self, key: tuple[str, str], start_s: float, end_s: float, reason: str) -> None:
        if end_s > self._warmup_s:
            from_s = max(start_s, self._warmup_s)
            self._judged_s[key][bisect_right(self._stages_s, from_s) - 1] += end_s - from_s
        episodes = self.episodes.setdefault(key, [])
        # What forced a relaxation while the queues first filled must not explain a verdict.
        after_warmup = bool(episodes) and episodes[-1].start_s < self._warmup_s <= start_s
        if episodes and start_s - episodes[-1].end_s <= _MERGE_GAP_S and not after_warmup:
            episodes[-1].end_s = end_s
            episodes[-1].duration_s += end_s - start_s
            return
        episodes.append(Episode(start_s, end_s, end_s - start_s, reason))
        if len(episodes) > _MOST_EPISODES:
            nearest = min(range(1, len(episodes)), key=lambda i: episodes[i].start_s - episodes[i - 1].end_s)
            later = episodes.pop(nearest)
            episodes[nearest - 1].end_s = later.end_s
            episodes[nearest - 1].duration_s += later.duration_s
