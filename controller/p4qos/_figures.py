"""Writes measurements for people to read."""

from __future__ import annotations

import math
from typing import Literal

Unit = Literal["s", "bps", "bytes", "share", "factor", "count"]

MISSING = "n/a"
_SCALES: dict[str, tuple[tuple[float, str], ...]] = {
    "s": ((1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")),
    "bps": ((1e9, " Gbit/s"), (1e6, " Mbit/s"), (1e3, " kbit/s"), (1, " bit/s")),
    "bytes": ((1e9, " GB"), (1e6, " MB"), (1e3, " kB"), (1, " B")),
    "share": ((0.01, " %"),),
    "factor": ((1, "×"),),
    "count": ((1, ""),),
}


def scale(value: float, unit: Unit) -> tuple[float, str]:
    """The multiple of the unit that suits this value, and its name."""
    scales = _SCALES[unit]
    if not value:
        return next((pair for pair in scales if pair[0] == 1), scales[0])
    return next((pair for pair in scales if abs(value) >= pair[0] * (1 - 1e-9)), scales[-1])


def figure(value: float | None, unit: Unit, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    size, name = scale(value, unit)
    return _number(value / size, digits) + name


def nearly_all(share: float) -> str:
    """With as many digits as it takes to tell the share from all, and from a tolerance's limit."""
    digits = 4 - math.floor(math.log10(100 - 100 * share) + 1e-9) if 0.9 < share < 1 else 3
    return figure(share, "share", digits)


def with_margin(value: float | None, margin: float | None, unit: Unit) -> str:
    if value is None or margin is None:
        return figure(value, unit)
    size, name = scale(value, unit)
    return f"{_number(value / size, 3)} ± {_number(round(margin / size, 6), 2)}{name}"


def _number(value: float, digits: int) -> str:
    places = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def unit_of(name: str) -> Unit:
    """The unit that a column's or a key's name gives."""
    suffixes: dict[str, Unit] = {"s": "s", "bps": "bps", "bytes": "bytes", "packets": "count"}
    return suffixes.get(name.rpartition("_")[2], "share")
