"""The driver of a v1model switch. Probes go out on time, and each answer is acted on when it comes."""

from __future__ import annotations

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from p4qos._control.commands import Batch, Commands, Listener, Scheduler, SwitchLayout
from p4qos._control.paths.ledger import Ledger
from p4qos._control.steering import Steering
from p4qos._laws.base import Law
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.probes import histogram_probe
from p4qos._pipeline.program import Program, load_program
from p4qos._pipeline.tables import loop_port
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._policy.model import Policy
from p4qos._targets.difference import outline
from p4qos._targets.driver import SILENT_S, Chore, Clock, ConnectionLost
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.p4runtime.codec import canonical, codec_for
from p4qos._targets.p4runtime.election import Role, become_primary
from p4qos._targets.p4runtime.endpoint import Endpoint
from p4qos._targets.p4runtime.outbox import Outbox
from p4qos._targets.status import SwitchStatus

_MOST_UNANSWERED_ROUNDS = 4
_RETRY_PROBE_S = 0.05
_STALE_S = 0.4
_DEAD_S = 5.0


class P4RuntimeDriver:
    reconnect_s = 0.1

    def __init__(
        self,
        layout: SwitchLayout,
        endpoint: Endpoint,
        scheduler: Scheduler,
        program: Program | None = None,
        role: Role = "sole",
        *,
        latency_s: float = 0.0,
        ledger: Ledger | None = None,
        steer: type[Steering] = Steering,
    ) -> None:
        """Each decision is held back for `latency_s`, on a clock by which the controller takes no time."""
        self._latency_s = latency_s
        self.address = endpoint.address
        self.stands_by = role == "standby"
        self._layout = layout
        self._endpoint = endpoint
        self._scheduler = scheduler
        self._program = program or load_program()
        self._role = role
        self._steer = steer
        self._ledger = ledger or Ledger.of_switches([layout])

    def steering(self, policy: Policy, law: type[Law] | None, listener: Listener | None) -> Steering:
        ledger = self._ledger if listener else self._ledger.blank()
        return self._steer(policy, self._layout, listener=listener, law=law, ledger=ledger)

    @asynccontextmanager
    async def connect(self, status: SwitchStatus, interval_s: float, clock: Clock) -> AsyncIterator[_Probed]:
        client = Client(self._endpoint, self._program)
        try:
            await become_primary(client, self._role, status, interval_s)
            yield _Probed(client, self._scheduler, status, clock, self._latency_s)
        finally:
            await client.channel.close()


class _Probed:
    """A `Connection`. Probes go on through a change of policy, or a standby would take over."""

    is_changing = False
    _steering: Steering

    def __init__(
        self, client: Client, scheduler: Scheduler, status: SwitchStatus, clock: Clock, latency_s: float
    ) -> None:
        self._latency_s = latency_s
        self._held: deque[tuple[float, Commands]] = deque()  # each with the time at which it is due
        self._holding = asyncio.Event()
        self._client = client
        self._scheduler = scheduler
        self._status = status
        self._clock = clock
        self._outbox = Outbox()
        self._unanswered_rounds = 0
        self._asked_s = self._sent_s = 0.0  # when the oldest of them left, and the newest

    async def install(self, steering: Steering) -> bool:
        self._steering = steering
        self._configure_links()  # first, so that a missing queue loop leaves the switch as it was
        loaded = await self._client.load_pipeline()
        commands = await reconciliation(self._client, steering)
        self._scheduler.update(commands.queues)
        await self._write(commands, ordered=True)
        await self._record_policy()
        await self._client.enable_digests()
        return loaded

    async def step(self) -> None:
        if not self._status.ports:
            await asyncio.Event().wait()
        now_s = self._clock()
        if not self._unanswered_rounds:
            self._asked_s = now_s
        self._judge_silence(now_s - self._asked_s)
        # Probes that queue up in a stalled switch would come back as a burst of useless samples.
        if self._unanswered_rounds >= _MOST_UNANSWERED_ROUNDS and now_s - self._sent_s < _RETRY_PROBE_S:
            self._status.skipped_intervals += 1
            return
        self._unanswered_rounds += 1
        self._sent_s = now_s
        histograms = [histogram_probe(slot) for slot in self._steering.histogram_slots()]
        for wait_s, probes in [*self._steering.reads(now_s), (0.0, histograms)]:
            if wait_s:
                await asyncio.sleep(wait_s)
            for probe in probes:
                await self._client.send(probe)

    def chores(self) -> list[Chore]:
        return [self._listen(), self._drain(), self._release()]

    def check(self, setup: Commands) -> None:
        for table in {entity.table for entity in setup.writes if isinstance(entity, TableEntry)}:
            self._client.codec.id("table", table)

    def change(self, commands: Commands) -> asyncio.Future[None]:
        while self._held:  # what was decided under the old policy must not follow the new
            self._apply(self._held.popleft()[1])
        self._configure_links()
        self._scheduler.update(commands.queues)
        return self._outbox.put_change(commands)

    def _configure_links(self) -> None:
        for port, link in self._steering.links.items():
            self._scheduler.configure(port, link.rate_bps, link.buffer_bytes, link.framing)

    def _judge_silence(self, silence_s: float) -> None:
        # Both tests are needed: a long pause of this process alone leaves only one round unanswered.
        if silence_s < SILENT_S or self._unanswered_rounds <= _MOST_UNANSWERED_ROUNDS:
            return
        problem = f"the switch at {self._client.channel.endpoint.address} does not answer probes"
        self._status.state, self._status.problem = "silent", problem
        if silence_s >= _DEAD_S:
            raise ConnectionLost(problem, fix="check that it is running, and was started with --cpu-port 510")

    async def _listen(self) -> None:
        while True:
            message = await self._client.receive()
            if isinstance(message, bytes):
                self._unanswered_rounds = 0
                # After a long pause the report is history, and another controller may be steering by now.
                if self._clock() - self._asked_s < _STALE_S and not self.is_changing:
                    self._decide(self._steering.on_report(message, self._clock()))
            elif not self.is_changing:
                for values in message.items:
                    self._decide(self._steering.on_digest(message.name, values, self._clock()))

    def _decide(self, commands: Commands) -> None:
        if self._latency_s:
            self._held.append((self._clock() + self._latency_s, commands))
            self._holding.set()
        else:
            self._apply(commands)

    async def _release(self) -> None:
        while await self._holding.wait():
            if not self._held:
                self._holding.clear()
            elif (wait_s := self._held[0][0] - self._clock()) > 0:
                await asyncio.sleep(wait_s)
            else:
                self._apply(self._held.popleft()[1])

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
        if managed := self._steering.layout.managed:
            note = json.dumps(outline(self._steering.policy)).encode()
            await self._client.write_note(loop_port(managed[0].loop_in), note)

    async def _write(self, commands: Commands, *, ordered: bool) -> None:
        count = await self._client.apply(commands, ordered=ordered)
        self._status.updates += count
        for receipt in commands.receipts:
            receipt()


@cache
def _own_tables() -> frozenset[str]:
    """The tables that p4qos fills. Any other in a user's program is left alone."""
    return frozenset(codec_for(load_program().p4info_text).writable_tables())


async def reconciliation(client: Client, steering: Steering) -> Commands:
    """The wanted state, and the deletion of whatever else is in p4qos's tables."""
    entities = await client.read_entities(_own_tables())
    for entity in entities:
        # What the switch taught an earlier controller is as good now as it was then.
        if isinstance(entity, TableEntry) and entity.table == "known_station":
            station = dict(entity.match)
            address, port = station["address"], station["port"]
            if isinstance(address, int) and isinstance(port, int) and port in steering.layout.ports:
                steering.on_digest(STATION_DIGEST, (address, port), 0.0)
    await asyncio.to_thread(steering.take_over, entities)
    commands = await asyncio.to_thread(steering.setup)
    surplus = await asyncio.to_thread(client.record.besides, map(canonical, commands.writes))
    # Other multicast groups may belong to a user's own forwarding.
    commands.deletes += [entity for entity in surplus if isinstance(entity, TableEntry)]
    return commands
