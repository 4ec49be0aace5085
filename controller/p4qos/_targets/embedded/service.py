"""The six calls of P4Runtime. Everything here runs on the event loop's thread."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

import grpc
from finsy.proto import U128, p4r
from grpc import StatusCode
from grpc.aio import ServicerContext

from p4qos._softswitch import Forwarder, Switch
from p4qos._targets.embedded.controllers import Controllers, Stream
from p4qos._targets.embedded.pipeline import Pipeline
from p4qos._targets.embedded.refusal import Refusal, batch_refusal, invalid, unimplemented

API_VERSION = "1.3.0"
_ENTITIES_PER_RESPONSE = 1000  # keeps a response well under gRPC's default limit of 4 MB

_Set = p4r.SetForwardingPipelineConfigRequest
_Get = p4r.GetForwardingPipelineConfigRequest


@contextlib.asynccontextmanager
async def _refusing(context: ServicerContext) -> AsyncIterator[None]:
    try:
        yield
    except Refusal as refusal:
        await context.abort(refusal.code, str(refusal), refusal.details)


class Service:
    def __init__(
        self, device_id: int, forwarder: Forwarder, initial: Switch | None, *, has_cpu_port: bool
    ) -> None:
        """`initial` runs until a controller sends a pipeline. Without a P4Info, nothing can address it."""
        self.controllers = Controllers(device_id)
        self._device_id = device_id
        self._forwarder = forwarder
        self._has_cpu_port = has_cpu_port
        self._initial = initial
        self._running: Pipeline | None = None
        self._saved: Pipeline | None = None  # by VERIFY_AND_SAVE; reads and writes go to it until COMMIT
        if initial:
            forwarder.load(initial)

    def _check_device(self, device_id: int) -> None:
        if device_id != self._device_id:
            raise Refusal(StatusCode.NOT_FOUND, f"this switch is device {self._device_id}, not {device_id}")

    def _pipeline(self) -> Pipeline:
        pipeline = self._saved or self._running
        if pipeline is None:
            raise Refusal(StatusCode.FAILED_PRECONDITION, "No forwarding pipeline config set for this device")
        return pipeline

    async def Capabilities(
        self, request: p4r.CapabilitiesRequest, context: ServicerContext
    ) -> p4r.CapabilitiesResponse:
        return p4r.CapabilitiesResponse(p4runtime_api_version=API_VERSION)

    async def SetForwardingPipelineConfig(
        self, request: _Set, context: ServicerContext
    ) -> p4r.SetForwardingPipelineConfigResponse:
        async with _refusing(context):
            self._check_device(request.device_id)
            self.controllers.require_primary(request)
            self._set_pipeline(request)
        return p4r.SetForwardingPipelineConfigResponse()

    def _set_pipeline(self, request: _Set) -> None:
        if request.action == _Set.COMMIT:
            if self._saved is None:
                raise Refusal(StatusCode.FAILED_PRECONDITION, "no pipeline config has been saved")
            self._commit(self._saved)
            return
        if not _Set.VERIFY <= request.action <= _Set.RECONCILE_AND_COMMIT:
            raise invalid("the request has no known action")
        pipeline = Pipeline(request.config, self.controllers.send)
        if request.action == _Set.RECONCILE_AND_COMMIT and self._running:
            try:
                pipeline.take_over(self._running)
            except Refusal as refusal:
                raise invalid(f"the switch's state does not fit the new program: {refusal}") from None
        if request.action == _Set.VERIFY_AND_SAVE:
            self._saved = pipeline
        elif request.action != _Set.VERIFY:
            self._commit(pipeline)

    def _commit(self, pipeline: Pipeline) -> None:
        if self._running:
            self._running.digests.close()
        self._forwarder.load(pipeline.switch)
        self._running, self._saved, self._initial = pipeline, None, None

    async def GetForwardingPipelineConfig(
        self, request: _Get, context: ServicerContext
    ) -> p4r.GetForwardingPipelineConfigResponse:
        response = p4r.GetForwardingPipelineConfigResponse()
        async with _refusing(context):
            self._check_device(request.device_id)
            config = self._pipeline().config
            if request.response_type not in _Get.ResponseType.values():
                raise invalid("the request has no known response type")
            if config.HasField("cookie"):
                response.config.cookie.CopyFrom(config.cookie)
            if request.response_type in (_Get.ALL, _Get.P4INFO_AND_COOKIE):
                response.config.p4info.CopyFrom(config.p4info)
            if request.response_type in (_Get.ALL, _Get.DEVICE_CONFIG_AND_COOKIE):
                response.config.p4_device_config = config.p4_device_config
        return response

    async def Write(self, request: p4r.WriteRequest, context: ServicerContext) -> p4r.WriteResponse:
        async with _refusing(context):
            self._check_device(request.device_id)
            self.controllers.require_primary(request)
            pipeline = self._pipeline()
            if request.atomicity != p4r.WriteRequest.CONTINUE_ON_ERROR:
                raise unimplemented("atomic batches")
            outcomes: list[Refusal | None] = []
            for update in request.updates:
                try:
                    pipeline.write(update.type, update.entity)
                    outcomes.append(None)
                except Refusal as refusal:
                    outcomes.append(refusal)
            if any(outcomes):
                raise batch_refusal(outcomes)
        return p4r.WriteResponse()

    async def Read(self, request: p4r.ReadRequest, context: ServicerContext) -> None:
        async with _refusing(context):
            self._check_device(request.device_id)
            pipeline = self._pipeline()
            found = [entity for wanted in request.entities for entity in pipeline.read(wanted)]
            for first in range(0, len(found) or 1, _ENTITIES_PER_RESPONSE):
                await context.write(p4r.ReadResponse(entities=found[first : first + _ENTITIES_PER_RESPONSE]))

    async def StreamChannel(self, requests: object, context: ServicerContext) -> None:
        # Reading and writing are apart, so that a controller which stops reading holds up nothing else.
        stream = Stream()
        reader = asyncio.create_task(self._read_stream(stream, context))
        try:
            while (message := await stream.get()) is not None:
                await context.write(message)
            async with _refusing(context):
                await reader
        finally:
            reader.cancel()
            self.controllers.leave(stream)

    async def _read_stream(self, stream: Stream, context: ServicerContext) -> None:
        try:
            while (request := await context.read()) is not grpc.aio.EOF:
                if request.HasField("arbitration"):
                    self._check_device(request.arbitration.device_id)
                    self.controllers.arbitrate(stream, U128.decode(request.arbitration.election_id))
                elif stream is self.controllers.primary and self._running:
                    self._on_primary_message(self._running, request)
        finally:
            self.controllers.leave(stream)
            stream.put_nowait(None)

    def _on_primary_message(self, pipeline: Pipeline, request: p4r.StreamMessageRequest) -> None:
        if request.HasField("digest_ack"):
            pipeline.digests.acknowledge(request.digest_ack)
        elif request.HasField("packet"):
            try:
                if not self._has_cpu_port:
                    raise Refusal(StatusCode.FAILED_PRECONDITION, "the switch was started without --cpu-port")
                self._forwarder.packet_out(pipeline.packet_out.pack(request.packet))
            except Refusal as refusal:
                error = p4r.StreamError(canonical_code=refusal.code.value[0], message=str(refusal))
                error.packet_out.packet_out.CopyFrom(request.packet)
                self.controllers.send(p4r.StreamMessageResponse(error=error))
            self._relay()

    def on_forwarder_event(self) -> None:
        self._forwarder.clear_event()
        self._relay()

    def _relay(self) -> None:
        frames = self._forwarder.take_packet_ins()
        if pipeline := self._running:
            for frame in frames:
                self.controllers.send(p4r.StreamMessageResponse(packet=pipeline.packet_in.unpack(frame)))
            for name, values in pipeline.switch.take_digests():
                pipeline.digests.offer(name, values)
        elif self._initial:
            self._initial.take_digests()
