"""An overloaded port on a real switch: the policy decides who suffers, and every packet is accounted for."""

from functools import cache

import numpy as np
import pytest

import p4qos
from p4qos._control.witness import DROPPED
from support.emulated import TARGETS, document, observe
from support.simulated import sent_bps

CLASSES = {
    "voice": {"match": {"dscp": "ef"}, "max_delay": "30ms", "max_loss": "5%"},
    "idle": {"match": {"dscp": "af41"}},
    "bulk": {"default": True},
}
VOICE, IDLE, BULK = range(3)
SCENARIO = document(
    {"kind": "poisson", "dscp": "ef", "rate": "2Mbit"},
    {"kind": "poisson", "rate": "20Mbit", "from": "h2"},
    policy={"service": "guarantees", "classes": CLASSES, "interval": "10ms", "tolerance": {"late": "10%"}},
)


@cache
def overloaded(target):
    observed = observe(SCENARIO, target)
    assert not observed.faults
    return observed


@pytest.mark.parametrize("target", TARGETS)
def test_voice_keeps_its_bounds_beside_twice_the_link_rate(target):
    packets = overloaded(target).at()
    voice, bulk = (packets.traffic_class == index for index in (VOICE, BULK))
    assert np.nanquantile(packets.delay_s[voice], 0.9) < 0.030 < np.nanmedian(packets.delay_s[bulk])
    assert np.mean(packets.fate[voice] == DROPPED) < 0.05
    assert np.mean(packets.fate[bulk] == DROPPED) == pytest.approx(0.6, abs=0.1)


@pytest.mark.realtime
def test_fifo_fails_the_same_bounds():
    results = p4qos.run(SCENARIO, target="embedded", overrides=["policy.service=fifo"])
    assert results.verdict == "fail"
    assert results.guarantee("voice", "max_delay")["verdict"] == "fail"
    assert results.guarantee("voice", "max_loss")["verdict"] == "fail"


@pytest.mark.parametrize("target", TARGETS)
def test_the_registers_agree_with_the_wires(target):
    observed = overloaded(target)
    account = observed.notes["accounting"]["s1:3"]
    assert account["balanced"] and account["registers_match_wires"]
    assert account["host_loss_packets"] == 0
    packets = observed.at()
    assert account["classes"]["bulk"]["registers"]["offered"] == pytest.approx(
        np.sum(packets.traffic_class == BULK), rel=0.03
    )
    assert np.all(np.diff(packets.arrival_s) >= 0)
    assert np.array_equal(np.isnan(packets.delay_s), packets.fate == DROPPED)


@pytest.mark.parametrize("target", TARGETS)
def test_the_reported_backlog_is_the_real_one(target):
    observed = overloaded(target)
    packets, samples = observed.at(), observed.samples["s1:3"][20:]
    leaving_s = packets.arrival_s + packets.delay_s
    waiting = [np.sum((packets.arrival_s <= each.time_s) & (leaving_s > each.time_s)) for each in samples]
    assert np.median(waiting) > 50
    assert np.median(np.abs([each.backlog_packets.sum() for each in samples] - np.array(waiting))) < 5
    assert not any(each.backlog_packets[IDLE] for each in samples)


@pytest.mark.parametrize("target", TARGETS)
def test_the_sinks_see_what_the_port_sent(target):
    observed = overloaded(target)
    packets, (flow,) = observed.at(), observed.flows_of(1)
    bulk = (packets.traffic_class == BULK) & (packets.arrival_s >= 0.5)
    assert flow.traffic_class == "bulk"
    assert flow.loss == pytest.approx(np.mean(packets.fate[bulk] == DROPPED), abs=0.01)
    assert flow.delay_mean_s == pytest.approx(np.nanmean(packets.delay_s[bulk]), abs=0.005)


@pytest.mark.realtime
def test_classes_with_different_frame_sizes_share_one_link_rate():
    sources = [
        {"kind": "cbr", "dscp": dscp, "rate": "1Mbit", "size": size}
        for dscp, size in ((1, "64B"), (2, "512B"), (0, "1500B"))
    ]
    observed = observe(document(*sources, rate="2Mbit", duration="2.5s", policy={"service": "guarantees"}))
    assert not observed.faults
    assert sent_bps(observed.at(), 0.5, 2.5).sum() == pytest.approx(2e6, rel=0.05)
