"""The keys under `random-drop`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key

DEFAULT_THRESHOLDS = (0.5, 1.0)  # of a class that gives none


@dataclass(frozen=True)
class RandomDrop(Settings):
    scheduler: Literal["virtual", "wfq", "fcfs"] = "virtual"


class RandomDropSection(ServiceSection):
    example: ClassVar[str] = "{scheduler: virtual}"

    scheduler: Annotated[Literal["virtual", "wfq", "fcfs"], values.choice("virtual", "wfq", "fcfs")] = key(
        "`virtual` serves by weight, and drops by the backlog that one FIFO would hold.", RandomDrop.scheduler
    )

    def settings(self, classes: Sequence[str]) -> RandomDrop:
        return RandomDrop(self.scheduler)


SECTION = RandomDropSection
DEFAULT = RandomDrop()
