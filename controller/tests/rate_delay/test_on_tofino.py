"""The TNA profile, and the driver against a stand-in with the profile's schema."""

import pytest

import p4qos
from p4qos._control.steering import Steering
from p4qos._errors import RunError
from p4qos._policy.load import load_policy
from p4qos._resources import shipped
from p4qos._targets.tofino.fit import fit
from p4qos._targets.tofino.runner import Session
from p4qos._targets.tofino.site import load_site
from support.tofino_client import stand_in
from support.tofino_schema import read_schema

COMPILED = shipped("p4src") / "compiled" / "tofino1-rate-delay"
POLICY = {
    "link": {"rate": "25Gbit", "buffer": "1ms"},
    "interval": "10ms",
    "service": "rate-delay",
    "rate-delay": {"delay_class": "d", "max_delay": "100us"},
    "classes": {"d": {"match": {"dscp": "ef"}}, "r": {"default": True}},
}


def connect(site_file, samples):
    site = load_site(site_file)
    steering = Steering(
        load_policy(POLICY), site.layout, listener=lambda port, s, _: samples.update({port: s}), gate="meter"
    )
    session = Session(site)
    session.switch.install(steering.links, steering.setup())
    return steering, session


def test_the_driver_writes_the_rules_and_reads_flow_time_across_a_wrap(monkeypatch, tmp_path):
    switch, site = stand_in(monkeypatch, tmp_path)
    switch.specs |= read_schema(COMPILED / "bfrt.json")[0]
    samples = {}
    steering, session = connect(site, samples)
    assert sorted(entry["vector"] for entry in switch.entries("flow_rule")) == [0, 0, 1, 1]
    for units in (2**32 - 10, 1_000_000):
        switch.add_to_register("flow_time_us", 1, pipe=1, f1=units)
        for report in session.answer(steering.probes()):
            steering.on_report(report, 0.0)
    assert samples["s1:3"].flow_time_s == pytest.approx([0, 1.024], abs=1e-5)


def test_the_service_is_refused_while_its_profile_fits_no_chip():
    assert [each.value for each in fit(load_policy(POLICY)).unsupported] == ["service rate-delay"]


def test_the_plain_program_is_refused(monkeypatch, tmp_path):
    _, site = stand_in(monkeypatch, tmp_path)
    with pytest.raises(RunError, match="flow_rule"):
        connect(site, {})


def test_both_promises_hold_with_tofinos_gate_and_rounding():
    results = p4qos.run("rate-delay-sim", target="sim", tofino_model=True, overrides=["duration=4s"])
    assert [each["verdict"] for each in results.summary["guarantees"]] == ["pass", "pass"]
