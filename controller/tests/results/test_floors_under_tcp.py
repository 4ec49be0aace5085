"""TCP offers little more than it gets, so its floor must not be judged by what it offers."""

import pytest

import p4qos

FLOOR = {"gold": {"match": {"dscp": "af31"}, "min_rate": "2.5Mbit"}, "rest": {"default": True}}
GOLD = {"kind": "tcp", "dscp": "af31", "flows": 2, "rtt": "30ms"}
RIVALS = {"kind": "tcp", "flows": 6, "rtt": "15ms"}


def floors(*traffic, topology="dumbbell", **policy):
    policy = {
        "link": {"rate": "4Mbit", "buffer": "80 packets"},
        "interval": "20ms",
        "classes": FLOOR,
    } | policy
    scenario = {"policy": policy, "topology": topology, "duration": "9s", "warmup": "3s"}
    return p4qos.run(scenario | {"traffic": list(traffic)}, target="sim").summary["guarantees"]


@pytest.mark.parametrize(("service", "verdict"), [("fifo", "fail"), ("guarantees", "pass")])
@pytest.mark.parametrize("times", [{}, {"stop": "6.2s"}], ids=str)
def test_fifo_squeezes_tcp_under_its_floor(service, verdict, times):
    (found,) = floors(GOLD | times, RIVALS, service=service)
    assert found["verdict"] == verdict


def test_a_long_slow_start_on_an_idle_link_is_not_the_ports_fault():
    (found,) = floors(GOLD | {"start": "4s", "rtt": "200ms", "flows": 1})
    assert found["verdict"] == "pass"


@pytest.mark.parametrize(("service", "at_second"), [("guarantees", "pass"), ("fifo", "fail")])
def test_a_port_does_not_answer_for_a_narrower_one_further_on(service, at_second):
    narrow = {"link": {"rate": "2Mbit"}, "service": service, "classes": {"gold": {"min_rate": "1.2Mbit"}}}
    ways = [("h1", "h4"), ("h2", "h5"), ("h3", "h6")]
    traffic = [each | {"from": a, "to": b} for each, (a, b) in zip((GOLD, RIVALS, RIVALS), ways, strict=True)]
    first, second = floors(*traffic, topology="line", ports={"s2:3": narrow})
    assert (first["verdict"], second["verdict"]) == ("pass", at_second)
    assert first["measured"] < 2e6 and "held back elsewhere" in first["reason"]


def test_a_source_that_sent_nothing_makes_the_run_invalid():
    policy = {"link": {"rate": "4Mbit"}, "classes": FLOOR}
    traffic = [{"kind": "cbr", "dscp": "af31", "rate": "1Mbit"}, {"kind": "poisson", "rate": "1bit"}]
    summary = p4qos.run({"policy": policy, "duration": "0.2s", "traffic": traffic}, target="sim").summary
    assert (summary["verdict"], summary["invalid_cause"]) == ("invalid", "run")
    assert summary["invalid"][0].startswith("traffic.1 (poisson) sent nothing")
