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
from p4qos._lab.validity import beyond_saving, faults
from p4qos._laws.base import Sample
from p4qos._policy.load import load_scenario
from support.emulated import Observed, descendants, document, observe

CLASSES = {"all": {"default": True, "max_delay": "8ms", "max_loss": "0.4%", "min_rate": "1Mbit"}}
SCENARIO = load_scenario(
    document({"kind": "cbr", "rate": "8Mbit"}, duration="10s", policy={"classes": CLASSES})
)
COUNT = 10_000


def account_of(count=COUNT, *, lost=0, dropped=0, stalled=0, stall_s=0.02, wait_s=0.0005):
    """A packet of 1000 bytes every millisecond, of which the last few had some mishap."""
    arrival_s = np.arange(count) / 1000
    passes_s = np.where(np.arange(count) >= count - stalled, stall_s, 0.0001)
    records = np.zeros(count, RECORD)
    times_s = (arrival_s, arrival_s, arrival_s + wait_s, arrival_s + wait_s + passes_s)
    records["times_ns"] = np.stack(times_s, axis=1) * 1e9
    records["bytes"], records["fields"] = 1000, bytes(FIELDS.size)
    records["stage"] = np.where(np.arange(count) >= count - lost - dropped, ARRIVED, LEFT)
    account = Account(PortRecords(SCENARIO, SCENARIO.topology.managed[0]))
    account.taps.add(records)
    counts = {
        "offered_packets": count - lost,
        "dropped_packets": dropped,
        "sent_packets": count - lost - dropped,
    }
    account.add(Sample(*(np.array([counts.get(field.name, 0.0)]) for field in fields(Sample))))
    return account


def judged(*, steps=500, real_time=True, **mishaps):
    reported = {
        kind: mishaps.pop(kind)
        for kind in ("ran", "pace", "observed", "source", "delayed")
        if kind in mishaps
    }
    account = account_of(**mishaps)
    lines = {"ran": 10, "pace": 1, "sinks": 0, "observed": 0, "source": "0 1000 1000"} | reported
    reports = Reports("\n".join(f"{kind} {values}" for kind, values in lines.items()))
    with TrafficPlan(SCENARIO) as plan:
        return faults(SCENARIO, plan, reports, [account], {"s1": {"count": steps}}, real_time=real_time)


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
    (fault,) = judged(**mishap)
    assert re.search(reason, str(fault))
    assert fault.is_the_hosts == ("sent nothing" not in reason)


def test_on_a_virtual_clock_nothing_is_blamed_on_the_host():
    assert judged(stalled=200, real_time=False) == []
    (fault,) = judged(lost=100, real_time=False)
    assert not fault.is_the_hosts and "other work" not in str(fault)


@pytest.mark.parametrize(
    ("mishap", "steps", "sign"),
    [
        ({}, 200, ""),
        ({"stalled": 80}, 200, ""),  # 2 % so far, but under 1 % if the rest goes well
        ({"stalled": 110}, 200, "only through stalls"),
        ({"stalled": 1100}, 200, "spent 20 ms in the switch"),
        ({"wait_s": 0.0009}, 200, ""),
        ({"wait_s": 0.002}, 200, "sent at 80% of its rate"),
        ({}, 40, ""),
        ({}, 19, "every 200.0 ms, not 20"),
    ],
    ids=str,
)
def test_after_4_of_10_seconds_a_run_is_given_up_only_if_nothing_can_save_it(mishap, steps, sign):
    account = account_of(4000, **mishap)
    account.steps = steps
    signs = "; ".join(beyond_saving(SCENARIO, [account], 4.0))
    assert sign in signs and bool(signs) == bool(sign)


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
