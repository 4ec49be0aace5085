"""Each guarantee on both sides of its limit."""

import numpy as np
import pytest

from support.recorded import Bench, stream


def with_late(count, late):
    return stream(0, count, np.where(np.arange(count) < late, 0.008001, 0.008))


@pytest.mark.parametrize(
    ("target", "late", "verdict"),
    [("sim", 10, "pass"), ("sim", 11, "fail"), ("bmv2", 100, "pass"), ("embedded", 101, "fail")],
)
def test_a_delay_bound_counts_late_packets_exactly(target, late, verdict):
    results = Bench({"max_delay": "8ms"}, target=target).finish(with_late(10_000, late))
    found = results.guarantee("a", "max_delay")
    assert (found["verdict"], found["late_packets"], results.verdict) == (verdict, late, verdict)
    assert (found["measured"] <= 0.008) == (verdict == "pass")
    assert found["measured"] == pytest.approx(0.008, rel=0.003)


def test_the_policy_may_change_a_tolerance():
    results = Bench({"max_delay": "8ms"}, tolerance={"late": "0%"}).finish(with_late(10_000, 1))
    assert results.verdict == "fail"
    assert results.summary["ports"]["s1:3"]["tolerance"]["late"] == 0


def test_dropping_every_packet_does_not_meet_a_delay_bound():
    found = Bench({"max_delay": "8ms"}).finish(stream(0, 50, drops=50)).guarantee("a", "max_delay")
    assert (found["verdict"], found["measured"]) == ("fail", None)


@pytest.mark.parametrize(("drops", "verdict"), [(70, "pass"), (71, "fail")])
def test_a_loss_bound_has_no_tolerance(drops, verdict):
    found = Bench({"max_loss": "7%"}).finish(stream(0, 1000, drops=drops)).guarantee("a", "max_loss")
    assert (found["verdict"], found["measured"]) == (verdict, drops / 1000)


@pytest.mark.parametrize(
    ("offered", "sent", "verdict"),
    [(20_000, 9800, "pass"), (20_000, 9790, "fail"), (5000, 4900, "pass"), (5000, 4890, "fail")],
)
def test_a_floor_is_98_percent_of_the_promise_or_of_the_offer(offered, sent, verdict):
    results = Bench({"min_rate": "8Mbit"}).finish(stream(0, offered, drops=offered - sent))
    found = results.guarantee("a", "min_rate")
    assert (found["verdict"], found["measured"]) == (verdict, sent * 800)


def test_packets_still_queued_at_the_end_do_not_count_against_a_floor():
    results = Bench({"min_rate": "8Mbit"}).finish(stream(0, 1000, 0.1, start_s=10))
    assert results.verdict == "pass"


def test_a_floor_missed_by_a_class_that_stopped_early_says_so():
    results = Bench({"min_rate": "8Mbit"}).finish(stream(0, 12_000, drops=6000, stop_s=6))
    assert "sent for only 50 %" in results.guarantee("a", "min_rate")["reason"]


def test_an_idle_class_exercises_nothing_and_has_no_figures():
    bench = Bench(
        {"max_delay": "8ms", "max_loss": "1%", "min_rate": "1Mbit", "delay": "2x b", "loss": "2x b"},
        c={"rate": "2x a"},
    )
    results = bench.finish(stream(0, 100, 0.5, start_s=0, stop_s=1), stream(1, 100), stream(2, 100))
    found = [(g["verdict"], g["measured"]) for g in results.summary["guarantees"]]
    assert found == [("not_exercised", None)] * 6
    assert results.verdict == "pass"
    assert [results.classes["a"][key] for key in ("delay_mean_s", "delay_p99_s", "delay_max_s")] == [None] * 3


@pytest.mark.parametrize(
    ("a_s", "b_s", "verdict"),
    [
        (0.010, 0.0219, "pass"),
        (0.010, 0.0181, "pass"),
        (0.010, 0.0221, "fail"),
        (0.010, 0.0179, "fail"),
        (0.00058, 0.00058, "not_exercised"),  # split 1:2, a would wait 0.387 ms, under five frames of 80 µs
        (0.00062, 0.00062, "fail"),
        (0.00001, 0.030, "fail"),  # a's target counts, not the delay that it got
        (0.0, 0.030, "fail"),
    ],
)
def test_a_delay_ratio(a_s, b_s, verdict):
    results = Bench(b={"delay": "2x a"}).finish(stream(0, 1000, a_s), stream(1, 1000, b_s))
    found = results.guarantee("b", "delay")
    assert found["verdict"] == verdict
    assert found["measured"] == (pytest.approx(b_s / a_s) if a_s else None)


def test_a_pair_cannot_escape_its_ratio_by_pushing_all_waiting_down_the_chain():
    bench = Bench(b={"delay": "2x a"}, c={"delay": "2x b"})
    results = bench.finish(stream(0, 1000, 0.0001), stream(1, 1000, 0.0001), stream(2, 1000, 0.05))
    assert results.guarantee("b", "delay")["verdict"] == "fail"


def test_windows_show_a_ratio_that_holds_only_on_average():
    delays_s = np.repeat([0.010, 0.030] + [0.020] * 18, 100)
    results = Bench(b={"delay": "2x a"}).finish(stream(0, 2000, 0.010), stream(1, 2000, delays_s))
    found = results.guarantee("b", "delay")
    assert (found["verdict"], found["windows_within"]) == ("pass", 0.9)


@pytest.mark.parametrize(
    ("a_drops", "b_drops", "verdict"),
    [
        (200, 459, "pass"),
        (200, 461, "fail"),
        (99, 198, "not_exercised"),
        (100, 200, "pass"),
        (0, 300, "fail"),
    ],
)
def test_a_loss_ratio(a_drops, b_drops, verdict):
    results = Bench(b={"loss": "2x a"}).finish(stream(0, 5000, drops=a_drops), stream(1, 5000, drops=b_drops))
    assert results.guarantee("b", "loss")["verdict"] == verdict


@pytest.mark.parametrize(
    ("offered", "sent", "verdict"),
    [(5000, 2090, "pass"), (5000, 2110, "fail"), (5000, 1000, "fail"), (1000, 1000, "not_exercised")],
)
def test_a_rate_ratio(offered, sent, verdict):
    streams = stream(0, 5000, drops=4000), stream(1, offered, drops=offered - sent)
    assert Bench(b={"rate": "2x a"}).finish(*streams).guarantee("b", "rate")["verdict"] == verdict


def test_an_invalid_run_is_invalid_whatever_held():
    bench = Bench({"max_loss": "1%"})
    bench.recorder.invalid("the host was too slow")
    summary = bench.finish(stream(0, 100)).summary
    assert (summary["verdict"], summary["invalid"]) == ("invalid", ["the host was too slow"])


@pytest.mark.parametrize(("packets", "why"), [(0, "no packet reached"), (140_000, "112 % of its link rate")])
def test_a_run_without_traffic_or_without_a_bottleneck_proves_nothing(packets, why):
    summary = Bench().finish(stream(0, packets)).summary
    assert summary["verdict"] == "invalid"
    assert why in summary["invalid"][0]
