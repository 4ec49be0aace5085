"""The keys under `rate-delay`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.service import ServiceSection, refer
from p4qos._policy.formats.values import Name
from p4qos._policy.model import FULL_FRAME_BYTES, Settings
from p4qos._policy.reading.sections import key
from p4qos._policy.reading.units import show_size, show_time, size_bytes

_Frame = Annotated[int, values.bounded("size", size_bytes, show_size, 60, 65535)]


@dataclass(frozen=True)
class RateDelay(Settings):
    delay_class: str
    k: float = 2.0
    max_delay_s: float = 0.010
    cheating: Literal["stopped", "unchecked"] = "stopped"
    shrinking: Literal["linger", "flush", "keep"] = "linger"
    buffer: Literal["fitted", "published"] = "fitted"
    r_frame_bytes: int = FULL_FRAME_BYTES
    d_frame_bytes: int = FULL_FRAME_BYTES

    @property
    def delay_bounds_s(self) -> dict[str, float]:
        return {self.delay_class: self.max_delay_s}

    @property
    def largest_frame_bytes(self) -> int:
        return max(self.r_frame_bytes, self.d_frame_bytes) if self.buffer == "published" else FULL_FRAME_BYTES


class RateDelaySection(ServiceSection):
    example: ClassVar[str] = "{delay_class: voice, k: 2, max_delay: 10ms}"

    delay_class: Name = key("The class with the delay bound, D. The rest is R.", ...)
    k: Annotated[float, values.number(1, 1000)] = key("An R flow's rate over a D flow's.", RateDelay.k)
    max_delay: Annotated[float, values.time(1e-9, 60)] = key(
        "Bound on the wait of a D packet.", show_time(RateDelay.max_delay_s)
    )
    cheating: Annotated[Literal["stopped", "unchecked"], values.choice("stopped", "unchecked")] = key(
        "`unchecked` counts every flow and limits none, as published.", RateDelay.cheating
    )
    shrinking: Annotated[Literal["linger", "flush", "keep"], values.choice("linger", "flush", "keep")] = key(
        "When D's buffer shrinks: the old rate lingers; or as published D's queue is flushed; or it is kept, "
        "and may be late. Only the first has a deadline.",
        RateDelay.shrinking,
    )
    buffer: Annotated[Literal["fitted", "published"], values.choice("fitted", "published")] = key(
        "`published` sizes D's buffer by the paper's equations, which shut D out of a slow link, and never "
        "drops R early.",
        RateDelay.buffer,
    )
    r_frame: _Frame = key("For a `published` buffer: R's largest frame.", show_size(FULL_FRAME_BYTES))
    d_frame: _Frame = key("And D's.", show_size(FULL_FRAME_BYTES))

    def settings(self, classes: Sequence[str]) -> RateDelay:
        delay_class = refer(self.delay_class, classes, self.place("delay_class"))
        rules = self.cheating, self.shrinking, self.buffer, self.r_frame, self.d_frame
        return RateDelay(delay_class, self.k, self.max_delay, *rules)


SECTION = RateDelaySection
DEFAULT = None
