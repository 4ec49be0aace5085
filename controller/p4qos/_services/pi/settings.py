"""The keys under `pi`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection
from p4qos._policy.formats.values import Flag, Percentage
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_time


@dataclass(frozen=True)
class Pi(Settings):
    target: float = 2 / 3  # fraction of the buffer
    flows: int = 60
    rtt_s: float = 0.18
    ecn: bool = True


class PiSection(ServiceSection):
    example: ClassVar[str] = "{target: 60%, flows: 60, rtt: 180ms}"

    target: Percentage | None = key("The share of the buffer to hold the queue at. Two thirds if left out.")
    flows: Annotated[int, values.count(1, 1_000_000)] = key("The fewest TCP flows to tune for.", Pi.flows)
    rtt: Annotated[float, values.time(1e-6, 60)] = key(
        "The longest round trip to tune for.", show_time(Pi.rtt_s)
    )
    ecn: Flag = key("Marks ECN-capable packets instead of dropping them.", Pi.ecn)

    def settings(self, classes: Sequence[str]) -> Pi:
        return Pi(Pi.target if self.target is None else self.target, self.flows, self.rtt, self.ecn)


SECTION = PiSection
DEFAULT = Pi()
