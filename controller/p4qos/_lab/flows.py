"""Each flow's figures from end to end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import nextafter, prod

from p4qos._control.witness import Flow
from p4qos._lab.observer import FlowSums, PortRecords
from p4qos._lab.reports import Reports
from p4qos._lab.traffic import PlannedFlow, TrafficPlan
from p4qos._packets.frames import flow_name
from p4qos._policy import paths
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, Scenario
from p4qos._targets.layout import class_at


class _Way:
    """What the flows of one source have in common."""

    def __init__(self, scenario: Scenario, index: int, ports: Sequence[PortRecords]) -> None:
        source, topology = scenario.traffic[index], scenario.topology
        self._scenario, self._kind = scenario, source.kind
        self._cables_s = paths.delay_between_s(topology, source.src, source.dst)
        self._managed = paths.managed_between(topology, source.src, source.dst)
        self._ports = [ports[topology.managed.index(end)] for end in self._managed]
        ends = [
            end for _, cable in paths.hops(topology, source.src, source.dst) for end in (cable.a, cable.b)
        ]
        first = self._managed[0] if self._managed else None
        self._ingress = next((end.port for end in ends if first and end.node == first.node), None)

    def active_s(self, flow: PlannedFlow) -> float:
        return flow.stop_s - max(flow.start_s, self._scenario.warmup_s)

    def sums(self, flow: PlannedFlow) -> list[FlowSums]:
        return [port.flow(flow.headers) for port in self._ports]

    def at_taps(self, flow: PlannedFlow) -> tuple[float | None, float | None]:
        """Loss and mean delay, put together from the managed ports on the way."""
        sums = self.sums(flow)
        if not sums or not sums[0].offered:
            return None, None
        if not all(each.sent for each in sums):
            return 1.0, None
        delay_s = self._cables_s + flow.added_delay_s + sum(each.delay_s / each.sent for each in sums)
        return 1 - prod(each.sent / each.offered for each in sums), delay_s

    def result(
        self,
        flow: PlannedFlow,
        goodput_bps: float,
        loss: float | None,
        delay_s: float | None,
        completion_s: float | None = None,
    ) -> Flow:
        name = ""
        if self._managed:
            headers = replace(flow.headers, port=self._ingress)
            policy, end = self._scenario.policy_when(nextafter(flow.stop_s, 0)), self._managed[0]
            name = policy.at(end.node, end.port).names[class_at(policy, end, headers)]
        found = Flow(
            flow.source, self._kind, flow_name(flow.headers), name, goodput_bps, loss, delay_s, completion_s
        )
        if self._kind not in CLOSED_LOOP_KINDS:
            return found
        return replace(
            found, start_s=flow.start_s, stop_s=flow.stop_s, transfer_bytes=flow.transfer_bytes or None
        )


def flows(
    scenario: Scenario, plan: TrafficPlan, reports: Reports, ports: Sequence[PortRecords]
) -> Iterator[Flow]:
    """Those that were active after the warm-up. A web transfer counts if it started after it."""
    ways = [_Way(scenario, index, ports) for index in range(len(scenario.traffic))]
    for flow, (sent, received, payload_bytes, delay_sum_s) in zip(plan.udp, reports.rows("udp"), strict=True):
        way = ways[flow.source]
        if sent and way.active_s(flow) > 0:
            delay_s = delay_sum_s / received + flow.added_delay_s if received else None
            yield way.result(
                flow, 8 * payload_bytes / way.active_s(flow), max(1 - received / sent, 0), delay_s
            )
    for flow, (started, _, received, completion_s) in zip(plan.tcp, reports.rows("tcp"), strict=True):
        way = ways[flow.source]
        if (
            not started
            or way.active_s(flow) <= 0
            or (flow.transfer_bytes and flow.start_s < scenario.warmup_s)
        ):
            continue
        done = completion_s > 0
        goodput_bps = 8 * received / (completion_s if done else way.active_s(flow))
        yield way.result(flow, goodput_bps, *way.at_taps(flow), completion_s if done else None)
    for flow, (started, _, received) in zip(plan.green, reports.rows("green"), strict=True):
        way = ways[flow.source]
        if started and way.active_s(flow) > 0:
            yield way.result(flow, 8 * received / way.active_s(flow), *way.at_taps(flow))
    for flow in plan.captured:
        way = ways[flow.source]
        if (sums := way.sums(flow)) and sums[0].offered and way.active_s(flow) > 0:
            yield way.result(flow, 8 * sums[-1].sent_bytes / way.active_s(flow), *way.at_taps(flow))


def tcp_samples(plan: TrafficPlan, reports: Reports) -> dict[str, dict[str, list[float]]]:
    """By flow, columns of what the kernel said of its sender, and of the bytes received so far."""
    samples: dict[str, dict[str, list[float]]] = {}
    for index, time_s, window, rtt_us, received in reports.rows("sample"):
        row = {"time_s": time_s, "window_packets": window, "rtt_s": rtt_us / 1e6, "received_bytes": received}
        columns = samples.setdefault(flow_name(plan.tcp[int(index)].headers), {name: [] for name in row})
        for name, value in row.items():
            columns[name].append(value)
    return samples
