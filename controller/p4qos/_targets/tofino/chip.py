"""What each Tofino can hold, and the steps in which it takes rates and sizes.

The figures are those of the drivers in p4lang/open-p4studio (traffic_mgr and pipe_mgr).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from p4qos._laws.base import Floats

CLOCK_UNIT_US = 1.024  # the program keeps time in units of 2^10 ns
WIRE_OVERHEAD_BYTES = 24  # FCS, preamble and gap: the scheduler counts them, and a policy does not
STAMP_BYTES = 20  # in front of each frame in the buffer
FCS_BYTES = 4
RULES = 512  # in each family's table
LARGEST_WEIGHT = 1023
PRIORITIES = 8
QUEUE_DROPS_REFRESH_S = 1.0  # BF Runtime gives a queue's drops from a copy that is this old at most
QUEUE_BUFFERS = 2  # a queue's own limit is a last resort, set this far above the port's buffer

_PORTS_PER_PIPE = 128
_SHAPER_PERIOD_CLOCKS = 80
_SHAPER_LARGEST_EXPONENT = 15
_METER_RATE_BITS, _METER_BURST_BITS = 9, 8


@dataclass(frozen=True)
class Chip:
    name: str
    tables: str  # what the traffic manager's table names start with
    cell_bytes: int
    cells: int
    group_ports: int  # ports that share one group of queues
    group_queues: int
    speeds_gbps: tuple[int, ...]
    clock_hz: float
    shaper_hz: float
    shaper_rate_bits: int
    shaper_burst_bits: int
    shaper_burst_exponent: int  # the largest; Tofino 1's driver stops at 12, and wraps a burst beyond that
    filter_buckets: int  # see p4src/tna/filter.p4

    @property
    def port_queues(self) -> int:
        """As the chip starts."""
        return self.group_queues // self.group_ports

    def shaper_rate_bps(self, rate_bps: float) -> float:
        """Rounded up, so that a floor is never short."""
        unit_bps = 8 * self.shaper_hz / _SHAPER_PERIOD_CLOCKS
        finest = 2.0**-_SHAPER_LARGEST_EXPONENT
        return unit_bps * _keep_bits(rate_bps / unit_bps, self.shaper_rate_bits, finest, math.ceil)

    def shaper_burst_bytes(self, burst_bytes: float) -> int:
        largest = ((1 << self.shaper_burst_bits) - 1) << self.shaper_burst_exponent
        return int(_keep_bits(min(burst_bytes, largest), self.shaper_burst_bits, 1, math.floor))

    def meter_rate_bytes_per_s(self, rate: float) -> int:
        return round(self.clock_hz * _keep_bits(rate / self.clock_hz, _METER_RATE_BITS, 2.0**-27, math.floor))

    def meter_burst_bytes(self, burst_bytes: float) -> int:
        return int(_keep_bits(burst_bytes, _METER_BURST_BITS, 1, math.floor))

    def frame_cells(self, frame_bytes: Floats | float) -> Floats:
        return np.ceil((frame_bytes + STAMP_BYTES + FCS_BYTES) / self.cell_bytes)

    def queue_cells(self, buffer_bytes: float) -> int:
        return min(math.ceil(QUEUE_BUFFERS * buffer_bytes / self.cell_bytes), self.cells)


TOFINO1 = Chip(
    "tofino1", "tf1", 80, 280 * 1024, 4, 32, (1, 10, 25, 40, 50, 100), 1.22e9, 1.22e9, 10, 4, 12, 65536
)
TOFINO2 = Chip(
    "tofino2", "tf2", 176, 384 * 1024, 8, 128, (*TOFINO1.speeds_gbps, 200, 400), 1.3e9, 1e9, 12, 8, 15, 32768
)
CHIPS = {chip.name: chip for chip in (TOFINO1, TOFINO2)}


def pipe_of(port: int) -> int:
    return port // _PORTS_PER_PIPE


def place_in_pipe(port: int) -> int:
    return port % _PORTS_PER_PIPE


def _keep_bits(value: float, bits: int, finest: float, whole: Callable[[float], int]) -> float:
    """The value as a mantissa of so many bits times a power of two."""
    step = max(2.0 ** (math.frexp(value)[1] - bits), finest)
    return whole(value / step) * step
