import numpy as np
import pytest

import p4qos
from p4qos._services.rate_delay.law import CELLS, RateDelay, flows_in
from p4qos._targets.sim import Simulation
from p4qos._targets.tofino.rounding import quantize
from services.flow_rate_survey import and_back, dumbbell, long_flows
from support.fake_switch import sample
from support.simulated import Recording, scenario_of, sent_bps

CLASSES = {"d": {"match": {"dscp": "ef"}}, "r": {"default": True}}
SERVICE = {"service": "rate-delay", "rate-delay": {"delay_class": "d"}, "interval": "20ms"}
POLICY = {"link": {"rate": "20Mbit", "buffer": "100ms"}, "classes": CLASSES, **SERVICE}


def flows(count, rate, **more):
    return {"kind": "poisson", "flows": count, "rate": rate, "size": "1000B", **more}


def d_flows(count, rate, **more):
    return flows(count, rate, dscp="ef", **more)


def run(*traffic, **policy):
    scenario = {"policy": POLICY | policy, "duration": "5s", "warmup": "2.9s", "traffic": list(traffic)}
    return p4qos.run(scenario, target="sim")


def counted(results, name):
    series = results.table("series")
    own = (series["class"] == name) & (series["time_s"] > 2.9)
    return flows_in(series["flow_time_s"][own].sum() / series["interval_s"][own].sum())


def verdicts(results):
    return {each["kind"]: each["verdict"] for each in results.summary["guarantees"]}


@pytest.mark.parametrize("k", [1.5, 4])
def test_both_promises_hold(k):
    settings = {"rate-delay": {"delay_class": "d", "k": k}}
    results = run(flows(20, "20Mbit"), d_flows(30, "12Mbit"), **settings)
    assert verdicts(results) == {"max_delay": "pass", "flow_rate": "pass"}
    assert results.guarantee("r", "flow_rate")["measured"] == pytest.approx(k, rel=0.02)
    assert results.summary["utilization"] > 0.995


def shares(*traffic, link_mbit=20, k=2, dead_s=None, duration_s=7, **model):
    """D's rate and R's in Mbit/s, over the last four periods of the limit. No packet of D may be late."""
    policy = SERVICE | {"rate-delay": {"delay_class": "d", "k": k}}
    link = {"rate": f"{link_mbit}Mbit", "buffer": "100ms"}
    scenario = scenario_of(*traffic, **link, classes=CLASSES, duration=f"{duration_s}s", policy=policy)
    recording = Recording()
    simulation = Simulation(scenario, recording, **model)
    if dead_s:
        simulation.run_until(dead_s)
        simulation.controllers["s1"].frozen = True
    simulation.finish()
    seen = recording.at()
    assert np.nanmax(seen.delay_s[seen.traffic_class == 0]) <= 0.01
    return list(sent_bps(seen, duration_s - 4 * 1.048576, duration_s, 2) / 1e6)


@pytest.mark.parametrize("model", [{}, {"gate": "meter", "quantize": quantize}], ids=["v1model", "tofino"])
@pytest.mark.parametrize(
    ("k", "r", "d", "d_mbit"),
    [
        (2, flows(12, "20Mbit"), [d_flows(8, "12Mbit")], 5),
        (2, flows(12, "20Mbit"), [d_flows(8, "100Mbit")], 5),
        (2, flows(12, "200Mbit"), [d_flows(8, "7Mbit")], 5),
        (1, flows(3, "20Mbit"), [d_flows(2, "60Mbit", size="400B")], 8),
        (5, flows(6, "20Mbit"), [d_flows(10, "50Mbit")], 5),
        (2, flows(15, "20Mbit"), [d_flows(3, "30Mbit"), d_flows(7, "3.5Mbit")], 5),
        (
            2,
            flows(12, "20Mbit"),
            [d_flows(8, "2Mbit", dport=7), d_flows(8, "60Mbit", dport=7, start="2.75s")],
            5,
        ),
    ],
    ids=["mild", "twentyfold", "of R", "k of 1", "k of 5", "by some flows", "sudden"],
)
def test_the_shares_hold_under_any_overload(model, k, r, d, d_mbit):
    assert shares(r, *d, k=k, **model) == pytest.approx([d_mbit, 20 - d_mbit], rel=0.06 if model else 0.02)


@pytest.mark.parametrize("rate", ["2Mbit", "6Mbit"], ids=["within its share", "beyond it"])
def test_the_shares_hold_when_the_load_of_d_grows_after_the_controller_has_died(rate):
    d = d_flows(8, rate, dport=7), d_flows(8, "90Mbit", dport=7, start="2.7s")
    assert shares(flows(12, "20Mbit"), *d, dead_s=2.6) == pytest.approx([5, 15], rel=0.02)


@pytest.mark.parametrize(("rate", "size"), [("1.5Mbit", "1000B"), ("10Mbit", "1000B"), ("3Mbit", "100B")])
def test_a_share_too_small_to_clear_a_frame_in_time_is_kept_too(rate, size):
    traffic = flows(10, "4Mbit", size=size), d_flows(4, rate, size=size)
    assert shares(*traffic, link_mbit=3) == pytest.approx([0.5, 2.5], rel=0.07)


def test_a_flood_that_is_left_among_calls_is_limited_again():
    calls = {"kind": "voip", "flows": 9, "dscp": "ef"}
    others = d_flows(9, "30Mbit", stop="3s"), calls | {"start": "3s"}
    d_mbit, r_mbit = shares(flows(10, "22Mbit"), d_flows(1, "6Mbit"), *others, duration_s=24)
    assert d_mbit - 9 * 0.0348 == pytest.approx(r_mbit / 10, rel=0.1)


def test_fifo_fails_both():
    results = run(flows(20, "20Mbit"), d_flows(20, "20Mbit"), service="fifo")
    assert verdicts(results) == {"max_delay": "fail", "flow_rate": "fail"}
    assert counted(results, "r") == 0


def test_the_ratio_is_not_judged_where_flows_come_and_go():
    results = run(flows(20, "20Mbit"), d_flows(20, "8Mbit", stop="4s"))
    assert verdicts(results) == {"max_delay": "pass", "flow_rate": "not_exercised"}


def test_every_other_class_is_r_and_a_buffer_may_be_in_packets():
    link, classes = {"rate": "20Mbit", "buffer": "200 packets"}, {"web": {"match": {"dscp": 1}}, **CLASSES}
    traffic = flows(5, "5Mbit", dscp=1), flows(15, "15Mbit", ipv6=True), d_flows(20, "8Mbit")
    results = run(*traffic, link=link, classes=classes)
    assert results.guarantee("web", "flow_rate")["measured"] == pytest.approx(2, rel=0.02)
    assert results.classes["d"]["delay_max_s"] <= 0.01


def test_either_class_alone_gets_the_link():
    for source in (flows(10, "25Mbit"), d_flows(10, "25Mbit")):
        assert run(source).summary["utilization"] > 0.99


def test_thousands_of_flows_are_counted_although_they_share_cells():
    many = flows(4000, "128Mbit", kind="cbr")
    results = run(many, link={"rate": "100Mbit", "buffer": "10ms"})
    assert counted(results, "r") == pytest.approx(4000, rel=0.02)


@pytest.mark.parametrize("size", [100, 1514])
def test_one_packet_flows_are_not_counted(size):
    decoys = flows(50_000, f"{400 * size * 8}bit", size=f"{size}B")
    results = run(flows(20, "20Mbit"), d_flows(20, "8Mbit"), decoys)
    assert counted(results, "r") < 20 * 1.2
    assert results.classes["r"]["throughput_bps"] < 1.05 * 20e6 * 2 / 3


def greedy_among_calls(law=None):
    """The flood's rate and an R flow's, with the controller stopped halfway."""
    calls = {"kind": "voip", "flows": 20, "dscp": "af41"}
    classes = {"d": {"match": {"dscp": ["ef", "af41"]}}, "r": {"default": True}}
    traffic = (d_flows(1, "5Mbit"), flows(20, "25Mbit"), calls)
    scenario = scenario_of(*traffic, rate="20Mbit", classes=classes, duration="7s", policy=SERVICE)
    recording = Recording()
    simulation = Simulation(scenario, recording, law=law)
    simulation.run_until(4.0)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    seen = recording.at()
    seen.traffic_class[seen.size_bytes < 1000] = 2
    assert np.nanmax(seen.delay_s[seen.traffic_class != 1]) <= 0.01
    flood_bps, r_bps, _ = sent_bps(seen, 3 * 1.048576, 6 * 1.048576)
    return flood_bps, r_bps / 20


def test_a_flood_among_calls_gets_what_it_would_in_r_even_without_the_controller():
    flood_bps, r_bps = greedy_among_calls()
    assert flood_bps == pytest.approx(r_bps, rel=0.1)


def test_without_the_limit_the_flood_gains():
    class AsPublished(RateDelay):
        def _admitting(self, decision, limit_bps):
            return super()._admitting(decision, np.inf)

    flood_bps, r_bps = greedy_among_calls(AsPublished)
    assert flood_bps > 5 * r_bps


def test_a_flow_is_not_limited_while_r_leaves_the_link_idle():
    results = run(flows(20, "2Mbit"), d_flows(1, "10Mbit", kind="cbr"))
    assert results.classes["d"]["loss"] < 0.01


@pytest.mark.parametrize("cells", [(0, 0), (0, 50), (50, 0), (1e-3, 1e-3), (1e5, 1), (1, 2 * CELLS)])
@pytest.mark.parametrize("rate", ["1.3Mbit", "100Gbit"])
def test_any_counts_leave_both_classes_a_rate_and_a_buffer(cells, rate):
    law = RateDelay(scenario_of(flows(1, "1Mbit"), rate=rate, classes=CLASSES, policy=SERVICE).policy)
    for _ in range(5):
        decision = law.step(sample(2, interval_s=0.5, flow_time_s=np.array(cells) * 0.5))
        assert 0 < decision.assured_bps[0] < law.policy.link.rate_bps
        assert (decision.cap_bytes > 0).all()
        assert (decision.limit >= 50).all()


def test_r_keeps_its_share_with_long_queues_both_ways():
    """Under drop-tail alone R's flows back off together, and leave part of their share."""
    r, d = long_flows(30, "104ms-300ms", cc="newreno"), long_flows(30, "104ms-300ms", cc="newreno", dscp="ef")
    link = {"rate": "30Mbit", "buffer": "250ms"}
    scenario = dumbbell(
        "rate-delay", {"delay_class": "low", "max_delay": "30ms"}, link, and_back(r, d), 60, 5
    )
    results = p4qos.run(scenario, target="sim")
    assert results.verdict == "pass"
    assert results.summary["utilization"] > 0.97


@pytest.mark.parametrize(
    ("count", "overflow", "drops_early"), [(20, False, False), (4, True, False), (20, True, True)]
)
def test_r_is_dropped_early_only_with_many_flows_and_after_an_overflow(count, overflow, drops_early):
    def burst(start_s, length_s):
        return flows(1, "40Mbit", start=f"{start_s}s", stop=f"{start_s + length_s}s")

    bursts = burst(1, 0.2 if overflow else 0.06), burst(3.5, 0.06), burst(4, 0.06)
    loss = run(flows(count, "2Mbit"), *bursts).classes["r"]["loss"]
    assert (loss > 0) == drops_early
    assert loss < 0.02
