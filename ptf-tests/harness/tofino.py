"""A Tofino, through the driver that `p4qos control --target tofino` uses."""

from __future__ import annotations

import math
import struct
import time
from collections import deque
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from unittest import SkipTest

from p4qos._control.commands import Commands
from p4qos._control.meters import open_meters
from p4qos._control.virtual_queue import tick_shift
from p4qos._errors import InputError
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity, TableEntry
from p4qos._pipeline.flows import FlowEvent, NewFlow
from p4qos._pipeline.probes import CLASS_COLUMNS, HISTOGRAM, PIPE, SNAPSHOT, SwitchReport
from p4qos._pipeline.wire import PIPES, SLOTS_PER_ROW, STATION_DIGEST, slot_of
from p4qos._policy.model import FULL_FRAME_BYTES, Link
from p4qos._targets.tofino.driver import Session
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.program import register_entries
from p4qos._targets.tofino.site import load_site

_BUFFER_BYTES = 100 * FULL_FRAME_BYTES
_PROBE_BYTES = 16
_COUNTED_IN_PACKETS = ("gate", "limit")
_ON_THE_BACKLOG = (
    *("guard", "backlog", "drop_by_overflow", "drop_by_cap.CapHoldsTheClassBacklog"),
    *("drop_by_weight.GateCountsTheWholePort", "drop_by_weight.ClassUnderItsReserveIsSpared"),
    *("loss_allowance.AllowanceOverrulesTheCap", "loss_allowance.FullBufferIsNotOverruled"),
    *("random_drop.UpperThresholdEndsOneQueueOnly", "random_drop.EarlyDropsTakeTheWorstPrecedence"),
    *("abe.GreenLosesBetaSquaredTimesAsMuch", "ecn_bits.OnlyCapablePacketsBecomeCe"),
    "rate_delay.FlowOverItsLimitIsDroppedOnlyUnderCongestion",
)
_IN_THE_LOOP = (
    *(
        "delay_registers",
        "flooding.CopiesQueueLikeAnyPacket",
        "flooding.CopyIsStampedWithTheTimeOfItsArrival",
    ),
    *("flooding.CopyIsClassifiedByItsOwnIngressPort", "learning", "ipv6_chatter", "snapshots"),
    *("queue_selection.StampGoesInFrontOfTheFrame", "flow_marks.MarkGoesOnTheOldestQueuedPacket"),
    "virtual_queue.QueueHoldsNoMoreThanTwiceTheLimit",
)
_EXACT_FILTER = (
    *("filter_stages.ParallelReportsAtTheThreshold", "filter_stages.SerialStagesFillOneAfterAnother"),
    *("filter_stages.UpdateIsConservative", "filter_stages.StagesHaveIndependentHashes"),
)
_BY_THE_CLOCK = ("rate_delay.FlowCountsOnceItCarriesTraffic", "rate_delay.EveryFlowCanCountFromItsFirstByte")


class TofinoTarget:
    """Takes the test parameter `site`: a site file with ports 1 to 4, of which 3 and 4 are managed."""

    has_loop = False
    is_tofino = True
    lacks: Mapping[str, str] = {
        "forgeries": "the stamp never leaves the chip, and there are no probes",
        "ceilings": "the program has no policer",
        "aqm": "the program has no CoDel, PIE or DualPI2",
        "flush": "the program has no flush",
        "framing": "the chip charges Ethernet's framing, and no other",
        "sixteen_classes": "a port has eight classes",
        "neighbours": "ARP and neighbour discovery have no queue of their own",
        "ipv6_extensions.PortsBehindExtensions": "the parser passes only extension headers of 8 bytes",
        **dict.fromkeys(
            ("link_fields", "mpls_and_pppoe", "tunnels"), "the parser does not read these fields"
        ),
        "flow_marks.CutTcpHeaderIsStillForwarded": "the parser refuses a TCP header that is cut short",
        "malformed_frames": "a MAC pads or drops short frames, and long extension headers are not read",
        **dict.fromkeys(_ON_THE_BACKLOG, "ingress cannot see the real backlog; see virtual_queue"),
        **dict.fromkeys(_IN_THE_LOOP, "this target queues packets by itself"),
        **dict.fromkeys(_EXACT_FILTER, "the filter is not refined"),
        **dict.fromkeys(_BY_THE_CLOCK, "the chip's clock cannot be read"),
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
        self._flows: deque[NewFlow | FlowEvent] = deque()

    def reset(self, setup: Commands) -> None:
        """A new session, since a session remembers the counters that it has read."""
        self._session.connection.close()
        self._session = Session(self._site)
        self._session.switch.check_profile(setup)
        for name in self._session.connection.tables("Counter", "Register"):
            self._session.connection.clear(name)
        self._is_virtual = any(getattr(each, "action", "") == "manage_virtually" for each in setup.writes)
        standing: list[Entity] = []
        for row, link in enumerate(self._links.values()):
            shift = self._tick_shift(link)
            drain = math.ceil(link.rate_bps / 8e6 * 2**shift)
            standing += [tables.pace(row, pipe, shift, drain) for pipe in range(PIPES)]
            standing += [meter for slot in range(SLOTS_PER_ROW) for meter in open_meters(row, slot)]
        writes = [*standing, *map(self._in_bytes, setup.writes)]
        self._session.switch.install(self._links, replace(setup, writes=writes))
        self._stations.clear()
        self._flows.clear()

    def apply(self, commands: Commands) -> None:
        if not all(map(register_entries, commands.registers)):
            raise SkipTest("these registers are the v1model program's")
        self._session.apply(replace(commands, writes=list(map(self._in_bytes, commands.writes))))

    def exchange(self, probe: bytes, timeout_s: float) -> bytes | None:
        """The chip takes no probes, so this answers the cases as the v1model program would."""
        operation, slots, index = struct.unpack_from("!BBH", probe)
        if operation == HISTOGRAM:
            (histogram,) = self._session.snapshots.histograms([index])
            return probe[:_PROBE_BYTES] + struct.pack(f"!{len(histogram.packets)}I", *histogram.packets)
        if operation == PIPE:
            offered = (("offered_bytes", slot_of(index, place)) for place in range(SLOTS_PER_ROW))
            cells = [
                Entry(name, {"$REGISTER_INDEX": at}) for name, at in (("virtual_backlog", index), *offered)
            ]
            values = [entry.data["f1"][slots] for entry in self._session.connection.read(cells)]
            return probe[:_PROBE_BYTES] + struct.pack(f"!{len(values)}I", *values)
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
        self._listen(self._stations, timeout_s)
        return (STATION_DIGEST, self._stations.popleft()) if self._stations else None

    def receive_flow(self, timeout_s: float) -> NewFlow | FlowEvent | None:
        self._listen(self._flows, timeout_s)
        return self._flows.popleft() if self._flows else None

    def read_counter(self, name: str, index: int) -> tuple[int, int]:
        if not self._session.connection.has(name):
            raise SkipTest(f"the TNA program has no counter {name}")
        data = self._session.connection.read([Entry(name, {"$COUNTER_INDEX": index})])[0].data
        return data["$COUNTER_SPEC_PKTS"], data.get("$COUNTER_SPEC_BYTES", 0)

    def close(self) -> None:
        self._session.connection.close()

    def _tick_shift(self, link: Link) -> int:
        return tick_shift(link.rate_bps, link.buffer, FULL_FRAME_BYTES)

    def _listen(self, wanted: Sized, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        while not len(wanted) and (left_s := deadline_s - time.monotonic()) > 0:
            stations, flows = self._session.digests(left_s)
            self._stations += stations
            self._flows += flows

    def _in_bytes(self, entity: Entity) -> Entity:
        """Most cases give buffers in packets, and the virtual queue counts bytes."""
        if self._is_virtual or not isinstance(entity, TableEntry) or entity.table != "profile":
            return entity
        params = dict(entity.params)
        if not params["limit"]:
            raise SkipTest("the virtual queue admits the first packet of each tick, whatever the limit")
        params |= {name: min(params[name] * FULL_FRAME_BYTES, _BUFFER_BYTES) for name in _COUNTED_IN_PACKETS}
        return replace(entity, params=tuple(params.items()))
