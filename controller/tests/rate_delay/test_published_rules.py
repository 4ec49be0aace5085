"""Each setting that gives the paper's behaviour, beside the default."""

import pytest

import p4qos


def flows(count, rate, **more):
    return {"kind": "poisson", "flows": count, "rate": rate, "size": "1000B", **more}


def run(*traffic, link="20Mbit", **settings):
    overrides = [f"policy.rate-delay.{key}={value}" for key, value in settings.items()]
    scenario = {"policy": "rate-delay", "duration": "6s", "warmup": "2.9s", "traffic": list(traffic)}
    return p4qos.run(scenario, target="sim", overrides=[f"policy.link.rate={link}", *overrides])


def d_mbit(results):
    return results.classes["delay"]["throughput_bps"] / 1e6


@pytest.mark.parametrize(("cheating", "mbit"), [("stopped", 20 / 3), ("unchecked", 20 * 20 / (20 + 2 * 125))])
def test_one_packet_flows_count_only_when_unchecked(cheating, mbit):
    decoys = flows(50_000, "48kbit", size="60B")
    results = run(flows(20, "20Mbit"), flows(20, "8Mbit", dscp="ef"), decoys, cheating=cheating)
    assert d_mbit(results) == pytest.approx(mbit, rel=0.15)


@pytest.mark.parametrize(("cheating", "mbit"), [("stopped", 1.4 + 0.9), ("unchecked", 20 * 41 / 81)])
def test_a_greedy_flow_takes_what_calls_leave_only_when_unchecked(cheating, mbit):
    calls = {"kind": "voip", "flows": 40, "dscp": "ef"}
    results = run(flows(20, "25Mbit"), flows(1, "15Mbit", dscp="ef"), calls, cheating=cheating)
    assert d_mbit(results) == pytest.approx(mbit, rel=0.15)


@pytest.mark.parametrize(("shrinking", "is_late"), [("linger", False), ("flush", False), ("keep", True)])
def test_when_the_share_falls_the_queue_is_late_unless_it_is_flushed(shrinking, is_late):
    traffic = flows(5, "20Mbit"), flows(100, "30Mbit", dscp="ef"), flows(300, "20Mbit", start="3.5s")
    results = run(*traffic, shrinking=shrinking, cheating="unchecked", max_delay="50ms")
    assert bool(results.guarantee("delay", "max_delay")["late_packets"]) == is_late


def test_the_published_buffer_shuts_d_out_of_a_slow_link():
    traffic = flows(4, "2Mbit"), flows(4, "1Mbit", dscp="ef")
    assert d_mbit(run(*traffic, link="2Mbit", buffer="published")) == 0
    assert d_mbit(run(*traffic, link="2Mbit")) > 0.3


def test_the_published_buffer_is_larger_for_smaller_frames():
    def longest_s(size):
        traffic = flows(20, "20Mbit", size=size), flows(20, "10Mbit", dscp="ef", size=size)
        results = run(*traffic, buffer="published", cheating="unchecked", r_frame=size, d_frame=size)
        return results.classes["delay"]["delay_max_s"]

    assert longest_s("1500B") < 0.008 < longest_s("300B") < 0.010


def test_by_the_papers_rules_flows_that_come_late_and_their_acknowledgements_are_not_shut_out():
    tcp = {"kind": "tcp", "flows": 20, "size": "1000B", "rtt": "50ms", "from": "h1", "to": "h2"}
    topology = {"hosts": ["h1", "h2"], "switches": ["s1"], "links": [["h1", "s1:1"], ["s1:2", "h2"]]}
    topology["managed"] = ["s1:2", "s1:1"]
    traffic = [tcp, tcp | {"from": "h2", "to": "h1"}, tcp | {"dscp": "ef", "start": "2s"}]
    scenario = {
        "policy": "rate-delay",
        "topology": topology,
        "duration": "8s",
        "warmup": "4s",
        "traffic": traffic,
    }
    rules = "{delay_class: delay, max_delay: 20ms, cheating: unchecked, buffer: published}"
    results = p4qos.run(scenario, overrides=["policy.link.rate=20Mbit", f"policy.rate-delay={rules}"])
    assert d_mbit(results) == pytest.approx(20 * 20 / (20 + 2 * 40), rel=0.15)
    assert results.summary["ports"]["s1:1"]["classes"]["delay"]["loss"] < 0.01


def test_a_published_buffer_allows_for_the_frames_that_it_is_told_of():
    slow = ["link.rate=1Mbit", "rate-delay.buffer=published"]
    with pytest.raises(p4qos.InputError, match="one frame of 1514 B"):
        p4qos.load_policy("rate-delay", slow)
    assert p4qos.load_policy("rate-delay", [*slow, "rate-delay.r_frame=1000B", "rate-delay.d_frame=1000B"])
