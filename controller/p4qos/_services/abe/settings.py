"""The keys under `abe`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection, refer
from p4qos._policy.formats.values import Name
from p4qos._policy.model import Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_time


@dataclass(frozen=True)
class Abe(Settings):
    green: str
    beta: float = 3.0
    blue_offset_s: float = 0.2
    dropper: Literal["red", "estimates"] = "red"
    rtt_s: float = 0.1
    steering: Literal["corrected", "published", "counted"] = "counted"
    correction: Literal["peak", "balance"] = "peak"


class AbeSection(ServiceSection):
    example: ClassVar[str] = "{green: voice, beta: 3, blue_offset: 200ms}"

    green: Name = key("The class with the low delay. The rest is blue.", ...)
    beta: Annotated[float, values.number(1, 1000)] = key(
        "A blue flow's throughput over a green one's.", Abe.beta
    )
    blue_offset: Annotated[float, values.time(0, 60)] = key(
        "How much longer a blue packet may wait.", show_time(Abe.blue_offset_s)
    )
    dropper: Annotated[Literal["red", "estimates"], values.choice("red", "estimates")] = key(
        "What sets the drop probability.", Abe.dropper
    )
    rtt: Annotated[float, values.time(1e-6, 60)] = key(
        "The flows' usual round trip without queueing.", show_time(Abe.rtt_s)
    )
    steering: Annotated[
        Literal["corrected", "published", "counted"], values.choice("corrected", "published", "counted")
    ] = key(
        "`published` takes the ratio of the losses from the paper's equations alone. `corrected` allows for "
        "round trips and sizes. `counted` also counts the flows, and steers by their rates.",
        Abe.steering,
    )
    correction: Annotated[Literal["peak", "balance"], values.choice("peak", "balance")] = key(
        "How the dropper `estimates` corrects itself: the appendix's first method, or its second.",
        Abe.correction,
    )

    def settings(self, classes: Sequence[str]) -> Abe:
        green = refer(self.green, classes, self.place("green"))
        return Abe(green, self.beta, self.blue_offset, self.dropper, self.rtt, self.steering, self.correction)


SECTION = AbeSection
DEFAULT = None
