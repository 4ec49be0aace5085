import pytest

from p4qos._control.flows.rounds import Rounds
from p4qos._pipeline.flows import ROUND, SIGNAL, FlowEvent
from support.watched import Watched, segment


def play(switch, times_s, rtt_s, *, timestamps=True, start=0):
    """Each packet is acknowledged after a quarter of the round trip, and that releases the next."""
    events = sorted([(at, False) for at in times_s] + [(at + rtt_s / 4, True) for at in times_s])
    for at, back in events:
        switch.wait(at)
        stamps = (round(at * 1e3), round((at - rtt_s * (0.25 if back else 0.75)) * 1e3))
        switch.send(
            segment(1, back=back, timestamps=timestamps and [(start + 1000 + ms) % 2**32 for ms in stamps])
        )
    (flow,) = switch.steering.flows.table.by_key.values()
    return flow.rounds


def watched(**settings):
    return Watched(heavy_hitters={"threshold": "500B", **settings}, interval="100ms")


def bursts(rounds, rtt_s):
    return [index * rtt_s + packet * 4e-4 for index in range(rounds) for packet in range(12)]


def paced(rounds, rtt_s):
    return [index * rtt_s / 8 for index in range(8 * rounds)]


@pytest.mark.parametrize(("spacing", "window"), [(bursts, 12), (paced, 8)])
@pytest.mark.parametrize("start", [0, 2**32 - 1500])
def test_timestamps_give_the_round_however_the_packets_are_spaced(spacing, window, start):
    rounds = play(watched(), spacing(60, 0.064), 0.064, start=start)
    assert (rounds.rtt_s, rounds.measured) == pytest.approx((0.064, window), rel=0.03)


def test_gaps_give_the_round_of_bursts_and_collapse_on_paced_packets():
    rounds = play(watched(rounds="gaps"), bursts(60, 0.064), 0.064)
    assert (rounds.rtt_s, rounds.measured) == pytest.approx((0.064, 12), rel=0.05)
    switch = watched(rounds="gaps")
    rounds = play(switch, paced(60, 0.064), 0.064)
    assert rounds.seen == pytest.approx((1, 0.008), rel=0.1)
    assert rounds.measured / rounds.rtt_s == pytest.approx(8 / 0.064, rel=0.1)  # the forecast keeps the rate
    assert [row["rtt_s"] for row in switch.steering.heavy_hitters()] == [None]


def test_a_flow_without_timestamps_goes_by_gaps():
    rounds = play(watched(), bursts(80, 0.064), 0.064, timestamps=False)
    assert rounds.by_gaps
    assert (rounds.rtt_s, rounds.measured) == pytest.approx((0.064, 12), rel=0.05)


def test_short_rounds_are_all_counted_but_not_all_reported():
    switch = watched()
    rounds = play(switch, [index * 0.002 for index in range(200)], 0.002)
    assert sum(bool(getattr(each, "events", 0) & ROUND) for each in switch.digests) <= 100
    assert rounds.rtt_s == pytest.approx(0.002, rel=0.5)


@pytest.mark.parametrize("sign", [{"sequence": 3 * 434}, {"sequence": 2 * 434, "ecn": 3}])
def test_a_missing_segment_or_an_arriving_ce_is_signalled_once(sign):
    switch = Watched(marking="reference")
    for sequence in (0, 0, 434):
        switch.send(segment(1, sequence=sequence))
    assert not any(getattr(each, "events", 0) & SIGNAL for each in switch.digests)
    switch.send(segment(1, **sign))
    switch.send(segment(1, sequence=10_000, ecn=3))
    assert sum(bool(getattr(each, "events", 0) & SIGNAL) for each in switch.digests) == 1


def rounds_of(windows, *, marks=(), pause_before=None):
    rounds, packets, time_s = Rounds(by_gaps=False), 0, 0.0
    for index, window in enumerate([0, *windows]):
        packets, time_s = packets + window, time_s + (2.0 if index == pause_before else 0.1)
        rounds.open(FlowEvent(0, 0, 0, ROUND, 2, round(time_s * 1e6), packets, 0, index), time_s)
        if index in marks:
            rounds.signal(time_s, is_mark=True)
    return rounds


def test_slow_start_is_expected_to_go_on_doubling():
    assert (rounds_of([10, 20]).growth, rounds_of([19, 20]).growth) == (40, 1)


def test_a_pause_is_not_a_round_trip():
    rounds = rounds_of([30, 31, 5], pause_before=3)
    assert (rounds.rtt_s, rounds.window) == (pytest.approx(0.1), 10)


def test_only_a_flow_that_never_slows_down_is_taken_to_ignore_marks():
    marks = range(1, 16, 4)
    assert not rounds_of([40] * 16, marks=marks).heeds_marks
    assert rounds_of([40, 40, 28, 34] * 4, marks=marks).heeds_marks


def test_the_gap_that_opens_a_round_and_the_smoothing_are_settings():
    def seen(rounds, **settings):
        return play(watched(rounds="gaps", **settings), bursts(rounds, 0.064), 0.064).seen

    assert seen(30, gaps_per_round=5000)[0] == 1
    assert seen(60)[1] == pytest.approx(0.064, rel=0.05)
    left_s = [seen(rounds, smoothing=0.99)[1] - 0.064 for rounds in (30, 60)]
    assert left_s[1] / left_s[0] == pytest.approx(0.99**30, rel=0.01)
