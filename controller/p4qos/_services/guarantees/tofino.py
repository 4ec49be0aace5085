"""What `guarantees` cannot keep on a switch with a virtual queue, which has no guard."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from p4qos._policy.model import Policy
from p4qos._services.guarantees.plan import Plan


def limits(policy: Policy, tick_s: float) -> Iterator[tuple[str, str]]:
    plan = Plan(policy)
    for index in np.flatnonzero(plan.urgent).tolist():
        yield (
            f"{policy.names[index]} loss for its delay bound",
            "a cautious cap: it may drop what would have been in time, where fifo or priority would not"
            + (", and it takes up an unused floor only after a sample" if plan.watches_floors else ""),
        )
    if plan.ahead.any():
        yield "several delay bounds", "a fixed order, which can miss what earliest deadline first would keep"
    if plan.floor.any():
        yield "loss under a floor", "a buffer that is divided only after a sample has shown an overflow"
    if plan.has_precedences.any():
        yield "drop precedences", "an order within the drop weight: overflow, and a reserve, treat them alike"
