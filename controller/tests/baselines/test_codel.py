import numpy as np
import pytest

from p4qos._control.witness import DROPPED, MARKED
from support.head_drop_codel import waits_s
from support.simulated import record, scenario_of


def run(kind, rate, *, link="10Mbit", buffer="1000 packets", duration="5s", codel=None, **source):
    traffic = {"kind": kind, "rate": rate, "size": "1514B", **source}
    policy = {"service": "codel", "codel": codel or {}}
    return record(scenario_of(traffic, rate=link, buffer=buffer, duration=duration, policy=policy))


@pytest.mark.parametrize(
    ("kind", "rate", "limit", "in_bytes"),
    [("poisson", "9.5Mbit", 200, False), ("poisson", "12Mbit", 200, False), ("cbr", "20Mbit", 50, True)],
)
def test_it_drops_the_packets_that_a_drop_at_the_head_would(kind, rate, limit, in_bytes):
    recording = run(kind, rate, buffer=f"{limit * 1514}B" if in_bytes else f"{limit} packets", duration="8s")
    packets = recording.at()
    expected_s = waits_s(packets.arrival_s, packets.size_bytes, 10e6, limit)
    assert np.isnan(expected_s).sum() > 20
    assert (np.isnan(expected_s) == (packets.fate == DROPPED)).mean() > 0.99
    assert np.nanmean(packets.delay_s) == pytest.approx(np.nanmean(expected_s), rel=0.01)
    assert not any(each.deadline_drops.any() for each in recording.samples["s1:3"])  # those use the link


def test_marks_leave_at_the_rfcs_times():
    packets = run("cbr", "60Mbit", link="50Mbit", buffer="10MB", duration="2s", ecn=True).at()
    leaving_s = packets.arrival_s + packets.delay_s
    above_s = leaving_s[packets.delay_s >= 0.005][0]
    marks_s = leaving_s[packets.fate == MARKED] - above_s
    assert marks_s[:4] == pytest.approx([0.1, 0.2, 0.2707, 0.3284], abs=0.0006)
    assert marks_s[100] == pytest.approx(0.1 + sum(0.1 / n**0.5 for n in range(1, 101)), abs=0.0006)
    assert DROPPED not in packets.fate


def test_the_settings_reach_the_switch():
    settings = {"target": "20ms", "interval": "30ms", "ecn": False}
    packets = run("poisson", "11Mbit", codel=settings, ecn=True).at()
    expected_s = waits_s(packets.arrival_s, packets.size_bytes, 10e6, 1000, 0.02, 0.03)
    assert np.nanmean(packets.delay_s) == pytest.approx(np.nanmean(expected_s), rel=0.01)
    assert MARKED not in packets.fate


def test_a_slow_link_loses_nothing_for_the_time_of_one_frame():
    packets = run("cbr", "400kbit", link="500kbit", flows=2).at()
    assert DROPPED not in packets.fate
