"""For an algorithm that updates a probability at a period of its own, from the queue's delay."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from p4qos._laws.base import Aqm, Decision, Sample
from p4qos._laws.memory import Remembering, copy_parts
from p4qos._policy.model import Policy

_MOST_UPDATES = 1000  # that are made up for after a gap


class Periodic(Remembering):
    """An update is made at the sample nearest to its time. A longer interval makes several at once."""

    def __init__(self, policy: Policy, update_s: float) -> None:
        super().__init__(policy)
        self.probability = 0.0
        self.delay_s = 0.0  # at the last update
        self._update_s = update_s
        self._since_s = 0.0  # the last update was due
        self._decision = self.standing

    def take_over(self, old: Self) -> None:
        copy_parts(old, self, ("probability", "delay_s", "_since_s"))
        self._since_s = min(self._since_s, self._update_s)
        self.standing = self._decide()

    def step(self, sample: Sample) -> Decision:
        self._observe(sample)
        self._since_s += sample.interval_s
        lead_s = min(self.policy.interval_s, self._update_s) / 2
        if (updates := int((self._since_s + lead_s) / self._update_s)) <= 0:
            return self._decision
        self._since_s -= updates * self._update_s
        delay_s = self._measure(sample)
        for _ in range(min(updates, _MOST_UPDATES)):
            self._update(delay_s)
            self.delay_s = delay_s
        return self._decide()

    def _decide(self) -> Decision:
        aqm, weight = self._in_switch()
        weights = np.full(len(self.policy.classes), weight)
        self._decision = replace(self._decision, drop_weight=weights, _aqm=aqm)
        return self._decision

    def _observe(self, sample: Sample) -> None:
        """Is shown every sample."""
        raise NotImplementedError

    def _measure(self, sample: Sample) -> float:
        """The queue's delay, when an update is due."""
        raise NotImplementedError

    def _update(self, delay_s: float) -> None:
        raise NotImplementedError

    def _in_switch(self) -> tuple[Aqm, float]:
        """With the drop weight for the record."""
        raise NotImplementedError
