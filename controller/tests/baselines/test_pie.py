import numpy as np
import pytest

from p4qos._control.witness import DROPPED, MARKED
from p4qos._services.pie.law import Pie
from support.simulated import record, scenario_of


def scenario(rate="12Mbit", *, duration="8s", interval="5ms", pie=None, **source):
    traffic = {"kind": "poisson", "rate": rate, **source}
    policy = {"service": "pie", "interval": interval, "pie": pie or {}}
    return scenario_of(traffic, buffer="1000 packets", duration=duration, policy=policy)


@pytest.mark.parametrize(
    ("probability", "last_s", "delay_s", "expected"),
    [
        (0, 0.015, 0.025, (0.125 * 0.01 + 1.25 * 0.01) / 2048),
        (0.005, 0.02, 0.01, 0.005 - (0.125 * 0.005 + 1.25 * 0.01) / 8),
        (0.05, 0.025, 0.025, 0.05 + 0.125 * 0.01 / 2),
        (0.3, 0.015, 0.1, 0.32),
        (0.3, 0, 0, (0.3 - 0.125 * 0.015) * 0.98),
        (0.999, 0.1, 0.1, 1),
    ],
)
def test_an_update_is_the_rfcs(probability, last_s, delay_s, expected):
    law = Pie(scenario().policy)
    law.probability, law.delay_s = probability, last_s
    law._update(delay_s)
    assert law.probability == pytest.approx(expected)


@pytest.mark.parametrize(("interval", "target_s"), [("10ms", 0.03), ("40ms", 0.015)])
def test_it_holds_an_overload_at_the_target_on_a_full_link(interval, target_s):
    settings = {"target": f"{target_s}s"}
    packets = record(scenario(interval=interval, pie=settings, duration="20s", size="1514B")).at()
    late = packets.arrival_s > 10  # without a sender that answers, the integral takes seconds
    assert np.nanmean(packets.delay_s[late]) == pytest.approx(target_s, rel=0.1)
    assert (packets.fate[late] == DROPPED).mean() == pytest.approx(1 / 6, abs=0.015)


def test_a_burst_has_150_ms_without_a_drop():
    packets = record(scenario("30Mbit", start="1s", duration="2s")).at()
    assert 1.15 < packets.arrival_s[packets.fate == DROPPED][0] < 1.25


def test_marks_give_way_to_drops_at_ten_percent():
    packets = record(scenario(ecn=True, duration="4s")).at()
    assert packets.arrival_s[packets.fate == MARKED][0] < packets.arrival_s[packets.fate == DROPPED][0]
    assert np.nanmean(packets.delay_s[packets.arrival_s > 3]) < 0.025


def test_a_flood_that_has_ended_costs_light_traffic_nothing():
    traffic = [
        {"kind": "cbr", "rate": "40Mbit", "stop": "2s"},
        {"kind": "poisson", "rate": "2Mbit", "dscp": 1},
    ]
    packets = record(scenario_of(*traffic, duration="4s", policy={"service": "pie", "interval": "5ms"})).at()
    assert (packets.fate[packets.arrival_s > 2.2] == DROPPED).mean() < 0.002
