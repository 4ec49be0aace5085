import json
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._runs.load_search import next_loads

LOSS = {"match": {"dscp": "ef"}, "max_loss": "5%"}
FLOOD = {"kind": "poisson", "rate": "1Mbit", "size": "200B"}
VOICE = {"kind": "cbr", "dscp": "ef", "rate": "3Mbit"}


@pytest.fixture
def margin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(voice, *traffic, options=(), service="priority", **more):
        link = {"rate": "10Mbit", "buffer": "10 packets"}
        classes = {"voice": voice, "rest": {"default": True}, **more}
        policy = {"link": link, "service": service, "interval": "250ms", "classes": classes}
        document = {"policy": policy, "duration": "1s", "warmup": "0.5s", "traffic": list(traffic)}
        Path("s.json").write_text(json.dumps(document))
        status = main(["margin", "s.json", "--json", "--out", "m", "--jobs", "1", *options])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return run


def test_the_margin_of_a_loss_bound_is_what_arithmetic_gives(margin):
    status, found = margin(LOSS, VOICE)
    assert (status, found["first_to_fail"]) == (0, {"class": "voice", "kind": "max_loss"})
    assert found["load"] == pytest.approx(10 / 3 / 0.95, rel=0.02)
    assert found["load"] < found["fails_at"] < 1.02 * found["load"]
    assert json.loads(Path("m/margin.json").read_text()) == found
    assert "<path" in Path("m/margin.html").read_text().partition("Against the load")[2]


def test_a_ceiling_counts_as_a_bound_and_a_ratio_or_an_idle_class_does_not_hide_it(margin):
    capped = {"match": {"dscp": "ef"}, "max_rate": "2Mbit", "burst": "2kB", "rate": "5x rest"}
    idle = {"match": {"dscp": "cs1"}, "max_loss": "1%"}
    _, found = margin(capped, VOICE, FLOOD, service="fifo", idle=idle)
    assert found["first_to_fail"] == {"class": "voice", "kind": "max_rate"}
    assert found["load"] == pytest.approx((2 * 1.02 + (2000 + 1024) * 8e-6 / 0.5) / 3, rel=0.02)
    assert [each["class"] for each in found["not_exercised"]] == ["idle"]


def test_calls_come_in_whole_numbers(margin):
    _, found = margin(
        LOSS, {"kind": "voip", "codec": "g711", "dscp": "ef", "flows": 100}, options=["--max-load", "0.05"]
    )
    assert (found["outcome"], found["load"], found["first_to_fail"]) == ("never_fails", 0.05, None)
    assert "that load has 5 in traffic.0" in found["warnings"][0]


def test_a_bound_that_no_load_keeps_gives_no_margin(margin):
    bursts = {"kind": "onoff", "dscp": "ef", "burst": 20, "off": "20ms"}
    status, found = margin(
        {"match": {"dscp": "ef"}, "max_delay": "2ms"}, bursts, bursts, bursts, service="fifo"
    )
    assert (status, found["outcome"], found["load"]) == (1, "always_fails", None)
    assert found["first_to_fail"] == {"class": "voice", "kind": "max_delay"}


def test_bounds_that_are_never_exercised_prove_nothing(margin):
    status, found = margin(LOSS, FLOOD, options=["--max-load", "2"])
    assert (status, found["outcome"], found["load"]) == (3, "unknown", None)


def test_a_load_that_cannot_be_run_is_not_taken_for_the_edge(margin):
    calls = {"kind": "voip", "dscp": "ef", "flows": 4, "sport": 65_530}
    status, found = margin(LOSS, calls)
    assert (status, found["outcome"], found["first_to_fail"]) == (3, "unknown", None)
    assert found["load"] == pytest.approx(6.5 / 4, rel=0.02)
    assert "past 65535" in found["conclusion"]


def test_a_policy_without_bounds_has_no_margin(margin):
    status, error = margin({"match": {"dscp": "ef"}, "delay": "2x rest"}, VOICE)
    assert (status, "no bound and no floor" in error) == (2, True)


def searched(state, first=1.0):
    tried = {}
    while loads := next_loads(tried, first, 0.01, 100):
        tried |= {load: state(load) for load in loads}
    return tried


@pytest.mark.parametrize("edge", [0.0101, 0.3, 0.999, 1, 1.37, 42, 99])
def test_the_search_finds_any_edge_within_its_precision(edge):
    tried = searched(lambda load: "held" if load <= edge else "failed")
    assert edge / 1.0125 <= max(load for load in tried if tried[load] == "held") <= edge
    assert len(tried) <= 25


def test_the_search_goes_on_where_more_load_mends_a_guarantee():
    tried = searched(lambda load: "held" if load < 1.2 or 1.28 < load < 1.6 else "failed")
    assert max(load for load in tried if tried[load] == "held") == pytest.approx(1.6, rel=0.0125)
    tried = searched(lambda load: "held" if 1.5 < load < 3 else "failed")
    assert max(load for load in tried if tried[load] == "held") == pytest.approx(3, rel=0.0125)
