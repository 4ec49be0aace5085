"""One connection to a P4Runtime server: its stream, and the right to write."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import grpc
from finsy.proto import U128, p4r, p4r_grpc, rpc_code

from p4qos._errors import RunError
from p4qos._targets.driver import ConnectionLost, NotPrimary
from p4qos._targets.p4runtime.endpoint import Endpoint

TIMEOUT_S = 10.0
_MOST_WAITING = 16

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.enable_http_proxy", 0),  # $http_proxy is for the web; a switch is reached directly
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel inherits the back-off of the last
    ("grpc.enable_retries", 0),
    ("grpc.http2.bdp_probe", 0),
    ("grpc.max_metadata_size", 1 << 20),  # a failed batch has a status for each update
    ("grpc.max_receive_message_length", 1 << 28),
]


class Channel:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.election_id = 0
        tls = endpoint.tls
        if tls is None:
            self._channel = grpc.aio.insecure_channel(endpoint.address, _OPTIONS)
        else:
            named = [("grpc.ssl_target_name_override", tls.server_name)] if tls.server_name else []
            credentials = grpc.ssl_channel_credentials(tls.authority, tls.key, tls.certificate)
            self._channel = grpc.aio.secure_channel(endpoint.address, credentials, _OPTIONS + named)
        self.stub = p4r_grpc.P4RuntimeStub(self._channel)
        #: Takes a WriteRequest that is already encoded.
        self.write = self._channel.unary_unary("/p4.v1.P4Runtime/Write")
        self._stream: grpc.aio.StreamStreamCall | None = None
        self._sending = asyncio.Lock()  # gRPC allows one write at a time
        self.highest_id = 0
        self._verdict: int = rpc_code.UNKNOWN

    async def close(self) -> None:
        if self._stream is not None:
            self._stream.cancel()
        await self._channel.close()

    async def join(self) -> bool:
        """Opens the stream without displacing anyone, and says whether the switch is free."""
        # BMv2 counts a missing election id as 0 and refuses one that is in use, so each waiter needs its own.
        for election_id in range(_MOST_WAITING):
            self.election_id = election_id
            self._stream = self.stub.StreamChannel()
            with suppress(_ElectionIdInUse):
                async with self._answered():
                    with suppress(ConnectionLost):  # reading gives the stream's own status, which says more
                        await self._announce()
                    await self._hear_verdict()
                return self._verdict != rpc_code.ALREADY_EXISTS
        raise NotPrimary(self.endpoint.address)

    async def vacancy(self) -> None:
        """Returns when no other controller is primary."""
        while self._verdict == rpc_code.ALREADY_EXISTS:
            await self._hear_verdict()

    async def bid(self) -> None:
        """Asks, once, to be primary. Of two that ask at the same moment, chance decides."""
        if self.election_id < _MOST_WAITING:
            # BMv2 does not tell the others when a primary raises its id, so the clock puts later bids higher.
            epoch = max((self.highest_id >> 32) + 1, time.time_ns() // 1_000_000)
            self.election_id = epoch << 32 | secrets.randbits(32)
            await self._announce()

    async def claim(self) -> None:
        """Becomes the primary controller."""
        async with self._answered():
            await self.bid()
            while self.highest_id < self.election_id:
                await self._hear_verdict()
        if self._verdict != rpc_code.OK:
            raise NotPrimary(self.endpoint.address)

    async def send(self, request: p4r.StreamMessageRequest) -> None:
        assert self._stream is not None
        async with self._sending:
            with self.explained():
                try:
                    await self._stream.write(request)
                except asyncio.InvalidStateError:
                    raise ConnectionLost(f"the switch at {self.endpoint.address} hung up") from None

    async def receive(self) -> p4r.StreamMessageResponse:
        assert self._stream is not None
        with self.explained():
            response: p4r.StreamMessageResponse = await self._stream.read()
        if response is grpc.aio.EOF:
            raise ConnectionLost(f"the switch at {self.endpoint.address} hung up")
        return response

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns gRPC's failures into errors that say what to do."""
        try:
            yield
        except grpc.aio.AioRpcError as error:
            raise self._explain(error) from None

    @asynccontextmanager
    async def _answered(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                yield
        except TimeoutError:
            raise ConnectionLost(f"the switch at {self.endpoint.address} does not answer") from None

    async def _announce(self) -> None:
        update = p4r.MasterArbitrationUpdate(device_id=self.endpoint.device_id)
        if self.election_id:
            update.election_id.CopyFrom(U128.encode(self.election_id))
        await self.send(p4r.StreamMessageRequest(arbitration=update))

    async def _hear_verdict(self) -> None:
        while not (response := await self.receive()).HasField("arbitration"):
            pass
        self.highest_id = U128.decode(response.arbitration.election_id)
        self._verdict = response.arbitration.status.code

    def _explain(self, error: grpc.aio.AioRpcError) -> RunError:
        address, code, details = self.endpoint.address, error.code(), error.details() or ""
        status = grpc.StatusCode
        if code == status.PERMISSION_DENIED:
            return NotPrimary(address, displaced=True)
        if code == status.INVALID_ARGUMENT and "election" in details.lower():
            return _ElectionIdInUse(address)
        if code in (status.UNAVAILABLE, status.DEADLINE_EXCEEDED, status.CANCELLED, status.INTERNAL):
            return ConnectionLost(
                f"no connection to the switch at {address}: {details.rpartition('last error: ')[2]}",
                fix="check the address, that the switch is running, and that "
                + ("it and --tls-ca, --tls-cert agree" if self.endpoint.tls else "it does not need TLS"),
            )
        return RunError(
            f"the switch at {address} answered {code.name}: {details}",
            fix=f"check that it is a v1model switch with the device id {self.endpoint.device_id}",
        )


class _ElectionIdInUse(NotPrimary):
    pass
