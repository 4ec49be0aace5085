"""The base class of the cases on Tofino's admission, which the v1model program has too."""

from __future__ import annotations

from typing import Any

from harness.base import SwitchTest
from harness.packets import udp
from harness.ports import IN_ANOTHER_PIPE
from harness.target import Undrained
from p4qos._control.commands import Commands
from p4qos._control.meters import open_meters
from p4qos._control.steering import Steering
from p4qos._pipeline import probes, tables
from p4qos._pipeline.entities import Entity, MeterEntry
from p4qos._pipeline.wire import PIPE_SLOTS
from p4qos._targets.tofino.chip import WIRE_OVERHEAD_BYTES

STOPPED = 32  # a shift at which the clock never ticks
PORT_OF_PIPE = (1, IN_ANOTHER_PIPE)


class VirtualQueueTest(SwitchTest):
    """A frame adds 1000 bytes to the level. Nothing drains until a case starts the clock."""

    def setUp(self) -> None:
        super().setUp()
        if not isinstance(self.target, Undrained):
            self._need_loop()
        self.size = 1000 - WIRE_OVERHEAD_BYTES * self.target.is_tofino
        self.steering = Steering(self.steering.policy, self.steering.layout, gate="meter")
        self.target.reset(self.steering.setup())
        for pipe in (0, 1):
            self.pace(pipe)
        for name in self.classes:
            self.treat(name, limit=100_000)
            self.write(*open_meters(0, self.classes.index(name)))
            self.meter("class_reserve", name, frames=0)

    def write(self, *entities: Entity) -> None:
        self.target.apply(Commands(writes=list(entities)))

    def pace(self, pipe: int, shift: int = STOPPED, drain: int = 0, elsewhere: int = 0) -> None:
        self.write(tables.pace(0, pipe, shift, drain, elsewhere))

    def meter(self, meter: str, name: str, frames: int) -> None:
        """So many frames conform in each pipe, and the next one only after minutes."""
        for pipe in (0,) if self.target.is_tofino else (0, 1):
            index = pipe * PIPE_SLOTS + self.classes.index(name)
            self.write(MeterEntry(meter, index, 1, self.size * frames + 300 * bool(frames)))

    def admitted(self, count: int, dscp: int = 0, pipe: int = 0) -> list[bool]:
        return [self.forward(udp(dscp, size=self.size), PORT_OF_PIPE[pipe]) is not None for _ in range(count)]

    def assert_metered(self, frames: int, dscp: int = 0, pipe: int = 0) -> None:
        """So many pass, and then no more.

        A Tofino gives each frame the colour that the one before left, and turns red only once it is in debt.
        """
        got, expected = self.admitted(frames + 4, dscp, pipe), [True] * frames + [False] * 4
        if self.target.is_tofino:
            for each in (got, expected):
                del each[frames : frames + 2], each[0]
        self.assertEqual(got, expected)

    def pipe(self, pipe: int) -> Any:
        return self.probe(probes.pipe_probe(0, pipe, 0))
