"""Short simulations, with everything that they report kept in memory."""

from collections import defaultdict
from dataclasses import fields, replace

import numpy as np

from p4qos._control.witness import Packets
from p4qos._laws.base import Law
from p4qos._policy.load import load_scenario
from p4qos._targets.sim import Simulation

CLASSES = {"a": {"match": {"dscp": 1}}, "b": {"match": {"dscp": 2}}, "c": {"default": True}}


class Recording:
    def __init__(self):
        self.batches = defaultdict(list)
        self.samples = defaultdict(list)
        self.flows = []
        self.notes = {}

    def step(self, port, sample, decision):
        self.samples[port].append(sample)

    def packets(self, port, packets):
        self.batches[port].append(packets)

    def flow(self, flow):
        self.flows.append(flow)

    def invalid(self, reason):
        raise AssertionError(reason)

    def note(self, key, value):
        self.notes[key] = value

    def progress(self, time_s):
        pass

    def at(self, port="s1:3"):
        columns = ([getattr(batch, field.name) for batch in self.batches[port]] for field in fields(Packets))
        return Packets(*map(np.concatenate, columns))


def scenario_of(*traffic, rate="10Mbit", buffer="100 packets", classes=CLASSES, duration="2s", **more):
    """FIFO, and a long interval, unless `policy` says otherwise."""
    policy = {"link": {"rate": rate, "buffer": buffer}, "service": "fifo", "interval": "100ms"}
    policy |= {"classes": classes, **more.pop("policy", {})}
    return load_scenario(
        {"policy": policy, "duration": duration, "warmup": "0s", "traffic": list(traffic), **more}
    )


def record(scenario, **options):
    recording = Recording()
    Simulation(scenario, recording, **options).finish()
    return recording


def fixed_law(*, from_s=0.0, then=None, **settings):
    """Each class has its own queue of 30 kB. The settings hold until `from_s`, and `then` after it."""

    def changed(decision, changes):
        return replace(decision, **{key: np.array(value) for key, value in changes.items()})

    class Fixed(Law):
        def __init__(self, policy):
            super().__init__(policy)
            count = len(policy.classes)
            own_queues = {"queue": range(count), "cap_bytes": [30e3] * count}
            self.standing = changed(self.standing, own_queues | settings)

        def step(self, sample):
            return changed(self.standing, then) if then and sample.time_s >= from_s else self.standing

    return Fixed


def sent_bps(packets, start_s, stop_s, classes=3):
    """Each class's rate on the link between two times."""
    leaving_s = packets.arrival_s + packets.delay_s
    within = (leaving_s >= start_s) & (leaving_s < stop_s)
    sent = np.bincount(packets.traffic_class[within], packets.size_bytes[within], classes)
    return 8 * sent / (stop_s - start_s)
