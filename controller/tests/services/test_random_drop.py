"""The service `random-drop` on sim, and beside the paper's per-packet algorithm."""

from functools import cache

import numpy as np
import pytest

import p4qos
from p4qos._services.random_drop.law import VirtualFifo, selection
from p4qos._targets.sim import Simulation
from support.paper_models import RandomDropModel, figures
from support.simulated import Recording, record

SHORT = ("duration=7s", "warmup=1s")
AF = slice(1, 4)


def scenario(scheduler="virtual", *overrides):
    settings = [f"policy.random-drop.scheduler={scheduler}", *SHORT, *overrides]
    return p4qos.load_scenario("random-drop-overload", settings)


@cache
def recorded(scheduler):
    return record(scenario(scheduler))


def ours(scheduler):
    seen = recorded(scheduler).at()
    return figures(seen, seen.delay_s, 1)


def verdicts(results, kind):
    return [each["verdict"] for each in results.summary["guarantees"] if each["kind"] == kind]


def test_a_later_queue_is_likelier_to_be_drawn_and_an_empty_one_never_is():
    assert selection(np.array([1000.0, 0, 2000, 1000])) == pytest.approx([1 / 8, 0, 3 / 8, 4 / 8])
    assert selection(np.zeros(3)).tolist() == [0, 0, 0]


def test_the_virtual_fifo_holds_the_latest_arrivals():
    fifo = VirtualFifo(2)
    assert fifo.lengths(np.array([10.0, 0]), 10).tolist() == [10, 0]
    assert fifo.lengths(np.array([2.0, 4]), 11).tolist() == [7, 4]
    assert fifo.lengths(np.zeros(2), 3).tolist() == [1, 2]
    assert fifo.lengths(np.zeros(2), 0).tolist() == [0, 0]


def test_the_virtual_scheduler_orders_delay_at_like_loss_and_more_than_wfq_does():
    loss, delay_s, _ = ours("virtual")
    assert delay_s[3] < 0.95 * delay_s[2] < 0.95**2 * delay_s[1]
    assert np.ptp(loss[AF]) < 0.05
    plain_s = ours("wfq")[1]
    assert delay_s[1] / delay_s[3] > 1.1 * plain_s[1] / plain_s[3]


def test_one_fifo_orders_loss_at_like_delay():
    loss, delay_s, _ = ours("fcfs")
    assert loss[1] < loss[2] < loss[3]
    assert delay_s == pytest.approx([delay_s.mean()] * 5, rel=0.03)


@pytest.mark.parametrize("scheduler", ["virtual", "wfq", "fcfs"])
def test_under_a_hundredth_of_the_drops_are_tail_drops(scheduler):
    samples = recorded(scheduler).samples["s1:3"]
    dropped = sum(sample.dropped_packets.sum() for sample in samples)
    assert sum(sample.weight_drops.sum() for sample in samples) > 0.99 * dropped > 1000


@pytest.mark.parametrize(("scheduler", "delay_error"), [("virtual", 0.4), ("wfq", 0.15), ("fcfs", 0.25)])
def test_it_stays_near_the_per_packet_algorithm(scheduler, delay_error):
    seen = recorded(scheduler).at()
    exact_loss, exact_s, exact_bytes = figures(seen, RandomDropModel(scenario(scheduler).policy).run(seen), 1)
    loss, delay_s, sent_bytes = ours(scheduler)
    assert loss[AF] == pytest.approx(exact_loss[AF], abs=0.03)
    assert sent_bytes[AF] == pytest.approx(exact_bytes[AF], rel=0.04)
    assert delay_s[AF] == pytest.approx(exact_s[AF], rel=delay_error)


def test_precedences_are_dropped_in_order_and_no_packet_overtakes():
    recording = recorded("virtual")
    losses = {flow.source: flow.loss for flow in recording.flows}
    for first in (2, 8, 14):  # the steady sources
        assert losses[first] < losses[first + 2] < losses[first + 4]
    seen = recording.at()
    own = (seen.traffic_class == 2) & ~np.isnan(seen.delay_s)
    assert (np.diff(seen.arrival_s[own] + seen.delay_s[own]) > 0).all()


@pytest.mark.parametrize("buffer", ["160kB", "320 packets"])
def test_the_link_is_shared_by_weight_where_fifo_misses_that(buffer):
    changes = ("policy.classes.af1.weight=2", "traffic.1.rate=6Mbit", "traffic.2.rate=2Mbit", "duration=3s")
    case = scenario("virtual", f"policy.link.buffer={buffer}", *changes)
    results = p4qos.run(case)
    rates = [each["throughput_bps"] for each in results.classes.values()][1:]
    assert np.array(rates) / rates[-1] == pytest.approx([2, 1, 1, 1], rel=0.03)
    assert verdicts(results, "share") == ["not_exercised", "pass", "pass", "pass", "pass"]
    assert "fail" in verdicts(p4qos.run(case, overrides=["policy.service=fifo"]), "share")


@pytest.mark.parametrize(("scheduler", "kind"), [("virtual", "delay_order"), ("fcfs", "loss_order")])
def test_the_order_is_judged_and_a_baseline_misses_it(scheduler, kind):
    steady = [f"traffic.{index}.{change}" for index in range(3, 20, 2) for change in ("on=2ms", "off=6ms")]
    case = scenario(scheduler, *steady, "duration=4s")
    assert verdicts(p4qos.run(case), kind) == ["pass", "pass"]
    assert "fail" in verdicts(p4qos.run(case, overrides=["policy.service=fifo"]), kind)


def test_unlike_loads_do_not_exercise_the_order():
    results = p4qos.run(scenario("virtual", "traffic.14.rate=3Mbit", "duration=2s"))
    assert results.guarantee("af3", "delay_order")["verdict"] == "not_exercised"


def test_the_upper_threshold_holds_without_the_controller():
    seen = Recording()
    simulation = Simulation(scenario("wfq", "traffic.0.rate=12Mbit", "duration=0.5s", "warmup=0s"), seen)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    packets = seen.at()
    assert 0.03 < np.nanmax(packets.delay_s[packets.traffic_class == 0]) < 0.131  # 32 kB at 2 Mbit/s


def precedence_losses(flow_thresholds, *percentages):
    """Of three like sources in one class, which holds a little over 20 % of the buffer."""
    levels = dict(zip(("af11", "af12", "af13"), percentages, strict=True))
    af = {"match": {"dscp": list(levels)}, "thresholds": ["20%", "60%"], "precedences": levels}
    policy = {"link": {"rate": "10Mbit", "buffer": "160kB"}, "service": "random-drop"}
    policy |= {
        "random-drop": {"flow_thresholds": flow_thresholds},
        "classes": {"af": af, "rest": {"default": True}},
    }
    traffic = [{"kind": "poisson", "dscp": each, "rate": "4Mbit", "size": "500B"} for each in levels]
    document = {"policy": policy, "duration": "5s", "warmup": "1s", "traffic": traffic}
    return p4qos.run(document, target="sim").table("flows")["loss"].tolist()


@pytest.mark.parametrize(
    ("flow_thresholds", "percentages", "losses"),
    [
        ("order", ("100%", "10%", "5%"), [0, 0, 1 / 2]),
        ("mark", ("100%", "80%", "5%"), [0, 0, 1 / 2]),
        ("mark", ("100%", "10%", "5%"), [0, 1 / 4, 1 / 4]),
        ("mark", ("100%", "90%", "80%"), [1 / 6] * 3),
    ],
)
def test_marked_precedences_lose_first_and_alike(flow_thresholds, percentages, losses):
    assert precedence_losses(flow_thresholds, *percentages) == pytest.approx(losses, abs=0.03)


def test_a_flow_threshold_that_drops_keeps_the_queue_from_growing():
    document = ("policy.random-drop.flow_thresholds=drop", "policy.classes.best-effort.precedences={0: 10%}")
    results = p4qos.run(scenario("virtual", *document), target="sim")
    assert results.classes["best-effort"]["loss"] > 0.7


def test_published_steering_leaves_more_drops_to_full_queues():
    def tail_drops(steering):
        results = p4qos.run(scenario("virtual", f"policy.random-drop.steering={steering}"), target="sim")
        accounts = [each["registers"] for each in results.summary["ports"]["s1:3"]["accounting"].values()]
        return sum(each["dropped"] - each["weight_drops"] for each in accounts)

    assert tail_drops("published") > tail_drops("corrected") + 20
