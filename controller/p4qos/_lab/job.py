"""What passes between the user's process and the one inside the sandbox."""

from __future__ import annotations

import io
import marshal
import pickle
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import numpy as np

from p4qos._known_targets import Clock
from p4qos._laws.base import Decision, Law, Sample
from p4qos._pipeline.program import Program
from p4qos._policy.scenario import Scenario

LARGEST_FRAME_BYTES = 9216


@dataclass(frozen=True)
class Needs:
    """What the traffic asks of the network."""

    mtu: int = 1500
    ipv6_hosts: frozenset[str] = frozenset()
    #: Pairs of hosts that know each other's MAC address from the start, so that no flow waits for ARP.
    neighbours: frozenset[tuple[str, str]] = frozenset()
    #: By host, the delay on its cable for TCP segments that come to it with this (sport, dport).
    flow_delays_s: Mapping[str, Mapping[tuple[int, int], float]] = field(default_factory=dict)
    #: By host, a delay that is among those above and that everything coming to it may be given.
    common_delays_s: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    scenario: Scenario
    target: str
    program: Program | None
    law: bytes | None  # from `pack_law`
    needs: Needs
    traffic_plan: tuple[str, ...] = ()
    replay_fds: tuple[int, ...] = ()
    records_fd: int | None = None  # where the observer writes; None opens the prompt and sends no traffic
    keeps_rounds: bool = False  # note each round of the first switch's tracked flows
    clock: Clock = "real"
    tofino_model: bool = False


@dataclass(frozen=True)
class Steps:
    """Control steps since the last message."""

    time_s: float
    packed: list[tuple[str, list[Any], list[Any]]]


@dataclass(frozen=True)
class Outcome:
    reports: str  # what the native programs printed at their end
    intervals: dict[str, dict[str, float | None]]  # of the control loop, by switch
    cpu_s: dict[str, float]  # while the traffic ran
    prioritised: bool
    linux: str  # the release of the kernel that it ran on
    notes: dict[str, object] = field(default_factory=dict)  # of the heavy hitters
    qdisc_drops: dict[str, int] = field(default_factory=dict)  # by port, as Linux's own queue counted them


def pack_law(law: type[Law] | None) -> bytes | None:
    """A user's law goes by value: the process inside cannot import a script, or a file loaded by its path."""
    if law is None:
        return None
    import cloudpickle  # type: ignore[import-untyped]

    modules = (sys.modules.get(each.__module__) for each in law.__mro__[:-1])
    for module in modules:
        if module is not None and module.__name__.partition(".")[0] != "p4qos":
            cloudpickle.register_pickle_by_value(module)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            if isinstance(value, CodeType):  # cloudpickle would drop its file's name, which errors need
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    packed = io.BytesIO()
    Pickler(packed).dump(law)
    return packed.getvalue()


def unpack_law(packed: bytes | None) -> type[Law] | None:
    return None if packed is None else pickle.loads(packed)


def pack(value: Sample | Decision) -> list[Any]:
    """Its fields as plain bytes. Pickling the arrays would take a tenth of a control interval."""
    fields = [getattr(value, name) for name in value.__dataclass_fields__]
    return [
        [each.dtype.char, each.shape, each.tobytes()] if type(each) is np.ndarray else each for each in fields
    ]


def unpack(packed: list[Any]) -> list[Any]:
    return [np.ndarray(each[1], each[0], each[2]) if _is_array(each) else each for each in packed]


def _is_array(value: object) -> bool:
    return type(value) is list and len(value) == 3 and type(value[2]) is bytes
