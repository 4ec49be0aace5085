"""What the runner needs of each kind of switch."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from p4qos._control.commands import Commands, Listener
from p4qos._control.steering import Steering
from p4qos._errors import RunError
from p4qos._laws.base import Law
from p4qos._policy.model import Policy
from p4qos._targets.status import SwitchStatus

Chore = Coroutine[Any, Any, None]
Clock = Callable[[], float]

SILENT_S = 1.0  # a switch that gives no answer for this long is shown as silent


async def side_by_side(chores: Iterable[Chore]) -> None:
    """The first failure ends them all, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for chore in chores:
                tasks.create_task(chore)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


class ConnectionLost(RunError):
    """The switch cannot be reached. That may pass."""


class NotPrimary(RunError):
    """Another controller has the switch."""

    def __init__(self, address: str, *, displaced: bool = False) -> None:
        super().__init__(
            f"another controller {'has taken over' if displaced else 'is steering'} the switch at {address}",
            fix="stop it first, wait behind it with --standby, or replace it with --takeover",
        )


class Connection(Protocol):
    #: While this is set, another thread is changing the steering, which must be told nothing.
    is_changing: bool

    async def install(self, steering: Steering) -> bool:
        """Brings the switch to the steering's setup, and says whether it had to load the pipeline."""

    async def step(self) -> None:
        """Begins an interval. The snapshot goes to the steering, and its commands to the switch."""

    def chores(self) -> list[Chore]:
        """What must run beside the steps, for a switch that answers in its own time."""

    def check(self, setup: Commands) -> None:
        """Raises an Error if the switch's program cannot take this."""

    def change(self, commands: Commands) -> asyncio.Future[None]:
        """Puts a new policy's links and commands in force, ahead of those of any later step."""


class Driver(Protocol):
    address: str
    reconnect_s: float
    stands_by: bool  # whether it waits behind another controller

    def steering(self, policy: Policy, law: type[Law] | None, listener: Listener | None) -> Steering:
        """Raises an Error if this kind of switch cannot take the policy. With no listener it is a trial."""

    def connect(
        self, status: SwitchStatus, interval_s: float, clock: Clock
    ) -> AbstractAsyncContextManager[Connection]:
        """Enters with the right to write."""
