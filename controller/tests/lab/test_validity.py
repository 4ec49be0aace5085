"""A run that measured the machine and not the policy is invalid, and says what would work."""

import os
import re
import signal
import time
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from p4qos._lab.accounts import Account
from p4qos._lab.observer import ARRIVED, FIELDS, LEFT, RECORD, PortRecords
from p4qos._lab.reports import Reports
from p4qos._lab.traffic import TrafficPlan
from p4qos._lab.validity import faults
from p4qos._laws.base import Sample
from p4qos._policy.load import load_scenario
from support.emulated import Observed, descendants, document, observe

CLASSES = {"all": {"default": True, "max_delay": "8ms", "max_loss": "0.4%", "min_rate": "1Mbit"}}
SCENARIO = load_scenario(
    document({"kind": "cbr", "rate": "8Mbit"}, duration="10s", policy={"classes": CLASSES})
)
COUNT = 10_000


def judged(*, lost=0, dropped=0, stalled=0, stall_s=0.02, wait_s=0.0005, steps=500, **reported):
    """A packet of 1000 bytes every millisecond, of which the last few had some mishap."""
    arrival_s = np.arange(COUNT) / 1000
    passes_s = np.where(np.arange(COUNT) >= COUNT - stalled, stall_s, 0.0001)
    records = np.zeros(COUNT, RECORD)
    times_s = (arrival_s, arrival_s, arrival_s + wait_s, arrival_s + wait_s + passes_s)
    records["times_ns"] = np.stack(times_s, axis=1) * 1e9
    records["bytes"], records["fields"] = 1000, bytes(FIELDS.size)
    records["stage"] = np.where(np.arange(COUNT) >= COUNT - lost - dropped, ARRIVED, LEFT)
    account = Account(PortRecords(SCENARIO, SCENARIO.topology.managed[0]))
    account.taps.add(records)
    counts = {
        "offered_packets": COUNT - lost,
        "dropped_packets": dropped,
        "sent_packets": COUNT - lost - dropped,
    }
    account.add(Sample(*(np.array([counts.get(field.name, 0.0)]) for field in fields(Sample))))
    lines = {"ran": 10, "pace": 1, "sinks": 0, "observed": 0, "source": "0 1000 1000"} | reported
    reports = Reports("\n".join(f"{kind} {values}" for kind, values in lines.items()))
    with TrafficPlan(SCENARIO) as plan:
        return faults(SCENARIO, plan, reports, [account], {"s1": {"count": steps}})


@pytest.mark.parametrize(
    "hiccup",
    [
        {},
        {"dropped": 5000},
        {"lost": 30},
        {"lost": 30, "dropped": 50},
        {"stalled": 50},
        {"source": "0 1000 990"},
        {"steps": 450},
        {"delayed": "1000 50 2"},
    ],
    ids=str,
)
def test_a_hiccup_does_not_spoil_a_run(hiccup):
    assert judged(**hiccup) == []


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (
            {"source": "0 1000 500"},
            r"traffic.0 ran at 50.0% of its declared rate.* by 0.2 \(a link of 2 Mbit/s",
        ),
        ({"source": "0 0 0"}, r"traffic.0 \(cbr\) sent nothing"),
        ({"pace": 0.03}, r"kept only 3.0% .* by 0.01 "),
        ({"ran": 3}, r"the run was ended after 3.0 s"),
        ({"lost": 100}, r"1.0% of the packets for s1:3 were lost outside the P4 program"),
        ({"lost": 5000, "source": "0 1000 500"}, r" by 0.1 "),
        ({"lost": 30, "dropped": 20}, r"30 packets of all at s1:3 were lost outside the P4 program"),
        ({"stalled": 1, "stall_s": 0.7}, r"the switch held a packet for s1:3 for 0.7 s"),
        ({"observed": 1}, r"the taps missed 1 frames"),
        ({"wait_s": 0.002}, r"s1:3 sent at 80% of its rate while packets waited"),
        ({"stalled": 2000}, r"spent 20 ms in the switch"),
        ({"stalled": 200}, r"all missed its delay bound at s1:3 only through stalls"),
        ({"delayed": "1000 500 0"}, r"the delay line was late"),
        ({"delayed": "1000 0 500"}, r"the delay line lost 500"),
        ({"steps": 99}, r"every 100.0 ms, not 20. Set policy.interval to 200ms"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_real_fault_is_named(mishap, reason):
    assert re.search(reason, judged(**mishap)[0])


@pytest.mark.realtime
def test_a_load_beyond_any_machine_is_ended_early_with_a_scale():
    observed = observe(
        document({"kind": "cbr", "rate": "100Gbit", "size": "200B"}, rate="80Gbit", duration="90s")
    )
    (fault,) = observed.faults
    assert 0 < float(re.search(r"Scale the link and every source by (\S+)", fault)[1]) <= 0.05
    assert observed.at().arrival_s.max() < 10


@pytest.mark.realtime
def test_a_switch_that_stops_forwarding_for_a_while_is_not_taken_for_the_policy(monkeypatch):
    frozen, others = [], descendants(os.getpid()).keys()

    def freeze(self, time_s):
        if time_s > 0.2 and not frozen:
            own = descendants(os.getpid()).keys() - others
            commands = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in own}
            frozen.extend(pid for pid, command in commands.items() if b"_targets.embedded" in command)
            os.kill(frozen[0], signal.SIGSTOP)
            time.sleep(0.8)
            os.kill(frozen[0], signal.SIGCONT)

    monkeypatch.setattr(Observed, "progress", freeze)
    observed = observe(document({"kind": "cbr", "rate": "1Mbit"}, duration="1.5s", warmup="0s"))
    assert "this machine was too slow" in observed.faults[0]
