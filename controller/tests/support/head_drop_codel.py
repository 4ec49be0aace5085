"""CoDel as in RFC 8289: a FIFO that judges each packet as it leaves, and whose drops take no link time."""

import math
from collections import deque

import numpy as np

MTU_BYTES = 1514


class _Law:
    def __init__(self, target_s, interval_s):
        self.target_s, self.interval_s = target_s, interval_s
        self.bad_from_s, self.next_s = math.inf, 0.0
        self.dropping, self.count, self.first_count = False, 0, 0

    def drops(self, now_s, wait_s, behind_bytes):
        if wait_s < self.target_s or behind_bytes <= MTU_BYTES:
            self.bad_from_s, self.dropping = math.inf, False
            return False
        self.bad_from_s = min(self.bad_from_s, now_s + self.interval_s)
        if now_s < (self.next_s if self.dropping else self.bad_from_s):
            return False
        if self.dropping:
            self.count += 1
        else:
            recent = self.count - self.first_count if now_s - self.next_s < 16 * self.interval_s else 0
            self.count = self.first_count = max(recent, 1)
            self.dropping, self.next_s = True, now_s
        self.next_s += self.interval_s / math.sqrt(self.count)
        return True


def waits_s(arrivals_s, sizes_bytes, rate_bps, limit_packets, target_s=0.005, interval_s=0.1):
    """Each packet's wait; NaN if it is dropped."""
    law, waits = _Law(target_s, interval_s), np.full(len(arrivals_s), np.nan)
    queue, held_bytes, free_s = deque(), 0, 0.0
    for index, arrival_s in enumerate([*arrivals_s, math.inf]):
        while queue and (now_s := max(free_s, arrivals_s[queue[0]])) <= arrival_s:
            head = queue.popleft()
            held_bytes -= int(sizes_bytes[head])
            if not law.drops(now_s, now_s - arrivals_s[head], held_bytes):
                waits[head] = now_s - arrivals_s[head]
                free_s = now_s + 8 * int(sizes_bytes[head]) / rate_bps
        if arrival_s < math.inf and len(queue) < limit_packets:
            queue.append(index)
            held_bytes += int(sizes_bytes[index])
    return waits
