"""The keys under `codel`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection
from p4qos._policy.formats.values import Flag
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_time


@dataclass(frozen=True)
class Codel(Settings):
    target_s: float = 0.005
    interval_s: float = 0.1
    ecn: bool = True


class CodelSection(ServiceSection):
    example: ClassVar[str] = "{target: 5ms, interval: 100ms}"

    target: Annotated[float, values.time(1e-6, 10)] = key(
        "The wait that may stand in the queue.", show_time(Codel.target_s)
    )
    interval: Annotated[float, values.time(1e-4, 10)] = key(
        "How long the wait may stay above the target: about the longest round trip.",
        show_time(Codel.interval_s),
    )
    ecn: Flag = key("Marks ECN-capable packets instead of dropping them.", Codel.ecn)

    def settings(self, classes: Sequence[str]) -> Codel:
        return Codel(self.target, self.interval, self.ecn)


SECTION = CodelSection
DEFAULT = Codel()
