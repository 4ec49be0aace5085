"""The per-packet algorithms of the random-drop and ABE papers, with push-out and deadlines, as models.

Each takes the arrivals of a simulated run, and gives every packet's wait, or NaN for a drop.
"""

import math
import random
from collections import deque
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from p4qos._services.random_drop.law import LENGTH_WEIGHT
from p4qos._services.random_drop.settings import DEFAULT_THRESHOLDS


@dataclass(eq=False)
class Packet:
    arrival_s: float
    size: int
    queue: int
    tag: float = 0.0  # the scheduler serves the lowest
    marked: bool = False
    virtual: bool = False  # the virtual scheduler has yet to serve it
    delay_s: float = math.nan


class Link:
    """FIFOs, served in the order of their first packets' tags."""

    def __init__(self, policy):
        self.policy = policy
        self.capacity = policy.link.rate_bps / 8
        self.queues = [deque() for _ in policy.classes]
        self.held = [0] * len(policy.classes)
        self.free_s = self.serving_tag = 0.0
        self.early_drops = self.tail_drops = 0
        self.random = random.Random(1)

    def run(self, seen):
        columns = (seen.arrival_s.tolist(), seen.size_bytes.tolist(), seen.traffic_class.tolist())
        packets = [Packet(*row) for row in zip(*columns, strict=True)]
        for packet in packets:
            self.serve(packet.arrival_s)
            self.arrive(packet)
        self.serve(math.inf)
        return np.array([packet.delay_s for packet in packets])

    def serve(self, until_s):
        while self.free_s <= until_s and any(self.held):
            packet = min(filter(None, self.queues), key=lambda queue: queue[0].tag).popleft()
            self.held[packet.queue] -= packet.size
            start_s = max(self.free_s, packet.arrival_s)
            packet.delay_s, self.serving_tag = start_s - packet.arrival_s, packet.tag
            self.free_s = start_s + packet.size / self.capacity

    def enqueue(self, packet):
        self.queues[packet.queue].append(packet)
        self.held[packet.queue] += packet.size


class RandomDropModel(Link):
    """Self-clocked fair queueing, and a ramp up to 1. The victim is the last marked packet, or else the last.

    Each class's packets take its flow thresholds in turn, which is the paper's "equal parts".
    """

    def __init__(self, policy):
        super().__init__(policy)
        self.buffer = policy.link.buffer_bytes
        self.average = [0.0] * len(policy.classes)
        self.turn = [0] * len(policy.classes)
        self.tags, self.virtual_held, self.virtual_free_s = deque(), [0] * len(policy.classes), 0.0

    def arrive(self, packet):
        scheduler, own = self.policy.random_drop.scheduler, self.policy.classes[packet.queue]
        self.serve_virtually(packet.arrival_s)
        self.drop_early(self.virtual_held if scheduler == "virtual" else self.held)
        total, high = sum(self.held), (own.thresholds or DEFAULT_THRESHOLDS)[1]
        if total + packet.size > self.buffer or self.held[packet.queue] + packet.size > high * self.buffer:
            self.tail_drops += 1
            return
        if own.precedences:
            self.turn[packet.queue] = turn = (self.turn[packet.queue] + 1) % len(own.precedences)
            packet.marked = total > own.precedences[turn].threshold * self.buffer
        if scheduler == "fcfs":
            packet.tag = packet.arrival_s
        else:
            queue = self.queues[packet.queue]
            packet.tag = (queue[-1].tag if queue else self.serving_tag) + packet.size / own.weight
        self.enqueue(packet)
        packet.virtual = True
        self.tags.append(packet)
        self.virtual_held[packet.queue] += packet.size

    def serve_virtually(self, until_s):
        while self.tags and self.virtual_free_s <= until_s:
            if (packet := self.tags.popleft()).virtual:
                self.forget(packet)
                self.virtual_free_s = max(self.virtual_free_s, packet.arrival_s) + packet.size / self.capacity

    def forget(self, packet):
        self.virtual_held[packet.queue] -= packet.size * packet.virtual
        packet.virtual = False

    def drop_early(self, lengths):
        self.average = [
            old + (new - old) * LENGTH_WEIGHT for old, new in zip(self.average, lengths, strict=True)
        ]
        odds = [total * (own > 0) for own, total in zip(lengths, accumulate(lengths), strict=True)]
        if not any(odds):
            return
        (drawn,) = self.random.choices(range(len(odds)), odds)
        low, high = self.policy.classes[drawn].thresholds or DEFAULT_THRESHOLDS
        queue = self.queues[drawn]
        if queue and self.average[drawn] / self.buffer - low > self.random.random() * (high - low):
            victim = next((packet for packet in reversed(queue) if packet.marked), queue[-1])
            # Those behind it move up, as they would if tags were given at the head of the queue.
            if self.policy.random_drop.scheduler != "fcfs":
                for later in list(queue)[queue.index(victim) + 1 :]:
                    later.tag -= victim.size / self.policy.classes[drawn].weight
            queue.remove(victim)
            self.held[drawn] -= victim.size
            self.forget(victim)
            self.early_drops += 1


class AbeModel(Link):
    """RED with one average and one count, Eq. 2 and 7 on the losses of the whole run, and deadlines."""

    def __init__(self, policy):
        super().__init__(policy)
        self.green = policy.names.index(policy.abe.green)
        self.average, self.count = 0.0, 0
        self.offered, self.lost = [0, 0], [0, 0]  # blue, green

    def alpha(self):
        beta = self.policy.abe.beta
        blue, green = (lost / max(offered, 1) for lost, offered in zip(self.lost, self.offered, strict=True))
        target = beta**2 / (1 + (beta - 1) * (math.sqrt(blue * (blue + 2)) - blue))
        return target**2 * blue / green if blue and green else target

    def arrive(self, packet):
        red, buffer, is_green = self.policy.red, self.policy.link.buffer, packet.queue == self.green
        waiting = sum(map(len, self.queues))
        self.average += (waiting / buffer - self.average) * red.weight
        low, high = red.thresholds
        first = red.max_p * max(self.average - low, 0) / (high - low)
        second = first / max(1 - self.count * first, 1e-9)
        self.offered[is_green] += 1
        if waiting >= buffer or self.average >= high:
            self.tail_drops += 1
        elif self.random.random() < second * (self.alpha() if is_green else 1):
            self.early_drops += 1
        else:
            self.count = self.count + 1 if first else 0
            packet.tag = packet.arrival_s + (0 if is_green else self.policy.abe.blue_offset_s)
            self.enqueue(packet)
            return
        self.lost[is_green] += 1
        self.count = 0


def figures(seen, delays_s, from_s):
    """By class: loss, mean delay and the bytes sent, of what arrived after `from_s`."""
    judged, count = seen.arrival_s >= from_s, seen.traffic_class.max() + 1
    sent = judged & ~np.isnan(delays_s)

    def total(chosen, weights=None):
        return np.bincount(seen.traffic_class[chosen], None if weights is None else weights[chosen], count)

    return 1 - total(sent) / total(judged), total(sent, delays_s) / total(sent), total(sent, seen.size_bytes)
