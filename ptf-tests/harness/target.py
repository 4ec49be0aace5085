"""What the PTF cases need from a switch. A new target is one class with these methods."""

from __future__ import annotations

import atexit
import functools
import importlib
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from ptf.testutils import test_params_get

from p4qos._control.commands import Commands, SwitchLayout
from p4qos._pipeline.flows import FlowEvent, NewFlow

_ADAPTERS = {
    "bmv2": "harness.software.SoftwareTarget",
    "embedded": "harness.software.SoftwareTarget",
    "model": "harness.model.ModelTarget",
    "tofino": "harness.tofino.TofinoTarget",
}


class Target(Protocol):
    """Made once for the whole suite, as `Target(params)` with PTF's test parameters."""

    #: Ports 1 to 4, of which 3 and 4 are managed, in that order.
    layout: SwitchLayout
    #: True where the test holds each packet between the passes. False where the switch queues it;
    #: cases that need the loop are then skipped.
    has_loop: bool
    #: True where the program is the TNA one.
    is_tofino: bool
    #: Further cases to skip, as FILE or FILE.CLASS, each with the reason.
    lacks: Mapping[str, str]

    def __init__(self, params: Mapping[str, str]) -> None: ...

    def reset(self, setup: Commands) -> None:
        """Leaves the switch with exactly this state, and every other register at zero."""

    def apply(self, commands: Commands) -> None:
        """Returns once they are in force."""

    def exchange(self, probe: bytes, timeout_s: float) -> bytes | None:
        """Sends a probe from the CPU port, and returns its report in the format of `_pipeline.probes`."""

    def receive_digest(self, timeout_s: float) -> tuple[str, Sequence[int]] | None: ...

    def receive_flow(self, timeout_s: float) -> NewFlow | FlowEvent | None: ...

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        """The packets and bytes in one cell of a P4 counter."""

    def close(self) -> None: ...


@runtime_checkable
class Undrained(Protocol):
    """A target without the loop whose virtual queue never drains, so that what it admits stays a backlog."""

    def last_queue(self) -> int:
        """The one that the last frame was sent to."""

    def idle(self, seconds: float) -> None:
        """Its clock moves only with the frames, so this puts off the next few."""

    def disconnect(self) -> None:
        """Until the next `reset`. Python would wait for its server's threads before it calls `close`."""


@functools.cache
def connected_target() -> Target:
    """The switch that PTF's test parameter `target` names."""
    params = test_params_get()
    module, _, name = _ADAPTERS[params["target"]].rpartition(".")
    target: Target = getattr(importlib.import_module(module), name)(params)
    atexit.register(target.close)
    return target
