"""Scenarios for the control laws, and their quality as the wires show it."""

from itertools import pairwise

import numpy as np

from p4qos._control.witness import DROPPED
from p4qos._policy.load import load_scenario
from support.simulated import record


def scenario(
    classes, loads, *, mbit=20, buffer="200 packets", interval="5ms", seconds=20, sources=(), **more
):
    """Class c0 has DSCP 1, c1 DSCP 2, and so on. A load is a fraction of the link, or (fraction, other
    keys)."""
    named = {
        f"c{index}": {"match": {"dscp": index + 1}, **promises} for index, promises in enumerate(classes)
    }
    named[f"c{len(classes) - 1}"] |= {"default": True}
    traffic = []
    for index, load in [*enumerate(loads), *sources]:
        fraction, keys = load if isinstance(load, tuple) else (load, {})
        source = {"kind": "poisson", "dscp": index + 1, "rate": f"{fraction * mbit:.6f}Mbit", "size": "1024B"}
        traffic.append(source | keys)
    policy = {"link": {"rate": f"{mbit}Mbit", "buffer": buffer}, "interval": interval, "classes": named}
    times = {"duration": f"{seconds}s", "warmup": f"{seconds / 10}s"}
    return load_scenario({"policy": policy | more.pop("policy", {}), "traffic": traffic, **times, **more})


def chain(count, first=0, **ratios):
    """`count` classes, each with the given ratios to the one before."""
    return [{}] + [{kind: f"{k}x c{first + i}" for kind, k in ratios.items()} for i in range(count - 1)]


def run(case, **options):
    recording = record(case, **options)
    return Wires(recording.at(), case, case.warmup_s, case.duration_s)


class Wires:
    """The packets that arrived between two times."""

    def __init__(self, packets, case, start_s, stop_s):
        self.packets, self.case, self.start_s, self.stop_s = packets, case, start_s, stop_s
        within = (packets.arrival_s >= start_s) & (packets.arrival_s < stop_s)
        self._sent = within & (packets.fate != DROPPED)
        self.offered = self._by_class(within)
        self.sent = self._by_class(self._sent)
        self.dropped = self.offered - self.sent
        self.loss = self.dropped / np.maximum(self.offered, 1)
        self.delay_s = self._by_class(self._sent, packets.delay_s) / np.maximum(self.sent, 1)
        leaving_s = packets.arrival_s + packets.delay_s
        left = (leaving_s >= start_s) & (leaving_s < stop_s)
        #: Each class's throughput, as a fraction of the link.
        self.rate = (
            self._by_class(left, packets.size_bytes) * 8 / (stop_s - start_s) / case.policy.link.rate_bps
        )

    def between(self, start_s, stop_s):
        return Wires(self.packets, self.case, start_s, stop_s)

    def longest_s(self, index):
        return self.packets.delay_s[self._sent & (self.packets.traffic_class == index)].max()

    def errors(self, kind):
        """How far each ratio of this kind is from its promise, as a fraction of it."""
        measured = {"delay": self.delay_s, "loss": self.loss, "rate": self.rate}[kind]
        policy = self.case.policy
        ratios = [(index, getattr(c, kind)) for index, c in enumerate(policy.classes) if getattr(c, kind)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.array(
                [measured[i] / measured[policy.names.index(r.of)] / r.factor - 1 for i, r in ratios]
            )

    def worst(self, kind):
        return np.abs(self.errors(kind)).max(initial=0)

    def good_windows(self):
        """The share of 0.5 s windows within 10 %, for the delay ratio that has the fewest."""
        edges = np.arange(self.start_s, self.stop_s + 1e-9, 0.5)
        good = [np.abs(self.between(*window).errors("delay")) <= 0.1 for window in pairwise(edges)]
        return np.mean(good, axis=0).min(initial=1)

    def _by_class(self, chosen, values=None):
        weights = None if values is None else values[chosen]
        return np.bincount(self.packets.traffic_class[chosen], weights, len(self.case.policy.classes))
