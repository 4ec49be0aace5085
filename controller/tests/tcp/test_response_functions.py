"""Each sender model's mean window under one loss, or one mark, in every 1/p packets."""

import pytest

from p4qos._targets.sim import Simulation
from support.simulated import Recording, scenario_of

SEGMENT_BYTES = 1448


def mean_window(cc, p, rtt_s, rounds, *, marks=False):
    """Over that many round trips, after half as many. The link is so fast that nothing waits."""
    warmup_s = rounds / 2 * rtt_s
    source = {"kind": "tcp", "cc": cc, "rtt": f"{rtt_s}s", "ecn": marks}
    times = {"warmup": f"{warmup_s}s", "duration": f"{3 * warmup_s}s", "policy": {"interval": "1s"}}
    recording = Recording()
    simulation = Simulation(scenario_of(source, rate="10Gbit", buffer="100MB", **times), recording)
    simulation.impair(0, round(1 / p), marks=marks)
    simulation.finish()
    return recording.flows[0].goodput_bps / 8 / SEGMENT_BYTES * rtt_s


@pytest.mark.parametrize("p", [2e-3, 1e-3, 2e-4])
@pytest.mark.parametrize("marks", [False, True], ids=["losses", "marks"])
@pytest.mark.parametrize("cc", ["newreno", "reno"])
def test_reno(cc, marks, p):
    window = 1.22 / p**0.5
    assert mean_window(cc, p, 0.02, 6 * window, marks=marks) == pytest.approx(window, rel=0.1)


@pytest.mark.parametrize(("p", "rtt_s"), [(1e-3, 0.01), (1e-3, 0.1), (3e-4, 0.1), (1e-4, 0.1)])
def test_cubic(p, rtt_s):
    """At the round trips of RFC 9438's tables. At longer ones, fast convergence leaves it up to 15 % low."""
    window = max(1.22 / p**0.5, 1.054 * (rtt_s / p) ** 0.75)
    assert mean_window("cubic", p, rtt_s, 600) == pytest.approx(window, rel=0.1)


@pytest.mark.parametrize("p", [0.1, 0.03, 0.01])
def test_dctcp(p):
    assert mean_window("dctcp", p, 0.02, 600, marks=True) == pytest.approx(2 / p, rel=0.1)


@pytest.mark.parametrize(("p", "rtt_s"), [(0.1, 0.005), (0.03, 0.005), (0.03, 0.025), (0.01, 0.05)])
def test_prague_has_the_same_rate_at_any_round_trip_under_25_ms(p, rtt_s):
    virtual_s = max(rtt_s, 0.025)
    rate = mean_window("prague", p, rtt_s, 600 * virtual_s / rtt_s, marks=True) / rtt_s
    assert rate == pytest.approx(2 / p / virtual_s, rel=0.1)


def test_prague_answers_losses_as_reno_does():
    assert mean_window("prague", 1e-3, 0.03, 300) == pytest.approx(1.22 / 1e-3**0.5, rel=0.1)
