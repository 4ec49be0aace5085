"""The flows of `tcp`, `web` and `green` sources, which one seed makes the same on every target."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from p4qos._errors import InputError
from p4qos._packets.traffic import flow_ports, flow_rtts_s, source_seed
from p4qos._policy.paths import delay_between_s
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, Scenario, Source

#: As `FlowPlan` in softswitch/sim/closed_loop.h.
FLOW = np.dtype(
    [
        ("start_s", "f8"),
        ("beyond_cables_s", "f8"),  # the part of its round trip that the cables do not make
        ("transfer_bytes", "u8"),  # 0 if it has no end
        ("seed", "u8"),
        ("sport", "u2"),
        ("dport", "u2"),
    ],
    align=True,
)
Flows = NDArray[np.void]

TIMESTAMPS_BYTES = 12
_TCP_BYTES, _UDP_BYTES = 20, 8
_FIRST_PORT = 10_000
_WEB_PORTS = 40_000  # of a host
_MOST_TRANSFERS = 5_000_000  # each takes memory, and a row of flows.csv


def payload_sizes(source: Source) -> list[tuple[int, float]]:
    """The payload of each size of frame, and its share. A TCP source has one: that of a full segment."""
    head_bytes = source.head_bytes + (_UDP_BYTES if source.kind == "green" else _TCP_BYTES + TIMESTAMPS_BYTES)
    return [(size - head_bytes, share) for size, share in source.sizes]


def mean_burst_bytes(source: Source) -> int:
    """Of a transfer or a burst; 0 for a source that always has more to send."""
    return (source.burst_packets or 0) * payload_sizes(source)[0][0]


def plan_flows(scenario: Scenario) -> dict[int, Flows]:
    """By position in the scenario's traffic."""
    taken: dict[str, set[int]] = defaultdict(set)
    return {
        index: _plan(scenario, index, taken[source.src])
        for index, source in enumerate(scenario.traffic)
        if source.kind in CLOSED_LOOP_KINDS
    }


def _plan(scenario: Scenario, index: int, taken: set[int]) -> Flows:
    source = scenario.traffic[index]
    random = np.random.default_rng([source_seed(scenario.seed, index), 1])
    if source.kind == "web":
        flows = _transfers(index, source, random)
    else:
        flows = np.zeros(source.flows, FLOW)
        if source.kind == "green":
            for flow in flows:
                flow["start_s"], flow["seed"] = random.uniform(0, source.stagger_s), random.integers(2**63)
        else:
            flows["start_s"] = random.uniform(0, source.stagger_s, source.flows)
            flows["seed"] = random.integers(2**63, size=source.flows)
        flows["start_s"] += source.start_s
    sports = _take_ports(scenario, index, len(flows), taken)
    cables_s = 2 * delay_between_s(scenario.topology, source.src, source.dst)
    beyond_s = np.maximum(flow_rtts_s(scenario, index, len(sports)) - cables_s, 0)
    flows["sport"], flows["beyond_cables_s"] = np.resize(sports, len(flows)), np.resize(beyond_s, len(flows))
    flows["dport"] = flow_ports(scenario, index)[0, 1]
    return flows


def _transfers(index: int, source: Source, random: np.random.Generator) -> Flows:
    expected = (source.arrivals_per_s or 0) * (source.stop_s - source.start_s)
    if expected > _MOST_TRANSFERS:
        raise InputError(
            f"traffic.{index} would make {expected:,.0f} transfers; the limit is {_MOST_TRANSFERS:,}",
            fix="lower `arrivals`, or shorten the run",
        )
    flows = np.zeros(random.poisson(expected), FLOW)
    flows["start_s"] = np.sort(random.uniform(source.start_s, source.stop_s, len(flows)))
    flows["transfer_bytes"] = np.ceil(np.clip(_sizes_bytes(source, len(flows), random), 1, 2**50))
    flows["seed"] = random.integers(2**63, size=len(flows))
    return flows


def _sizes_bytes(source: Source, count: int, random: np.random.Generator) -> NDArray[np.float64]:
    given = source.flow_sizes
    if given is None:
        return (1 + random.pareto(source.shape, count)) * mean_burst_bytes(source) * (1 - 1 / source.shape)
    if given.shares:
        return np.interp(random.random(count), given.shares, given.sizes_bytes)
    return random.choice(given.sizes_bytes, count)


def _take_ports(scenario: Scenario, index: int, count: int, taken: set[int]) -> list[int]:
    """Source ports that no other such flow of the host has. Web transfers take turns at theirs."""
    traffic, source = scenario.traffic, scenario.traffic[index]
    if source.kind == "web":
        count = min(count, _WEB_PORTS // sum(s.kind == "web" and s.src == source.src for s in traffic))
    if source.sport is None:
        for other in traffic:
            taken.update(range(other.sport, other.sport + other.flows) if other.sport else ())
            taken.add(other.dport or 0)
        ports = list(islice((port for port in range(_FIRST_PORT, 65536) if port not in taken), count))
        taken.update(ports)
    else:
        ports = list(range(source.sport, 65536)[:count])
    if len(ports) < (min(count, 1) if source.kind == "web" else count):
        raise InputError(
            f"traffic.{index}: {source.src} has too few ports left for {count} flows",
            fix="spread the flows over more hosts with `from`",
        )
    return ports
