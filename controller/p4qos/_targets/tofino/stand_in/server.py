"""Serves a stand-in over gRPC on the loopback, with the rules of the vendor's server for its clients."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from p4qos._targets.tofino.codec import read_data, read_key, write_data, write_key
from p4qos._targets.tofino.messages import SERVICE, Change, proto
from p4qos._targets.tofino.schema import Field, Group, Names, Table
from p4qos._targets.tofino.stand_in.switch import StandIn
from p4qos._targets.tofino.stand_in.traffic_manager import Fields, Rejected

_PROGRAM = "p4qos"
_POLL_S = 0.01
_CODE = grpc.StatusCode


class Server:
    def __init__(self, switch: StandIn) -> None:
        self.switch = switch
        #: While this is off, streams end and calls fail.
        self.is_up = True
        #: While this is off, a client that subscribes is taken on, but not yet answered.
        self.answers = True
        self.clients: set[int] = set()
        #: For each request, how many entries it had of each operation and table.
        self.requests: list[Counter[tuple[str, str]]] = []
        self._owner: int | None = None
        self._lock = threading.Lock()
        unary, handlers = grpc.unary_unary_rpc_method_handler, {}
        for name, kind, method, request in (
            ("Write", unary, self._write, "WriteRequest"),
            ("Read", grpc.unary_stream_rpc_method_handler, self._read, "ReadRequest"),
            ("StreamChannel", grpc.stream_stream_rpc_method_handler, self._stream, "StreamMessageRequest"),
            ("GetForwardingPipelineConfig", unary, self._describe, "GetForwardingPipelineConfigRequest"),
            ("SetForwardingPipelineConfig", unary, self._bind, "SetForwardingPipelineConfigRequest"),
        ):
            handlers[name] = kind(method, getattr(proto, request).FromString)
        self._server = grpc.server(
            ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(SERVICE, handlers)]
        )
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def stop(self) -> None:
        self.is_up = False
        self._server.stop(None).wait()

    def _stream(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[bytes]:
        self._check_up(context)
        request, ended = next(requests), threading.Event()
        client = request.client_id
        if client in self.clients:
            context.abort(_CODE.INVALID_ARGUMENT, "another client has this id")

        def leave() -> None:
            self._owner = None if self._owner == client else self._owner
            self.clients.discard(client)
            ended.set()

        self.clients.add(client)
        if not context.add_callback(leave):
            leave()
        while not self.answers and self.is_up and not ended.wait(_POLL_S):
            pass
        yield proto.StreamMessageResponse(subscribe={"status": {}}).SerializeToString()
        learns = request.subscribe.notifications.enable_learn_notifications
        while self.is_up and not ended.wait(_POLL_S):
            while learns and self._owner == client and self.switch.digests:
                yield self._digest_list()

    def _digest_list(self) -> bytes:
        waiting = self.switch.digests
        kind = waiting[0][0]
        response = proto.StreamMessageResponse(digest={"digest_id": kind.id})
        while waiting and waiting[0][0] is kind:
            write_data(response.digest.data.add(), kind.fields, waiting.popleft()[1])
        return bytes(response.SerializeToString())

    def _describe(self, request: Any, context: grpc.ServicerContext) -> bytes:
        self._check_up(context)
        response = proto.GetForwardingPipelineConfigResponse(
            config=[{"p4_name": _PROGRAM, "bfruntime_info": self.switch.program_json}],
            non_p4_config={"bfruntime_info": self.switch.fixed_json},
        )
        return bytes(response.SerializeToString())

    def _bind(self, request: Any, context: grpc.ServicerContext) -> bytes:
        self._check_up(context)
        if request.client_id not in self.clients:
            context.abort(_CODE.UNAVAILABLE, "unknown client")
        if [each.p4_name for each in request.config] != [_PROGRAM]:
            context.abort(_CODE.NOT_FOUND, "no such program")
        if self._owner is not None:
            context.abort(_CODE.ALREADY_EXISTS, f"client {self._owner} has the program")
        self._owner = request.client_id
        return b""

    def _write(self, request: Any, context: grpc.ServicerContext) -> bytes:
        def serve(update: Any) -> tuple[str, Table]:
            if update.entity.HasField("table_operation"):
                operation = update.entity.table_operation
                table = self.switch.schema.tables.by_id[operation.table_id]
                self.switch.execute(table, operation.table_operations_type)
                return "sync", table
            entry = update.entity.table_entry
            table, pipe, key = self._address(request, entry)
            action = table.actions.by_id[entry.data.action_id] if entry.data.action_id else None
            fields = action.fields if action else table.data
            for each in entry.data.fields:
                _check_size(fields.by_id[each.field_id], each.stream if each.HasField("stream") else None)
            self.switch.write(update.type, table, pipe, key, action, read_data(entry.data, fields))
            return Change(update.type).name.lower(), table

        self._fail_with(self._serve(request, request.updates, serve, context), context)
        return b""

    def _read(self, request: Any, context: grpc.ServicerContext) -> Iterator[bytes]:
        response = proto.ReadResponse()

        def answer(asked: Any, table: Table, key: Fields, action: Group | None, data: Fields) -> None:
            entry = response.entities.add().table_entry
            entry.table_id = table.id
            if asked.HasField("entry_tgt"):
                entry.entry_tgt.CopyFrom(asked.entry_tgt)
            if asked.HasField("key"):
                entry.table_flags.SetInParent()
            write_key(entry.key, table.key, key)
            if action:
                entry.data.action_id = action.id
            _write_each_pipe(entry.data, action.fields if action else table.data, data, table)

        def serve(entity: Any) -> tuple[str, Table]:
            asked = entity.table_entry
            table, pipe, key = self._address(request, asked)
            if key:
                answer(
                    asked, table, key, *self.switch.read(table, pipe, key, from_hw=asked.table_flags.from_hw)
                )
                return "read", table
            for each, held in self.switch.read_all(table):
                answer(asked, table, each, *held)
            if table.kind == "MatchAction_Direct":
                response.entities.add(table_entry={"table_id": table.id, "is_default_entry": True})
            return "read", table

        failures = self._serve(request, request.entities, serve, context)
        yield response.SerializeToString()
        self._fail_with(failures, context)

    def _serve(
        self,
        request: Any,
        items: Iterable[Any],
        serve: Callable[[Any], tuple[str, Table]],
        context: grpc.ServicerContext,
    ) -> dict[int, str]:
        """It goes on after an item that fails, and gives the causes by position."""
        self._check_up(context)
        if request.client_id != self._owner:
            context.abort(_CODE.NOT_FOUND, "this client is bound to no program")
        failures = {}
        served: Counter[tuple[str, str]] = Counter()
        with self._lock:
            for position, item in enumerate(items):
                try:
                    operation, table = serve(item)
                    served[operation, table.short_name] += 1
                except (Rejected, KeyError) as error:
                    failures[position] = str(error)
            self.requests.append(served)
        return failures

    def _address(self, request: Any, entry: Any) -> tuple[Table, int, Fields]:
        table = self.switch.schema.tables.by_id[entry.table_id]
        target = entry.entry_tgt if entry.HasField("entry_tgt") else request.target
        for each in entry.key.fields:
            value = each.ternary.value if each.HasField("ternary") else each.exact.value
            _check_size(table.key.by_id[each.field_id], value)
        return table, target.pipe_id, read_key(entry.key, table.key)

    def _check_up(self, context: grpc.ServicerContext) -> None:
        if not self.is_up:
            context.abort(_CODE.UNAVAILABLE, "the switch is down")

    @staticmethod
    def _fail_with(failures: dict[int, str], context: grpc.ServicerContext) -> None:
        if not failures:
            return
        status = proto.Status(code=_CODE.UNKNOWN.value[0], message="some entries failed")
        for position in range(max(failures) + 1):
            error = proto.Error()
            if position in failures:
                error = proto.Error(
                    canonical_code=_CODE.INVALID_ARGUMENT.value[0], message=failures[position]
                )
            status.details.add(
                type_url="type.googleapis.com/bfrt_proto.Error", value=error.SerializeToString()
            )
        context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
        context.abort(_CODE.UNKNOWN, status.message)


def _write_each_pipe(message: Any, fields: Names[Field], data: Fields, table: Table) -> None:
    if table.kind != "Register":
        write_data(message, fields, data)
        return
    for name, copies in data.items():
        for value in copies:
            write_data(message, fields, {name: value})


def _check_size(field: Field, value: bytes | None) -> None:
    if value is not None and field.kind == "number" and len(value) != field.size_bytes:
        raise Rejected(f"{field.name} takes {field.size_bytes} bytes")
