"""Results made from packets that a test lays out itself, and a scenario that simulates in an instant."""

import json
from collections import deque
from dataclasses import replace

import numpy as np

import p4qos
from p4qos._control.witness import DROPPED, SENT, Packets
from p4qos._results.recorder import Recorder
from p4qos._results.tables import LAYOUTS, MemorySink
from support import fake_switch

PORT = "s1:3"


def brief_scenario(service="priority", voice="voice"):
    """Priority keeps the bounds of the first class, and FIFO misses them."""
    return {
        "name": "brief",
        "policy": {
            "link": {"rate": "10Mbit", "buffer": "50 packets"},
            "interval": "20ms",
            "service": service,
            "classes": {
                voice: {"match": {"dscp": "ef"}, "max_delay": "8ms", "min_rate": "500kbit"},
                "bulk": {"default": True},
            },
        },
        "duration": "1s",
        "warmup": "200ms",
        "traffic": [
            {"kind": "poisson", "dscp": "ef", "rate": "1Mbit"},
            {"kind": "poisson", "rate": "12Mbit"},
        ],
    }


def write_scenario(folder, **changes):
    path = folder / "brief.yaml"
    path.write_text(json.dumps(brief_scenario(**changes)))
    return str(path)


def stream(index, count, delay_s=0.0, *, drops=0, start_s=1.0, stop_s=11.0, size=1000):
    """Evenly spaced packets of one class, with the drops spread among them."""
    fate = np.full(count, SENT, dtype=np.uint8)
    fate[np.linspace(0, count - 1, drops).astype(int)] = DROPPED
    return Packets(
        np.full(count, index, dtype=np.uint8),
        np.full(count, size, dtype=np.uint32),
        np.linspace(start_s, stop_s, count, endpoint=False),
        np.where(fate == DROPPED, np.nan, delay_s),
        fate,
        np.zeros(count, dtype=bool),
        np.zeros(count, dtype=np.uint64),
    )


def queued(index, arrivals_s, rate_bps, room=np.inf, size=1000):
    """Packets through a queue of their own, which holds `room`. `rate_bps` may be a function of time."""
    delays_s, starts_s, free_s = [], deque(), 0.0
    for arrival_s in arrivals_s:
        while starts_s and starts_s[0] <= arrival_s:
            starts_s.popleft()
        if len(starts_s) >= room:
            delays_s.append(np.nan)
            continue
        starts_s.append(max(arrival_s, free_s))
        delays_s.append(starts_s[-1] - arrival_s)
        free_s = starts_s[-1] + size * 8 / (rate_bps(starts_s[-1]) if callable(rate_bps) else rate_bps)
    packets = stream(index, len(delays_s), size=size)
    fate = np.where(np.isnan(delays_s), DROPPED, SENT).astype(np.uint8)
    return replace(packets, arrival_s=np.array(arrivals_s, float), delay_s=np.array(delays_s), fate=fate)


def sample(time_s, interval_s=0.005, **values):
    return replace(fake_switch.sample(3, interval_s, **values), time_s=time_s)


class Bench:
    """Classes a, b and c on 100 Mbit/s, judged from 1 s to 11 s. A 1000-byte frame takes 80 µs."""

    def __init__(
        self, a=None, b=None, c=None, *, target="sim", duration="11s", packets=False, scenario=None, **policy
    ):
        """`scenario` replaces keys of the scenario, and the remaining arguments those of the policy."""
        classes = {
            "a": {"match": {"dscp": 1}, **(a or {})},
            "b": {"match": {"dscp": 2}, **(b or {})},
            "c": {"default": True, **(c or {})},
        }
        self.scenario = p4qos.load_scenario(
            {
                "policy": {
                    "link": {"rate": "100Mbit", "buffer": "1000 packets"},
                    "classes": classes,
                    **policy,
                },
                "duration": duration,
                "warmup": "1s",
                "traffic": [{"kind": "cbr", "rate": "1Mbit"}],
                **(scenario or {}),
            }
        )
        self.standing = p4qos.Law(self.scenario.policy).standing
        self._sinks = {name: MemorySink(layout) for name, layout in LAYOUTS.items()}
        self.recorder = Recorder(self.scenario, target, self._sinks.__getitem__, packets=packets)

    def finish(self, *streams):
        for packets in streams:
            self.recorder.packets(PORT, packets)
        summary = self.recorder.finish("0" * 64)
        return p4qos.Results(summary, tables={name: sink.table() for name, sink in self._sinks.items()})
