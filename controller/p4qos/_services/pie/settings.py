"""The keys under `pie`."""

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
class Pie(Settings):
    target_s: float = 0.015
    update_s: float = 0.015
    ecn: bool = True


class PieSection(ServiceSection):
    example: ClassVar[str] = "{target: 15ms, update: 15ms}"

    target: Annotated[float, values.time(1e-6, 10)] = key(
        "The wait to hold the queue at.", show_time(Pie.target_s)
    )
    update: Annotated[float, values.time(1e-3, 1)] = key(
        "The time between updates of the probability.", show_time(Pie.update_s)
    )
    ecn: Flag = key(
        "Marks ECN-capable packets instead of dropping them, up to a probability of 10%.", Pie.ecn
    )

    def settings(self, classes: Sequence[str]) -> Pie:
        return Pie(self.target, self.update, self.ecn)


SECTION = PieSection
DEFAULT = Pie()
