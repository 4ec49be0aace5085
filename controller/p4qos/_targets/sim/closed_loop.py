"""Gives the simulator a `tcp`, `web` or `green` source, and reads back what became of its flows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from p4qos._control.witness import Flow
from p4qos._errors import InputError
from p4qos._packets.closed_loop import Flows, mean_burst_bytes, payload_sizes
from p4qos._packets.frames import flow_name, read_headers
from p4qos._packets.landing import port_groups
from p4qos._packets.traffic import TCP, UDP, ip_head, source_seed
from p4qos._policy.model import Policy
from p4qos._policy.paths import managed_between
from p4qos._policy.scenario import Scenario
from p4qos._softswitch import TCP_MODELS, Network
from p4qos._targets.sim.flows import TOTALS
from p4qos._targets.sim.sources import Route

# As in softswitch/sim/closed_loop.h.
_PROGRESS = np.dtype([("cold_bytes", "u8"), ("received_bytes", "u8"), ("completion_s", "f8")])
_SAMPLE = np.dtype([("flow", "u8"), ("window_packets", "f8"), ("rtt_s", "f8"), ("received_bytes", "u8")])

#: By flow, columns of its sender's state and of the bytes received so far.
TcpSamples = dict[str, dict[str, list[float]]]


def require_models(scenario: Scenario) -> None:
    """Raises what would stop the scenario on sim."""
    for index, source in enumerate(scenario.traffic):
        if source.kind in ("tcp", "web") and source.cc not in TCP_MODELS:
            raise InputError(
                f"traffic.{index}: sim has no model of the congestion control {source.cc}",
                fix=f"use one of {', '.join(TCP_MODELS)}, or run Linux's own with "
                "--target embedded --clock virtual",
            )
        greedy = source.kind == "tcp" and not source.burst_packets
        if greedy and not managed_between(scenario.topology, source.src, source.dst):
            raise InputError(
                f"traffic.{index}: TCP from {source.src} to {source.dst} crosses no managed port, "
                "and on sim nothing else limits its rate",
                fix="add a port on its way to the topology's `managed`, or change `from` and `to`",
            )


class ClosedLoopSource:
    def __init__(self, scenario: Scenario, index: int, flows: Flows) -> None:
        self._scenario, self._index, self._flows = scenario, index, flows
        self._source = source = scenario.traffic[index]
        protocol = UDP if source.kind == "green" else TCP
        plain = replace(source, ecn=False, ect1=False)  # the models choose which packets are ECN-capable
        # As in the lab, TCP's ACKs carry the flow's DSCP, and those of a green source none.
        back = replace(plain, src=source.dst, dst=source.src, dscp=source.dscp if protocol == TCP else 0)
        self._heads = [ip_head(scenario, each, protocol) for each in (plain, back)]
        self._headers = read_headers(self._heads[0] + bytes(20))
        self._sampled: dict[int, dict[str, list[float]]] = {}  # by flow

    def attach(self, network: Network, forth: Route, back: Route) -> None:
        scenario, source = self._scenario, self._source
        ends = managed_between(scenario.topology, source.src, source.dst)
        links = [scenario.policy_at(end).link for end in ends] or [scenario.policy.link]
        frame_s = max(8 * link.charged(max(source.sizes)[0]) / link.rate_bps for link in links)
        timing = (scenario.warmup_s, source.stop_s, frame_s, source_seed(scenario.seed, self._index))
        common = (self._flows.tobytes(), timing, (self._heads[0], *forth), (self._heads[1], *back))
        sizes = payload_sizes(source)
        if source.kind == "green":
            network.add_green(source.ecn, sizes, *common)
        else:
            model, burst_bytes = TCP_MODELS.index(source.cc), mean_burst_bytes(source) if source.off_s else 0
            pause_s, shape = source.off_s or 0, source.period_shape or 0
            network.add_tcp(model, source.ecn, sizes[0][0], burst_bytes, pause_s, shape, *common)

    def groups(self, policies: Iterable[Policy]) -> NDArray[np.uint32]:
        return port_groups(self._flows["sport"], self._flows["dport"], 0, policies)

    def name(self, flow: int) -> str:
        sport, dport = self._flows[flow].item()[-2:]
        return flow_name(replace(self._headers, sport=sport, dport=dport))

    def sample(self, network: Network, samples: TcpSamples) -> None:
        for flow, *values in np.frombuffer(network.sample(self._index), _SAMPLE).tolist():
            row = {"time_s": network.now_s, **dict(zip((_SAMPLE.names or ())[1:], values, strict=True))}
            if flow not in self._sampled:
                self._sampled[flow] = samples.setdefault(self.name(flow), {name: [] for name in row})
            for name, value in row.items():
                self._sampled[flow][name].append(value)

    def results(self, network: Network, names: Sequence[str]) -> Iterator[Flow]:
        """Those that were active after the warm-up. A web transfer counts if it started after it."""
        source, warmup_s = self._source, self._scenario.warmup_s
        progress = np.frombuffer(network.progress(self._index), _PROGRESS)
        totals = np.frombuffer(network.flows(self._index), TOTALS)
        for flow in range(len(self._flows)):
            start_s, beyond_s, transfer_bytes = self._flows[flow].item()[:3]
            active_s = source.stop_s - max(start_s, warmup_s)
            if active_s <= 0 or (transfer_bytes and start_s < warmup_s):
                continue
            cold_bytes, received_bytes, completion_s = progress[flow].item()
            offered, delivered, _, delay_sum_s, position = totals[flow].item()
            yield Flow(
                source=self._index,
                kind=source.kind,
                name=self.name(flow),
                traffic_class=names[position] if 0 <= position < len(names) else "",
                goodput_bps=8
                * (received_bytes - cold_bytes)
                / (completion_s if completion_s > 0 else active_s),
                loss=max(1 - delivered / offered, 0.0) if offered else None,
                delay_mean_s=delay_sum_s / delivered + beyond_s / 2 if delivered else None,
                completion_s=completion_s if completion_s >= 0 else None,
                start_s=start_s,
                stop_s=source.stop_s,
                transfer_bytes=transfer_bytes or None,
            )
