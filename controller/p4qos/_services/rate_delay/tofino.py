"""What Rate-Delay cannot keep on a switch with a virtual queue."""

from __future__ import annotations

from collections.abc import Iterator

from p4qos._policy.model import FULL_FRAME_BYTES, Policy
from p4qos._policy.reading.units import rounded, show_rate


def limits(policy: Policy, tick_s: float) -> Iterator[tuple[str, str]]:
    """The first packet of a tick is never refused, and under an overload of D it is mostly one of D."""
    least = show_rate(rounded(8 * FULL_FRAME_BYTES / tick_s))
    yield "rate-delay k", f"a rough ratio under overload, where D's share is below {least}"


def lacks(policy: Policy) -> Iterator[tuple[str, str]]:
    if policy.settings("rate-delay").shrinking == "flush":
        yield "rate-delay shrinking flush", "the Tofino program has no flush"
