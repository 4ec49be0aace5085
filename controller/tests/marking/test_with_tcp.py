import pytest

import p4qos


def test_marks_keep_reno_and_cubic_from_the_losses_and_the_queue_of_drop_tail():
    tcp = {"kind": "tcp", "flows": 4, "ecn": True, "rtt": "30ms"}
    policy = {"link": {"rate": "5Mbit", "buffer": "150kB"}, "service": "fifo", "interval": "10ms"}
    policy |= {"classes": {"all": {"default": True}}, "heavy_hitters": {}}
    scenario = {"policy": policy, "duration": "12s", "warmup": "4s", "traffic": [tcp, tcp | {"cc": "cubic"}]}
    plain = p4qos.run(scenario, target="sim")
    marked = p4qos.run(scenario, target="sim", overrides=["policy.marking=reference"])

    assert plain.classes["all"]["marked_packets"] == 0 < marked.classes["all"]["marked_packets"]
    assert marked.classes["all"]["loss"] == 0 < plain.classes["all"]["loss"]
    assert marked.classes["all"]["delay_mean_s"] < 0.4 * plain.classes["all"]["delay_mean_s"]
    assert marked.summary["utilization"] > 0.98
    round_trips_s = sorted(flow["rtt_s"] for flow in marked.summary["heavy_hitters"])
    assert round_trips_s[4] == pytest.approx(0.03 + marked.classes["all"]["delay_mean_s"], rel=0.25)


@pytest.mark.parametrize("marking", ["heuristic", "reference"])
def test_240_flows_of_a_packet_or_two_lose_nothing_and_queue_about_40_kb(marking):
    overrides = ["traffic.*.cc=newreno", "duration=18s", f"policy.marking={marking}"]
    results = p4qos.run("marking-as-published", overrides=overrides)
    figures = results.classes["all"]
    assert figures["loss"] == 0 and results.summary["utilization"] > 0.97
    assert figures["delay_mean_s"] * figures["throughput_bps"] / 8 == pytest.approx(40e3, rel=0.25)
