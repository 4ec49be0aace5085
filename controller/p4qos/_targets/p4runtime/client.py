"""A P4Runtime client that speaks in entities, and knows what the switch holds."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, starmap
from operator import attrgetter
from typing import NamedTuple

import grpc
from finsy.p4client import P4RpcStatus
from finsy.proto import U128, p4r, rpc_code

from p4qos._control.commands import Commands
from p4qos._control.record import Record
from p4qos._errors import RunError
from p4qos._pipeline.entities import Entity, MeterEntry, TableEntry
from p4qos._pipeline.probes import register_write
from p4qos._pipeline.program import Program
from p4qos._targets.driver import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.channel import TIMEOUT_S, Channel
from p4qos._targets.p4runtime.codec import canonical, codec_for, describe, digest_values
from p4qos._targets.p4runtime.endpoint import Endpoint

_LARGEST_BATCH = 64
_LOAD_TIMEOUT_S = 60.0
# The switch holds back a digest that it has sent and that is not yet acknowledged, for at most this long.
_DIGEST_ACK_TIMEOUT_NS = 1_000_000_000
_DIGEST_WAIT_NS = 10_000_000  # a list costs far more than a digest does
_DIGEST_LIST_SIZE = 128

_Update = tuple["p4r.Update.Type.ValueType", Entity]


class WriteRefused(RunError):
    """The switch refused some updates of a batch. It has made the others."""


class Digests(NamedTuple):
    name: str
    items: list[tuple[int, ...]]


class Client:
    """`channel.join()` and `channel.claim()` come before any write."""

    def __init__(self, endpoint: Endpoint, program: Program) -> None:
        self.channel = Channel(endpoint)
        self.codec = codec_for(program.p4info_text)
        self._device_id = endpoint.device_id
        self._program = program
        self._cookie = int.from_bytes(hashlib.sha256(program.json_text.encode()).digest()[:8])
        #: Its entities are in their `canonical` spelling.
        self.record: Record[Entity] = Record(attrgetter("key"))
        #: What `write_note` left in the switch, as of the last `read_entities`.
        self.note = b""

    async def has_pipeline(self) -> bool:
        """Whether the switch already runs this very program."""
        kind = p4r.GetForwardingPipelineConfigRequest
        request = kind(device_id=self._device_id, response_type=kind.COOKIE_ONLY)
        with self.channel.explained():
            try:
                reply = await self.channel.stub.GetForwardingPipelineConfig(request, timeout=TIMEOUT_S)
            except grpc.aio.AioRpcError as error:
                if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                    return False
                raise
        return bool(reply.config.cookie.cookie == self._cookie)

    async def load_pipeline(self, force: bool = False) -> bool:
        """Loads the program, which clears the switch, unless it is there. Says whether it did."""
        if not force and await self.has_pipeline():
            return False
        await self._remove_groups()
        request = p4r.SetForwardingPipelineConfigRequest(
            device_id=self._device_id,
            election_id=U128.encode(self.channel.election_id),
            action=p4r.SetForwardingPipelineConfigRequest.VERIFY_AND_COMMIT,
        )
        request.config.p4info.CopyFrom(self.codec.p4info)
        request.config.p4_device_config = self._program.json_text.encode()
        request.config.cookie.cookie = self._cookie
        with self.channel.explained():
            await self.channel.stub.SetForwardingPipelineConfig(request, timeout=_LOAD_TIMEOUT_S)
        self.record.reset()
        return True

    async def read_entities(self, tables: Collection[str] | None = None) -> list[Entity]:
        """The entries of these tables, or of every table, and the multicast groups."""
        wanted = [
            p4r.Entity(table_entry=p4r.TableEntry(table_id=self.codec.id("table", name)))
            for name in self.codec.writable_tables()
            if tables is None or name in tables
        ]
        messages = await self._read([*wanted, _every_group()])
        self.note = max((message.table_entry.metadata for message in messages), key=len, default=b"")
        found: list[Entity] = await asyncio.to_thread(list, map(self.codec.decode, messages))
        self.record.reset(found)
        return found

    async def read_counter(self, name: str, index: int) -> tuple[int, int]:
        """Packets and bytes."""
        entry = p4r.CounterEntry(counter_id=self.codec.id("counter", name), index=p4r.Index(index=index))
        (reply,) = await self._read([p4r.Entity(counter_entry=entry)])
        return reply.counter_entry.data.packet_count, reply.counter_entry.data.byte_count

    async def apply(self, commands: Commands, *, ordered: bool = False) -> int:
        """Carries out all but `queues`, which belong to a scheduler. Returns the number of updates.

        A switch may reorder a batch. With `ordered`, each run of updates to one table is a batch of its own,
        and nothing follows a batch that failed.
        """
        count = 0
        for plan, entities in ((self._writing, commands.writes), (self._deleting, commands.deletes)):
            is_long = len(entities) > _LARGEST_BATCH  # too long to keep other switches waiting
            updates = await asyncio.to_thread(plan, entities) if is_long else plan(entities)
            count += len(updates)
            for run in [list(run) for _, run in groupby(updates, _table)] if ordered else [updates]:
                for start in range(0, len(run), _LARGEST_BATCH):
                    await self._write_batch(run[start : start + _LARGEST_BATCH])
        for write in commands.registers:
            await self.send(register_write(write))
        return count

    async def write_note(self, entry: TableEntry, note: bytes) -> None:
        """Keeps opaque bytes with an entry that is in place. A switch that cannot is no worse off."""
        if note != self.note:
            request = p4r.WriteRequest.FromString(self.codec.update(p4r.Update.MODIFY, canonical(entry)))
            request.updates[0].entity.table_entry.metadata = self.note = note
            await self._failures(request.SerializeToString())

    async def enable_digests(self) -> None:
        for digest in self.codec.p4info.digests:
            request = p4r.WriteRequest()
            entry = request.updates.add(type=p4r.Update.INSERT).entity.digest_entry
            entry.digest_id = digest.preamble.id
            entry.config.max_timeout_ns = _DIGEST_WAIT_NS
            entry.config.max_list_size = _DIGEST_LIST_SIZE
            entry.config.ack_timeout_ns = _DIGEST_ACK_TIMEOUT_NS
            for failure in (await self._failures(request.SerializeToString())).values():
                if failure[0] != rpc_code.ALREADY_EXISTS:
                    raise WriteRefused(f"the switch refused the digest {digest.preamble.name}: {failure[1]}")

    async def send(self, payload: bytes) -> None:
        """A packet-out."""
        request = p4r.StreamMessageRequest()
        request.packet.payload = payload
        await self.channel.send(request)

    async def receive(self) -> bytes | Digests:
        """The next packet-in or list of digests. Raises NotPrimary when another controller takes over."""
        while True:
            response = await self.channel.receive()
            kind = response.WhichOneof("update")
            if kind == "packet":
                return response.packet.payload
            if kind == "digest":
                digest = response.digest
                ack = p4r.DigestListAck(digest_id=digest.digest_id, list_id=digest.list_id)
                await self.channel.send(p4r.StreamMessageRequest(digest_ack=ack))
                return Digests(self.codec.name(digest.digest_id), [digest_values(d) for d in digest.data])
            if kind == "arbitration" and response.arbitration.status.code != rpc_code.OK:
                raise NotPrimary(self.channel.endpoint.address, displaced=True)

    def _writing(self, entities: Iterable[Entity]) -> list[_Update]:
        def kind(entity: Entity) -> p4r.Update.Type.ValueType:
            exists = isinstance(entity, MeterEntry) or self.record.has_key_of(entity)
            return p4r.Update.MODIFY if exists else p4r.Update.INSERT

        return [(kind(entity), entity) for entity in self.record.changes(map(canonical, entities))]

    def _deleting(self, entities: Iterable[Entity]) -> list[_Update]:
        held = self.record.among(map(canonical, entities))
        return [(p4r.Update.DELETE, entity) for entity in held if not isinstance(entity, MeterEntry)]

    async def _remove_groups(self) -> None:
        """BMv2 keeps multicast groups through a load, unknown to its server, and would send copies twice."""
        try:
            groups = await self._read([_every_group()])
        except ConnectionLost:
            raise
        except RunError:  # no pipeline yet
            return
        if deletions := [p4r.Update(type=p4r.Update.DELETE, entity=group) for group in groups]:
            await self._failures(p4r.WriteRequest(updates=deletions).SerializeToString())

    async def _write_batch(self, updates: Sequence[_Update]) -> None:
        failures = await self._failures(b"".join(starmap(self.codec.update, updates)))
        taken = [entity for position, (_, entity) in enumerate(updates) if position not in failures]
        (self.record.forget if updates[0][0] == p4r.Update.DELETE else self.record.note)(taken)
        if failures:
            first = min(failures)
            code, message = failures[first]
            others = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
            raise WriteRefused(
                f"the switch at {self.channel.endpoint.address} refused {describe(updates[first][1])}"
                f"{others}: {message}",
                fix="use fewer or wider matches" if code == rpc_code.RESOURCE_EXHAUSTED else "",
            )

    async def _failures(self, batch: bytes) -> dict[int, tuple[int, str]]:
        """Sends a batch, and returns the code and the reason of each refused update by its position."""
        head = p4r.WriteRequest(device_id=self._device_id, election_id=U128.encode(self.channel.election_id))
        with self.channel.explained():
            try:
                await self.channel.write(head.SerializeToString() + batch, timeout=TIMEOUT_S)
            except grpc.aio.AioRpcError as error:
                if not (details := P4RpcStatus.from_rpc_error(error).details):
                    raise
                return {
                    position: (failure.canonical_code, failure.message or failure.canonical_code.name)
                    for position, failure in details.items()
                }
        return {}

    async def _read(self, entities: Sequence[p4r.Entity]) -> list[p4r.Entity]:
        request = p4r.ReadRequest(device_id=self._device_id, entities=entities)
        with self.channel.explained():
            replies = self.channel.stub.Read(request, timeout=TIMEOUT_S)
            return [entity async for reply in replies for entity in reply.entities]


def _every_group() -> p4r.Entity:
    wildcard = p4r.Entity()
    wildcard.packet_replication_engine_entry.multicast_group_entry.SetInParent()
    return wildcard


def _table(update: _Update) -> object:
    return getattr(update[1], "table", type(update[1]))
