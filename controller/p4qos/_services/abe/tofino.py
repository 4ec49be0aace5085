"""What ABE cannot have on Tofino."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy.model import Policy


def limits(policy: Policy, tick_s: float) -> Iterator[tuple[str, str]]:
    if policy.settings("abe").steering == "counted":
        yield "abe steering counted", "`corrected`, which misses beta under heavy loss: no flows are counted"
