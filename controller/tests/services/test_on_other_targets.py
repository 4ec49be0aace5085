"""Both services, and the green source, in real time and with Tofino's admission."""

import pytest

import p4qos
from p4qos._errors import InputError
from p4qos._lab.probe import has_ipv6
from p4qos._targets.tofino.fit import fit
from support.emulated import document, observe


@pytest.mark.realtime
def test_a_green_flow_adds_a_packet_each_round_trip_and_backs_off_from_drops_and_marks():
    green = {"kind": "green", "size": "1000B"}
    traffic = [
        green | {"rtt": "100ms", "size": "100B", "ipv6": has_ipv6(), "from": "h1", "to": "h2"},  # no queue
        green | {"dscp": 2, "rtt": "20ms", "ecn": True, "from": "h1"},
    ]
    policy = {"service": "red", "red": {"thresholds": ["5%", "60%"], "weight": 0.05}}
    observed = observe(document(*traffic, rate="5Mbit", warmup="0s", policy=policy))
    (free,), (marked,) = observed.flows_of(0), observed.flows_of(1)
    packets = free.goodput_bps * 2 / 8 / (38 if has_ipv6() else 58)
    assert packets == pytest.approx(20 * 20 / 2, rel=0.3)
    assert marked.goodput_bps > 2e6
    assert marked.loss < 0.05


@pytest.mark.realtime
def test_a_green_source_with_a_vlan_tag_is_refused():
    with pytest.raises(InputError, match="cannot carry a VLAN tag"):
        observe(document({"kind": "green", "vlan": 7}))


@pytest.mark.parametrize("name", ["random-drop-overload", "abe-open-loop"])
def test_the_promises_hold_with_the_admission_and_rounding_of_tofino(name):
    results = p4qos.run(name, overrides=["duration=7s", "warmup=1s"], tofino_model=True)
    assert results.verdict == "pass"
    assert results.summary["utilization"] > 0.95


@pytest.mark.parametrize("name", ["random-drop", "abe"])
def test_a_backlog_on_tofino_becomes_a_drop_weight_in_its_table(stand_in, name):
    lab = stand_in()
    policy = p4qos.load_policy(name, ["link.rate=25Gbit", "link.buffer=1ms", "interval=10ms"])
    assert fit(policy).fits
    switch, rig = lab.switch, lab.rig(policy)

    def step():
        rig.step()
        return {entry["drop_odds"] for entry in switch.entries("profile") if entry["slot"] == 1}

    assert step() == {0}
    switch.count("admitted", 1, 1000, 1000)
    switch.queue("counter.queue", 142, 1).update(usage_cells=1000 * 13)
    assert min(step()) > 0
    assert rig.differences() == []
