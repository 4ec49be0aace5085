"""Serves the classes in the policy's order."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from p4qos._laws.base import Law
from p4qos._policy.model import Policy


class Priority(Law):
    """Each class leaves some of the buffer to those above it. Otherwise the last would fill it, and
    the first would lose as much as under FIFO.
    """

    batched = True

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        order = np.arange(len(policy.classes))
        limit = policy.link.buffer * (1 - order / (2 * len(order)))
        self.standing = replace(self.standing, queue=order, priority=order, limit=np.ceil(limit))
