"""What a run tells whoever keeps its results. Every target reports through this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Decision, Sample

SENT, MARKED, DROPPED = 0, 1, 2


@dataclass(frozen=True, slots=True)
class Packets:
    """Packets offered to one managed port, as seen on the wires. Batches come in order of arrival."""

    traffic_class: NDArray[np.uint8]  # position in the port's policy
    size_bytes: NDArray[np.uint32]
    arrival_s: NDArray[np.float64]  # from the start of traffic
    delay_s: NDArray[np.float64]  # NaN for a drop
    fate: NDArray[np.uint8]
    moved: NDArray[np.bool_]  # was seen in the queue of the class that takes its own class's excess
    #: The same at each port on a packet's way. Its two lowest bytes are the sender's and the receiver's
    #: positions among the hosts.
    journey: NDArray[np.uint64]


@dataclass(frozen=True, slots=True)
class Flow:
    """One flow from end to end, after the warm-up. None is a figure that could not be had."""

    source: int  # position in the scenario's `traffic`
    kind: str
    name: str  # "10.0.0.1:5001>10.0.0.2:6001/udp"
    traffic_class: str  # at the first managed port on its way
    goodput_bps: float
    loss: float | None
    delay_mean_s: float | None
    completion_s: float | None
    start_s: float | None = None  # these two are known of closed-loop flows
    stop_s: float | None = None  # when its source stops; a transfer has until then
    transfer_bytes: int | None = None


class Witness(Protocol):
    """`port` is "SWITCH:PORT", and times count from the start of traffic."""

    def step(self, port: str, sample: Sample, decision: Decision) -> None: ...

    def packets(self, port: str, packets: Packets) -> None: ...

    def flow(self, flow: Flow) -> None: ...

    def invalid(self, reason: str) -> None:
        """The run proves nothing. The reason says what would work."""

    def note(self, key: str, value: object) -> None:
        """A further entry for the summary. The value must fit JSON."""

    def progress(self, time_s: float) -> None: ...


@runtime_checkable
class GroupWitness(Protocol):
    """A witness that can also take the ports of one law together, as the rows of the arrays."""

    def steps(self, ports: Sequence[str], sample: Sample, decision: Decision) -> None: ...
