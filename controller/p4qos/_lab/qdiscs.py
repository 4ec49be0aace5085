"""Keeps Linux's own queues in step with the policy, inside the sandbox."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from p4qos._control.commands import QueueSetting, Scheduler
from p4qos._lab.loop import TAGS_BYTES
from p4qos._lab.network import Network
from p4qos._lab.peers import LONGEST_WAIT_S
from p4qos._lab.process import Process
from p4qos._laws.qdiscs import tree_for
from p4qos._linux import tc
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE, QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.framing import Framing
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End
from p4qos._targets.runner import Runner


def relay_plan(network: Network, ends: Sequence[End], mtu: int) -> list[str]:
    plan = [f"stamp {STAMP_BYTES} {QUEUE_OFFSET}", f"keep {LONGEST_WAIT_S}"]
    for end in ends:
        names = (network.loop(end).mirror, network.qdisc(end).turn, network.loop(end).queue)
        plan.append(f"port {' '.join(str(network.indexes[name]) for name in names)} {mtu + TAGS_BYTES}")
    return plan


class PortQdisc:
    """`position` is the port's in the relay's plan."""

    def __init__(self, device: str, relay: Process, position: int) -> None:
        self._device, self._relay, self._position = device, relay, position
        self._installed = tc.Installed(device)
        self._applied: list[tuple[float, str, str]] = []  # the time, the command and its remark
        self._priorities: tuple[int, ...] = ()  # by class, and then for ARP and ND
        self._told: list[str] = []

    def follow(self, policy: Policy) -> None:
        tree = tree_for(policy)
        commands = self._installed.bring_to(tree.nodes)
        self._applied += [(time.monotonic(), *each) for each in commands]
        default = [each.default for each in policy.classes].index(True)
        self._priorities = (*tree.priorities, tree.priorities[default])

    def number(self, queues: Sequence[int]) -> None:
        """Is given the number that each class has in the stamp."""
        pairs = zip((*queues, NEIGHBOUR_QUEUE), self._priorities, strict=True)
        plan = [f"priority {self._position} {queue} {priority}" for queue, priority in pairs]
        if plan != self._told:
            self._relay.tell(*plan, "end")
            self._relay.expect("ready")
            self._told = plan

    def drops(self) -> int:
        return tc.drops(self._device)

    def lines(self, start_s: float) -> list[str]:
        """All that was applied, for a shell. `start_s` is the start of traffic on the monotonic clock."""
        lines = []
        for time_s, command, remark in self._applied:
            remark = f"at {time_s - start_s:.2f} s" if time_s > start_s else remark
            lines.append(f"tc {command}  # {remark}" if remark else f"tc {command}")
        return lines


class QdiscScheduler:
    """A switch's `Scheduler`. It leaves the ports that have none of `qdiscs` to `others`."""

    runner: Runner  # whose policy it follows

    def __init__(self, switch: str, qdiscs: Mapping[End, PortQdisc], others: Scheduler) -> None:
        self._switch, self._others = switch, others
        self._qdiscs = {end.port: each for end, each in qdiscs.items() if end.node == switch}

    def configure(self, port: int, rate_bps: float, buffer_bytes: int, framing: Framing) -> None:
        if port in self._qdiscs:
            self._qdiscs[port].follow(self.runner.policy.at(self._switch, port))
        else:
            self._others.configure(port, rate_bps, buffer_bytes, framing)

    def update(self, queues: Mapping[int, Sequence[QueueSetting]]) -> None:
        for port in queues.keys() & self._qdiscs.keys():
            self._qdiscs[port].number([each.queue for each in queues[port]])
        self._others.update({port: each for port, each in queues.items() if port not in self._qdiscs})
