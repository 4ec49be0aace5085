"""Ports of nine to sixteen classes."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from p4qos._control.witness import DROPPED
from p4qos._errors import InputError
from p4qos._linux.htb import _places
from p4qos._policy.load import load_policy
from p4qos._targets.sim import Simulation
from p4qos._targets.tofino.fit import fit
from support.quality import chain, run, scenario
from support.simulated import Recording


def test_priority_serves_sixteen_classes_in_order():
    wires = run(scenario([{}] * 16, [1 / 12] * 16, mbit=10, seconds=3, policy={"service": "priority"}))
    assert wires.loss[:10].max() == 0 and wires.rate[14:].max() < 0.005
    assert (np.diff(wires.delay_s[[0, 4, 8, 10, 11]]) > 0).all()


def test_fifteen_delay_bounds_hold_beside_a_flood():
    bounds_ms = np.arange(4, 19)
    classes = [{"max_delay": f"{ms}ms", "max_loss": "1%"} for ms in bounds_ms] + [{}]
    wires = run(scenario(classes, [0.04] * 15 + [1.0], seconds=3, interval="20ms"))
    assert all(wires.longest_s(index) <= ms / 1000 for index, ms in enumerate(bounds_ms))
    assert wires.loss[:15].max() <= 0.01 and wires.rate.sum() > 0.99


def test_a_reload_from_eight_classes_to_twelve_loses_no_count_and_keeps_the_new_floors():
    floors = [{"min_rate": "0.2Mbit"}] * 8 + [{"min_rate": "2Mbit"}] * 3 + [{}]
    after = scenario(floors, [0.25] * 12, mbit=10, seconds=3, interval="20ms")
    before = scenario(floors[:8], [0.25] * 12, mbit=10, seconds=3, interval="20ms")
    recording = Recording()
    simulation = Simulation(before, recording)
    simulation.run_until(1.0)
    simulation.change_policy(after.policy)
    simulation.run_until(3.0)
    samples = [sample for sample in recording.samples["s1:3"] if sample.time_s > 2]
    sent_bps = 8 * sum(each.sent_bytes for each in samples) / sum(each.interval_s for each in samples)
    assert sent_bps[8:11].min() > 1.9e6 and sent_bps.sum() == pytest.approx(10e6, rel=0.01)
    assert not any(sample.host_drops.any() for sample in recording.samples["s1:3"])


def test_a_packet_that_the_host_loses_is_written_off_in_a_late_class():
    case = scenario([{}] * 12, [], sources=[(11, (0.1, {"stop": "0.1s"}))], seconds=2, interval="20ms")
    recording = Recording()
    simulation = Simulation(case, recording)
    simulation.lose_in_loop("s1:3", 1000)
    simulation.finish()
    assert (recording.at().fate == DROPPED).all()
    assert sum(sample.host_drops[11] for sample in recording.samples["s1:3"]) == len(recording.at().fate) > 0


@given(st.lists(st.booleans(), max_size=15))
def test_any_levels_of_sixteen_queues_keep_their_order_in_htbs_eight_priorities(cuts):
    edges = [0, *(index + 1 for index, is_cut in enumerate(cuts) if is_cut), len(cuts) + 1]
    sizes = tuple(np.diff(edges).tolist())
    places = _places(sizes)
    assert places[0][0] >= 0 and places[-1][0] < 8
    for size, ((priority, leads), (next_priority, next_leads)) in zip(sizes, pairwise(places), strict=False):
        assert next_priority == priority + (not leads)
        assert not leads or (size == 1 and not next_leads and len(sizes) > 8)


def test_a_conflict_through_fifteen_ratios_names_them_all():
    classes = chain(16, rate=1)
    classes[0] = {"min_rate": "1.3Mbit"}
    with pytest.raises(InputError) as refusal:
        scenario(classes, [0.1])
    assert refusal.value.cause.count("rate 1x") == 15


def test_tofino_refuses_a_ninth_class_by_name():
    assert [each.value for each in fit(load_policy("rfc4594")).unsupported][:1] == ["12 classes"]
    with pytest.raises(InputError, match="9 classes"):
        Simulation(scenario([{}] * 9, [0.1], topology="four-pipes"), Recording(), tofino_model=True)
