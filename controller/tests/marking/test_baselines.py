import numpy as np
import pytest

from p4qos._control.witness import DROPPED, MARKED
from p4qos._services.pi.law import coefficients
from support.simulated import record, scenario_of


def overloaded(service, rate, ecn, buffer="150kB", duration="10s"):
    """The mean backlog in the second half, as a fraction of 150 kB, and the fractions marked and dropped."""
    source = {"kind": "poisson", "rate": rate, "size": "500B", "ecn": ecn}
    policy = {"service": service, "interval": "20ms"}
    recording = record(scenario_of(source, buffer=buffer, duration=duration, policy=policy))
    samples, fate = recording.samples["s1:3"], recording.at().fate
    backlog = np.mean([sample.backlog_bytes.sum() for sample in samples[len(samples) // 2 :]])
    fate = fate[len(fate) // 2 :]
    return backlog / 150e3, np.mean(fate == MARKED), np.mean(fate == DROPPED)


@pytest.mark.parametrize(
    ("flows", "rtt_s", "published"), [(50, 0.3, (2.395e-5, 2.388e-5)), (60, 0.18, (1.643e-4, 1.628e-4))]
)
def test_pi_has_the_published_coefficients(flows, rtt_s, published):
    assert coefficients(flows, rtt_s, 2500, 1 / 160) == pytest.approx(published, rel=5e-4)


@pytest.mark.parametrize("buffer", ["150kB", "300 packets"])
def test_red_settles_where_its_ramp_removes_the_overload(buffer):
    backlog, marked, dropped = overloaded("red", "10.526Mbit", ecn=False, buffer=buffer)
    assert backlog == pytest.approx(0.375, abs=0.04)
    assert (marked, dropped) == (0, pytest.approx(0.05, abs=0.015))


def test_red_marks_on_its_ramp_and_drops_above_it():
    backlog, marked, dropped = overloaded("red", "10.526Mbit", ecn=True)
    assert backlog == pytest.approx(0.5, abs=0.04)
    assert marked > 0.02
    assert dropped > 0.02


def test_pi_holds_its_target():
    assert overloaded("pi", "10.4Mbit", ecn=False, duration="24s")[0] == pytest.approx(2 / 3, abs=0.08)


@pytest.mark.parametrize("service", ["red", "pi"])
def test_a_light_load_is_left_alone(service):
    assert overloaded(service, "5Mbit", ecn=False, duration="2s")[2] < 0.001


@pytest.mark.parametrize(("gentle", "level"), [(True, 0.72), (False, 0.5)])
def test_red_that_is_not_gentle_holds_a_flood_at_its_upper_threshold(gentle, level):
    flood = {"kind": "poisson", "rate": "20Mbit", "size": "500B"}
    policy = {"service": "red", "interval": "2ms", "red": {"gentle": gentle, "weight": 0.02}}
    samples = record(scenario_of(flood, buffer="150kB", policy=policy)).samples["s1:3"][500:]
    assert np.mean([each.backlog_bytes.sum() for each in samples]) / 150e3 == pytest.approx(level, abs=0.04)
