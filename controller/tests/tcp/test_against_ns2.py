"""`newreno` beside ns-2: greedy flows into one drop-tail link."""

import shutil

import pytest

import p4qos
from p4qos._bench import ns2_script, workloads

#: Mbit/s, buffer, flows and round trips in ms, which are spread evenly; then
#: ns-2.35's loss, link use and mean wait, over three seeds. Its `queue-limit` was one more than the buffer.
RECORDED = [
    ((10, 99, 10, (40, 100)), (0.0082, 1.0, 0.0558)),
    ((10, 24, 4, (80, 120)), (0.0024, 0.888, 0.0061)),
    ((5, 49, 60, (24, 180)), (0.175, 1.0, 0.0722)),
]


def scenario_of(mbit, buffer, flows, rtt):
    return workloads.drop_tail(mbit * 1e6, buffer, flows, rtt, 70, "1s")


def on_sim(scenario):
    results = p4qos.run(scenario)
    return (
        results.classes["all"]["loss"],
        results.summary["utilization"],
        results.classes["all"]["delay_mean_s"],
    )


def assert_agree(ours, theirs):
    assert ours[0] == pytest.approx(theirs[0], rel=0.15)
    assert ours[1] == pytest.approx(theirs[1], abs=0.03)
    assert ours[2] == pytest.approx(theirs[2], rel=0.10)


@pytest.mark.parametrize(("case", "recorded"), RECORDED)
def test_recorded_cases(case, recorded):
    mbit, buffer, flows, (low, high) = case
    scenario = scenario_of(mbit, buffer, 1, "0s")
    rtts_ms = [low + (high - low) * (flow + 0.5) / flows for flow in range(flows)]
    scenario["traffic"] = [scenario["traffic"][0] | {"rtt": f"{rtt_ms}ms"} for rtt_ms in rtts_ms]
    runs = [on_sim(scenario | {"seed": seed}) for seed in (1, 2, 3)]
    assert_agree([sum(each) / 3 for each in zip(*runs, strict=True)], recorded)


@pytest.mark.skipif(not shutil.which("ns"), reason="ns-2 is not installed")
@pytest.mark.parametrize(
    "case", [(2, 10, 3, "20ms-60ms"), (1, 30, 40, "50ms-100ms"), (8, 20, 30, "10ms-200ms")]
)
def test_the_same_flows_in_ns2_itself(case):
    scenario = p4qos.load_scenario(scenario_of(*case))
    theirs = ns2_script.run(scenario, watch=True)
    assert_agree(on_sim(scenario), (theirs.loss, theirs.utilization, theirs.delay_mean_s))
