"""Converts between the metadata of a packet-in or packet-out and the program's `@controller_header`."""

from __future__ import annotations

from finsy.proto import p4i, p4r

from p4qos._targets.embedded.encoding import decode
from p4qos._targets.embedded.refusal import invalid
from p4qos._targets.p4runtime.codec import octets


class ControllerHeader:
    """A program without the header has one of no fields."""

    def __init__(self, p4info: p4i.P4Info, name: str) -> None:
        headers = (header for header in p4info.controller_packet_metadata if header.preamble.name == name)
        self._fields = [field for header in headers for field in header.metadata]
        self._ids = {field.id for field in self._fields}
        self._size = (sum(field.bitwidth for field in self._fields) + 7) // 8

    def pack(self, packet: p4r.PacketOut) -> bytes:
        """A field that is left out is zero."""
        given = {each.metadata_id: each.value for each in packet.metadata}
        if not given.keys() <= self._ids:
            raise invalid(f"the packet-out header has no field with id {min(given.keys() - self._ids)}")
        header, shift = 0, 8 * self._size
        for field in self._fields:
            shift -= field.bitwidth
            header |= decode(given.get(field.id, b"\0"), field.bitwidth, field.name) << shift
        return header.to_bytes(self._size) + packet.payload

    def unpack(self, frame: bytes) -> p4r.PacketIn:
        packet = p4r.PacketIn(payload=frame[self._size :])
        header, shift = int.from_bytes(frame[: self._size].ljust(self._size, b"\0")), 8 * self._size
        for field in self._fields:
            shift -= field.bitwidth
            value = (header >> shift) & ((1 << field.bitwidth) - 1)
            packet.metadata.add(metadata_id=field.id, value=octets(value))
        return packet
