"""The connection to a switch's BF Runtime server. Its calls block."""

from __future__ import annotations

import json
import queue
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import grpc

from p4qos._laws.base import Ints
from p4qos._targets.driver import ConnectionLost
from p4qos._targets.tofino.bulk import BulkRead
from p4qos._targets.tofino.codec import Codec, read_data
from p4qos._targets.tofino.entries import Cells, Entry, Refused
from p4qos._targets.tofino.messages import SERVICE, Change, proto
from p4qos._targets.tofino.schema import Schema
from p4qos._targets.tofino.site import Site

TIMEOUT_S = 30.0  # the server itself waits 5 s for each table that it fetches from the chip
_CLIENT_IDS = range(1 << 16, 1 << 24)  # the server sends digests by the low 24 bits; tools use small ids
_MOST_DIGESTS = 4096  # messages that wait to be read; the switch reports again what is lost beyond them

_OPTIONS = [
    ("grpc.enable_http_proxy", 0),  # $http_proxy is for the web; a switch is reached directly
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel inherits the back-off of the last
    ("grpc.enable_retries", 0),
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 1 << 22),  # a snapshot then comes without waiting for a window
    ("grpc.max_metadata_size", 1 << 22),  # a failed request has a status for each of its entries
    ("grpc.max_receive_message_length", 1 << 28),  # the schema comes with the program's binary
]
_LOST = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)


class BfRuntime:
    """A `Connection`. It binds to the program, which only one client can do at a time."""

    def __init__(self, site: Site) -> None:
        self._site = site
        # A new one each time, since the server refuses an id for as long as it believes its stream is open.
        self._client_id = secrets.choice(_CLIENT_IDS)
        self._channel = grpc.insecure_channel(site.address, _OPTIONS)
        self._write = self._channel.unary_unary(f"/{SERVICE}/Write")
        self._read = self._channel.unary_stream(f"/{SERVICE}/Read")
        self._digests: queue.Queue[Any] = queue.Queue(_MOST_DIGESTS)
        self._ended = threading.Event()
        try:
            self._subscribe()
            self._codec = Codec(self._bind(), site.device, self._client_id)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Also ends a request that another thread is waiting for."""
        self._ended.set()
        self._channel.close()

    def add(self, entries: Sequence[Entry]) -> None:
        self._change(Change.ADD, entries)

    def modify(self, entries: Sequence[Entry]) -> None:
        self._change(Change.MODIFY, entries)

    def delete(self, entries: Sequence[Entry]) -> None:
        self._change(Change.DELETE, entries)

    def clear(self, table: str) -> None:
        self._change(Change.DELETE, [Entry(table, {})])

    def sync(self, *tables: str) -> None:
        """Has the server fetch whole counters and registers, after which reads need not go to the chip."""
        with self._explained(tables):
            self._write(b"".join([self._codec.header, *map(self._codec.sync, tables)]), TIMEOUT_S)

    def read(self, entries: Sequence[Entry], *, from_hw: bool = True) -> list[Entry]:
        with self._explained(entries):
            found = self._entries(self._codec.query(entries, from_hw=from_hw)) if entries else []
            return [self._codec.entry(*pair) for pair in zip(found, entries, strict=True)]

    def read_all(self, table: str, fields: Iterable[str] = ()) -> list[Entry]:
        whole = Entry(table, {})
        with self._explained([table]):
            found = self._entries(self._codec.query([whole], from_hw=False, fields=fields))
            return [self._codec.entry(each, whole) for each in found if each.key.fields]  # not the default

    def reader(self, parts: Mapping[str, Cells]) -> Callable[[], dict[str, Ints]]:
        """For a read that is repeated. Counters and registers are as they were at their last `sync`."""
        with self._explained([part.entries[0].table for part in parts.values()]):
            bulk = BulkRead(self._codec, parts)

        def read() -> dict[str, Ints]:
            with self._explained(bulk.entries):
                return bulk.decode(b"".join(self._read(bulk.request, TIMEOUT_S)))

        return read

    def has(self, table: str) -> bool:
        return self._codec.schema.has(table)

    def tables(self, *kinds: str) -> list[str]:
        return [name for name, table in self._codec.schema.tables.by_name.items() if table.kind in kinds]

    def digests(self, timeout_s: float) -> list[tuple[str, dict[str, Any]]]:
        """One message's worth, each with the end of its name."""
        try:
            message = self._digests.get(timeout=timeout_s)
        except queue.Empty:
            return []
        with self._explained([f"digest {message.digest_id}"]):
            kind = self._codec.schema.digests.by_id[message.digest_id]
        return [(kind.short_name, read_data(data, kind.fields)) for data in message.data]

    def _change(self, change: Change, entries: Sequence[Entry]) -> None:
        if entries:
            with self._explained(entries):
                update = self._codec.update
                updates = [update(change, entry) for entry in entries]
                self._write(self._codec.header + b"".join(updates), TIMEOUT_S)

    def _entries(self, query: bytes) -> list[Any]:
        response = b"".join(self._read(self._codec.header + query, TIMEOUT_S))
        return [entity.table_entry for entity in proto.ReadResponse.FromString(response).entities]

    def _subscribe(self) -> None:
        """The server keeps a client for as long as this stream is open."""
        subscribe = {"device_id": self._site.device, "notifications": {"enable_learn_notifications": True}}
        request = proto.StreamMessageRequest(client_id=self._client_id, subscribe=subscribe)
        ended, digests, answered = self._ended, self._digests, threading.Event()

        def requests() -> Iterator[bytes]:
            yield request.SerializeToString()
            ended.wait()

        def listen() -> None:
            with suppress(grpc.RpcError):
                for encoded in stream:
                    answered.set()
                    response = proto.StreamMessageResponse.FromString(encoded)
                    if response.HasField("digest"):
                        with suppress(queue.Full):
                            digests.put_nowait(response.digest)
            ended.set()
            answered.set()

        stream = self._channel.stream_stream(f"/{SERVICE}/StreamChannel")(requests())
        threading.Thread(target=listen, daemon=True).start()
        if not answered.wait(TIMEOUT_S) or ended.is_set():
            cause = (stream.details() or "it hung up") if stream.done() else "it does not answer"
            raise ConnectionLost(
                f"no connection to BF Runtime at {self._site.address}: {cause.rpartition('last error: ')[2]}",
                fix="start bf_switchd, and check `address` in the site file",
            )

    def _bind(self) -> Schema:
        site = self._site
        client = {"device_id": site.device, "client_id": self._client_id}
        with self._explained([f"device {site.device}"]):
            answer = self._call("Get", proto.GetForwardingPipelineConfigRequest(**client))
            config = proto.GetForwardingPipelineConfigResponse.FromString(answer)
            programs = {each.p4_name: each.bfruntime_info for each in config.config}
            if site.program not in programs:
                raise Refused(
                    f"{site.address} does not have the program {site.program}, "
                    f"but {', '.join(programs) or 'none'}",
                    fix="load what `make tofino` builds, or set `program` in the site file",
                )
            bind = proto.SetForwardingPipelineConfigRequest(**client, config=[{"p4_name": site.program}])
            self._call("Set", bind)
            return Schema(json.loads(programs[site.program]), json.loads(config.non_p4_config.bfruntime_info))

    def _call(self, verb: str, request: Any) -> bytes:
        method = self._channel.unary_unary(f"/{SERVICE}/{verb}ForwardingPipelineConfig")
        return bytes(method(request.SerializeToString(), TIMEOUT_S))

    @contextmanager
    def _explained(self, subjects: Sequence[object]) -> Iterator[None]:
        """`subjects` are what the request's entries stand for."""
        address = self._site.address
        lost = f"lost BF Runtime at {address}"
        if self._ended.is_set():  # the server would take the request as a stranger's, and send no digests
            raise ConnectionLost(lost)
        try:
            yield
        except grpc.RpcError as error:
            if error.code() in _LOST:
                raise ConnectionLost(lost) from error
            if error.code() == grpc.StatusCode.ALREADY_EXISTS:
                raise ConnectionLost(
                    f"another client has the program {self._site.program} at {address}",
                    fix="stop the other controller; this one waits for that",
                ) from error
            index, cause = _first_failure(error)
            raise Refused(f"{address} refused {subjects[min(index, len(subjects) - 1)]}: {cause}") from error
        except (KeyError, ValueError, OverflowError) as error:
            if self._ended.is_set():  # gRPC raises ValueError for a channel that is closed
                raise ConnectionLost(lost) from error
            tables = dict.fromkeys(each.table if isinstance(each, Entry) else str(each) for each in subjects)
            raise Refused(
                f"{address} does not have {' or '.join(tables)} as p4qos knows it: {error.args[0]}",
                fix="load what `make tofino` builds, and check `program` and `chip` in the site file",
            ) from error


def _first_failure(error: grpc.RpcError) -> tuple[int, str]:
    """The server carries on after an entry that fails, and gives a status for each until the last such."""
    details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    for index, packed in enumerate(proto.Status.FromString(details).details):
        if (status := proto.Error.FromString(packed.value)).canonical_code:
            return index, status.message
    return 0, error.details()
