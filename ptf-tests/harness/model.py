"""A compiled tofino.bin on the chip's software model, through the same driver as a real Tofino."""

from __future__ import annotations

import json
import socket
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import ptf
from ptf.dataplane import DataPlane

from harness.model_chip import BUILT
from harness.model_switch import ModelSwitch
from harness.ports import IN_ANOTHER_PIPE
from harness.tofino import TofinoTarget
from p4qos._control.commands import Commands
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.wire import TICK_SHIFTS
from p4qos._policy.model import Link
from p4qos._targets.tofino.program import PROFILE_OF_TABLE
from p4qos._targets.tofino.stand_in import Server

_DEV_PORTS = {1: 8, 2: 16, 3: 24, 4: 32, IN_ANOTHER_PIPE: 136}
_SHORTEST_FRAME_BYTES, _LONGEST_FRAME_BYTES = 60, 10_000


class ModelTarget(TofinoTarget):
    """Takes the test parameter `program`: a folder that p4src/compile_tofino.py wrote for Tofino 1.

    Without it, each case runs on the profile that its policy needs, as `make tofino` left it.
    """

    def __init__(self, params: Mapping[str, str]) -> None:
        self._own = Path(params["program"]) if params.get("program") else None
        self._switches: dict[Path, ModelSwitch] = {}
        switch = self._switch = self._loaded(self._own or BUILT / "p4qos")
        bridge = switch.schema.has("forward")
        self._dev_ports = _DEV_PORTS if bridge else {port: port for port in _DEV_PORTS}
        ports = {
            port: {"dev_port": dev_port, "speed": "10Gbit", "managed": port in (3, 4)}
            for port, dev_port in self._dev_ports.items()
            if port != IN_ANOTHER_PIPE
        }
        self._server = Server(switch)
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as site:
            json.dump({"address": self._server.address, "bridge": bridge, "ports": ports}, site)
            site.flush()
            super().__init__({"site": site.name})
        self._queue: int | None = None
        self._cables = {dev_port: _Cable(port, self._send) for port, dev_port in self._dev_ports.items()}
        ports_of_ptf = {
            "portclass": lambda _name, _device, port, _config: self._cables[self._dev_ports[port]]
        }
        dataplane = ptf.dataplane_instance = DataPlane(ptf.config | {"dataplane": ports_of_ptf})
        for port in self._dev_ports:
            dataplane.port_add(f"model{port}", 0, port)

    def reset(self, setup: Commands) -> None:
        tables = (each.table for each in setup.writes if isinstance(each, TableEntry))
        profile = next((PROFILE_OF_TABLE[table] for table in tables if table in PROFILE_OF_TABLE), "p4qos")
        self._switch = self._server.switch = self._loaded(self._own or BUILT / profile)
        super().reset(setup)

    def last_queue(self) -> int:
        assert self._queue is not None, "the program chose no queue"
        return self._queue

    def idle(self, seconds: float) -> None:
        self._switch.model.idle_s += seconds

    def disconnect(self) -> None:
        self._session.connection.close()

    def close(self) -> None:
        super().close()
        self._server.stop()
        for switch in self._switches.values():
            switch.model.close()

    def _loaded(self, folder: Path) -> ModelSwitch:
        if folder not in self._switches:
            self._switches[folder] = ModelSwitch(
                folder, dict.fromkeys({*_DEV_PORTS, *_DEV_PORTS.values()}, 10)
            )
        return self._switches[folder]

    def _tick_shift(self, link: Link) -> int:
        """No tick passes in 16,000 frames."""
        return max(TICK_SHIFTS)

    def _send(self, port: int, frame: bytes) -> None:
        """A short frame is padded on the way, as by a network card."""
        padding = bytes(max(_SHORTEST_FRAME_BYTES - len(frame), 0))
        passage = self._switch.send(self._dev_ports[port], frame + padding)
        self._queue = passage.queue
        for dev_port, left in passage.frames:
            self._cables[dev_port].far_end.send(left.removesuffix(padding))


class _Cable:
    """A port of PTF's data plane, and its source of packets."""

    def __init__(self, port: int, send: Callable[[int, bytes], None]) -> None:
        self._near_end, self.far_end = socket.socketpair(type=socket.SOCK_DGRAM)
        self._port, self._send = port, send

    def send(self, frame: bytes) -> int:
        self._send(self._port, frame)
        return len(frame)

    def get_packet_source(self) -> _Cable:
        return self

    def fileno(self) -> int:
        return self._near_end.fileno()

    def recv(self) -> tuple[int, int, bytes, float]:
        return 0, self._port, self._near_end.recv(_LONGEST_FRAME_BYTES), time.time()
