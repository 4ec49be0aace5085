"""Every scenario in topologies/scenarios is run and judged."""

import os

import pytest

import p4qos
from p4qos._resources import shipped

SCENARIOS = {
    path.stem: p4qos.load_scenario(path) for path in sorted(shipped("topologies/scenarios").glob("*.yaml"))
}

NOT_EXERCISED = {
    "abe-open-loop": {"blue_rate"},  # its sources do not adapt
    "home-uplink": {"max_rate", "weight"},  # of the calls and the game, which offer less
    "marking-regulation": {"loss"},  # nothing is lost
    "rate-delay-voice": {"flow_rate"},  # no flow in D is greedy
    "random-drop-overload": {"share"},  # of EF, which offers less
    "rfc4594": {"max_rate", "weight"},  # of the classes that offer less
    "wan-edge": {"weight"},  # of the classes that offer less than their shares
}
#: With Tofino's four reads for each snapshot, these would add a minute and a half.
LONG = {"abe-one-flow", "guarantees-load-wave", "guarantees-two-hops", "path-budget", "two-hops"}
LONG |= {"marking-as-published", "marking-regulation", "marking-zero-loss"}
#: Its guarantees are floors that FIFO also gives; what it shows is the order of the drop precedences.
FIFO_PASSES = {"assured-forwarding"}
FIFO_KEEPS = {
    "marking-regulation": {"min_rate", "max_loss"},  # class 1 has a quarter of the greedy flows
    # Of their many classes, some offer too little to miss these.
    "home-uplink": {"max_loss"},
    "rfc4594": {"max_rate", "min_rate", "weight"},
    "wan-edge": {"max_rate", "min_rate"},
}


def kinds(results, verdict):
    return {each["kind"] for each in results.summary["guarantees"] if each["verdict"] == verdict}


@pytest.mark.parametrize("tofino_model", [False, True], ids=["v1model", "tofino"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_as_shipped_each_guarantee_is_exercised_and_holds(name, tofino_model):
    if tofino_model and name in LONG and not os.environ.get("P4QOS_LONG_TESTS"):
        pytest.skip("set P4QOS_LONG_TESTS=1 to run it")
    results = p4qos.run(name, target="sim", tofino_model=tofino_model)
    assert results.verdict == "pass" and kinds(results, "pass")
    assert kinds(results, "not_exercised") == NOT_EXERCISED.get(name, set())


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in FIFO_PASSES])
def test_fifo_fails(name):
    traffic = SCENARIOS[name].traffic
    warmup_s = 1 + int(max(source.stagger_s for source in traffic))
    last_s = max(warmup_s, *(source.start_s for source in traffic))
    times = [f"warmup={warmup_s}s", f"duration={min(last_s + 2, SCENARIOS[name].duration_s)}s"]
    overrides = ["policy.service=fifo", "policy.marking=off", *times]
    results = p4qos.run(name, target="sim", overrides=overrides)
    assert results.verdict == "fail"
    if SCENARIOS[name].policy.service == "guarantees":
        assert kinds(results, "pass") <= FIFO_KEEPS.get(name, set())


@pytest.mark.realtime
def test_in_real_time_regulation_misses_the_delay_ratios_that_it_holds_on_sim():
    wide = "policy.tolerance={late: 10%, min_rate: 20%, delay: 35%, loss: 50%}"
    results = p4qos.run("marking-regulation", target="embedded", overrides=["warmup=3s", "duration=7s", wide])
    if results.verdict == "invalid":
        pytest.skip(f"this host is too slow: {results.summary['invalid'][0]}")
    assert kinds(results, "fail") <= {"delay"}
    if results.verdict == "fail":
        pytest.xfail("marking-regulation misses its delay guarantees in real time")
