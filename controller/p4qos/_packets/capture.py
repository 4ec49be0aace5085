"""Reads pcap and pcapng files, plain or gzipped, and gives every packet as an Ethernet frame."""

from __future__ import annotations

import gzip
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path
from typing import NamedTuple

from p4qos._errors import InputError
from p4qos._packets.capture_links import LINK_TYPES

_NANOSECONDS = 10**9
_MOST_BLOCK_BYTES = 1 << 27  # Wireshark's limit; a larger length is damage
_PROGRESS_PACKETS = 4096
_ETHERNET = 1
_OWN_ORDER = "<" if sys.byteorder == "little" else ">"

# Magic number: (ticks a second, bytes of a packet's header)
_PCAP = {0xA1B2C3D4: (10**6, 16), 0xA1B23C4D: (10**9, 16), 0xA1B2CD34: (10**6, 24)}
_SECTION = b"\x0a\x0d\x0d\x0a"
_BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
_SECTION_TYPE = int.from_bytes(_SECTION)
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_RESOLUTION, _FCS_LENGTH, _TIME_OFFSET = 9, 13, 14
_COMPRESSORS = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zX": "xz", b"\x04\x22\x4d\x18": "lz4", b"BZh9": "bzip2"}


class Frame(NamedTuple):
    time_ns: int
    data: bytes  # what was captured, which may be only the start
    length: int  # of the whole Ethernet frame, without FCS

    def head(self, most_bytes: int) -> bytes:
        """The start of the frame, with zeros for what the capture left out."""
        return self.data[:most_bytes].ljust(min(self.length, most_bytes), b"\0")


#: Takes the file's next bytes and its number of interfaces, which is 0 for pcap. It deals with the Ethernet
#: packets that they start with, as far as it likes, and returns how many bytes and packets those were.
Shortcut = Callable[[bytes, int], tuple[int, int]]
_Skim = Callable[[int], None] | None


def read_capture(
    path: Path, progress: Callable[[int], None] | None = None, shortcut: Shortcut | None = None
) -> Iterator[Frame]:
    """The packets in file order. The file is read once and never sought in, so it may be a pipe.

    `progress` is told now and then how many of the file's bytes have been read, unless it is a pipe.
    The packets that `shortcut` takes are left out.
    """
    count = told = 0

    def skim(interfaces: int) -> None:
        nonlocal count
        assert shortcut
        taken_bytes, packets = shortcut(stream.peek(1), interfaces)
        stream.read(taken_bytes)
        count += packets

    try:
        with ExitStack() as stack:
            file = stack.enter_context(BufferedReader(FileIO(path), 1 << 16))
            zipped = file.peek(2)[:2] == b"\x1f\x8b"
            stream = stack.enter_context(gzip.GzipFile(fileobj=file)) if zipped else file
            for frame in _frames(stream, skim if shortcut else None):
                count += 1
                yield frame
                if progress and count >= told + _PROGRESS_PACKETS and file.seekable():
                    told = count
                    progress(file.tell())
    except EOFError:
        raise InputError(
            f"the file is cut short after {count} whole packets",
            fix="copy it again, or keep the whole packets with `editcap CUT NEW`",
            file=str(path),
        ) from None
    except (_DamageError, struct.error, zlib.error, gzip.BadGzipFile) as error:
        cause = "a block is too short for its fields" if isinstance(error, struct.error) else error
        raise InputError(
            f"the file is damaged after {count} packets: {cause}",
            fix="copy it again in binary mode, or try `pcapfix`",
            file=str(path),
        ) from None
    except InputError as error:
        error.file = str(path)
        raise
    except OSError as error:
        raise InputError(
            f"cannot read the capture: {error.strerror}", fix="name a pcap or pcapng file", file=str(path)
        ) from None


class _DamageError(Exception):
    pass


@dataclass
class _Interface:
    link_type: int
    snap_bytes: int = 0
    ticks_per_s: int = 10**6
    offset_s: int = 0
    fcs_bytes: int = 0

    @property
    def is_plain(self) -> bool:
        """Its packets are Ethernet frames as they stand."""
        return self.link_type == _ETHERNET and not self.fcs_bytes

    def time_ns(self, ticks: int) -> int:
        return ticks * _NANOSECONDS // self.ticks_per_s + self.offset_s * _NANOSECONDS

    def frame(self, time_ns: int, data: bytes, length: int) -> Frame:
        if length > _MOST_BLOCK_BYTES:
            raise _DamageError(f"a packet of {length} bytes")
        if self.is_plain and len(data) <= length:
            return Frame(time_ns, data, length)
        if self.link_type not in LINK_TYPES:
            raise InputError(
                f"link type {self.link_type} is not Ethernet, raw IP, loopback or Linux cooked",
                fix="capture on an Ethernet interface, or with `tcpdump -i any`",
            )
        length = max(max(length, len(data)) - self.fcs_bytes, 0)
        header, replaced_bytes = LINK_TYPES[self.link_type](data)
        data = header + data[replaced_bytes:length]
        return Frame(time_ns, data, len(header) + max(length - replaced_bytes, 0))


def _frames(file: BufferedIOBase, skim: _Skim) -> Iterator[Frame]:
    magic = file.read(4)
    if magic == _SECTION:
        return _pcapng(file, skim)
    for order, number in (("<", int.from_bytes(magic, "little")), (">", int.from_bytes(magic, "big"))):
        if number in _PCAP:
            return _pcap(file, order, *_PCAP[number], skim)
    if magic in _COMPRESSORS:
        tool = _COMPRESSORS[magic]
        raise InputError(f"the file is compressed with {tool}", fix=f"unpack it with `{tool} -d`")
    raise InputError(
        "this is not a pcap or pcapng file" if magic else "the file is empty",
        fix="save the packets with `tcpdump -w FILE`, or as pcapng in Wireshark",
    )


def _read(file: BufferedIOBase, count: int) -> bytes:
    if not 0 <= count <= _MOST_BLOCK_BYTES:
        raise _DamageError(f"a length of {count} bytes")
    data = file.read(count)
    if len(data) < count:
        raise EOFError
    return data


def _check_version(name: str, major: int, minor: int, *, known: int) -> None:
    """A new minor version only adds to a format. A new major one may lay everything out differently."""
    if major != known:
        raise InputError(
            f"unknown major version: the file is {name} {major}.{minor}, and only {known}.x can be read",
            fix=f"have the program that wrote it save it as {name} {known}.x, or copy it again",
        )


def _pcap(
    file: BufferedIOBase, order: str, ticks_per_s: int, header_bytes: int, skim: _Skim
) -> Iterator[Frame]:
    major, minor, link = struct.unpack(order + "HH12xI", _read(file, 20))
    _check_version("pcap", major, minor, known=2)
    # Above the link type are a flag for an FCS, and its length in 16-bit words.
    fcs_bytes = 2 * (link >> 28) if link & 1 << 26 else 0
    interface = _Interface(link & 0xFFFF, ticks_per_s=ticks_per_s, fcs_bytes=fcs_bytes)
    layout, tick_ns = struct.Struct(order + "4I"), _NANOSECONDS // ticks_per_s
    while header := file.read(header_bytes):
        if len(header) < header_bytes:
            raise EOFError
        seconds, ticks, captured, length = layout.unpack_from(header)
        yield interface.frame(seconds * _NANOSECONDS + ticks * tick_ns, _read(file, captured), length)
        if skim and interface.is_plain and (order, header_bytes) == (_OWN_ORDER, layout.size):
            skim(0)


def _blocks(file: BufferedIOBase) -> Iterator[tuple[str, int, bytes]]:
    """The byte order, type and body of each block. The first block's type has been read."""
    order = "<"
    kind = _SECTION
    while kind:
        start = _read(file, 8)
        if kind == _SECTION:
            if start[4:] not in _BYTE_ORDERS:
                raise _DamageError("a section has no byte-order mark")
            order = _BYTE_ORDERS[start[4:]]
            start += _read(file, 4)
            _check_version("pcapng", *struct.unpack_from(order + "HH", start, 8), known=1)
        (length,) = struct.unpack_from(order + "I", start)
        if length < 4 + len(start):
            raise _DamageError(f"a block of {length} bytes")
        rest = start[4:] + _read(file, length - 4 - len(start))
        if rest[-4:] != start[:4]:
            raise _DamageError("a block's two lengths differ")
        yield order, struct.unpack(order + "I", kind)[0], rest[:-4]
        kind = file.read(4)


def _pcapng(file: BufferedIOBase, skim: _Skim) -> Iterator[Frame]:
    interfaces: list[_Interface] = []
    time_ns = 0  # a simple packet has no time, and takes the one before
    for order, kind, body in _blocks(file):
        if kind == _SECTION_TYPE:
            interfaces = []
        elif kind == _INTERFACE:
            interfaces.append(_interface(order, body))
        elif kind == _SIMPLE_PACKET:
            interface = _numbered(interfaces, 0)
            (length,) = struct.unpack_from(order + "I", body)
            yield interface.frame(time_ns, body[4 : 4 + min(length, interface.snap_bytes or length)], length)
        elif kind in (_PACKET, _OLD_PACKET):
            layout = "5I" if kind == _PACKET else "H2x4I"
            number, high, low, captured, length = struct.unpack_from(order + layout, body)
            if captured > len(body) - 20:
                raise _DamageError("a packet is longer than its block")
            interface = _numbered(interfaces, number)
            time_ns = interface.time_ns(high << 32 | low)
            yield interface.frame(time_ns, body[20 : 20 + captured], length)
            if skim and order == _OWN_ORDER and all(each.is_plain for each in interfaces):
                skim(len(interfaces))


def _numbered(interfaces: list[_Interface], number: int) -> _Interface:
    if number >= len(interfaces):
        raise _DamageError(f"a packet names interface {number}, which the file does not describe")
    return interfaces[number]


def _interface(order: str, body: bytes) -> _Interface:
    interface = _Interface(*struct.unpack_from(order + "H2xI", body))
    at = 8
    while at + 4 <= len(body):
        code, length = struct.unpack_from(order + "HH", body, at)
        value = body[at + 4 : at + 4 + length]
        if code == _RESOLUTION and value:
            interface.ticks_per_s = 2 ** (value[0] & 0x7F) if value[0] & 0x80 else 10 ** value[0]
        elif code == _FCS_LENGTH and value:
            # The format says bits, yet its own example, and some writers, give bytes.
            interface.fcs_bytes = value[0] if value[0] < 8 else value[0] // 8
        elif code == _TIME_OFFSET:
            (interface.offset_s,) = struct.unpack(order + "q", value)
        at += 4 + (length + 3) // 4 * 4
    return interface
