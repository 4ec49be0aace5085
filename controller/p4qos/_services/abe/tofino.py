"""What ABE cannot have on Tofino."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy.model import Policy


def lacks(policy: Policy) -> Iterator[tuple[str, str]]:
    if policy.settings("abe").steering == "counted":
        yield "abe steering counted", "its Tofino program counts no flows"
