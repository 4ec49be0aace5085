"""The TNA profile, and the driver against a stand-in with the profile's schema."""

import pytest

import p4qos
from p4qos._errors import InputError
from p4qos._policy.load import load_policy
from p4qos._targets.tofino.fit import fit

POLICY = {
    "link": {"rate": "25Gbit", "buffer": "1ms"},
    "interval": "10ms",
    "service": "rate-delay",
    "rate-delay": {"delay_class": "d", "max_delay": "100us"},
    "classes": {"d": {"match": {"dscp": "ef"}}, "r": {"default": True}},
}


@pytest.mark.parametrize("chip", ["tofino1", "tofino2"])
def test_the_driver_writes_the_rules_and_reads_flow_time_across_a_wrap(stand_in, chip):
    lab = stand_in(chip, "p4qos_rate_delay")
    switch, rig = lab.switch, lab.rig(load_policy(POLICY))
    assert sorted(entry["vector"] for entry in switch.entries("flow_rule")) == [0, 0, 1, 1]
    for units in (2**32 - 10, 1_000_000):
        switch.add_to_register("flow_time_us", 1, pipe=1, f1=units)
        sample = rig.step()
    assert sample.flow_time_s == pytest.approx([0, 1.024], abs=1e-5)


def test_the_service_fits_but_not_beside_the_heavy_hitters():
    assert fit(load_policy(POLICY)).fits
    (refused,) = fit(load_policy(POLICY | {"heavy_hitters": {}})).unsupported
    assert refused.detail == "no profile has both"


def test_the_check_says_which_shares_are_too_small_to_keep():
    (line,) = (line for line in fit(load_policy(POLICY)).lines if line.startswith("rate-delay k"))
    assert line.endswith("share is below 370 Mbit/s")  # a full frame in each tick of 32.8 us


def test_the_plain_program_is_refused_before_any_write(stand_in):
    lab = stand_in()
    with pytest.raises(InputError, match="load the profile p4qos_rate_delay"):
        lab.rig(load_policy(POLICY))
    assert lab.server.requests == []


def test_both_promises_hold_with_tofinos_gate_and_rounding():
    results = p4qos.run("rate-delay-sim", target="sim", tofino_model=True, overrides=["duration=4s"])
    assert [each["verdict"] for each in results.summary["guarantees"]] == ["pass", "pass"]
