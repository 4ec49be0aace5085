"""The judge of a floor, on packets whose right verdict is known. 800 kbit/s is 50 of them a window."""

from dataclasses import replace

import numpy as np
import pytest

from support.recorded import PORT, Bench, queued, stream

FLOOR_BPS = 800e3
TCP = {"kind": "tcp", "dscp": 1, "rtt": "20ms"}


def judged(*streams, floor_bps=FLOOR_BPS, traffic=None, **more):
    bench = Bench({"min_rate": f"{floor_bps}bit"}, scenario=traffic and {"traffic": traffic}, **more)
    return bench.finish(*streams).guarantee("a", "min_rate")


def poisson(rate_bps, seed=1, start_s=0, stop_s=11):
    random = np.random.default_rng(seed)
    return np.sort(random.uniform(start_s, stop_s, random.poisson(rate_bps / 8000 * (stop_s - start_s))))


def bursts(seed):
    """Of up to four windows' worth, at any phase, with a trickle between them."""
    random = np.random.default_rng(seed)
    starts_s, sizes = random.uniform(0, 11, 10), random.integers(1, 200, 10)
    return np.sort(np.concatenate([starts_s.repeat(sizes), poisson(20e3, seed)]))


@pytest.mark.parametrize(
    ("offered", "sent", "verdict"),
    [(20_000, 9800, "pass"), (20_000, 9790, "fail"), (5000, 4900, "pass"), (5000, 4890, "fail")],
)
def test_it_takes_98_percent_of_the_floor_or_of_the_offer(offered, sent, verdict):
    found = judged(stream(0, offered, drops=offered - sent), floor_bps=8e6)
    assert (found["verdict"], found["measured"]) == (verdict, sent * 800)
    assert found["served"] == pytest.approx(sent / min(offered, 10_000))


@pytest.mark.parametrize(("start_s", "stop_s"), [(0, 6), (6, 11), (3.49, 7.01), (10.9, 11)])
def test_nothing_is_owed_while_a_class_is_silent(start_s, stop_s):
    packets = queued(0, poisson(6 * FLOOR_BPS, start_s=start_s, stop_s=stop_s), FLOOR_BPS, room=60)
    assert judged(packets)["verdict"] == "pass"


@pytest.mark.parametrize("seed", range(12))
def test_a_link_of_the_floors_rate_keeps_the_floor_under_any_traffic(seed):
    assert judged(queued(0, bursts(seed), FLOOR_BPS))["served"] > 0.995
    for load in (0.9, 1.05, 3):
        assert judged(queued(0, poisson(load * FLOOR_BPS, seed), FLOOR_BPS, room=60))["verdict"] == "pass"


@pytest.mark.parametrize("load", [0.01, 0.3, 2])
def test_a_class_that_loses_nothing_passes_whatever_crosses_an_edge_or_the_end(load):
    arrivals_s = np.sort(np.append(poisson(load * FLOOR_BPS), [1.499, 1.999, 10.999]))
    packets = replace(queued(0, arrivals_s, 1e9), delay_s=np.full(len(arrivals_s), 0.45))
    assert judged(packets)["served"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_queue_that_swings_does_not_hide_a_small_shortfall(seed):
    """The best of what left and what was admitted, window by window, would be over 98 %."""
    arrivals_s = poisson(1.3 * FLOOR_BPS, seed)
    assert judged(queued(0, arrivals_s, 0.95 * FLOOR_BPS, room=45))["verdict"] == "fail"
    under = queued(0, poisson(0.5 * FLOOR_BPS, seed), 1e9)
    lost = np.arange(len(under.fate)) % 25 == 0
    found = judged(replace(under, delay_s=np.where(lost, np.nan, 0.25), fate=lost.astype(np.uint8) * 2))
    assert (found["verdict"], found["served"]) == ("fail", pytest.approx(0.96, abs=0.005))


@pytest.mark.parametrize(("seconds", "verdict"), [(0.5, "pass"), (1, "fail")])
def test_two_windows_under_80_percent_fail_a_floor_that_held_on_average(seconds, verdict):
    def rate_bps(time_s):
        return FLOOR_BPS * (0.7 if 40 <= time_s < 40 + seconds else 1.01)

    found = judged(queued(0, np.arange(0, 61, 0.005), rate_bps, room=10), duration="61s")
    assert (found["verdict"], found["served"] > 0.99) == (verdict, True)
    assert found.get("failed_s") == ([[40, 41]] if verdict == "fail" else None)


def test_a_surplus_on_an_idle_link_does_not_pay_for_a_shortfall_under_overload():
    packets = queued(0, np.arange(0, 11, 0.005), lambda at_s: FLOOR_BPS * (2 if at_s < 6 else 0.85), room=10)
    found = judged(packets)
    assert (found["verdict"], found["measured"] > FLOOR_BPS) == ("fail", True)


def test_a_scheduler_may_be_behind_in_one_window_and_ahead_in_the_next():
    packets = queued(
        0, np.arange(0, 11, 0.005), lambda at_s: FLOOR_BPS * (0.9, 1.1)[int(at_s * 2) % 2], room=10
    )
    assert judged(packets)["verdict"] == "pass"


@pytest.mark.parametrize(("until_s", "failed_s"), [(7, [[4, 6.5]]), (11, [[4, 10.5]])])
def test_a_starved_class_fails_though_its_buffer_holds_all_that_it_sends(until_s, failed_s):
    packets = stream(0, 200)
    held = (packets.arrival_s >= 4) & (packets.arrival_s < until_s)
    found = judged(replace(packets, delay_s=np.where(held, until_s + 0.001 - packets.arrival_s, 0)))
    assert (found["verdict"], found["failed_s"]) == ("fail", failed_s)


def test_what_leaves_only_after_the_end_proves_nothing():
    assert judged(stream(0, 10, 0.4, start_s=10.7))["verdict"] == "not_exercised"


@pytest.mark.parametrize("floor_bps", [4e3, 8e3, 20e3, 32e3, 64e3])
@pytest.mark.parametrize(("served", "verdict"), [(1, "pass"), (0.6, "fail")])
def test_a_floor_of_a_frame_or_two_a_window_is_not_failed_by_rounding(floor_bps, served, verdict):
    packets = queued(0, np.arange(0, 31, 0.05), served * floor_bps, room=5, size=1514)
    assert judged(packets, floor_bps=floor_bps, duration="31s")["verdict"] == verdict


def test_a_stub_of_a_last_window_is_no_second_one():
    streams = stream(0, 5950, stop_s=60.5), stream(0, 52, drops=26, start_s=60.5, stop_s=61.02)
    assert judged(*streams, duration="61.02s")["verdict"] == "pass"


SQUEEZED = stream(0, 220, 0.05, drops=2, start_s=0)  # a fifth of the floor, and nearly all that it offers


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        (TCP, "fail"),
        (TCP | {"kind": "green"}, "fail"),
        (TCP | {"stop": "1s"}, "pass"),
        (TCP | {"dscp": 2}, "pass"),
        (TCP | {"from": "h3", "to": "h1"}, "pass"),
        (TCP | {"burst": 10, "off": "1s"}, "pass"),
        ({"kind": "cbr", "dscp": 1, "rate": "160kbit"}, "pass"),
    ],
    ids=str,
)
def test_a_greedy_source_offers_without_limit_where_and_while_it_runs(source, verdict):
    assert judged(SQUEEZED, traffic=[source])["verdict"] == verdict


def test_transfers_that_were_slowed_down_are_named_beside_a_pass():
    found = judged(SQUEEZED, traffic=[{"kind": "web", "dscp": 1, "arrivals": "1/s"}])
    assert (found["verdict"], "may have wanted more" in found["reason"]) == ("pass", True)


def test_tcp_that_was_starved_into_silence_is_still_owed_its_floor():
    found = judged(stream(0, 3, drops=3, start_s=0, stop_s=0.9), stream(2, 100), traffic=[TCP])
    assert (found["verdict"], found["measured"], found["failed_s"]) == ("fail", 0, [[1, 11]])


def test_tcp_that_the_port_never_dropped_marked_or_delayed_is_held_back_by_something_else():
    found = judged(stream(0, 220, 0.0001, start_s=0), traffic=[TCP])
    assert (found["verdict"], "held back elsewhere" in found["reason"]) == ("pass", True)


def test_tcp_has_time_for_its_slow_start():
    ramp, rest = stream(0, 20, 0.05, start_s=4, stop_s=5), stream(0, 630, 0.05, start_s=5)
    assert judged(ramp, rest, traffic=[TCP | {"start": "4s", "rtt": "200ms"}])["verdict"] == "pass"
    assert judged(ramp, rest, traffic=[TCP | {"start": "4s", "rtt": "1ms"}])["verdict"] == "fail"


def on_two_hops(first, second, a=None, b=None, **policy):
    line = {"topology": "line", "traffic": [TCP | {"from": "h1", "to": "h4"}]}
    floor = {"min_rate": "800kbit"}
    bench = Bench(floor | (a or {}), b, scenario=line, **policy)
    bench.recorder.packets(PORT, first)
    bench.recorder.packets("s2:3", second)
    guarantees = bench.finish().summary["guarantees"]
    return [(g["port"], g["class"]) for g in guarantees if g["verdict"] == "fail"]


def test_only_the_bottleneck_of_a_path_answers_for_tcp():
    passing = stream(0, 220, 0.003, drops=1, start_s=0)
    squeezing = stream(0, 220, 0.05, drops=4, start_s=0)
    assert on_two_hops(passing, squeezing) == [("s2:3", "a")]
    assert on_two_hops(squeezing, passing) == [("s1:3", "a")]


@pytest.mark.parametrize(
    ("index", "changes"),
    [
        (1, {"a": {"set_dscp": 2}, "b": {"min_rate": "800kbit"}}),
        (2, {"ports": {"s2:1": {"untrusted": True}, "s2:3": {"classes": {"c": {"min_rate": "800kbit"}}}}}),
    ],
)
def test_tcp_is_owed_the_floor_of_the_class_that_it_lands_in_at_each_port(index, changes):
    squeezing = stream(index, 220, 0.05, drops=2, start_s=0)
    assert on_two_hops(stream(0, 220, start_s=0), squeezing, **changes) == [("s2:3", "abc"[index])]
