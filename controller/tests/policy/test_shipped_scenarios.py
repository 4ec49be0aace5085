"""Every scenario in topologies/scenarios is run and judged."""

import pytest

import p4qos
from p4qos._policy.scenario import CLOSED_LOOP_KINDS
from p4qos._resources import shipped

SCENARIOS = {
    path.stem: p4qos.load_scenario(path) for path in sorted(shipped("topologies/scenarios").glob("*.yaml"))
}
WITH_TCP = [
    name for name, each in SCENARIOS.items() if any(s.kind in CLOSED_LOOP_KINDS for s in each.traffic)
]
ON_SIM = [name for name in SCENARIOS if name not in WITH_TCP]

#: The kinds of guarantee that a scenario is known to miss. Its other guarantees must hold.
MISSED = {
    "guarantees-load-wave": {"delay"},
    "marking-as-published": {"max_loss"},
    "marking-regulation": {"delay"},
}
#: What a paper claims, for a scenario whose policy promises nothing.
CLAIMED = {"marking-as-published": ["policy.classes.all.max_loss=0.1%"]}
NOT_EXERCISED = {
    "abe-open-loop": {"blue_rate"},  # its sources do not adapt
    "random-drop-overload": {"share"},  # of EF, which offers less
}
#: Its guarantees are floors that FIFO also gives; what it shows is the order of the drop precedences.
FIFO_PASSES = {"assured-forwarding"}
#: Those that a few seconds of real time do not settle.
UNSETTLED = {
    "abe-one-flow": {"blue_rate", "green_delay"},  # blue loses a packet about every 6 s
    "marking-zero-loss": {"max_loss"},  # the bound is one packet in such a run
}
WIDE = "policy.tolerance={late: 10%, min_rate: 20%, delay: 35%, loss: 50%, rate: 20%}"


def kinds(results, verdict):
    return {each["kind"] for each in results.summary["guarantees"] if each["verdict"] == verdict}


def expect_to_fail(name):
    pytest.xfail(f"{name} misses its {' and '.join(sorted(MISSED[name]))} guarantees")


@pytest.mark.parametrize("name", ON_SIM)
def test_as_shipped_each_guarantee_is_exercised_and_holds(name):
    results = p4qos.run(name, target="sim")
    assert results.verdict != "invalid" and kinds(results, "pass")
    assert kinds(results, "not_exercised") == NOT_EXERCISED.get(name, set())
    assert kinds(results, "fail") == MISSED.get(name, set())
    if name in MISSED:
        expect_to_fail(name)


@pytest.mark.parametrize("name", [name for name in ON_SIM if name not in FIFO_PASSES])
def test_fifo_fails(name):
    results = p4qos.run(name, target="sim", overrides=["policy.service=fifo", "duration=3s", "warmup=1s"])
    assert results.verdict == "fail"
    if SCENARIOS[name].policy.service == "guarantees":
        assert kinds(results, "pass") == set()


@pytest.mark.realtime
@pytest.mark.parametrize("name", WITH_TCP)
def test_a_short_run_with_tcp_fills_the_link_and_holds_within_wide_margins(name):
    scenario = SCENARIOS[name]
    warmup_s = 3 + max(source.stagger_s for source in scenario.traffic) // 2
    overrides = [f"warmup={warmup_s}s", f"duration={warmup_s + 4}s", WIDE, *CLAIMED.get(name, ())]
    results = p4qos.run(name, target="embedded", overrides=overrides)
    if results.verdict == "invalid":
        pytest.skip(f"this host is too slow: {results.summary['invalid'][0]}")
    assert results.summary["utilization"] > 0.5
    assert results.summary["guarantees"]
    assert kinds(results, "fail") - UNSETTLED.get(name, set()) == MISSED.get(name, set())
    if name in MISSED:
        expect_to_fail(name)
