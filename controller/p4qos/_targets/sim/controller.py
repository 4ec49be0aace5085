"""One switch's controller in the simulator, with the faults that a real one can have."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np

from p4qos._control.commands import Commands
from p4qos._control.steering import Steering
from p4qos._policy.model import Policy
from p4qos._softswitch import Network
from p4qos._targets.executor import Executor
from p4qos._targets.sim.agenda import Agenda

Quantize = Callable[[Commands], Commands]

# Admission is the program's job. This much in one queue only keeps a program without it from filling memory.
_QUEUE_LIMIT_BUFFERS = 8
_QUEUE_LIMIT_EXTRA_BYTES = 1 << 22
_TABLED_BYTES = 1 << 16


class Controller:
    def __init__(
        self,
        steer: Callable[[Policy], Steering],
        policy: Policy,
        *,
        network: Network,
        node: int,
        links: Mapping[int, int],
        executor: Executor,
        agenda: Agenda,
        latency_s: float,
        quantize: Quantize | None,
    ) -> None:
        #: While this is set the controller sends no probe and hears nothing. Its state is kept.
        self.frozen = False
        #: What arrives of each report. Replace it to lose, double or hold back some.
        self.deliver: Callable[[bytes], Iterable[bytes]] = lambda report: (report,)
        self.executor = executor
        self._steer = steer
        self._policy = policy
        self._network = network
        self._node = node
        self._links = links  # the simulator's number for each managed port
        self._agenda = agenda
        self._latency_s = latency_s
        self._quantize = quantize
        self._held: deque[tuple[float, Callable[[], None]]] = deque()  # each with the time at which it is due
        self.restart()
        agenda.at(0.0, self._tick)

    def restart(self) -> None:
        """A new controller, which remembers nothing, takes over the running switch."""
        self.frozen = False
        self.steering = self._steer(self._policy)
        self.steering.take_over(self.executor.entries.values())
        self._configure()
        wanted = self.steering.setup()
        keys = {entity.key for entity in wanted.writes}
        surplus = [entry for entry in self.executor.entries.values() if entry.key not in keys]
        wanted.deletes += surplus
        self._apply(wanted)

    def change_policy(self, policy: Policy) -> None:
        """It takes effect at once. What was decided under the old policy must not follow the new."""
        self._release(math.inf)
        commands = self.steering.change_policy(policy)
        self._policy = policy
        self._configure()
        self._apply(commands)

    def on_packet_in(self, payload: bytes) -> None:
        if not self.frozen:
            for report in self.deliver(payload):
                self._later(partial(self._apply, self.steering.on_report(report, self._network.now_s)))

    def take_digests(self) -> None:
        for name, values in self.executor.switch.take_digests():
            if not self.frozen:
                commands = self.steering.on_digest(name.rpartition(".")[2], values, self._network.now_s)
                self._later(partial(self._apply, commands))

    def _tick(self) -> None:
        if not self.frozen:
            (_, first), *later = self.steering.reads()
            self._send(first)
            time_s = self._network.now_s
            for wait_s, probes in later:
                self._agenda.at(time_s := time_s + wait_s, partial(self._send, probes))
        self._agenda.at(self._network.now_s + self.steering.interval_s, self._tick)

    def _send(self, probes: list[bytes]) -> None:
        for probe in probes:
            self._network.packet_out(self._node, probe)

    def _later(self, task: Callable[[], None]) -> None:
        if self._latency_s:
            self._held.append((due_s := self._network.now_s + self._latency_s, task))
            self._agenda.at(due_s, partial(self._release, due_s))
        else:
            task()

    def _release(self, until_s: float) -> None:
        while self._held and self._held[0][0] <= until_s:
            self._held.popleft()[1]()

    def _configure(self) -> None:
        for port, link in self.steering.links.items():
            limit_bytes = _QUEUE_LIMIT_BUFFERS * link.buffer_bytes + _QUEUE_LIMIT_EXTRA_BYTES
            self._network.set_link(self._links[port], link.rate_bps, limit_bytes)
            charges = link.charged(np.arange(_TABLED_BYTES if link.framing else 0))
            self._network.set_charges(self._links[port], charges.astype(np.uint32).tobytes())

    def _apply(self, commands: Commands) -> None:
        receipts = commands.receipts
        if self._quantize:
            commands = self._quantize(commands)
        set_queue = self._network.set_queue
        for port, queues in commands.queues.items():
            link = self._links[port]
            for each in queues:
                set_queue(
                    link,
                    each.queue,
                    each.priority,
                    each.assured_bps,
                    each.burst_bytes,
                    each.share_bps,
                    each.ceiling,
                )
        self.executor.apply(commands)
        for receipt in receipts:
            receipt()
