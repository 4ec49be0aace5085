"""BMv2 and the embedded switch, which are the same to a P4Runtime client."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from harness.base import TIMEOUT_S
from harness.ports import LAYOUT
from p4qos._control.commands import Commands
from p4qos._pipeline.flows import FlowEvent, NewFlow, read_digest
from p4qos._pipeline.probes import snapshot_probe
from p4qos._pipeline.program import load_program
from p4qos._targets.p4runtime.blocking import BlockingClient
from p4qos._targets.p4runtime.endpoint import Endpoint


class SoftwareTarget:
    """Takes the test parameters `address` and, for a program of your own, `program`."""

    layout = LAYOUT
    has_loop = True
    is_tofino = False
    lacks: Mapping[str, str] = {}

    def __init__(self, params: Mapping[str, str]) -> None:
        self._stack = ExitStack()
        client = BlockingClient(Endpoint(params["address"]), load_program(params.get("program")))
        self._client = self._stack.enter_context(client)

    def reset(self, setup: Commands) -> None:
        self._client.load_pipeline(force=True)
        while self._client.receive(0) or self._client.receive_digest(0):
            pass
        self._client.enable_digests()
        self._client.apply(setup)

    def apply(self, commands: Commands) -> None:
        self._client.apply(commands)
        if commands.registers:  # they go as packet-outs, so the answer to a later one shows that they are in
            self.exchange(snapshot_probe(0, 0, 0), TIMEOUT_S)

    def exchange(self, probe: bytes, timeout_s: float) -> bytes | None:
        self._client.send(probe)
        return self._client.receive(timeout_s)

    def receive_digest(self, timeout_s: float) -> tuple[str, Sequence[int]] | None:
        return self._client.receive_digest(timeout_s)

    def receive_flow(self, timeout_s: float) -> NewFlow | FlowEvent | None:
        digest = self.receive_digest(timeout_s)
        return digest and read_digest(*digest)

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        return self._client.read_counter(name, index)

    def close(self) -> None:
        self._stack.close()
