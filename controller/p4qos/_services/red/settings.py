"""The keys under `red`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from p4qos._policy.formats.service import ServiceSection
from p4qos._policy.formats.values import Flag, Probability, Thresholds
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_fraction


@dataclass(frozen=True)
class Red(Settings):
    thresholds: tuple[float, float] = (0.25, 0.5)  # fractions of the buffer
    max_p: float = 0.1
    weight: float = 0.002
    ecn: bool = True
    gentle: bool = True


class RedSection(ServiceSection):
    example: ClassVar[str] = "{thresholds: [25%, 50%], max_p: 0.1}"

    thresholds: Thresholds = key("The ends of the ramp.", [show_fraction(each) for each in Red.thresholds])
    max_p: Probability = key("The drop probability at the upper threshold.", Red.max_p)
    weight: Probability = key("The weight of one packet in the mean queue.", Red.weight)
    ecn: Flag = key("Marks ECN-capable packets instead of dropping them.", Red.ecn)
    gentle: Flag = key(
        "Above the upper threshold the ramp goes on rising. Otherwise all is dropped.", Red.gentle
    )

    def settings(self, classes: Sequence[str]) -> Red:
        return Red(self.thresholds, self.max_p, self.weight, self.ecn, self.gentle)


SECTION = RedSection
DEFAULT = Red()
