"""A policy as understood: every value checked, and in base units."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

MAX_CLASSES = 8
MAX_PRECEDENCES = 4
FULL_FRAME_BYTES = 1514
DEFAULT_THRESHOLDS = (0.5, 1.0)  # of a class under `random-drop`

# A delay ratio is judged only from this many frame times, and a loss ratio from this many drops.
JUDGED_FRAME_TIMES, JUDGED_DROPS = 5, 100

BASELINES = ("fifo", "priority", "red", "pi")
SERVICES = ("guarantees", "random-drop", "abe", "rate-delay", *BASELINES)

Concern = Literal["ratios", "delay", "rate", "loss"]
Marking = Literal["off", "heuristic", "reference"]
GuaranteeKind = Literal["max_delay", "max_loss", "min_rate", "delay", "loss", "rate"]

#: Inclusive (low, high) pairs. Empty means that the field is not tested.
Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class AddressRange:
    version: Literal[4, 6]
    low: int
    high: int


@dataclass(frozen=True)
class Match:
    """Every field that is given must hold. `tos` is folded into `dscp`; the ECN bits never count."""

    dscp: Ranges = ()
    proto: Ranges = ()
    src: tuple[AddressRange, ...] = ()
    dst: tuple[AddressRange, ...] = ()
    sport: Ranges = ()
    dport: Ranges = ()
    vlan: Ranges = ()  # the outer tag's identifier
    port: Ranges = ()  # the switch port that the packet came in by
    origin: str = field(default="", compare=False)  # "policy.yaml:7", for messages


@dataclass(frozen=True)
class Ratio:
    """This class's figure is `factor` times that of the class named `of`."""

    factor: float
    of: str


@dataclass(frozen=True)
class Precedence:
    dscp: int
    threshold: float  # fraction of the buffer


@dataclass(frozen=True)
class TrafficClass:
    name: str
    matches: tuple[Match, ...] = ()
    default: bool = False
    max_delay_s: float | None = None
    max_loss: float | None = None
    min_rate_bps: float | None = None
    delay: Ratio | None = None
    loss: Ratio | None = None
    rate: Ratio | None = None
    weight: float = 1.0
    thresholds: tuple[float, float] | None = None  # fractions of the buffer
    precedences: tuple[Precedence, ...] = ()  # the best protected first
    set_dscp: int | None = None
    origin: str = field(default="", compare=False)


@dataclass(frozen=True)
class Link:
    rate_bps: float
    buffer: int
    buffer_unit: Literal["packets", "bytes"]  # a buffer given as a time is in bytes

    @property
    def in_packets(self) -> bool:
        return self.buffer_unit == "packets"

    @property
    def full_frame(self) -> int:
        """What a full frame takes of the buffer, in the buffer's unit."""
        return 1 if self.in_packets else FULL_FRAME_BYTES

    @property
    def buffer_bytes(self) -> int:
        """The most that the buffer can hold."""
        return self.buffer * FULL_FRAME_BYTES if self.in_packets else self.buffer


@dataclass(frozen=True)
class Tolerance:
    """How far a measurement may be from its promise. All are fractions."""

    late: float | None = None  # None: 0.1 % on sim, 1 % in real time
    min_rate: float = 0.02
    delay: float = 0.10
    loss: float = 0.15
    rate: float = 0.05

    def late_share(self, *, real_time: bool) -> float:
        if self.late is not None:
            return self.late
        return 0.01 if real_time else 0.001


@dataclass(frozen=True)
class HeavyHitters:
    form: Literal["parallel", "serial"] = "parallel"
    stages: int = 3
    buckets: int = 1024
    threshold_bytes: int = 25_000
    period_s: float = 1.0
    rounds: Literal["timestamps", "gaps"] = "timestamps"


@dataclass(frozen=True)
class Abe:
    green: str
    beta: float = 3.0
    blue_offset_s: float = 0.2
    dropper: Literal["red", "estimates"] = "red"
    rtt_s: float = 0.1


@dataclass(frozen=True)
class RateDelay:
    delay_class: str
    k: float = 2.0
    max_delay_s: float = 0.010


@dataclass(frozen=True)
class RandomDrop:
    scheduler: Literal["virtual", "wfq", "fcfs"] = "virtual"


@dataclass(frozen=True)
class Red:
    thresholds: tuple[float, float] = (0.25, 0.5)  # fractions of the buffer
    max_p: float = 0.1
    weight: float = 0.002
    ecn: bool = True


@dataclass(frozen=True)
class Pi:
    target: float = 2 / 3  # fraction of the buffer
    flows: int = 60
    rtt_s: float = 0.18
    ecn: bool = True


@dataclass(frozen=True)
class Policy:
    """Exactly one class is the default. `ports` holds whole policies, keyed by "SWITCH:PORT" or "PORT"."""

    link: Link
    classes: tuple[TrafficClass, ...]
    interval_s: float = 0.005
    service: str = "guarantees"
    relax: tuple[Concern, ...] = ("ratios", "delay", "rate", "loss")
    marking: Marking = "off"
    tolerance: Tolerance = Tolerance()
    heavy_hitters: HeavyHitters | None = None
    abe: Abe | None = None
    rate_delay: RateDelay | None = None
    random_drop: RandomDrop = RandomDrop()
    red: Red = Red()
    pi: Pi = Pi()
    untrusted: bool = False  # set under `ports`: the DSCP of what comes in by that port is cleared
    ports: tuple[tuple[str, Policy], ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)  # warnings, each "file:line: text"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(traffic_class.name for traffic_class in self.classes)

    @property
    def delay_bounds_s(self) -> tuple[float | None, ...]:
        """Each class's `max_delay`, with Rate-Delay's bound under that service and under a baseline."""
        bounds = {each.name: each.max_delay_s for each in self.classes}
        if self.rate_delay and self.service in ("rate-delay", *BASELINES):
            name, bound_s = self.rate_delay.delay_class, self.rate_delay.max_delay_s
            bounds[name] = min(bounds[name] or bound_s, bound_s)
        return tuple(bounds.values())

    def at(self, switch: str, port: int) -> Policy:
        """The policy in force at one port."""
        overrides = dict(self.ports)
        return overrides.get(f"{switch}:{port}") or overrides.get(str(port)) or replace(self, ports=())
