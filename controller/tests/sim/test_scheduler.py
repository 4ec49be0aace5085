"""The simulated link, against arithmetic and queueing theory."""

import numpy as np
import pytest
from pytest import approx

from p4qos._control.witness import DROPPED, SENT
from support.simulated import fixed_law, record, scenario_of, sent_bps

NO_CAPS = [np.inf] * 3


def saturated(**options):
    sizes = {1: "64B", 2: "512B", 0: "1500B"}
    traffic = [{"kind": "cbr", "dscp": dscp, "rate": "10Mbit", "size": size} for dscp, size in sizes.items()]
    return scenario_of(*traffic, buffer="200kB", **options)


def test_a_packet_waits_for_exactly_the_bytes_ahead_of_it():
    source = {"kind": "poisson", "rate": "9Mbit", "size": {"64B": "50%", "1500B": "50%"}}
    packets = record(scenario_of(source, buffer="2MB")).at()
    free_s, waits_s = 0.0, []
    for arrival_s, size in zip(packets.arrival_s, packets.size_bytes, strict=True):
        waits_s.append(max(free_s - arrival_s, 0))
        free_s = arrival_s + waits_s[-1] + 8 * int(size) / 10e6
    assert max(waits_s) > 0.01
    assert packets.delay_s == approx(waits_s, abs=1e-9)


@pytest.mark.parametrize("rate_bps", [10e6, 100e9])
def test_fifo_has_the_mean_wait_of_an_m_d_1_queue(rate_bps):
    service_s, load = 8000 / rate_bps, 0.7
    source = {"kind": "poisson", "rate": f"{load * rate_bps:.0f}bit", "size": "1000B"}
    packets = record(scenario_of(source, rate=f"{rate_bps:.0f}bit", duration=f"{15e4 * service_s:f}s")).at()
    assert packets.delay_s.mean() == approx(load * service_s / (2 * (1 - load)), rel=0.05)


def test_priorities_have_the_mean_waits_of_cobhams_formula():
    traffic = [{"kind": "poisson", "dscp": dscp, "rate": "250Mbit", "size": "1000B"} for dscp in (1, 2, 0)]
    scenario = scenario_of(*traffic, rate="1Gbit", buffer="2MB")
    packets = record(scenario, law=fixed_law(priority=[0, 1, 2], cap_bytes=NO_CAPS)).at()
    residual_s = 0.75 * 8e-6 / 2
    expected = [residual_s / ((1 - 0.25 * k) * (1 - 0.25 * (k + 1))) for k in range(3)]
    assert [packets.delay_s[packets.traffic_class == k].mean() for k in range(3)] == approx(
        expected, rel=0.06
    )


def test_shares_are_of_bytes_and_add_up_to_the_link():
    packets = record(saturated(), law=fixed_law(share_bps=[5e6, 3e6, 2e6])).at()
    assert sent_bps(packets, 0.5, 2) == approx([5e6, 3e6, 2e6], rel=0.01)
    assert sent_bps(packets, 0.5, 2).sum() == approx(10e6, rel=0.001)


def test_assured_rates_come_first_and_the_rest_goes_by_share():
    law = fixed_law(assured_bps=[0, 0, 4e6], share_bps=[3e6, 2e6, 1e6])
    assert sent_bps(record(saturated(), law=law).at(), 0.5, 2) == approx([3e6, 2e6, 5e6], rel=0.01)


def test_an_assured_rate_holds_against_a_better_priority():
    law = fixed_law(assured_bps=[0, 2e6, 1e6], priority=[0, 1, 1])
    assert sent_bps(record(saturated(), law=law).at(), 0.5, 2) == approx([7e6, 2e6, 1e6], rel=0.01)


@pytest.mark.parametrize("latency_s", [0, 0.25])
def test_new_shares_reach_the_packets_that_already_wait_after_the_latency(latency_s):
    law = fixed_law(share_bps=[8e6, 2e6, 1e3], from_s=0.99, then={"share_bps": [1e6, 1e6, 8e6]})
    packets = record(saturated(control_latency=f"{latency_s}s"), law=law).at()
    change_s = 1 + latency_s
    assert sent_bps(packets, change_s - 0.025, change_s) == approx([8e6, 2e6, 0], abs=0.5e6)
    assert sent_bps(packets, change_s, change_s + 0.025) == approx([1e6, 1e6, 8e6], abs=0.5e6)


def test_a_packet_dropped_for_its_deadline_has_used_the_link():
    traffic = [{"kind": "cbr", "dscp": dscp, "rate": "10Mbit"} for dscp in (1, 2)]
    packets = record(scenario_of(*traffic), law=fixed_law(deadline_s=[0.001, np.inf, np.inf])).at()
    assert sent_bps(packets, 0.5, 2) == approx([0, 5e6, 0], rel=0.01)


def test_a_starved_class_is_drained_at_the_end_and_reported_in_order():
    traffic = [{"kind": "cbr", "dscp": dscp, "rate": "120Mbit", "size": "200B"} for dscp in (1, 2)]
    scenario = scenario_of(*traffic, rate="100Mbit", buffer="200kB", duration="1s")
    recording = record(scenario, law=fixed_law(priority=[0, 1, 2]))
    packets = recording.at()
    assert len(recording.batches["s1:3"]) > 2
    assert len(packets.fate) == approx(150_000, abs=2)
    assert (np.diff(packets.arrival_s) >= 0).all()
    assert set(packets.fate) == {SENT, DROPPED}
    assert (np.isnan(packets.delay_s) == (packets.fate == DROPPED)).all()
    assert np.nanmax(packets.delay_s) > 1
