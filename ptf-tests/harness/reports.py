"""What the switch shows a test: its registers, and the frames in its queue loop."""

from __future__ import annotations

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import NamedTuple

from p4qos._pipeline.probes import PortReport
from p4qos._pipeline.wire import CLOCK_WRAP_US, QUEUE_OFFSET, STAMP_BYTES

_CLOCK_BYTES = 6  # the stamp starts with the time of arrival


class Tally(NamedTuple):
    packets: int
    bytes: int

    @classmethod
    def of(cls, register: int) -> Tally:
        return cls(register & 0xFFFF_FFFF, register >> 32)


def class_counts(snapshot: PortReport, slot: int) -> SimpleNamespace:
    """One attribute for each of `probes.CLASS_COLUMNS`: microseconds for a delay, otherwise a Tally."""
    columns = snapshot.slot(slot).items()
    return SimpleNamespace(
        **{name: value if name.endswith("_us") else Tally.of(value) for name, value in columns}
    )


@dataclass(frozen=True)
class Queued:
    """A frame between its two passes."""

    stamped: bytes
    port: int  # where it is going

    @property
    def queue(self) -> int:
        return self.stamped[QUEUE_OFFSET]

    @property
    def frame(self) -> bytes:
        return self.stamped[STAMP_BYTES:]

    @property
    def arrival_us(self) -> int:
        return int.from_bytes(self.stamped[:_CLOCK_BYTES])

    def aged(self, seconds: float) -> Queued:
        """As if it had arrived that much earlier, which spares a test the wait."""
        earlier = (self.arrival_us - round(seconds * 1e6)) % CLOCK_WRAP_US
        return replace(self, stamped=earlier.to_bytes(_CLOCK_BYTES) + self.stamped[_CLOCK_BYTES:])


@dataclass(frozen=True)
class Gone(Queued):
    """A frame that has left a switch without the loop. Only its queue is known."""

    chosen: int

    @property
    def queue(self) -> int:
        return self.chosen
