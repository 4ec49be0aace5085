"""A scenario as understood: a policy, a network and the traffic on it."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from p4qos._policy.model import Policy

OPEN_LOOP_KINDS = ("cbr", "poisson", "pareto", "onoff", "capture", "voip")
CLOSED_LOOP_KINDS = ("tcp", "web", "green")


@dataclass(frozen=True)
class Host:
    name: str
    mac: str
    ipv4: str
    ipv6: str


@dataclass(frozen=True)
class End:
    node: str
    port: int  # from 1 on a switch; 0 on a host

    @property
    def name(self) -> str:
        """SWITCH:PORT, or the host's own name."""
        return f"{self.node}:{self.port}" if self.port else self.node


@dataclass(frozen=True)
class Cable:
    a: End
    b: End
    delay_s: float = 0.0  # each way


@dataclass(frozen=True)
class Topology:
    hosts: tuple[Host, ...]
    switches: tuple[str, ...]
    cables: tuple[Cable, ...]
    managed: tuple[End, ...]  # the outputs that the policy governs; the first bottleneck comes first
    notes: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Wave:
    """A source's rate swings as a sine between these multiples of `rate_bps`, from the middle upwards."""

    low: float
    high: float
    period_s: float


@dataclass(frozen=True)
class FlowSizes:
    """Without `shares`, each size is as likely as another. With them, sizes lie evenly between the points."""

    file: Path = field(compare=False)
    sizes_bytes: tuple[float, ...] = field(repr=False)
    shares: tuple[float, ...] = field(default=(), repr=False)  # of the flows, up to each size; the last is 1

    @property
    def mean_bytes(self) -> float:
        if not self.shares:
            return fmean(self.sizes_bytes)
        points = [(self.sizes_bytes[0], 0.0), *zip(self.sizes_bytes, self.shares, strict=True)]
        return sum((low + high) / 2 * (up_to - below) for (low, below), (high, up_to) in pairwise(points))


@dataclass(frozen=True)
class Source:
    """One entry of `traffic`. `rate_bps` is the mean of all its flows together, in Ethernet frame bytes.

    A `telnet` source is of the kind `tcp`.
    """

    kind: str
    src: str
    dst: str
    start_s: float
    stop_s: float
    flows: int = 1
    stagger_s: float = 0.0  # each flow starts at a random time within this of `start_s`

    dscp: int = 0
    ecn: bool = False
    vlan: int | None = None
    ipv6: bool = False
    sport: int | None = None  # the first flow's; the others count up from it
    dport: int | None = None
    sizes: tuple[tuple[int, float], ...] = ((1024, 1.0),)  # (frame bytes, share of the packets)
    rtt_s: tuple[float, float] = (0.0, 0.0)  # each flow draws its base round trip from this range

    rate_bps: float | None = None
    wave: Wave | None = None
    shape: float = 1.9  # pareto: of the gaps; web: of the transfer sizes
    on_s: float | None = None  # onoff: mean of the exponential on period
    off_s: float | None = None  # onoff, tcp: the pause between bursts
    burst_packets: int | None = None  # onoff: a burst of fixed length; tcp, web: the mean transfer
    cc: str = "reno"
    arrivals_per_s: float | None = None  # web
    codec: Literal["amr", "g711", "g729a"] = "amr"  # voip
    jitter_buffer_s: float = 0.060  # voip
    file: Path | None = None  # capture
    mtu_bytes: int | None = None  # capture: of the network that it was made on
    speed: float = 1.0  # capture: how many times as fast as recorded it is played
    pcp: int = 0  # in the VLAN tag
    pppoe: bool = False
    exp: int | None = None  # of an MPLS label, which stands behind any PPPoE header
    period_shape: float | None = None  # onoff, tcp: the periods are Pareto of this shape, not exponential
    adaptive_playout: bool = False  # voip: in place of the fixed jitter buffer
    flow_sizes: FlowSizes | None = None  # web: in place of `burst_packets` and `shape`
    ect1: bool = False  # with `ecn`: the packets carry ECT(1), and not ECT(0)

    @property
    def wrapping_bytes(self) -> int:
        """What a generated frame has between Ethernet and IP."""
        return 4 * (self.vlan is not None) + 8 * self.pppoe + 4 * (self.exp is not None)

    @property
    def head_bytes(self) -> int:
        """What it has before TCP or UDP."""
        return 14 + self.wrapping_bytes + (40 if self.ipv6 else 20)


@dataclass(frozen=True)
class Change:
    """All that `changes` sets at one instant."""

    at_s: float
    policy: Policy  # the whole policy from then on
    links_only: bool  # nothing is written differently but the rates and buffers of links
    settings: dict[str, Any] = field(default_factory=dict, compare=False)  # as written, by key


@dataclass(frozen=True)
class Scenario:
    name: str
    policy: Policy  # at the start
    topology: Topology
    traffic: tuple[Source, ...]
    duration_s: float
    warmup_s: float
    seed: int = 1
    control_latency_s: float = 0.0  # in virtual time: from a snapshot to the effect of its decision
    #: Everything above as one self-contained document, which loads back to an equal scenario.
    document: dict[str, Any] = field(default_factory=dict, compare=False)
    notes: tuple[str, ...] = field(default=(), compare=False)  # warnings, the policy's among them
    load: float = 1.0  # `traffic` has been multiplied by it already
    changes: tuple[Change, ...] = ()  # in order of time, after the start and before the end

    def policy_at(self, end: End) -> Policy:
        """At the start."""
        return self.policy.at(end.node, end.port)

    @property
    def policies(self) -> tuple[Policy, ...]:
        """Each that is in force at some time, in turn."""
        return (self.policy, *(change.policy for change in self.changes))

    def policy_when(self, time_s: float) -> Policy:
        made = bisect_right(self.changes, time_s, key=lambda change: change.at_s)
        return self.changes[made - 1].policy if made else self.policy
