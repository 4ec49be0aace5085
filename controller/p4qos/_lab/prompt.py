"""Mininet's prompt on a controlled network, as seen from inside the sandbox."""

from __future__ import annotations

import threading
import time

import numpy as np
from mininet.cli import CLI
from mininet.log import setLogLevel

from p4qos._lab.job import Job
from p4qos._lab.priority import relax
from p4qos._lab.testbed import Testbed, testbed
from p4qos._laws.base import Decision, Sample, in_frames
from p4qos._policy.scenario import Scenario


class _Meter:
    """Sums the samples of each port from one reading to the next."""

    def __init__(self, scenario: Scenario) -> None:
        self._names = {end.name: scenario.policy_at(end).names for end in scenario.topology.managed}
        self._lock = threading.Lock()
        self._restart()

    def _restart(self) -> None:
        self._sums = {port: np.zeros((6, len(names))) for port, names in self._names.items()}
        self._since_s = time.monotonic()

    def __call__(self, port: str, sample: Sample, decision: Decision) -> None:
        with self._lock:
            sums = self._sums[port]
            sums[:5] += (
                sample.offered_packets,
                sample.dropped_packets,
                sample.sent_packets,
                in_frames(sample).sent_bytes,
                sample.delay_sum_s,
            )
            sums[5] = np.maximum(sums[5], sample.delay_max_s)

    def read(self) -> str:
        with self._lock:
            sums, span_s = self._sums, time.monotonic() - self._since_s
            self._restart()
        rows = [("port", "class", "offered", "loss", "Mbit/s", "mean ms", "max ms")]
        for port, names in self._names.items():
            for name, (offered, dropped, sent, sent_bytes, delay_s, max_s) in zip(
                names, sums[port].T, strict=True
            ):
                loss = f"{dropped / offered:.2%}" if offered else "-"
                delays = (f"{delay_s / sent * 1e3:.2f}", f"{max_s * 1e3:.2f}") if sent else ("-", "-")
                rows.append(
                    (port, name, f"{offered:.0f}", loss, f"{sent_bytes * 8e-6 / span_s:.2f}", *delays)
                )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([f"From the switch's registers, over the last {span_s:.1f} s:", *lines])


class _Prompt(CLI):  # type: ignore[misc]
    def __init__(self, bed: Testbed, meter: _Meter) -> None:
        self._bed, self._meter = bed, meter
        super().__init__(bed.network.mininet)

    @classmethod
    def initReadline(cls) -> None:
        """History lasts for the session. Mininet's file would be root's after sudo."""

    def postcmd(self, stop: object, line: str) -> object:
        self._bed.check()
        return stop

    def waitForNode(self, node: object) -> None:
        if self.isatty():
            super().waitForNode(node)
        else:  # the rest of a script is for the prompt, not for the command that is running
            node.waitOutput(verbose=True)  # type: ignore[attr-defined]

    def do_qos(self, _line: str) -> None:
        """Show each class's loss, rate and delay since the last `qos`."""
        print(self._meter.read(), flush=True)


def converse(job: Job) -> None:
    meter = _Meter(job.scenario)
    with testbed(job, meter) as bed:
        bed.hurry()
        relax()  # what the user starts is not urgent
        for node in bed.network.mininet.values():
            node.cmd("alias tcpdump='tcpdump -Z root'")  # a user namespace has no other user for it to become
        print(_greeting(job, bed), flush=True)
        setLogLevel("info")
        _Prompt(bed, meter)


def _greeting(job: Job, bed: Testbed) -> str:
    topology = job.scenario.topology
    first, last = topology.hosts[0].name, topology.hosts[-1].name
    return "\n".join(
        [
            "hosts: " + ", ".join(f"{host.name} {host.ipv4}" for host in topology.hosts),
            "managed: " + ", ".join(f"{e.name} ({bed.network.device(e)})" for e in topology.managed),
            f"try: {last} iperf3 -s -D, {first} iperf3 -c {last} &, {first} ping -Q 0xb8 {last}, qos, exit",
        ]
    )
