import pytest

import p4qos


@pytest.mark.parametrize("name", ["quickstart-sim", "ratios", "bounds", "floor", "two-hops"])
@pytest.mark.parametrize(("service", "verdict"), [("guarantees", "pass"), ("fifo", "fail")])
def test_each_guarantee_is_exercised_and_fifo_misses_it(name, service, verdict):
    overrides = [f"policy.service={service}", "duration=6s", "warmup=2s"]
    summary = p4qos.run(name, target="sim", overrides=overrides).summary
    assert {guarantee["verdict"] for guarantee in summary["guarantees"]} == {verdict}
