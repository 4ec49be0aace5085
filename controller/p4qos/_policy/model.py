"""A policy as understood: every value checked, and in base units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal

from p4qos._policy import registry
from p4qos._policy.fields import KEYS, with_attributes
from p4qos._policy.framing import Framing, Size
from p4qos._policy.ranges import AddressRange, Ranges

if TYPE_CHECKING:
    from p4qos._policy.reading.tree import Place
    from p4qos._services.abe.settings import Abe
    from p4qos._services.pi.settings import Pi
    from p4qos._services.random_drop.settings import RandomDrop
    from p4qos._services.rate_delay.settings import RateDelay
    from p4qos._services.red.settings import Red

MAX_CLASSES = 16
MAX_PRECEDENCES = 4
WORST_PRECEDENCE_BUCKET = 0.5  # the part of a meter's bucket that the worst drop precedence may use
FULL_FRAME_BYTES = 1514

# A delay ratio is judged only from this many frame times, and a loss ratio from this many drops.
JUDGED_FRAME_TIMES, JUDGED_DROPS = 5, 100

Concern = Literal["ratios", "delay", "rate", "loss"]
Marking = Literal["off", "heuristic", "reference"]
GuaranteeKind = Literal[
    "max_delay",
    "max_loss",
    "min_rate",
    "max_rate",
    "delay",
    "loss",
    "rate",
    "max_path_delay",
    "max_path_loss",
]
Excess = Literal["shaped", "policed", "moved"]


@dataclass(frozen=True)
@with_attributes("Ranges", {key.name: () for key in KEYS})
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
    max_rate_bps: float | None = None
    burst_bytes: int = 0  # the ceiling's bucket
    excess: Excess = "shaped"  # what becomes of traffic beyond the ceiling
    exceed: str | None = None  # the class that it is moved to
    states_weight: bool = False
    max_path_delay_s: float | None = None  # these two are the same at every port
    max_path_loss: float | None = None

    @property
    def has_path_budget(self) -> bool:
        return self.max_path_delay_s is not None or self.max_path_loss is not None

    @property
    def is_shaped(self) -> bool:
        return self.max_rate_bps is not None and self.excess == "shaped"

    @property
    def is_metered(self) -> bool:
        """The switch takes the excess out before the queue."""
        return self.max_rate_bps is not None and self.excess != "shaped"


@dataclass(frozen=True)
class Link:
    """The rate and a buffer in bytes count what the link charges, as do a port's registers."""

    rate_bps: float
    buffer: int
    buffer_unit: Literal["packets", "bytes"]  # a buffer given as a time is in bytes
    framing: Framing = field(default_factory=Framing)

    def charged(self, frame_bytes: Size) -> Size:
        """The bytes of the link that a frame takes, or each of an array of frames."""
        return self.framing.charged(frame_bytes)

    @property
    def full_frame_bytes(self) -> int:
        """What the link charges for a full frame."""
        return self.charged(FULL_FRAME_BYTES)

    @property
    def in_packets(self) -> bool:
        return self.buffer_unit == "packets"

    @property
    def full_frame(self) -> int:
        """What a full frame takes of the buffer, in the buffer's unit."""
        return 1 if self.in_packets else self.full_frame_bytes

    @property
    def buffer_bytes(self) -> int:
        """The most that the buffer can hold."""
        return self.buffer * self.full_frame_bytes if self.in_packets else self.buffer


@dataclass(frozen=True)
class Tolerance:
    """How far a measurement may be from its promise. All are fractions."""

    late: float | None = None  # None: 0.1 % on sim, 1 % in real time
    min_rate: float = 0.02
    delay: float = 0.10
    loss: float = 0.15
    rate: float = 0.05
    max_rate: float = 0.02
    weight: float = 0.05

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
    gaps_per_round: float = 10.0  # the marking paper's K
    smoothing: float = 0.9  # and its alpha


@dataclass(frozen=True)
class MarkerSettings:
    # The rest of the buffer takes what no forecast sees: first windows, and slow start until a mark acts.
    target: float = 0.25
    forecast: Literal["changes", "windows"] = "changes"


class Settings:
    """The base of each service's settings, which are a frozen dataclass."""

    @property
    def delay_bounds_s(self) -> dict[str, float]:
        """The bounds that these settings promise, by class."""
        return {}

    @property
    def largest_frame_bytes(self) -> int:
        """The longest frame that those bounds allow for."""
        return FULL_FRAME_BYTES


def _default_settings(service: str) -> Callable[[], Any]:
    return lambda: registry.load(service, "settings").DEFAULT


#: Each service that has settings gets a field. Those that users' type checkers know are written out.
_SETTINGS = {
    registry.identifier(service): field(default_factory=_default_settings(service))
    for service in registry.having("settings")
}


@dataclass(frozen=True)
@with_attributes("Settings | None", _SETTINGS)
class Policy:
    """Exactly one class is the default. `ports` holds whole policies, keyed by "SWITCH:PORT" or "PORT"."""

    link: Link
    classes: tuple[TrafficClass, ...]
    interval_s: float = 0.005
    service: str = registry.DEFAULT
    relax: tuple[Concern, ...] = ("ratios", "delay", "rate", "loss")
    marking: Marking = "off"
    tolerance: Tolerance = Tolerance()
    heavy_hitters: HeavyHitters | None = None
    abe: Abe | None = None
    rate_delay: RateDelay | None = None
    random_drop: RandomDrop = field(default_factory=_default_settings("random-drop"))
    red: Red = field(default_factory=_default_settings("red"))
    pi: Pi = field(default_factory=_default_settings("pi"))
    untrusted: bool = False  # set under `ports`: the DSCP of what comes in by that port is cleared
    ports: tuple[tuple[str, Policy], ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)  # warnings, each "file:line: text"
    marker: MarkerSettings = MarkerSettings()
    #: What stands under `law`: each key with its value as JSON, which can be hashed, and where it is written.
    _law: tuple[tuple[str, str], ...] = ()
    _law_places: tuple[Place, ...] = field(default=(), compare=False, repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(traffic_class.name for traffic_class in self.classes)

    @property
    def keeps_ceilings(self) -> bool:
        """Whether the switch is told of them. That goes by the service, so a user's own law has them too."""
        return "max_rate" in registry.services().get(self.service, registry.Service()).reads

    @property
    def is_weighted(self) -> bool:
        return any(each.states_weight or each.weight != 1 for each in self.classes)

    @property
    def delay_bounds_s(self) -> tuple[float | None, ...]:
        """Each class's `max_delay`, or a tighter bound from the settings of a service that is judged."""
        bounds = {each.name: each.max_delay_s for each in self.classes}
        for service in filter(self.is_judged_as, registry.having("settings")):
            if settings := self.settings(service):
                for name, bound_s in settings.delay_bounds_s.items():
                    bounds[name] = min(bounds[name] or bound_s, bound_s)
        return tuple(bounds.values())

    def settings(self, service: str) -> Any:
        """What stands under the service's name, or else its default, or None."""
        return getattr(self, registry.identifier(service), None)

    def is_judged_as(self, service: str) -> bool:
        """Whether a service's promises count. A baseline is held to those of each that the policy sets up."""
        own = registry.services().get(self.service)
        return self.service == service or (own is not None and own.baseline)

    def at(self, switch: str, port: int) -> Policy:
        """The policy in force at one port."""
        overrides = dict(self.ports)
        return overrides.get(f"{switch}:{port}") or overrides.get(str(port)) or replace(self, ports=())


#: The services that have settings, in the order of their fields.
CONFIGURED = tuple(
    service
    for each in fields(Policy)
    if (service := each.name.replace("_", "-")) in registry.having("settings")
)
