"""Probes and the reports that answer them, laid out as in p4src/v1model/headers.p4."""

from __future__ import annotations

import struct
from typing import NamedTuple

from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.wire import DELAY_BIN_EDGES_S, ETHERTYPE_PROBE, SLOTS_PER_ROW

SNAPSHOT, HISTOGRAM, _WRITE_OFF, _WRITE, PIPE = 1, 2, 3, 4, 5

#: The registers that a probe can write, in the order of WriteRegister in probe.p4.
WRITABLE = (
    *("arrivals", "departures", "departed", "delay_sum_us", "delay_histogram"),
    *("flow_packets", "flow_echo", "flow_armed", "drop_account"),
)
#: Not a register: declares a slot's packets lost, up to the sequence that is written.
WRITE_OFF = "write_off"

#: The 64-bit columns of one class's report. All but the times are tallies: bytes << 32 | packets.
CLASS_COLUMNS = (
    "admitted",
    "weight_drops",
    "cap_drops",
    "overflow_drops",
    "policed_drops",
    "sent",  # without the marked ones
    "marked",
    "deadline_drops",
    "departed",
    "delay_sum_us",
    "flow_time_us",
    "tcp_packets",  # only of a guarded class with a delay or loss bound
    "surcharges",  # no tally: the framing of the offered frames << 32, plus that of the sent ones
    "backlog",
    "delay_max_us",
)

#: The fields of a SwitchReport that count frames dropped before classification.
REFUSALS = ("forged_stamps", "forged_probes", "malformed", "unstamped")

_PROBE = struct.Struct("!BBHQHxx")
_SWITCH = struct.Struct("!8Q")
_CLASS = struct.Struct(f"!{len(CLASS_COLUMNS)}Q")
_BINS = struct.Struct(f"!{len(DELAY_BIN_EDGES_S) + 1}I")
_PIPE = struct.Struct(f"!{1 + SLOTS_PER_ROW}I")


class SwitchReport(NamedTuple):
    time_us: int
    forged_stamps: int = 0
    forged_probes: int = 0
    malformed: int = 0
    unstamped: int = 0
    neighbour_frames: int = 0  # a tally, for the row
    port_backlog: int = 0  # a tally, for the row
    virtual_backlog: int = 0  # in bytes, for the row in pipe 0


class PortReport(NamedTuple):
    row: int
    serial: int
    switch: SwitchReport
    classes: bytes  # CLASS_COLUMNS for each slot, big-endian

    def slot(self, index: int) -> dict[str, int]:
        return dict(zip(CLASS_COLUMNS, _CLASS.unpack_from(self.classes, index * _CLASS.size), strict=True))


class Histogram(NamedTuple):
    slot: int
    packets: tuple[int, ...]  # by bin, modulo 2^32


class PipeReport(NamedTuple):
    row: int
    serial: int
    pipe: int
    virtual_backlog: int
    offered_bytes: list[int]  # by slot, modulo 2^32


def snapshot_probe(row: int, slots: int, serial: int) -> bytes:
    """The switch puts the classes' reports in the place of the padding."""
    return _PROBE.pack(SNAPSHOT, slots, row, serial, ETHERTYPE_PROBE) + bytes(slots * _CLASS.size)


def histogram_probe(slot: int) -> bytes:
    return _PROBE.pack(HISTOGRAM, 0, slot, 0, ETHERTYPE_PROBE)


def pipe_probe(row: int, pipe: int, serial: int) -> bytes:
    return _PROBE.pack(PIPE, pipe, row, serial, ETHERTYPE_PROBE)


def register_write(write: RegisterWrite) -> bytes:
    if write.register == WRITE_OFF:
        return _PROBE.pack(_WRITE_OFF, 0, write.index, write.value, ETHERTYPE_PROBE)
    return _PROBE.pack(_WRITE, WRITABLE.index(write.register), write.index, write.value, ETHERTYPE_PROBE)


def read_report(payload: bytes) -> PortReport | Histogram | PipeReport | None:
    """None for anything that is not a whole report."""
    if len(payload) < _PROBE.size:
        return None
    operation, slots, index, serial, ether_type = _PROBE.unpack_from(payload)
    if ether_type != ETHERTYPE_PROBE:
        return None
    start = _PROBE.size + _SWITCH.size
    end = start + slots * _CLASS.size
    if operation == SNAPSHOT and len(payload) >= end:
        switch = SwitchReport._make(_SWITCH.unpack_from(payload, _PROBE.size))
        return PortReport(index, serial, switch, payload[start:end])
    if operation == HISTOGRAM and len(payload) >= _PROBE.size + _BINS.size:
        return Histogram(index, _BINS.unpack_from(payload, _PROBE.size))
    if operation == PIPE and len(payload) >= _PROBE.size + _PIPE.size:
        level, *offered = _PIPE.unpack_from(payload, _PROBE.size)
        return PipeReport(index, serial, slots, level, offered)
    return None
