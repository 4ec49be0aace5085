"""The keys under `dualpi2`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection
from p4qos._policy.formats.values import Flag
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import fraction, show_fraction, show_time


@dataclass(frozen=True)
class Dualpi2(Settings):
    target_s: float = 0.015
    update_s: float = 0.015
    rtt_s: float = 0.1
    coupling: float = 2.0
    threshold_s: float = 0.0008
    ramp_s: float = 0.0004
    classic_share: float = 0.1
    any_ect: bool = False


_SHARE = values.bounded("percentage", fraction, show_fraction, 0.01, 0.99)


class Dualpi2Section(ServiceSection):
    example: ClassVar[str] = "{target: 15ms, threshold: 0.8ms, coupling: 2}"

    target: Annotated[float, values.time(1e-6, 10)] = key(
        "The wait to hold the C queue at.", show_time(Dualpi2.target_s)
    )
    update: Annotated[float, values.time(1e-3, 1)] = key(
        "The time between updates of the probability.", show_time(Dualpi2.update_s)
    )
    rtt: Annotated[float, values.time(1e-3, 10)] = key(
        "The longest round trip to tune for.", show_time(Dualpi2.rtt_s)
    )
    coupling: Annotated[float, values.number(1, 100)] = key(
        "L is marked at this times the root of C's probability. More leaves C more of the link.", 2
    )
    threshold: Annotated[float, values.time(0, 10)] = key(
        "The wait in L from which its own marks begin.", show_time(Dualpi2.threshold_s)
    )
    ramp: Annotated[float, values.time(0, 10)] = key(
        "This much beyond the threshold, every packet is marked. 0 makes a step.", show_time(Dualpi2.ramp_s)
    )
    classic_share: Annotated[float, _SHARE] = key(
        "What the scheduler gives C while both queues are busy.", show_fraction(Dualpi2.classic_share)
    )
    any_ect: Flag = key("ECT(0) goes to L too, as Linux's `dctcp` needs.", Dualpi2.any_ect)

    def settings(self, classes: Sequence[str]) -> Dualpi2:
        return Dualpi2(
            self.target,
            self.update,
            self.rtt,
            self.coupling,
            self.threshold,
            self.ramp,
            self.classic_share,
            self.any_ect,
        )


SECTION = Dualpi2Section
DEFAULT = Dualpi2()
