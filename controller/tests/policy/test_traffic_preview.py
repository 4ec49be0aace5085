"""What `check` and `run` say of a scenario's traffic before any of it is sent."""

import json

import pytest

import p4qos
from p4qos._cli import main
from p4qos._packets.preview import loads, traffic_warnings
from support import captures

BULK = {"kind": "poisson", "rate": "1Mbit"}


def document(*traffic, match=None, policy=None, **more):
    classes = {"voice": {"match": match or {"dscp": "ef"}, "max_delay": "8ms"}, "rest": {"default": True}}
    policy = {"link": {"rate": "10Mbit"}, "classes": classes, **(policy or {})}
    return {"policy": policy, "duration": "4s", "warmup": "1s", "traffic": list(traffic), **more}


def warnings(*traffic, **more):
    scenario = p4qos.load_scenario(document(*traffic, **more))
    return [*scenario.notes, *traffic_warnings(scenario)]


@pytest.mark.parametrize(
    "source",
    [
        {"kind": "voip", "codec": "g729a", "flows": 50},
        {"kind": "voip", "flows": 20, "ipv6": True, "vlan": 5},
        {"kind": "onoff", "burst": 5, "off": "50ms", "flows": 4},
        {"kind": "cbr", "rate": "1Mbit", "wave": {"low": 1, "high": 3, "period": "1s"}},
    ],
    ids=lambda source: source["kind"],
)
def test_the_load_is_what_a_run_then_offers(source):
    scenario = p4qos.load_scenario(document(source))
    offered_bps = p4qos.run(scenario).classes["rest"]["offered_bps"]
    assert loads(scenario)["s1:3"].declared_bps == pytest.approx(offered_bps, rel=0.1)


def test_the_load_counts_web_transfers_and_the_flows_that_have_no_rate():
    web = {"kind": "web", "arrivals": "10/s", "burst": 25, "size": "1000B"}
    load = loads(p4qos.load_scenario(document(web, {"kind": "tcp", "flows": 3})))["s1:3"]
    assert (load.declared_bps, load.share, load.closed_loop_flows) == (2e6, 0.2, 3)


def test_sources_that_take_turns_do_not_add_up():
    scenario = p4qos.load_scenario(document(BULK | {"stop": "2s"}, BULK | {"start": "2s"}, BULK))
    assert loads(scenario)["s1:3"].declared_bps == 2e6


@pytest.mark.parametrize(
    ("match", "source", "lands"),
    [
        ({"dscp": "ef"}, {"dscp": "ef"}, True),
        ({"dscp": "ef"}, {"dscp": 44}, False),
        ({"dscp": "ef"}, {"dscp": "ef", "from": "h3", "to": "h1"}, False),
        ({"proto": "tcp"}, {}, False),
        ({"proto": "tcp"}, {"kind": "tcp", "rate": None}, True),
        (
            {"proto": "tcp", "sport": 80},
            {"kind": "tcp", "rate": None, "dport": 80, "from": "h3", "to": "h1"},
            True,
        ),
        ({"sport": 7099}, {"sport": 7000, "flows": 100}, True),
        ({"sport": 7100}, {"sport": 7000, "flows": 100}, False),
        ({"port": 2}, {"from": "h2"}, True),
        ({"port": 2}, {"from": "h1"}, False),
        ({"vlan": 7}, {"vlan": 7}, True),
    ],
    ids=str,
)
def test_a_class_with_a_guarantee_that_no_source_matches_gets_a_warning(match, source, lands):
    found = warnings(BULK, BULK | source, match=match)
    assert any("no source matches class 'voice'" in each for each in found) != lands


@pytest.mark.parametrize(("dscp", "count"), [(46, 0), (45, 1)])
def test_a_capture_has_its_load_and_its_classes(tmp_path, dscp, count):
    frame, path = captures.ethernet(captures.udp(dscp)), tmp_path / "call.pcap"
    path.write_bytes(captures.pcap([(step / 100, frame, 1000) for step in range(200)]))
    source = {"kind": "capture", "file": str(path)}
    assert loads(p4qos.load_scenario(document(source)))["s1:3"].declared_bps == pytest.approx(800e3)
    assert len(warnings(source)) == count


def test_a_cleared_dscp_matches_nothing():
    untrusted = {"ports": {"s1:1": {"untrusted": True}}}
    (found,) = warnings(BULK | {"dscp": "ef"}, policy=untrusted)
    assert found.endswith("the traffic goes to 'rest'")


def test_the_other_class_of_a_ratio_needs_traffic_after_the_warm_up():
    classes = {"a": {"match": {"dscp": 1}}, "b": {"default": True, "delay": "2x a"}}
    (found,) = warnings(BULK, BULK | {"dscp": 1, "stop": "1s"}, policy={"classes": classes})
    assert "class 'a' stop within the warm-up" in found


@pytest.mark.parametrize(
    ("match", "advice"),
    [
        ({"port": 443}, "did you mean `dport: 443`?"),
        ({"proto": "tcp", "port": 22}, "did you mean `dport: 22`?"),
        ({"port": [80, 443]}, "did you mean `dport: 80`?"),
        ({"port": 389}, "a port that no switch has"),
    ],
    ids=str,
)
def test_a_transport_port_under_port_suggests_dport(match, advice):
    (found,) = (each for each in warnings(BULK, match=match) if "dport" in each)
    assert advice in found


@pytest.mark.parametrize("match", [{"port": 22}, {"port": 132}, {"port": 80, "dport": 80}], ids=str)
def test_a_switch_port_is_left_alone(match):
    assert p4qos.load_policy(document(match=match)["policy"]).notes == ()


def test_check_and_run_both_warn_and_the_run_proves_nothing(tmp_path, capsys):
    path = tmp_path / "typo.yaml"
    path.write_text(json.dumps(document(BULK | {"dscp": 45}, duration="1.2s")))
    assert main(["check", str(path), "--json"]) == 0
    checked = json.loads(capsys.readouterr().out)
    (warning,) = checked["warnings"]
    assert warning.startswith(f"{path}:1: no source matches class 'voice'")
    assert checked["load"]["s1:3"]["declared_bps"] == 1e6
    assert main(["run", str(path), "--target", "sim", "--out", str(tmp_path / "out")]) == 3
    printed = capsys.readouterr()
    assert warning in printed.err
    assert printed.out.splitlines()[-1].startswith(
        "INVALID on sim: the run proves nothing: 1 of 1 guarantee not"
    )
