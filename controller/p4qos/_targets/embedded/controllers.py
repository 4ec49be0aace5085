"""The open streams, and which of them is the primary's.

The rule is BMv2's: the highest election id among the open streams is primary, so a standby is promoted
as soon as the primary's stream closes.
"""

from __future__ import annotations

import asyncio
from collections import Counter

from finsy.proto import U128, p4r, rpc_code, rpc_status
from grpc import StatusCode

from p4qos._targets.embedded.refusal import Refusal, invalid

MAX_CONTROLLERS = 16
MAX_UNSENT = 1024


class Stream(asyncio.Queue[p4r.StreamMessageResponse | None]):
    """What waits to be written to one controller, up to a None. One that stops reading loses the newest."""

    def offer(self, message: p4r.StreamMessageResponse) -> bool:
        if self.qsize() >= MAX_UNSENT and not message.HasField("arbitration"):
            return False
        # The second half is for arbitration, which must reach a controller when it reads again.
        if self.qsize() >= 2 * MAX_UNSENT:
            self.get_nowait()
        self.put_nowait(message)
        return True


class Controllers:
    def __init__(self, device_id: int) -> None:
        self._device_id = device_id
        self._election_ids: dict[Stream, int] = {}
        self.primary: Stream | None = None
        #: Messages that no primary could take, by kind.
        self.dropped: Counter[str] = Counter()

    def arbitrate(self, stream: Stream, election_id: int) -> None:
        others = [taken for other, taken in self._election_ids.items() if other is not stream]
        if election_id in others:
            raise invalid(f"another controller has election id {election_id}")
        if len(others) >= MAX_CONTROLLERS:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"{MAX_CONTROLLERS} controllers are connected")
        self._election_ids[stream] = election_id
        if not self._elect():
            self._notify(stream)

    def leave(self, stream: Stream) -> None:
        self._election_ids.pop(stream, None)
        self._elect()

    def _elect(self) -> bool:
        """Tells everyone if the primary has changed, and returns whether it has."""
        previous = self.primary
        self.primary = max(self._election_ids, key=self._election_ids.__getitem__, default=None)
        if self.primary is previous:
            return False
        for stream in self._election_ids:
            self._notify(stream)
        return True

    def _notify(self, stream: Stream) -> None:
        if stream is self.primary:
            status = rpc_status.Status(code=rpc_code.OK, message="this controller is the primary")
        else:
            status = rpc_status.Status(
                code=rpc_code.ALREADY_EXISTS, message="another controller is the primary"
            )
        highest = U128.encode(max(self._election_ids.values()))
        update = p4r.MasterArbitrationUpdate(device_id=self._device_id, election_id=highest, status=status)
        stream.offer(p4r.StreamMessageResponse(arbitration=update))

    def require_primary(self, request: p4r.WriteRequest | p4r.SetForwardingPipelineConfigRequest) -> None:
        """While no stream is open, a client without an election id may write, as on BMv2."""
        if self.primary is None:
            allowed = not request.HasField("election_id")
        else:
            allowed = U128.decode(request.election_id) == self._election_ids[self.primary]
        if not allowed:
            raise Refusal(StatusCode.PERMISSION_DENIED, "only the primary controller may write")

    def send(self, message: p4r.StreamMessageResponse) -> None:
        if self.primary is None or not self.primary.offer(message):
            self.dropped[message.WhichOneof("update") or ""] += 1
