"""Two bottlenecks in a row, joined by cables with a delay."""

import numpy as np
import pytest

from support.emulated import document, observe

pytestmark = pytest.mark.realtime

TOPOLOGY = {
    "hosts": ["left", "a-host-with-a-very-long-name"],
    "switches": ["s1", "a-switch-with-a-long-name"],
    "links": [
        {"from": "left", "to": "s1:1", "delay": "5ms"},
        {"from": "s1:2", "to": "a-switch-with-a-long-name:1", "delay": "25ms"},
        ["a-switch-with-a-long-name:2", "a-host-with-a-very-long-name"],
    ],
    "managed": ["s1:2", "a-switch-with-a-long-name:2"],
}


@pytest.fixture(scope="module")
def observed():
    traffic = (
        {"kind": "cbr", "rate": "1Mbit", "dscp": 1, "vlan": 9},
        {"kind": "tcp", "burst": 3, "off": "20ms"},
        {"kind": "tcp", "burst": 3, "off": "20ms", "rtt": "100ms"},
    )
    observed = observe(document(*traffic, topology=TOPOLOGY), tcp_sample_s=0.5)
    assert not observed.faults
    return observed


def test_the_path_s_delay_is_the_cables_though_each_switch_has_its_own_clock(observed):
    (flow,) = observed.flows_of(0)
    assert flow.loss == 0
    assert 0.030 <= flow.delay_mean_s < 0.045


def test_a_flow_s_round_trip_includes_the_cables(observed):
    for source, rtt_s in ((1, 0.060), (2, 0.100)):
        (flow,) = observed.flows_of(source)
        assert rtt_s <= np.median(observed.notes["tcp"][flow.name]["rtt_s"]) < rtt_s + 0.035


def test_each_managed_port_is_observed_and_a_cable_is_no_part_of_its_delay(observed):
    first, second = (observed.at(port) for port in TOPOLOGY["managed"])
    assert np.sum(first.traffic_class == 0) == pytest.approx(np.sum(second.traffic_class == 0), abs=10)
    assert second.arrival_s[0] - first.arrival_s[0] >= 0.025
    assert np.nanmedian(first.delay_s) < 0.01 and np.nanmedian(second.delay_s) < 0.01
    assert all(account["registers_match_wires"] for account in observed.notes["accounting"].values())
