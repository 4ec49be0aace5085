"""Each guarantee on both sides of its limit."""

import numpy as np
import pytest

from p4qos._results import wording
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


def test_an_idle_class_exercises_nothing_and_has_no_figures():
    bench = Bench(
        {"max_delay": "8ms", "max_loss": "1%", "min_rate": "1Mbit", "delay": "2x b", "loss": "2x b"},
        c={"rate": "2x a"},
    )
    results = bench.finish(stream(0, 100, 0.5, start_s=0, stop_s=1), stream(1, 100), stream(2, 100))
    found = [(g["verdict"], g["measured"]) for g in results.summary["guarantees"]]
    assert found == [("not_exercised", None)] * 6
    assert (results.verdict, results.summary["invalid_cause"]) == ("invalid", "nothing_exercised")
    assert "6 of 6 guarantees not exercised" in wording.conclusion(results.summary)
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


@pytest.mark.parametrize("kind", ["delay", "loss"])
@pytest.mark.parametrize(("factor", "verdict"), [(2, "pass"), (1, "fail")])
def test_a_ratio_is_judged_only_while_both_classes_offer(kind, factor, verdict):
    """Over the whole run, the time that a had to itself would make 1 look like 2, and 2 like 4."""
    alone = stream(0, 2000, 0.0, stop_s=6)
    beside = stream(0, 2000, 0.01, drops=200, start_s=6)
    late = stream(1, 2000, 0.01 * factor, drops=200 * factor, start_s=6)
    found = Bench(b={kind: "2x a"}).finish(alone, beside, late).guarantee("b", kind)
    assert (found["verdict"], found["measured"]) == (verdict, pytest.approx(factor))
    assert "both offered for 5 s of 10 s" in found["reason"]
    assert found.get("failed_s") == ([[6, 11]] if verdict == "fail" else None)


@pytest.mark.parametrize("kind", ["delay", "loss", "rate"])
def test_classes_that_take_turns_exercise_no_ratio(kind):
    streams = stream(0, 1000, 0.01, drops=200, stop_s=6), stream(1, 2000, 0.02, drops=800, start_s=6)
    found = Bench(b={kind: "2x a"}).finish(*streams).guarantee("b", kind)
    assert found["verdict"] == "not_exercised"
    assert "at the same time" in found["reason"]


def test_a_ratio_that_comes_from_when_the_classes_send_says_so():
    quiet = stream(0, 2000, 0.0, stop_s=6), stream(1, 10, 0.0, stop_s=6)
    busy = stream(0, 2000, 0.02, start_s=6), stream(1, 2000, 0.02, start_s=6)
    found = Bench(b={"delay": "2x a"}).finish(*quiet, *busy).guarantee("b", "delay")
    assert "window by window it is 1×" in found["reason"]


def test_a_rate_ratio_that_the_sources_keep_by_themselves_is_not_exercised():
    found = Bench(b={"rate": "2x a"}).finish(stream(0, 1000), stream(1, 2000)).guarantee("b", "rate")
    assert (found["verdict"], found["measured"]) == ("not_exercised", 2)


@pytest.mark.parametrize(("sent", "verdict"), [(2000, "pass"), (1000, "fail")])
@pytest.mark.parametrize("offered", [2400, 8000])
def test_a_rate_ratio_is_judged_while_both_want_their_shares(sent, verdict, offered):
    first = stream(0, 4000, drops=1000 + sent, stop_s=6), stream(1, offered, drops=offered - sent, stop_s=6)
    then = stream(0, 4000, drops=1100, start_s=6), stream(1, 100, start_s=6)
    assert Bench(b={"rate": "2x a"}).finish(*first, *then).guarantee("b", "rate")["verdict"] == verdict


@pytest.mark.parametrize(("kind", "verdict"), [("tcp", "fail"), ("web", "not_exercised")])
def test_squeezed_tcp_wants_its_share_of_a_rate_ratio(kind, verdict):
    traffic = [{"kind": kind, "dscp": 2} | ({"arrivals": "5/s"} if kind == "web" else {})]
    bench = Bench(b={"rate": "2x a"}, scenario={"traffic": traffic})
    results = bench.finish(stream(0, 5000, drops=50), stream(1, 1000, drops=10))
    assert results.guarantee("b", "rate")["verdict"] == verdict


@pytest.mark.parametrize(("bounds", "advises"), [({}, True), ({"max_loss": "40%"}, False)])
def test_a_delay_bound_that_was_kept_by_dropping_gives_the_loss(bounds, advises):
    results = Bench({"max_delay": "8ms"} | bounds).finish(stream(0, 1000, 0.001, drops=300))
    assert results.verdict == "pass"
    for text in (results.guarantee("a", "max_delay")["reason"], wording.conclusion(results.summary)):
        assert "30 % of its packets dropped" in text
        assert ("max_loss" in text) == advises


def test_the_conclusion_counts_what_was_not_exercised_and_tells_of_an_easy_run():
    results = Bench({"max_delay": "8ms"}, {"max_loss": "1%"}).finish(stream(0, 12_500))
    assert wording.conclusion(results.summary) == (
        "1 of 2 guarantees held, 1 not exercised; no link was overloaded (10 % used)"
    )


def test_a_bound_that_held_over_the_run_tells_of_its_worst_moment():
    moment = stream(0, 59, drops=50, start_s=4, stop_s=4.5), stream(0, 1, 0.2, start_s=4.2)
    results = Bench({"max_delay": "8ms", "max_loss": "1%"}).finish(stream(0, 8000), *moment)
    assert results.verdict == "pass"
    assert "10.9 % lost in the 0.5 s from 4 s" in results.guarantee("a", "max_loss")["reason"]
    assert "one waited 200 ms, at 4 s" in results.guarantee("a", "max_delay")["reason"]


@pytest.mark.parametrize("bound", [{"max_delay": "8ms"}, {"max_loss": "1%"}, {"min_rate": "1Mbit"}], ids=str)
def test_a_failure_has_its_times_and_the_class_that_took_the_link(bound):
    streams = []
    for start_s, stop_s, is_bad in [(1, 3, 0), (3, 4.5, 1), (4.5, 9, 0), (9, 10, 1), (10, 11, 0)]:
        span, seconds = {"start_s": start_s, "stop_s": stop_s}, stop_s - start_s
        streams.append(stream(0, int(100 * seconds), 0.05 * is_bad, drops=int(60 * seconds) * is_bad, **span))
        streams.append(stream(2, int(12_000 * seconds) * is_bad, **span))
    (found,) = Bench(bound, service="fifo").finish(*streams).summary["guarantees"]
    assert found["failed_s"] == [[3, 4.5], [9, 10]]
    assert found["cause"].startswith("fifo takes no account of guarantees, and c took 96 % of the link")
    assert found["reason"].endswith(f"failed at 3–4.5 s, 9–10 s; likely cause: {found['cause']}")


def test_the_times_of_a_long_run_are_few_and_span_every_failure():
    bad = [stream(0, 10, drops=5, start_s=at_s, stop_s=at_s + 0.5) for at_s in range(2, 100, 2)]
    found = Bench({"max_loss": "1%"}, duration="101s").finish(*bad).guarantee("a", "max_loss")
    assert (len(found["failed_s"]), found["failed_s"][0][0], found["failed_s"][-1][1]) == (20, 2, 98.5)
    assert "failed for 24.5 s in all, within 2–98.5 s" in found["reason"]


def test_an_invalid_run_is_invalid_whatever_held():
    bench = Bench({"max_loss": "1%"})
    bench.recorder.invalid("the host was too slow")
    summary = bench.finish(stream(0, 100)).summary
    assert (summary["verdict"], summary["invalid"]) == ("invalid", ["the host was too slow"])


def test_a_run_that_went_wrong_is_not_blamed_for_exercising_nothing():
    bench = Bench({"max_loss": "1%"})
    bench.recorder.invalid("the host was too slow")
    summary = bench.finish(stream(1, 100)).summary
    assert (summary["invalid_cause"], summary["invalid"]) == ("run", ["the host was too slow"])


def test_a_policy_without_guarantees_passes_and_says_so():
    summary = Bench().finish(stream(0, 100)).summary
    assert (summary["verdict"], summary["invalid_cause"]) == ("pass", None)
    assert wording.conclusion(summary) == "the policy makes no promise"


@pytest.mark.parametrize(("packets", "why"), [(0, "no packet reached"), (140_000, "112 % of its link rate")])
def test_a_run_without_traffic_or_without_a_bottleneck_proves_nothing(packets, why):
    summary = Bench().finish(stream(0, packets)).summary
    assert summary["verdict"] == "invalid"
    assert why in summary["invalid"][0]
