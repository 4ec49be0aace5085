"""Keeps one switch steered: through its restarts, changes of policy, and other controllers."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from p4qos._control.commands import Listener
from p4qos._errors import Error
from p4qos._laws.base import Decision, Law, Sample
from p4qos._policy.model import Policy
from p4qos._targets.driver import Clock, Connection, ConnectionLost, Driver, NotPrimary, side_by_side
from p4qos._targets.status import SwitchStatus

_RETRY_S = 1.0  # after a failure that reconnecting is unlikely to mend

_log = logging.getLogger("p4qos")


class Runner:
    """`clock` gives the time of each sample. Runners share an event loop, and none waits for another."""

    def __init__(
        self,
        policy: Policy,
        driver: Driver,
        *,
        law: type[Law] | None = None,
        listener: Listener | None = None,
        clock: Clock = time.monotonic,
        persists: bool = True,
    ) -> None:
        """Unless it `persists`, it gets over a lost connection and no other error."""
        self._persists = persists
        self.policy = policy  # that of the samples that it now reports
        #: Made anew for each connection, since the switch's counters may have started again.
        self.steering = driver.steering(policy, law, self._on_step)
        layout = self.steering.layout
        self.status = SwitchStatus(layout.name, tuple(managed.port for managed in layout.managed))
        self._driver = driver
        self._law = law
        self._listener = listener
        self._clock = clock
        self._last_step_s: dict[str, float] = {}
        self._steered: tuple[Connection, asyncio.Task[None]] | None = None

    async def run(self) -> None:
        """Steers until cancelled. Once one that persists has steered, only another controller can stop it."""
        while True:
            try:
                async with self._driver.connect(self.status, self.policy.interval_s, self._clock) as made:
                    await self._install(made)
                    await self._stay(made)
            except Error as error:
                if not self._may_retry(error):
                    self.status.state, self.status.problem = "failed", str(error)
                    raise
                if (self.status.state, self.status.problem) != ("connecting", str(error)):
                    _log.warning(str(error), extra={"event": "detached", "switch": self.status.name})
                self.status.state, self.status.problem = "connecting", str(error)
                passing = isinstance(error, ConnectionLost | NotPrimary)
                await asyncio.sleep(self._driver.reconnect_s if passing else _RETRY_S)

    def check_policy(self, policy: Policy) -> None:
        """Raises an Error if the switch cannot take this policy. It is called from another thread."""
        setup = self._driver.steering(policy, self._law, None).setup()
        if (steered := self._steered) is not None:
            steered[0].check(setup)

    async def change_policy(self, policy: Policy, *, checked: bool = False) -> None:
        """An Error leaves the old policy in force. A switch that is away gets the new when it is back."""
        if not checked:  # that takes as long as the change
            await asyncio.to_thread(self.check_policy, policy)
        while self._steered is not None and not self._steered[1].done():
            if await self._change(policy, *self._steered):
                return
        self.policy = policy

    def heavy_hitters(self) -> Sequence[Mapping[str, Any]]:
        """Each has port, flow, class, rate_bps, window_packets and rtt_s."""
        return self.steering.heavy_hitters() if self.status.state == "steering" else []

    async def _change(self, policy: Policy, connection: Connection, running: asyncio.Task[None]) -> bool:
        """False if the connection was lost before anything was sent."""
        connection.is_changing = True
        try:  # thousands of rules take a while
            commands = await asyncio.to_thread(self.steering.change_policy, policy)
        finally:
            connection.is_changing = False
        if running.done():
            return False
        old, self.policy = self.policy, policy
        try:
            written = connection.change(commands)
            await asyncio.wait((written, running), return_when=asyncio.FIRST_COMPLETED)
            if not (ended := written if written.done() else running).cancelled():
                ended.result()
        except (ConnectionLost, NotPrimary):
            pass
        except Error:
            self.policy = old
            running.cancel()  # the switch is between two policies: start again from the old one
            raise
        return True

    async def _install(self, connection: Connection) -> None:
        loaded, updates, policy = False, self.status.updates, None
        while policy is not self.policy:
            policy = self.policy
            self.steering = await asyncio.to_thread(self._driver.steering, policy, self._law, self._on_step)
            loaded |= await connection.install(self.steering)
        self.status.attachments += 1
        self.status.pipeline_loads += loaded
        updates = self.status.updates - updates
        _log.info(
            f"attached to {self._driver.address}: pipeline {'loaded' if loaded else 'kept'}, "
            f"{updates} entries changed",
            extra={"event": "attached", "switch": self.status.name, "loaded": loaded, "updates": updates},
        )

    async def _stay(self, connection: Connection) -> None:
        """Returns only when a change of policy has failed."""
        running = asyncio.create_task(self._steer(connection))
        self._steered = connection, running
        if not self.status.ports:  # it only forwards, and there is nothing to sample
            self._note_steering()
        try:
            await running
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) is not None and task.cancelling():
                raise
        finally:
            self._steered = None
            self._last_step_s.clear()

    async def _steer(self, connection: Connection) -> None:
        await side_by_side((*connection.chores(), self._keep_time(connection)))

    async def _keep_time(self, connection: Connection) -> None:
        loop = asyncio.get_running_loop()
        due = loop.time()
        while True:
            now = loop.time()
            await connection.step()
            interval_s = self.steering.interval_s
            due += interval_s
            if (late_s := now + interval_s / 2 - due) > 0:  # never catch up: a short interval is all noise
                self.status.skipped_intervals += round(late_s / interval_s)
                due = now + interval_s
            await asyncio.sleep(due - loop.time())

    def _on_step(self, port: str, sample: Sample, decision: Decision) -> None:
        if (last_s := self._last_step_s.get(port)) is not None:
            self.status.intervals.add(sample.time_s - last_s)
        self._last_step_s[port] = sample.time_s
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
            return self._driver.stands_by
        return isinstance(error, ConnectionLost) or (self._persists and self.status.attachments > 0)


async def change_together(runners: Sequence[Runner], policy: Policy) -> None:
    """All of them, or none. Each must have checked the policy."""
    old = [runner.policy for runner in runners]
    results = await asyncio.gather(
        *(each.change_policy(policy, checked=True) for each in runners), return_exceptions=True
    )
    if failure := next((result for result in results if result is not None), None):
        back = (
            each.change_policy(was, checked=True)
            for each, was in zip(runners, old, strict=True)
            if each.policy is policy
        )
        await asyncio.gather(*back, return_exceptions=True)
        raise failure
