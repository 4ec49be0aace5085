"""The base class of every case. The test stands where a port's queues would: between the two passes."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, SupportsBytes

import ptf
from ptf import testutils
from ptf.base_tests import BaseTest
from ruamel.yaml import YAML
from scapy.layers.l2 import Ether

from harness.packets import mac
from harness.reports import Gone, Queued, Tally, class_counts
from harness.target import Undrained, connected_target
from p4qos._control.commands import Commands
from p4qos._control.steering import Steering
from p4qos._pipeline import probes, tables
from p4qos._pipeline.probes import REFUSALS
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE
from p4qos._policy.load import load_policy
from p4qos._policy.model import Policy

Frame = bytes | SupportsBytes

#: How long anything may take. Only a failing case waits this long.
TIMEOUT_S = 10.0
_DROPS = ("weight_drops", "cap_drops", "overflow_drops", "policed_drops")


def read_policy(text: str) -> Policy:
    """`priority` gives each class its own queue, and leaves the dropping to the case."""
    defaults = {"link": {"rate": "20Mbit", "buffer": "100 packets"}, "service": "priority"}
    return load_policy(defaults | YAML(typ="safe", pure=True).load(text))


class SwitchTest(BaseTest):  # type: ignore[misc]
    """Each case starts with empty registers and its own `policy` installed. No controller steers."""

    policy = """
        classes:
          voice: {match: {dscp: ef}}
          bulk: {default: true}
    """
    #: Whether the switch starts without routes, and reports the stations that it sees.
    learns = False

    def setUp(self) -> None:
        super().setUp()
        self.target = connected_target()
        self.dataplane = ptf.dataplane_instance
        if isinstance(self.target, Undrained):
            self.addCleanup(self.target.disconnect)
        for name in (type(self).__module__, f"{type(self).__module__}.{type(self).__name__}"):
            if name in self.target.lacks:
                self.skipTest(self.target.lacks[name])
        routes = {} if self.learns else {mac(port): port for port in self.target.layout.ports}
        self.steering = Steering(read_policy(self.policy), replace(self.target.layout, routes=routes))
        self.classes = self.steering.policy.names
        self._loops = {managed.port: managed for managed in self.target.layout.managed}
        self._serials = itertools.count(1)
        self.target.reset(self.steering.setup())
        self.dataplane.flush()

    def tearDown(self) -> None:
        """A case must have received every frame that left the switch."""
        testutils.verify_no_other_packets(self)
        super().tearDown()

    # Ports

    def send(self, packet: Frame, port: int = 1) -> None:
        testutils.send_packet(self, port, bytes(packet))

    def receive(self, port: int) -> bytes:
        result = testutils.dp_poll(self, port_number=port, timeout=TIMEOUT_S)
        self.assertIsNotNone(result.packet, f"nothing came out of port {port}")
        return bytes(result.packet)

    def assert_frame(self, got: Frame | None, expected: Frame) -> None:
        if got is None or bytes(got) != bytes(expected):
            self.fail(f"\n     got {got and Ether(bytes(got))!r}\nexpected {Ether(bytes(expected))!r}")

    # The queue loop

    def queued(self, to: int = 3) -> Queued:
        """The next frame that the first pass has put into a port's loop."""
        self._need_loop()
        return Queued(self.receive(self._loops[to].loop_out), to)

    def offer(self, packet: Frame, port: int = 1, to: int = 3) -> Queued | None:
        """The first pass. None if it dropped the packet."""
        if isinstance(self.target, Undrained):
            return None if self.forward(packet, port, to) is None else Gone(b"", to, self.target.last_queue())
        self._need_loop()
        return None if self._counted_as(packet, port, to) is None else self.queued(to)

    def release(self, queued: Queued | None) -> bytes | None:
        """The second pass. Returns what left the switch, or None if it dropped the packet."""
        assert queued is not None, "the packet was dropped before the queue"
        self._need_loop()
        loop_in = self._loops[queued.port].loop_in
        if queued.queue == NEIGHBOUR_QUEUE:
            self.send(queued.stamped, loop_in)
            return self.receive(queued.port)
        _, column = self._growth(queued.stamped, loop_in, queued.port, ("sent", "marked", "deadline_drops"))
        return self.receive(queued.port) if column in ("sent", "marked") else None

    def forward(self, packet: Frame, port: int = 1, to: int = 3) -> bytes | None:
        """Both passes, with no wait between them. None if the packet was dropped."""
        return self._cross(packet, port, to)[1]

    def assert_class(self, packet: Frame, name: str, port: int = 1, to: int = 3) -> None:
        """The packet is counted in this class, and leaves as it came."""
        counted, left = self._cross(packet, port, to)
        self.assertEqual(counted, name, repr(packet))
        self.assert_frame(left, packet)

    def assert_refused(self, frame: Frame, reason: str, port: int = 1) -> None:
        """The frame is dropped before classification, and counted under this one of REFUSALS."""
        self.assertEqual(self._growth(frame, port, 3, ("admitted", *_DROPS)), (None, reason), repr(frame))

    # Tables and registers

    def treat(self, name: str, **treatment: Any) -> None:
        """Does to one class of port 3 what a law would. The arguments are those of `tables.Treatment`."""
        slot = self.classes.index(name)
        standing = {"limit": self.steering.policy.link.buffer, "queue": slot}
        set_dscp = self.steering.policy.classes[slot].set_dscp
        entry = tables.profile(0, slot, tables.Treatment(**standing | treatment), set_dscp=set_dscp)
        self.target.apply(Commands(writes=[entry]))

    def steer(self) -> None:
        """One step of the policy's own law at every port. The first only notes the counters."""
        for probe in self.steering.probes():
            report = self.target.exchange(probe, TIMEOUT_S) or b""
            self.target.apply(self.steering.on_report(report, time.monotonic()))

    def probe(self, probe: bytes) -> Any:
        report = probes.read_report(self.target.exchange(probe, TIMEOUT_S) or b"")
        self.assertIsNotNone(report, "the probe was not answered")
        return report

    def snapshot(self, to: int = 3) -> probes.PortReport:
        row, serial = list(self._loops).index(to), next(self._serials)
        snapshot: probes.PortReport = self.probe(probes.snapshot_probe(row, len(self.classes), serial))
        self.assertEqual((snapshot.row, snapshot.serial), (row, serial), "a report came unasked")
        return snapshot

    def counts(self, name: str, to: int = 3) -> SimpleNamespace:
        return class_counts(self.snapshot(to), self.classes.index(name))

    def backlog(self, to: int = 3) -> Tally:
        return Tally.of(self.snapshot(to).switch.port_backlog)

    def wait_until(self, condition: Callable[[], Any], what: str) -> Any:
        """Returns the first true result. The condition should ask the switch, which paces the loop."""
        deadline = time.monotonic() + TIMEOUT_S
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline, f"gave up waiting until {what}")
        return result

    def idle(self, seconds: float) -> None:
        """Lets the switch's clock go on."""
        (self.target.idle if isinstance(self.target, Undrained) else time.sleep)(seconds)

    def _need_loop(self) -> None:
        if not self.target.has_loop:
            self.skipTest("this target queues packets by itself")

    def _cross(self, packet: Frame, port: int, to: int) -> tuple[str | None, bytes | None]:
        name = self._counted_as(packet, port, to)
        if name is None:
            return None, None
        return name, self.release(self.queued(to)) if self.target.has_loop else self.receive(to)

    def _counted_as(self, packet: Frame, port: int, to: int) -> str | None:
        """The class that admitted the packet, or "neighbours"; None if it was dropped."""
        name, column = self._growth(packet, port, to, ("admitted", *_DROPS))
        return {"admitted": name, "neighbour_frames": "neighbours"}.get(column)

    def _growth(self, frame: Frame, port: int, to: int, columns: tuple[str, ...]) -> tuple[str | None, str]:
        """Sends a frame, and returns the class and the register that counted it, dropped or not."""

        def read() -> set[tuple[str | None, str, int]]:
            snapshot = self.snapshot(to)
            slots = {name: snapshot.slot(index) for index, name in enumerate(self.classes)}
            shared = {
                (None, column, getattr(snapshot.switch, column)) for column in (*REFUSALS, "neighbour_frames")
            }
            return {*shared, *((name, column, slots[name][column]) for name in slots for column in columns)}

        before = read()
        self.send(frame, port)
        grown = self.wait_until(lambda: read() - before, f"the switch had counted {frame!r}")
        self.assertEqual(len(grown), 1, f"one frame was counted more than once: {grown}")
        name, column, _ = grown.pop()
        return name, column
