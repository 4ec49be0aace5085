"""One run, as seen from inside the sandbox: start the traffic, keep watch, drain, report.

The controller shares this process, so nothing is worked out here. All goes out raw, to `run.emulate`.
"""

from __future__ import annotations

import os
import select
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from p4qos._control.flows.watch import notes
from p4qos._lab.changes import Changes
from p4qos._lab.job import LARGEST_FRAME_BYTES, Job, Outcome, Steps, pack
from p4qos._lab.network import Network
from p4qos._lab.peers import LONGEST_WAIT_S, ports_with_qdiscs
from p4qos._lab.priority import Urgency, cpu_s, hurry
from p4qos._lab.process import Process, planned
from p4qos._lab.testbed import Testbed, testbed
from p4qos._laws.base import Decision, Sample
from p4qos._packets.replay import stations
from p4qos._pipeline.wire import QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy import paths
from p4qos._policy.scenario import End, Scenario
from p4qos._targets.status import Intervals

_ROUND_S = 0.1
_LEAD_S = 0.05  # from telling the programs when traffic starts, to then
_STUCK_S = 2.0
_OVERTAKING_S = 1.0  # a class's queue is a FIFO, but for a change of its priority


class _Relay:
    """Takes control steps on the controller's thread, and passes them out in batches from this one."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self._steps: list[tuple[str, list[Any], list[Any]]] = []
        self.latest_s: dict[str, float] = {}
        self.start_s = 0.0
        self.changes: Changes | None = None

    def __call__(self, port: str, sample: Sample, decision: Decision) -> None:
        if self.changes is not None:
            sample, decision = self.changes.spread(port, sample, decision)
        self._steps.append((port, pack(sample), pack(decision)))
        self.latest_s[port] = time.monotonic()

    def flush(self) -> None:
        batch = self._steps[:]
        del self._steps[: len(batch)]
        self._send(Steps(time.monotonic() - self.start_s, batch))


def measure(job: Job, records_fd: int, send: Callable[[object], None]) -> None:
    """Sends the start of traffic on the samples' clock, then `Steps`, then the `Outcome`."""
    scenario, relay = job.scenario, _Relay(send)
    with testbed(job, relay) as bed, ExitStack() as stack:
        changes = Changes(scenario, bed.runners)
        changes.check()
        relay.changes = changes if scenario.changes else None
        plan = _observer_plan(bed.network, scenario, records_fd)
        observer = stack.enter_context(planned("the observer", "p4qos-observer", plan, [records_fd]))
        plan = _traffic_plan(bed.network, job)
        traffic = stack.enter_context(planned("the traffic generator", "p4qos-traffic", plan, job.replay_fds))
        hurry(traffic.popen.pid, Urgency.TRAFFIC)
        hurry(observer.popen.pid, Urgency.CONTROLLER)
        prioritised = bed.hurry()
        pids = _pids(bed, traffic, observer)
        before_s = {name: cpu_s(pid) for name, pid in pids.items()}
        for runner in bed.runners:
            runner.status.intervals = Intervals()
        relay.start_s = time.monotonic() + _LEAD_S
        for program in (observer, traffic):
            program.tell(str(round(relay.start_s * 1e9)))
        start_s = relay.start_s - bed.origin_s
        send(start_s)
        changing = bed.controller.begin(changes.make(relay.start_s))
        stack.callback(changing.cancel)
        watches = [runner.steering.flows for runner in bed.runners]
        for watch in watches:
            watch.warm_s, watch.estimates = start_s + scenario.warmup_s, [] if job.keeps_rounds else None

        _keep_watch(bed, relay, until=(traffic, observer))
        observer.check()
        traffic.expect("stopped")
        bed.check()
        if changing.done():
            changing.result()
        used_s = {name: round(cpu_s(pid) - before_s[name], 2) for name, pid in pids.items()}
        intervals = {r.status.name: r.status.intervals.summary() for r in bed.runners if r.status.ports}

        observer.input.close()
        _keep_watch(bed, relay, until=(observer,))
        reports = observer.finish()
        _await_steps(bed, relay, scenario)
        reports += traffic.finish() + (bed.delay_line.finish() if bed.delay_line else "")
        relay.flush()
        noted = notes(watches, start_s) | ({"change_lags_s": changes.lags_s[:]} if scenario.changes else {})
        if bed.qdiscs:
            noted["tc"] = {end.name: each.lines(relay.start_s) for end, each in bed.qdiscs.items()}
        drops = {end.name: each.drops() for end, each in bed.qdiscs.items()}
        send(Outcome(reports, intervals, used_s, prioritised, os.uname().release, noted, drops))


def _keep_watch(bed: Testbed, relay: _Relay, until: tuple[Process, ...]) -> None:
    """Returns when one of those programs speaks or ends."""
    while not select.select([process.output for process in until], [], [], _ROUND_S)[0]:
        bed.check()
        relay.flush()


def _await_steps(bed: Testbed, relay: _Relay, scenario: Scenario) -> None:
    """Until the registers have been read with every packet in them."""
    drained_s = time.monotonic()
    patience_s = _STUCK_S + 2 * scenario.policies[-1].interval_s
    while min(relay.latest_s.values()) < drained_s and time.monotonic() < drained_s + patience_s:
        bed.check()
        time.sleep(0.01)


def _pids(bed: Testbed, traffic: Process, observer: Process) -> dict[str, int]:
    processes = {f"switch {name}": switch for name, switch in bed.switches.items()}
    processes |= {"traffic": traffic, "observer": observer}
    processes |= {"delay line": bed.delay_line} if bed.delay_line else {}
    processes |= {"relay": bed.relay} if bed.relay else {}
    return {"controller": os.getpid()} | {name: process.popen.pid for name, process in processes.items()}


def _traffic_plan(network: Network, job: Job) -> list[str]:
    hosts = [
        f"host {network.namespace(host.name)} {network.indexes[network.device(End(host.name, 0))]}"
        for host in job.scenario.topology.hosts
    ]
    return [f"window {job.scenario.warmup_s} {job.scenario.duration_s}", *hosts, *job.traffic_plan]


def _observer_plan(network: Network, scenario: Scenario, records_fd: int) -> list[str]:
    topology = scenario.topology
    quiet_s = _ROUND_S + max(paths.delay_between_s(topology, each.src, each.dst) for each in scenario.traffic)
    frame_s = (
        8
        * LARGEST_FRAME_BYTES
        / min(scenario.policies[-1].at(end.node, end.port).link.rate_bps for end in topology.managed)
    )
    plan = [f"records {records_fd}", f"stamp {STAMP_BYTES} {QUEUE_OFFSET}"]
    plan.append(f"drain {quiet_s} {quiet_s + _STUCK_S + frame_s}")
    plan += [f"host {host.mac.replace(':', '')}" for host in topology.hosts]
    with_qdiscs = ports_with_qdiscs(scenario)
    for end in topology.managed:
        devices = (network.device(end), network.loop(end).out, network.loop(end).queue)
        indexes = " ".join(str(network.indexes[name]) for name in devices)
        plan.append(f"managed {indexes} {LONGEST_WAIT_S if end in with_qdiscs else _OVERTAKING_S}")
    routes = paths.routes(topology, stations(scenario))
    watched = {end.node for end in topology.managed}
    for end in (end for cable in topology.cables for end in (cable.a, cable.b) if end.node in watched):
        plan.append(f"ingress {network.indexes[network.device(end)]} {end.port}")
        for mac, port in routes[end.node].items():
            if port != end.port and End(end.node, port) in topology.managed:
                plan.append(f"route {mac.replace(':', '')} {topology.managed.index(End(end.node, port))}")
    return plan
