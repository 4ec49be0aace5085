"""A Tofino, or its software model, through the driver that `p4qos control --target tofino` uses."""

from __future__ import annotations

import math
import struct
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import SkipTest

from p4qos._control.commands import Commands
from p4qos._control.meters import open_meters
from p4qos._control.virtual_queue import tick_shift
from p4qos._errors import InputError
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity, TableEntry
from p4qos._pipeline.probes import CLASS_COLUMNS, HISTOGRAM, SNAPSHOT, SwitchReport
from p4qos._pipeline.wire import SLOTS_PER_ROW, STATION_DIGEST
from p4qos._policy.model import FULL_FRAME_BYTES, Link
from p4qos._targets.tofino.driver import Session
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import load_site

_BUFFER_BYTES = 100 * FULL_FRAME_BYTES
_STATE = (
    *("admitted", "dropped", "departures", "delay_histogram", "malformed", "filtered"),
    *("delays", "delay_max_us", "drop_account", "loss_credit", "deadline_credit", "virtual_backlog"),
)
_PROBE_BYTES = 16
_COUNTED_IN_PACKETS = ("gate", "limit")


class TofinoTarget:
    """Takes the test parameter `site`: a site file with ports 1 to 4, of which 3 and 4 are managed."""

    has_loop = False
    lacks: Mapping[str, str] = {
        "forgeries": "the stamp never leaves the chip, and there are no probes",
        "framing": "the chip charges Ethernet's framing, and no other",
        "sixteen_classes": "a port has eight classes",
        "guard": "ingress cannot see the real backlog",
        "neighbours": "ARP and neighbour discovery have no queue of their own",
        "ipv6_extensions.PortsBehindExtensions": "the parser passes only extension headers of 8 bytes",
        **dict.fromkeys(
            ("link_fields", "mpls_and_pppoe", "tunnels"), "the parser does not read these fields"
        ),
        "malformed_frames": "a MAC pads or drops short frames, and long extension headers are not read",
        "ecn_bits.OnlyCapablePacketsBecomeCe": "single packets never find the virtual queue over a gate",
    }

    def __init__(self, params: Mapping[str, str]) -> None:
        self._site = load_site(Path(params["site"]))
        self.layout = self._site.layout
        if self.layout.ports != (1, 2, 3, 4) or [managed.port for managed in self.layout.managed] != [3, 4]:
            fix = "list ports 1 to 4 in order, each with its `dev_port`, and manage 3 and 4"
            raise InputError("these are not the ports that the cases use", fix=fix, file=params["site"])
        self._links = {
            port: Link(self._site.ports[port].speed_bps, _BUFFER_BYTES, "bytes") for port in (3, 4)
        }
        self._session = Session(self._site)
        self._stations: deque[tuple[int, int]] = deque()

    def reset(self, setup: Commands) -> None:
        """A new session, since a session remembers the counters that it has read."""
        self.close()
        self._session = Session(self._site)
        for name in _STATE:
            self._session.connection.clear(name)
        standing: list[Entity] = []
        for row, link in enumerate(self._links.values()):
            shift = tick_shift(link.rate_bps, link.buffer, FULL_FRAME_BYTES)
            standing.append(tables.pace(row, -1, shift, math.ceil(link.rate_bps / 8e6 * 2**shift)))
            standing += [meter for slot in range(SLOTS_PER_ROW) for meter in open_meters(row, slot)]
        writes = [*standing, *map(_in_bytes, setup.writes)]
        self._session.switch.install(self._links, replace(setup, writes=writes))
        self._stations.clear()

    def apply(self, commands: Commands) -> None:
        if commands.registers:
            raise SkipTest("these registers are the v1model program's")
        self._session.apply(replace(commands, writes=list(map(_in_bytes, commands.writes))))

    def exchange(self, probe: bytes, timeout_s: float) -> bytes | None:
        """The chip takes no probes, so this answers the cases as the v1model program would."""
        operation, slots, index = struct.unpack_from("!BBH", probe)
        if operation == HISTOGRAM:
            (histogram,) = self._session.snapshots.histograms([index])
            return probe[:_PROBE_BYTES] + struct.pack(f"!{len(histogram.packets)}I", *histogram.packets)
        if operation != SNAPSHOT:
            return None
        snapshot = self._session.snapshots.take({index: max(slots, 1)})
        classes = snapshot.classes[0, :slots]
        switch = SwitchReport(
            snapshot.time_us,
            malformed=self.read_counter("malformed", 0)[0],
            port_backlog=int(classes[:, CLASS_COLUMNS.index("backlog")].sum()),
            virtual_backlog=snapshot.virtual_backlog[0],
        )
        return probe[:_PROBE_BYTES] + struct.pack("!8Q", *switch) + classes.astype(">u8").tobytes()

    def receive_digest(self, timeout_s: float) -> tuple[str, Sequence[int]] | None:
        if not self._stations:
            self._stations += self._session.digests(timeout_s).stations
        return (STATION_DIGEST, self._stations.popleft()) if self._stations else None

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        if name not in _STATE:
            raise SkipTest(f"the TNA program has no counter {name}")
        data = self._session.connection.read([Entry(name, {"$COUNTER_INDEX": index})])[0].data
        return data["$COUNTER_SPEC_PKTS"], data.get("$COUNTER_SPEC_BYTES", 0)

    def close(self) -> None:
        self._session.connection.close()


def _in_bytes(entity: Entity) -> Entity:
    """The cases give buffers in packets, and the virtual queue counts bytes."""
    if not isinstance(entity, TableEntry) or entity.table != "profile":
        return entity
    params = dict(entity.params)
    if not params["limit"]:
        raise SkipTest("the virtual queue admits the first packet of each tick, whatever the limit")
    params |= {name: min(params[name] * FULL_FRAME_BYTES, _BUFFER_BYTES) for name in _COUNTED_IN_PACKETS}
    return replace(entity, params=tuple(params.items()))
