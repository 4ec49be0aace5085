"""Rate-Delay's exact per-packet algorithm, as its paper gives it, and arrivals to share with the switch."""

import math
import struct
import zlib
from collections import deque
from itertools import product
from typing import NamedTuple

import numpy as np

R, D = 0, 1
SIZE = 1000
_LAG_S = 0.5
_UPDATE_S, _LIFE_S, _CELLS = 0.4, 1.0, 18_000


class Arrivals(NamedTuple):
    time_s: np.ndarray
    side: np.ndarray
    flow: np.ndarray

    def save(self, path):
        """As a capture of UDP headers. D has the DSCP EF, and a flow's number is its source port."""
        with path.open("wb") as file:
            file.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 42, 1))
            for time_s, side, flow in zip(*(column.tolist() for column in self), strict=True):
                file.write(struct.pack("<4I", *divmod(round(time_s * 1e9), 10**9), 42, SIZE))
                ip = (0x45, 184 * side, SIZE - 14, 0, 0, 64, 17, 0, 0x0A000001, 0x0A000003)
                file.write(struct.pack("!12xHBBHHHBBHII4H", 0x0800, *ip, flow, 9 + side, SIZE - 34, 0))


def phases(counts, phase_s, link_bps, k, load):
    """Poisson flows, that many in R and D in each phase. A class offers `load` times its share, late."""
    random, parts = np.random.default_rng(1), [([0.0], [R], [0])]
    for number, flows in enumerate(counts):
        pieces = ((0, _LAG_S, counts[max(number - 1, 0)]), (_LAG_S, phase_s, flows))
        for (start_s, end_s, known), side in product(pieces, (R, D)):
            weights = np.array(known) * (k, 1)
            rate_bps = load * link_bps * weights[side] / weights.sum()
            count = random.poisson(rate_bps * (end_s - start_s) / 8 / SIZE)
            times_s = number * phase_s + random.uniform(start_s, end_s, count)
            parts.append((times_s, np.full(count, side), 1 + random.integers(flows[side], size=count)))
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return Arrivals(*(column[np.argsort(columns[0])] for column in columns))


class PaperLink:
    def __init__(self, link_bps, buffer_bytes, k, bound_s, *, flushes=True):
        self.capacity, self.buffer, self.k, self.bound_s = link_bps / 8, buffer_bytes, k, bound_s
        self.flushes, self.flushed = flushes, 0
        self.queues = (deque(), deque())
        self.vectors = np.full((2, _CELLS), -np.inf)
        self.flows = (1, 4)
        self.d_limit = 4 * self.capacity * bound_s / (4 + k)
        self.served, self.owed = [0, 0], 0
        self.free_s = 0.0

    def run(self, arrivals):
        """Each packet's wait, or NaN for a drop."""
        self.waits_s, update_s = np.full(len(arrivals.time_s), np.nan), _UPDATE_S
        for number, (now_s, side, flow) in enumerate(zip(*(each.tolist() for each in arrivals), strict=True)):
            while update_s <= now_s:
                self.serve(update_s)
                self.update(update_s)
                update_s += _UPDATE_S
            self.serve(now_s)
            self.vectors[side, zlib.crc32(flow.to_bytes(4)) % _CELLS] = now_s
            limit = self.d_limit if side == D else self.buffer - self.d_limit
            if (len(self.queues[side]) + 1) * SIZE <= limit:
                self.free_s = max(self.free_s, now_s)
                self.queues[side].append((number, now_s))
        self.serve(math.inf)
        return self.waits_s

    def serve(self, until_s):
        while any(self.queues) and self.free_s <= until_s:
            number, arrival_s = self.queues[self.choose()].popleft()
            self.waits_s[number] = self.free_s - arrival_s
            self.free_s += SIZE / self.capacity

    def choose(self):
        alpha = self.flows[D] / (self.k * self.flows[R])
        if all(self.queues):
            side = R if self.served[D] > alpha * self.served[R] else D
            self.served[side] += SIZE
            self.owed = max(0, alpha * self.served[R] - self.served[D])
            return side
        if self.queues[R]:
            self.served = [0, 0]
            return R
        self.owed = max(0, self.owed - SIZE)
        self.served = [0, -self.owed]
        return D

    def update(self, now_s):
        flows = _CELLS * np.log(_CELLS / (self.vectors < now_s - _LIFE_S).sum(axis=1))
        before = self.d_limit
        if flows.all():
            self.flows = flows.tolist()
            alpha = flows[D] / (self.k * flows[R])
            allowance_s = 2 / self.capacity * (SIZE / alpha + SIZE)
            self.d_limit = max(0, int(self.capacity * alpha / (1 + alpha) * (self.bound_s - allowance_s)))
        self.served = [0, -self.owed]
        if self.flushes and (self.d_limit < before or len(self.queues[D]) * SIZE > self.d_limit):
            self.flushed += len(self.queues[D])
            self.queues[D].clear()
        while len(self.queues[R]) * SIZE > self.buffer - self.d_limit:
            self.queues[R].pop()
