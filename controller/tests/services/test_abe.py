"""The service `abe`: its arithmetic, its promises on sim, and the paper's per-packet algorithm beside it."""

import numpy as np
import pytest

import p4qos
from p4qos._services.abe.deadlines import Deadlines
from p4qos._services.abe.droppers import Estimate
from p4qos._services.abe.law import Abe, split, target_alpha
from services.flow_rate_survey import dumbbell, long_flows
from support.paper_models import AbeModel, figures
from support.recorded import Bench, sample, stream
from support.simulated import record


def scenario(*overrides):
    return p4qos.load_scenario("abe-open-loop", ["duration=6s", "warmup=1s", *overrides])


def test_the_target_falls_as_blue_loses_more():
    alphas = [target_alpha(3, loss) for loss in (0, 0.001, 0.01, 0.05, 0.1, 0.2, 1)]
    assert alphas == pytest.approx([9, 8.276, 7.123, 5.843, 5.243, 4.671, 3.652], abs=1e-3)


@pytest.mark.parametrize("green", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("fraction", [0, 0.01, 0.3, 1])
def test_the_two_weights_take_the_fraction_asked_for(fraction, green):
    green_weight, blue_weight = split(fraction, green, 8)
    assert green * green_weight + (1 - green) * blue_weight == pytest.approx(fraction)
    assert green_weight == pytest.approx(min(8 * blue_weight, 1))


def test_blue_is_served_only_once_it_has_waited_its_offset():
    deadlines = Deadlines(0.1, 8e6)
    assert deadlines.blue_share(0, 0.005, [5000, 5000], [5000, 5000]) == 0
    shares = [deadlines.blue_share(0.005 * step, 0.005, [5000, 0], [5000, 5000]) for step in range(1, 23)]
    assert (max(shares[:18]), shares[-1]) == (0, 1)


def test_estimates_are_the_rates_that_keep_a_burst_within_a_delay_or_a_backlog():
    green, blue = Estimate(0.05, delay_s=0.05), Estimate(0.05, backlog_bytes=4000)
    for estimate in (green, blue):
        for offered in (0, 10_000, 0):
            estimate.update(offered, 0, 0.05)
    assert (green.rate, blue.rate) == pytest.approx((10_000 / 0.1, 6000 / 0.05))


def test_a_rare_drop_is_given_two_round_trips_to_act_unless_the_queue_grows():
    def weights(backlog):
        law = Abe(Bench(service="abe", abe={"green": "a"}, red={"weight": 1}).scenario.policy)
        load = {"offered_packets": 20, "offered_bytes": 20e3, "backlog_packets": backlog}
        law.step(sample(0, dropped_packets=1, **load))
        return [law.step(sample(time_s, **load)).drop_weight[0] > 0 for time_s in (0.005, 0.19, 0.21)]

    assert (weights(90), weights(150)) == ([False, False, True], [True, True, True])


@pytest.mark.parametrize("dropper", ["red", "estimates"])
@pytest.mark.parametrize(("rtt_s", "green_bytes"), [(0.1, 1000), (0.04, 1400)])
def test_losses_follow_the_target_corrected_for_round_trips_and_sizes(dropper, rtt_s, green_bytes):
    settings = (f"policy.abe.dropper={dropper}", f"policy.abe.rtt={rtt_s}s", f"traffic.0.size={green_bytes}B")
    results = p4qos.run(scenario(*settings, "policy.interval=10ms", "traffic.1.rate=7.6Mbit"))
    green, blue = results.classes.values()
    beta = 3 * green_bytes / 1000 * (rtt_s + blue["delay_mean_s"]) / (rtt_s + green["delay_mean_s"])
    assert green["loss"] / blue["loss"] == pytest.approx(target_alpha(beta, blue["loss"]), rel=0.12)
    assert results.guarantee("green", "green_delay")["verdict"] == "pass"
    assert results.summary["utilization"] > 0.9


def test_fifo_misses_the_low_delay_and_fixed_rates_leave_the_ratio_unexercised():
    guarantees = p4qos.run(scenario("policy.service=fifo", "duration=2s")).summary["guarantees"]
    assert [each["verdict"] for each in guarantees] == ["fail", "fail", "not_exercised"]


@pytest.mark.parametrize("silent", [0, 1])
def test_one_colour_alone_fills_the_link(silent):
    alone = (f"traffic.{silent}.stop=1ms", f"traffic.{1 - silent}.rate=12Mbit", "duration=3s")
    assert p4qos.run(scenario(*alone)).summary["utilization"] > 0.97


def test_green_is_not_starved_when_blue_loses_much():
    green, blue = p4qos.run(scenario("traffic.1.rate=10Mbit", "duration=3s")).classes.values()
    assert 2 * blue["loss"] < green["loss"] < 0.6


def test_no_offset_is_one_queue():
    green, blue = p4qos.run(scenario("policy.abe.blue_offset=0s", "duration=3s")).classes.values()
    assert green["delay_mean_s"] == pytest.approx(blue["delay_mean_s"], rel=0.2)
    assert green["loss"] > 4 * blue["loss"]


def test_it_stays_near_the_per_packet_algorithm():
    case = scenario()
    seen = record(case).at()
    for ours, exact in zip(
        figures(seen, seen.delay_s, 1), figures(seen, AbeModel(case.policy).run(seen), 1), strict=True
    ):
        assert ours == pytest.approx(exact, rel=0.25)


def test_a_green_flood_keeps_blue_waiting_about_the_offset_longer():
    flood = (
        "traffic.0.rate=12Mbit",
        "traffic.1.rate=2Mbit",
        "policy.abe.beta=1",
        "policy.abe.blue_offset=30ms",
    )
    case = scenario(*flood, "duration=3s")
    seen = record(case).at()
    for delays_s in (seen.delay_s, AbeModel(case.policy).run(seen)):
        assert np.diff(figures(seen, delays_s, 1)[1])[0] == pytest.approx(0.03, abs=0.005)


@pytest.mark.parametrize(("green_flows", "verdict"), [(6, "pass"), (5, "fail")])
def test_the_rate_ratio_is_that_of_single_flows(green_flows, verdict):
    traffic = [{"kind": "green", "dscp": 1, "flows": green_flows}, {"kind": "tcp", "flows": 2, "stop": "6s"}]
    bench = Bench(service="abe", abe={"green": "a"}, scenario={"traffic": traffic})
    together = stream(0, 1000, 0.01, stop_s=6), stream(2, 1000, 0.01, stop_s=6)
    judged = bench.finish(*together, stream(0, 2000, 0.01, start_s=6)).guarantee("c", "blue_rate")
    assert (judged["measured"], judged["verdict"]) == (pytest.approx(green_flows / 2, rel=0.01), verdict)


@pytest.mark.parametrize("correction", ["peak", "balance"])
def test_either_correction_finds_a_steady_rate_and_raises_it_after_losses(correction):
    def rate(overflow_bytes):
        estimate = Estimate(0.01, correction, backlog_bytes=1000)
        rates = []
        for _ in range(3000):
            estimate.update(1000, overflow_bytes, 0.01)
            rates.append(estimate.rate)
        return np.mean(rates[2000:])

    assert rate(0) == pytest.approx(100_000, rel=0.02)
    assert rate(100) > 1.2 * rate(0)


def test_published_steering_gives_the_ratio_of_the_losses_that_eq_7_asks_for():
    loss = [
        each["loss"]
        for each in p4qos.run(scenario("policy.abe.steering=published"), target="sim").classes.values()
    ]
    assert loss[0] / loss[1] == pytest.approx(target_alpha(3, loss[1]), rel=0.15)


def test_under_heavy_loss_counting_the_flows_holds_beta_and_green_is_never_shut_out():
    slow = ["policy.link.rate=2Mbit", "policy.interval=10ms", "policy.red.max_p=0.2", "traffic.1.cc=newreno"]
    settings = [*slow, "duration=100s", "warmup=50s"]
    results = p4qos.run("abe-15-flows", overrides=settings)
    assert results.guarantee("blue", "blue_rate")["measured"] == pytest.approx(3, rel=0.1)
    timeline = results.table("timeline")
    sent = timeline["sent_packets"][timeline["class"] == "green"]
    assert sent[:200].reshape(-1, 4).sum(axis=1).min() > 0


def beside(*others, steering="counted", **options):
    """Four flows of each colour and other traffic, on a link where Eq. 7 alone gives blue too much."""
    flows = [long_flows(4, "100ms", kind="green", dscp="ef"), long_flows(4, "100ms"), *others]
    link, settings = {"rate": "1Mbit", "buffer": "60 packets"}, {"green": "low", "steering": steering}
    return p4qos.run(dumbbell("abe", settings, link, flows, 90, 50), target="sim", **options)


def test_counting_holds_beta_where_eq_7_does_not():
    ratios = [
        beside(steering=each).guarantee("rest", "blue_rate", "s1:2") for each in ("corrected", "counted")
    ]
    assert [each["verdict"] for each in ratios] == ["fail", "pass"]


@pytest.mark.parametrize(
    "other",
    [
        {"kind": "poisson", "flows": 40, "rate": "200kbit", "size": "200B"},
        {"kind": "cbr", "rate": "900kbit", "size": "1000B", "dscp": "ef"},
    ],
    ids=["many small blue flows", "a green flood"],
)
def test_flows_that_are_not_greedy_leave_the_losses_as_they_are_without_counting(other):
    corrected, counted = (
        beside(other | {"from": "h1", "to": "h2"}, steering=each).classes for each in ("corrected", "counted")
    )
    for name in ("low", "rest"):
        assert counted[name]["loss"] == pytest.approx(corrected[name]["loss"], rel=0.1)


def test_tofino_counts_no_flows_and_steers_without():
    options = {"tofino_model": True, "overrides": ["duration=15s", "warmup=5s"]}
    corrected, counted = (beside(steering=each, **options) for each in ("corrected", "counted"))
    assert counted.classes == corrected.classes
