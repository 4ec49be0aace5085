"""The keys under `random-drop`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection, Steering, SteeringKey
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key

DEFAULT_THRESHOLDS = (0.5, 1.0)  # of a class that gives none


@dataclass(frozen=True)
class RandomDrop(Settings):
    scheduler: Literal["virtual", "wfq", "fcfs"] = "virtual"
    flow_thresholds: Literal["order", "mark", "drop"] = "order"
    steering: Steering = "corrected"


class RandomDropSection(ServiceSection):
    example: ClassVar[str] = "{scheduler: virtual}"

    scheduler: Annotated[Literal["virtual", "wfq", "fcfs"], values.choice("virtual", "wfq", "fcfs")] = key(
        "`virtual` serves by weight, and drops by the backlog that one FIFO would hold.", RandomDrop.scheduler
    )
    flow_thresholds: Annotated[Literal["order", "mark", "drop"], values.choice("order", "mark", "drop")] = (
        key(
            "What the percentages of `precedences` are: only an order, or how full the buffer is when a "
            "packet is marked for early dropping, or when it is dropped.",
            RandomDrop.flow_thresholds,
        )
    )
    steering: SteeringKey = key(
        "`published` goes by the virtual lengths alone, and does nothing more near a limit.",
        RandomDrop.steering,
    )

    def settings(self, classes: Sequence[str]) -> RandomDrop:
        return RandomDrop(self.scheduler, self.flow_thresholds, self.steering)


SECTION = RandomDropSection
DEFAULT = RandomDrop()
