"""The one judge. Runs feed it what the wires carried, and `control` what the registers counted."""

from __future__ import annotations

from functools import cache

from p4qos._policy import registry
from p4qos._policy.model import Policy
from p4qos._promises import common, path
from p4qos._promises.kind import Finding, Kind, Promise, unavailable
from p4qos._promises.measurements import Measurements


@cache
def kinds() -> dict[str, Kind]:
    """Those that any policy can state, and then each service's own."""
    own = (registry.load(service, "promises").KINDS for service in registry.having("promises"))
    return common.KINDS | path.KINDS | {name: kind for each in own for name, kind in each.items()}


def judge(policy: Policy, seen: Measurements | None) -> list[tuple[str, Promise, Finding]]:
    """Every promise of a port with its kind, class by class."""
    promises = [(name, promise) for name, kind in kinds().items() for promise in kind.promises(policy)]
    return [
        (name, promise, kinds()[name].judge(promise, seen) if seen else unavailable("nothing was measured"))
        for name, promise in sorted(promises, key=lambda pair: pair[1].to)
    ]
