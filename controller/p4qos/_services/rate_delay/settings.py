"""The keys under `rate-delay`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection, refer
from p4qos._policy.formats.values import Name
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_time


@dataclass(frozen=True)
class RateDelay(Settings):
    delay_class: str
    k: float = 2.0
    max_delay_s: float = 0.010

    @property
    def delay_bounds_s(self) -> dict[str, float]:
        return {self.delay_class: self.max_delay_s}


class RateDelaySection(ServiceSection):
    example: ClassVar[str] = "{delay_class: voice, k: 2, max_delay: 10ms}"

    delay_class: Name = key("The class with the delay bound, D. The rest is R.", ...)
    k: Annotated[float, values.number(1, 1000)] = key("An R flow's rate over a D flow's.", RateDelay.k)
    max_delay: Annotated[float, values.time(1e-9, 60)] = key(
        "Bound on the wait of a D packet.", show_time(RateDelay.max_delay_s)
    )

    def settings(self, classes: Sequence[str]) -> RateDelay:
        delay_class = refer(self.delay_class, classes, self.place("delay_class"))
        return RateDelay(delay_class, self.k, self.max_delay)


SECTION = RateDelaySection
DEFAULT = None
