"""Delay and loss ratios hold on a real switch, where one FIFO gives every class the same."""

import pytest

import p4qos
from support.emulated import TARGETS, document, undisturbed

CLASSES = {"web": {"match": {"dscp": "af21"}}, "bulk": {"default": True, "delay": "3x web", "loss": "3x web"}}
# Both from one host: after a stall, BMv2 may read one port before the other, which then loses more.
SCENARIO = document(
    {"kind": "poisson", "dscp": "af21", "rate": "3.5Mbit", "size": "512B"},
    {"kind": "poisson", "rate": "3.5Mbit", "size": "512B"},
    rate="5Mbit",
    duration="4s",
    warmup="1s",
    policy={"classes": CLASSES, "tolerance": {"delay": "25%", "loss": "25%"}},
)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("service", "ratio", "verdict"), [("guarantees", 3, "pass"), ("fifo", 1, "fail")])
def test_the_ratios_hold_on_a_full_link_and_fifo_misses_them(target, service, ratio, verdict):
    results = undisturbed(
        lambda: p4qos.run(SCENARIO, target=target, overrides=[f"policy.service={service}"]),
        lambda results: results.summary["invalid"],
    )
    assert results.verdict == verdict, results.summary["invalid"] or results.summary["guarantees"]
    for kind in ("delay", "loss"):
        judged = results.guarantee("bulk", kind)
        assert (judged["measured"], judged["verdict"]) == (pytest.approx(ratio, rel=0.3), verdict)
    assert results.summary["utilization"] > 0.9
