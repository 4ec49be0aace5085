"""Builds the simulator's network from a scenario: switches, cables, managed ports and sources."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from p4qos._packets.closed_loop import plan_flows
from p4qos._packets.frames import read_headers
from p4qos._packets.traffic import MOST_LISTED_FLOWS, source_seed
from p4qos._pipeline.program import Program
from p4qos._pipeline.wire import CPU_PORT, QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy import paths
from p4qos._policy.classify import edges
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End, Scenario
from p4qos._softswitch import Network
from p4qos._targets.executor import Executor
from p4qos._targets.layout import class_at, looped
from p4qos._targets.sim.closed_loop import ClosedLoopSource
from p4qos._targets.sim.sources import CaptureSource, Route, UdpSource

_HOST = -1


@dataclass
class _Referee:
    """Classifies what is seen on a wire without asking the switch, so that each checks the other."""

    policy: Policy
    managed: tuple[End, ...]
    columns: Sequence[Sequence[int]] = ()  # by link, each class's number if that is not its position

    def __call__(self, link: int, port: int, head: bytes, length: int) -> int:
        position = class_at(self.policy, self.managed[link], read_headers(head, port, length))
        return self.columns[link][position] if self.columns else position


class Wiring:
    """Switches, links and sources have their positions in the topology and the traffic as their numbers."""

    def __init__(self, scenario: Scenario, program: Program, clock_ns: int) -> None:
        topology = scenario.topology
        self._referee = _Referee(scenario.policy, topology.managed)
        self.network = Network(
            CPU_PORT, STAMP_BYTES, QUEUE_OFFSET, self._referee, scenario.warmup_s, MOST_LISTED_FLOWS
        )
        self.executors = {
            name: Executor(program, seed=source_seed(scenario.seed, -1 - number))
            for number, name in enumerate(topology.switches)
        }
        nodes = {
            name: self.network.add_switch(executor.switch, clock_ns)
            for name, executor in self.executors.items()
        }
        hosts = {host.name: number for number, host in enumerate(topology.hosts)}
        cables = {}
        for cable in topology.cables:
            for near, far in ((cable.a, cable.b), (cable.b, cable.a)):
                far_end = (nodes[far.node], far.port) if far.node in nodes else (_HOST, hosts[far.node])
                near_end = (nodes[near.node], near.port) if near.node in nodes else (_HOST, hosts[near.node])
                cables[near.node] = self.network.add_cable(*near_end, *far_end, cable.delay_s)
        for end in topology.managed:
            loop = looped(end.port)
            self.network.add_link(nodes[end.node], loop.port, loop.loop_out, loop.loop_in)

        def route(src: str, dst: str) -> Route:
            links = map(topology.managed.index, paths.managed_between(topology, src, dst))
            return cables[src], hosts[dst], list(links)

        self.sources: list[UdpSource | CaptureSource | ClosedLoopSource] = []
        planned = plan_flows(scenario)
        for index, source in enumerate(scenario.traffic):
            if index in planned:
                flows = ClosedLoopSource(scenario, index, planned[index])
                flows.attach(self.network, route(source.src, source.dst), route(source.dst, source.src))
                self.sources.append(flows)
            else:
                sender = (CaptureSource if source.kind == "capture" else UdpSource)(scenario, index)
                sender.attach(self.network, route(source.src, source.dst))
                self.sources.append(sender)
        self.classify_by(scenario.policy)

    def classify_by(self, policy: Policy, columns: Sequence[Sequence[int]] = ()) -> None:
        self._referee.policy, self._referee.columns = policy, columns
        policies = [policy.at(end.node, end.port) for end in self._referee.managed]
        self.network.tell_apart(edges(policies, "length"), bool(edges(policies, "ecn")))
        for index, source in enumerate(self.sources):
            self.network.set_groups(index, source.groups(policies).tobytes())
