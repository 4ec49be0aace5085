"""A network with its switches, its delay line and its controller running. It must run in a sandbox."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from p4qos._control.commands import Listener, SwitchLayout
from p4qos._control.paths.ledger import Ledger
from p4qos._control.steering import Steering
from p4qos._lab.job import Job, unpack_law
from p4qos._lab.network import Network
from p4qos._lab.peers import ports_with_qdiscs
from p4qos._lab.priority import Urgency, hurry, relax
from p4qos._lab.process import Process, planned
from p4qos._lab.qdiscs import PortQdisc, QdiscScheduler, relay_plan
from p4qos._lab.switch import running_switch
from p4qos._linux.htb import HtbScheduler
from p4qos._packets.replay import stations
from p4qos._policy.scenario import End
from p4qos._targets.layout import layouts
from p4qos._targets.runner import Runner
from p4qos._targets.tofino.model import ModelSteering

if TYPE_CHECKING:
    from p4qos._targets.p4runtime.background import Background

_STEERING_TIMEOUT_S = 20


@dataclass(frozen=True)
class Testbed:
    network: Network
    switches: dict[str, Process]
    delay_line: Process | None
    runners: list[Runner]
    controller: Background
    origin_s: float  # the samples' times count from here, on the monotonic clock
    relay: Process | None
    qdiscs: dict[End, PortQdisc]  # at the ports that have one of Linux's own queues

    def hurry(self) -> bool:
        """Gives everything its real-time priority, this process included. False if that is not permitted."""
        for switch in self.switches.values():
            hurry(switch.popen.pid, Urgency.SWITCH)
        for process in filter(None, (self.delay_line, self.relay)):
            hurry(process.popen.pid, Urgency.DELAY_LINE)
        return hurry(os.getpid(), Urgency.CONTROLLER)

    def check(self) -> None:
        for process in (*self.switches.values(), self.delay_line, self.relay):
            if process:
                process.check()
        self.controller.check()


@contextmanager
def testbed(job: Job, listener: Listener) -> Iterator[Testbed]:
    """Enters once every switch is being steered."""
    with_qdiscs = ports_with_qdiscs(job.scenario)
    network = Network(job.scenario.topology, job.needs, with_qdiscs)
    with ExitStack() as stack:
        started = [
            (
                layout,
                stack.enter_context(running_switch(job.target, _ports(network, layout), index, wait=False)),
            )
            for index, layout in enumerate(layouts(job.scenario.topology, stations(job.scenario)))
        ]
        delay_line = None
        if network.delay_plan:
            delay_line = stack.enter_context(planned("the delay line", "p4qos-delay", network.delay_plan))
        relay, qdiscs = None, {}
        if with_qdiscs:
            plan = relay_plan(network, with_qdiscs, job.needs.mtu)
            relay = stack.enter_context(planned("the relay", "p4qos-relay", plan))
            qdiscs = {
                end: PortQdisc(network.qdisc(end).qdisc, relay, at) for at, end in enumerate(with_qdiscs)
            }

        # These take as long to import as the switches do to start.
        from p4qos._targets.p4runtime.background import steer_in_background
        from p4qos._targets.p4runtime.driver import P4RuntimeDriver
        from p4qos._targets.p4runtime.endpoint import Endpoint

        origin_s = time.monotonic()
        latency_s = job.scenario.control_latency_s if job.clock == "virtual" else 0.0
        runners, ledger = [], Ledger.of_topology(job.scenario.topology)
        for layout, switch in started:
            switch.wait()
            queues = {each.port: network.loop(End(layout.name, each.port)).queue for each in layout.managed}
            scheduler = QdiscScheduler(layout.name, qdiscs, stack.enter_context(HtbScheduler(queues)))
            runner = Runner(
                job.scenario.policy,
                P4RuntimeDriver(
                    layout,
                    Endpoint(switch.address),
                    scheduler,
                    job.program,
                    latency_s=latency_s,
                    ledger=ledger,
                    steer=ModelSteering if job.tofino_model else Steering,
                ),
                law=unpack_law(job.law),
                listener=listener,
                clock=lambda: time.monotonic() - origin_s,
                persists=False,
            )
            scheduler.runner = runner
            runners.append(runner)
        controller = stack.enter_context(steer_in_background(runners, _STEERING_TIMEOUT_S))
        stack.callback(relax)
        switches = {layout.name: switch.process for layout, switch in started}
        yield Testbed(network, switches, delay_line, runners, controller, origin_s, relay, qdiscs)


def _ports(network: Network, layout: SwitchLayout) -> dict[int, str]:
    ports = {port: network.device(End(layout.name, port)) for port in layout.ports}
    for managed in layout.managed:
        loop = network.loop(End(layout.name, managed.port))
        ports |= {managed.loop_out: loop.out, managed.loop_in: loop.back}
    return ports
