"""The base class of the cases that follow flows."""

from __future__ import annotations

from scapy.layers.inet import TCP
from scapy.packet import Packet

from harness.base import TIMEOUT_S, Frame, SwitchTest
from harness.packets import ECT0, ether, ipv4, ipv6, padded
from p4qos._control.commands import Commands
from p4qos._pipeline import flows
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.flows import FlowEvent, NewFlow
from p4qos._policy.model import HeavyHitters

_LAST_PORT = 65535


def tcp(sport: int, *, version: int = 4, ecn: int = ECT0, size: int = 100, **fields: object) -> Packet:
    ip = ipv4(0, ecn) if version == 4 else ipv6(0, ecn)
    return padded(ether() / ip / TCP(sport=sport, dport=80, flags="A", **fields), size)


class FlowTest(SwitchTest):
    """The case ends each period itself."""

    policy = """
        marking: heuristic
        heavy_hitters: {threshold: 1000B}
        classes:
          bulk: {default: true}
    """

    def setUp(self) -> None:
        super().setUp()
        self._period = 0
        self._fences = iter(range(_LAST_PORT, 0, -1))
        self._serial = 0
        if self.target.is_tofino:
            self.begin_period()

    def begin_period(self, **settings: object) -> None:
        """Takes the fields of `HeavyHitters`."""
        self._period += 1
        chosen = HeavyHitters(**{"threshold_bytes": 1000, **settings})  # type: ignore[arg-type]
        entry = flows.watch(3, chosen, self._period, marks=True, refined=not self.target.is_tofino)
        self.target.apply(Commands(writes=[entry]))

    def heavy(self, sport: int, version: int = 4) -> list[Packet]:
        """Just enough to pass the parallel filter. Tofino's does not count a bucket's first packet."""
        return [tcp(sport, version=version, size=1000)] * (1 + self.target.is_tofino)

    def digests_of(self, *packets: Frame) -> list[NewFlow | FlowEvent]:
        """All that these packets cause. Large packets of a new flow follow them, to mark the end."""
        fence = next(self._fences)
        for packet in (*packets, *[tcp(fence, size=1500)] * (1 + self.target.is_tofino)):
            self.forward(packet)
        found: dict[int, NewFlow | FlowEvent] = {}
        last = None
        while last is None or len(found) < last - self._serial:
            digest = self.target.receive_flow(TIMEOUT_S)
            assert digest is not None, "a digest is missing"
            found[digest.serial] = digest
            if isinstance(digest, NewFlow) and digest.key.sport == fence:
                last = digest.serial
        self._serial = last
        return [found[serial] for serial in sorted(found)[:-1]]

    def reported(self, *packets: Frame) -> list[int]:
        """The source ports of the new flows that these packets cause to be reported."""
        return [digest.key.sport for digest in self.digests_of(*packets) if isinstance(digest, NewFlow)]

    def track(self, sport: int, version: int = 4) -> int | None:
        """Makes a flow heavy, and lets the controller answer. Returns its cell, if it got one."""
        (report,) = self.digests_of(*self.heavy(sport, version))
        assert isinstance(report, NewFlow)
        self.target.apply(self.steering.flows.on_digest(report, 0.0))
        flow = self.steering.flows.table.by_key.get(report.key)
        return None if flow is None else flow.cell

    def arm(self, cell: int) -> None:
        self.target.apply(Commands(registers=[RegisterWrite("flow_armed", cell, 1)]))
