"""Packets for executor/features.p4."""

import enum
from pathlib import Path
from typing import NamedTuple

Feature = enum.IntEnum(
    "Feature",
    "ECHO EXACT LPM TERNARY FIXED REGISTER COUNT METER HASH RANDOM DIGEST MULTICAST CLONE EGRESS_CLONE "
    "RESUBMIT RECIRCULATE TRUNCATE PUSH POP INDEX OPTIONS CHECKSUM UNION ARITHMETIC EXIT LENGTH FOREVER",
    start=0,
)
WIDTHS = (8, 8, 3, 128, 13, 32, 64)
REQUEST_BYTES = sum(WIDTHS) // 8


def features_json():
    return (Path(__file__).parents[1] / "executor" / "features.json").read_text()


class Request(NamedTuple):
    feature: int
    small: int = 0
    flags: int = 0
    wide: int = 0
    delta: int = 0
    x: int = 0
    result: int = 0
    rest: bytes = b""

    def __bytes__(self):
        number = 0
        for width, value in zip(WIDTHS, self, strict=False):
            number = number << width | value
        return number.to_bytes(REQUEST_BYTES) + self.rest

    @classmethod
    def read(cls, data):
        number, values = int.from_bytes(data[:REQUEST_BYTES]), []
        for width in reversed(WIDTHS):
            number, value = divmod(number, 1 << width)
            values.append(value)
        return cls(*reversed(values), data[REQUEST_BYTES:])


def exchange(switch, request, now_ns=0):
    """The port and the content of each frame that leaves."""
    return [(port, Request.read(data)) for port, data, _ in switch.process(7, bytes(request), now_ns)]


def answer(switch, request, now_ns=0):
    ((_, reply),) = exchange(switch, request, now_ns)
    return reply
