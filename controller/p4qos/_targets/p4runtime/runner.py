"""Keeps one switch steered: through its restarts, changes of policy, and other controllers."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from p4qos._control.commands import Listener, Scheduler, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._errors import Error, RunError
from p4qos._laws.base import Decision, Law, Sample
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.model import Policy
from p4qos._targets.p4runtime.channel import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.client import Client, WriteRefused
from p4qos._targets.p4runtime.codec import Codec
from p4qos._targets.p4runtime.election import Role, become_primary
from p4qos._targets.p4runtime.endpoint import Endpoint
from p4qos._targets.p4runtime.session import Session
from p4qos._targets.status import SwitchStatus

_RECONNECT_S = 0.1
_RETRY_S = 1.0  # after a failure that reconnecting is unlikely to mend

_log = logging.getLogger("p4qos")

codec_for = cache(Codec)


def own_tables() -> frozenset[str]:
    """The tables that p4qos fills. Any other in a user's program is left alone."""
    return frozenset(codec_for(load_program().p4info_text).writable_tables())


class SwitchRunner:
    """`clock` gives the time of each sample. Runners share an event loop, and none waits for another."""

    def __init__(
        self,
        policy: Policy,
        layout: SwitchLayout,
        endpoint: Endpoint,
        scheduler: Scheduler,
        *,
        program: Program | None = None,
        law: type[Law] | None = None,
        listener: Listener | None = None,
        clock: Callable[[], float] = time.monotonic,
        role: Role = "sole",
    ) -> None:
        self.policy = policy
        self.status = SwitchStatus(layout.name, tuple(managed.port for managed in layout.managed))
        self._layout = layout
        self._endpoint = endpoint
        self._scheduler = scheduler
        self._program = program or load_program()
        self._codec = codec_for(self._program.p4info_text)
        self._tables = own_tables()
        self._law = law
        self._listener = listener
        self._clock = clock
        self._role = role
        self._last_step_s: dict[str, float] = {}
        self._steered: tuple[Session, asyncio.Task[None]] | None = None
        #: Made anew for each connection, since the switch's counters may have started again.
        self.steering = self._new_steering(policy)

    async def run(self) -> None:
        """Steers until cancelled. Once it has steered, only another controller can stop it."""
        while True:
            try:
                await self._attach()
            except Error as error:
                if not self._may_retry(error):
                    self.status.state, self.status.problem = "failed", str(error)
                    raise
                self._note_failure(error)
                passing = isinstance(error, ConnectionLost | NotPrimary)
                await asyncio.sleep(_RECONNECT_S if passing else _RETRY_S)

    def check_policy(self, policy: Policy) -> None:
        Steering(policy, self._layout, law=self._law).setup()

    async def change_policy(self, policy: Policy) -> None:
        """A switch that is away gets the policy when it is back."""
        old = self.policy
        if self._steered is None or self._steered[1].done():
            self.policy = policy
            return
        session, running = self._steered
        commands = await session.plan_change(policy)
        if running.done():  # the connection was lost meanwhile
            await self.change_policy(policy)
            return
        try:
            written = session.make_change(commands)
        except RunError:
            running.cancel()  # the loop is between two policies: start again from the old one
            raise
        self.policy = policy
        await asyncio.wait((written, running), return_when=asyncio.FIRST_COMPLETED)
        if written.done() or running.cancelled():
            return
        if isinstance(failure := running.exception(), WriteRefused):
            self.policy = old
            raise failure

    def heavy_hitters(self) -> Sequence[Mapping[str, Any]]:
        return self.steering.heavy_hitters() if self.status.state == "steering" else []

    def _new_steering(self, policy: Policy) -> Steering:
        return Steering(policy, self._layout, listener=self._on_step, law=self._law)

    async def _attach(self) -> None:
        client = Client(self._endpoint, self._program, self._codec)
        try:
            await become_primary(client, self._role, self.status, self.policy.interval_s)
            session = await self._install(client)
            running = asyncio.create_task(session.run())
            self._steered = session, running
            if not self.status.ports:  # it only forwards, and there is nothing to probe
                self._note_steering()
            try:
                await running
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) is not None and task.cancelling():
                    raise
        finally:
            self._steered = None
            self._last_step_s.clear()
            await client.channel.close()

    async def _install(self, client: Client) -> Session:
        loaded, updates = False, self.status.updates
        while True:
            policy = self.policy
            self.steering = await asyncio.to_thread(self._new_steering, policy)
            session = Session(client, self.steering, self._scheduler, self.status, self._clock)
            session.configure_links()  # first, so that a missing queue loop leaves the switch as it was
            loaded |= await client.load_pipeline()
            await session.install(self._tables)
            if policy is self.policy:
                break
        self.status.attachments += 1
        self.status.pipeline_loads += loaded
        updates = self.status.updates - updates
        _log.info(
            f"attached to {self._endpoint.address}: pipeline {'loaded' if loaded else 'kept'}, "
            f"{updates} entries changed",
            extra={"event": "attached", "switch": self.status.name, "loaded": loaded, "updates": updates},
        )
        return session

    def _on_step(self, port: str, sample: Sample, decision: Decision) -> None:
        now_s = time.monotonic()
        if (last_s := self._last_step_s.get(port)) is not None:
            self.status.intervals.add(now_s - last_s)
        self._last_step_s[port] = now_s
        self.status.report, self.status.histograms = self.steering.switch_report, self.steering.histograms
        if self.status.state != "steering":
            self._note_steering()
        if self._listener is not None:
            self._listener(port, sample, decision)

    def _note_steering(self) -> None:
        self.status.state, self.status.problem = "steering", ""
        _log.info("steering", extra={"event": "steering", "switch": self.status.name})

    def _may_retry(self, error: Error) -> bool:
        if isinstance(error, NotPrimary):
            return self._role == "standby"
        return isinstance(error, ConnectionLost) or self.status.attachments > 0

    def _note_failure(self, error: Error) -> None:
        is_news = self.status.state != "connecting" or self.status.problem != str(error)
        self.status.state, self.status.problem = "connecting", str(error)
        if is_news:
            _log.warning(str(error), extra={"event": "detached", "switch": self.status.name})
