"""Steers one switch for as long as one connection lasts: probe, decide, apply."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable

from p4qos._control.commands import Batch, Commands, Scheduler
from p4qos._control.steering import Steering
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.probes import register_write
from p4qos._pipeline.tables import loop_port
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._policy.model import Policy
from p4qos._targets.difference import outline
from p4qos._targets.p4runtime.channel import ConnectionLost
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.p4runtime.outbox import Outbox
from p4qos._targets.status import SwitchStatus

_MOST_UNANSWERED_ROUNDS = 4
_RETRY_PROBE_S = 0.05
_STALE_S = 0.4
_SILENT_S = 1.0
_DEAD_S = 5.0


class Session:
    def __init__(
        self,
        client: Client,
        steering: Steering,
        scheduler: Scheduler,
        status: SwitchStatus,
        clock: Callable[[], float],
    ) -> None:
        self.steering = steering
        self._client = client
        self._scheduler = scheduler
        self._status = status
        self._clock = clock
        self._outbox = Outbox()
        self._is_changing = False
        self._unanswered_rounds = 0
        self._asked_s = 0.0  # when the oldest of them left

    def configure_links(self) -> None:
        for port, link in self.steering.links.items():
            self._scheduler.configure(port, link.rate_bps, link.buffer_bytes)

    async def install(self, tables: frozenset[str]) -> None:
        """Brings the switch to the wanted state, touching only what differs and only in these tables."""
        commands = await reconciliation(self._client, self.steering, tables)
        self._scheduler.update(commands.queues)
        await self._write(commands, ordered=True)
        await self._record_policy()
        await self._client.enable_digests()

    async def run(self) -> None:
        """Ends only by raising."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._listen())
                tasks.create_task(self._drain())
                if self.steering.layout.managed:
                    tasks.create_task(self._probe())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def plan_change(self, policy: Policy) -> Commands:
        """Thousands of rules take a while, so a thread does it. Probes go on, but no answer is used."""
        self._is_changing = True
        try:
            return await asyncio.to_thread(self.steering.change_policy, policy)
        finally:
            self._is_changing = False

    def make_change(self, commands: Commands) -> asyncio.Future[None]:
        """Follows `plan_change` at once. The future is done when the switch has all of it."""
        self.configure_links()
        self._scheduler.update(commands.queues)
        return self._outbox.put_change(commands)

    async def _probe(self) -> None:
        loop = asyncio.get_running_loop()
        due = sent = loop.time()
        while True:
            now = loop.time()
            if not self._unanswered_rounds:
                self._asked_s = now
            self._judge_silence(now - self._asked_s)
            # Probes that queue up in a stalled switch would come back as a burst of useless samples.
            if self._unanswered_rounds < _MOST_UNANSWERED_ROUNDS or now - sent >= _RETRY_PROBE_S:
                self._unanswered_rounds += 1
                sent = now
                for probe in self.steering.probes(self._clock()) + self.steering.histogram_probes():
                    await self._client.send(probe)
            else:
                self._status.skipped_intervals += 1
            interval_s = self.steering.interval_s
            due += interval_s
            if (late_s := now + interval_s / 2 - due) > 0:  # never catch up: a short interval is all noise
                self._status.skipped_intervals += round(late_s / interval_s)
                due = now + interval_s
            await asyncio.sleep(due - loop.time())

    def _judge_silence(self, silence_s: float) -> None:
        # Both tests are needed: a long pause of this process alone leaves only one round unanswered.
        if silence_s < _SILENT_S or self._unanswered_rounds <= _MOST_UNANSWERED_ROUNDS:
            return
        problem = f"the switch at {self._client.channel.endpoint.address} does not answer probes"
        self._status.state, self._status.problem = "silent", problem
        if silence_s >= _DEAD_S:
            raise ConnectionLost(problem, fix="check that it is running, and was started with --cpu-port 510")

    async def _listen(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            message = await self._client.receive()
            if isinstance(message, bytes):
                self._unanswered_rounds = 0
                # After a long pause the report is history, and another controller may be steering by now.
                if loop.time() - self._asked_s < _STALE_S and not self._is_changing:
                    self._apply(self.steering.on_report(message, self._clock()))
            elif not self._is_changing:
                for values in message.items:
                    self._apply(self.steering.on_digest(message.name, values, self._clock()))

    def _apply(self, commands: Commands) -> None:
        if commands.queues:
            self._scheduler.update(commands.queues)
        self._outbox.put(commands)

    async def _drain(self) -> None:
        while True:
            work = await self._outbox.take()
            if isinstance(work, Batch):
                await self._write(work.commands(), ordered=False)
            else:
                await self._write(work.commands, ordered=True)
                await self._record_policy()
                work.done.set_result(None)

    async def _record_policy(self) -> None:
        """Leaves the policy's outline in the switch, for a later dry run to compare with."""
        if managed := self.steering.layout.managed:
            note = json.dumps(outline(self.steering.policy)).encode()
            await self._client.write_note(loop_port(managed[0].loop_in), note)

    async def _write(self, commands: Commands, *, ordered: bool) -> None:
        count = await self._client.write(commands.writes, commands.deletes, ordered=ordered)
        self._status.updates += count
        for write in commands.registers:
            await self._client.send(register_write(write))


async def reconciliation(client: Client, steering: Steering, tables: frozenset[str]) -> Commands:
    """The wanted state, and the deletion of whatever else is in these tables."""
    for entity in await client.read_entities(tables):
        # What the switch taught an earlier controller is as good now as it was then.
        if isinstance(entity, TableEntry) and entity.table == "known_station":
            station = dict(entity.match)
            address, port = station["address"], station["port"]
            if isinstance(address, int) and isinstance(port, int) and port in steering.layout.ports:
                steering.on_digest(STATION_DIGEST, (address, port), 0.0)
    commands = await asyncio.to_thread(steering.setup)
    surplus = await asyncio.to_thread(client.surplus, commands.writes)
    # Other multicast groups may belong to a user's own forwarding.
    commands.deletes += [entity for entity in surplus if isinstance(entity, TableEntry)]
    return commands
