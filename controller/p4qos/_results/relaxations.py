"""The log of the guarantees that the controller gave up at one port."""

from __future__ import annotations

from dataclasses import dataclass

from p4qos._laws.base import Relaxation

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

    def __init__(self, duration_s: float, warmup_s: float) -> None:
        self._duration_s, self._warmup_s = duration_s, warmup_s
        self._since_s = 0.0
        self._standing: tuple[Relaxation, ...] = ()
        self.episodes: dict[tuple[str, str], list[Episode]] = {}
        self.judged_s: dict[tuple[str, str], float] = {}  # the time relaxed after the warm-up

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

    def main_reason(self, key: tuple[str, str]) -> str:
        """What forced the longest episode that reaches past the warm-up."""
        judged = (episode for episode in self.episodes[key] if episode.end_s > self._warmup_s)
        return max(judged, key=lambda episode: episode.duration_s).reason

    def _extend(self, key: tuple[str, str], start_s: float, end_s: float, reason: str) -> None:
        if end_s > self._warmup_s:
            self.judged_s[key] = self.judged_s.get(key, 0.0) + end_s - max(start_s, self._warmup_s)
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
