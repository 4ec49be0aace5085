"""A run whose policy changes: its verdicts, its figures and its files."""

import numpy as np
import pytest

import p4qos

VOICE = {"match": {"dscp": "ef"}, "max_delay": "8ms", "max_loss": "1%"}
CLASSES = {
    "voice": VOICE,
    "video": {"match": {"dscp": "af41"}, "min_rate": "30%"},
    "rest": {"default": True},
}
TRAFFIC = [
    {"kind": "poisson", "dscp": dscp, "rate": f"{mbit}Mbit"}
    for dscp, mbit in (("ef", 0.5), ("af41", 4), (0, 12))
]


def scenario(*changes, classes=CLASSES, traffic=TRAFFIC, buffer="50ms", **policy):
    return {
        "policy": {
            "link": {"rate": "10Mbit", "buffer": buffer},
            "interval": "20ms",
            "classes": classes,
            **policy,
        },
        "duration": "3s",
        "warmup": "0.5s",
        "traffic": traffic,
        "changes": [{"at": f"{at_s}s", "set": keys} for at_s, keys in changes],
    }


def rows(results, name, kind):
    return [g for g in results.summary["guarantees"] if (g["class"], g["kind"]) == (name, kind)]


def test_a_bound_that_changes_is_judged_by_what_was_in_force_and_the_others_as_one():
    key = "policy.classes.voice.max_delay"
    loose = CLASSES | {"voice": VOICE | {"max_delay": "70ms"}}
    changes = (0.2, {key: "60ms"}), (1.2, {key: "8ms"}), (2.1, {key: "60ms"})
    results = p4qos.run(scenario(*changes, classes=loose, service="fifo"), packets=True)

    wide, tight = rows(results, "voice", "max_delay")
    assert (wide["verdict"], wide["in_force"]) == ("pass", [[0.2, 1.2, 0.06], [2.1, 3, 0.06]])
    assert (tight["verdict"], tight["failed_s"]) == ("fail", [[1.2, 2.1]])
    packets = results.table("packets")
    then = (packets["class"] == "voice") & (packets["arrival_s"] >= 1.2) & (packets["arrival_s"] < 2.1)
    assert tight["late_packets"] == np.count_nonzero(packets["delay_s"][then] > 0.008) > 0
    assert tight["measured"] == pytest.approx(np.nanmax(packets["delay_s"][then]))
    assert results.guarantee("voice", "max_delay") == tight
    [loss] = rows(results, "voice", "max_loss")
    assert "in_force" not in loss
    assert f"of {results.classes['voice']['offered_packets']} packets" in loss["reason"]
    assert p4qos.run(scenario(*changes, classes=loose)).verdict == "pass"


def test_a_link_that_keeps_changing_has_one_verdict_for_each_promise_and_loses_no_count():
    rates = np.random.default_rng(1).integers(4, 14, 59)
    trace = [(round((n + 1) * 0.05, 2), {"policy.link.rate": f"{rate}Mbit"}) for n, rate in enumerate(rates)]
    results, fifo = (p4qos.run(scenario(*trace, service=each)) for each in ("guarantees", "fifo"))

    assert [g["verdict"] for g in results.summary["guarantees"]] == ["pass"] * 3
    assert [g["verdict"] for g in fifo.summary["guarantees"]] == ["fail"] * 3
    port, mean_bps = results.summary["ports"]["s1:3"], rates[9:].mean() * 1e6
    assert port["link_bps"] == pytest.approx(mean_bps)
    assert results.guarantee("video", "min_rate")["promised"] == pytest.approx(0.3 * mean_bps)
    assert sum(each["throughput_bps"] for each in results.classes.values()) == pytest.approx(
        mean_bps, rel=0.01
    )
    assert port["utilization"] > 0.99
    assert all(
        each["wires"]["offered"] == each["registers"]["offered"] for each in port["accounting"].values()
    )


def test_classes_come_and_go_and_the_run_repeats_from_its_summary(tmp_path):
    gold = {"match": {"dscp": "af41"}, "min_rate": "3.5Mbit"}
    document = scenario(
        (1.5, {"policy.classes.video": None, "policy.classes.gold": gold}),
        (2.5, {"policy.service": "priority"}),
    )
    results = p4qos.run(document, out=tmp_path / "a", packets=True)

    assert results.guarantee("video", "min_rate")["in_force"] == [[0, 1.5, 3e6]]
    assert [results.guarantee(name, "min_rate")["verdict"] for name in ("video", "gold")] == ["pass", "fail"]
    assert results.guarantee("gold", "min_rate")["failed_s"] == [[2.5, 3]]  # `priority` serves it last
    assert results.summary["ports"]["s1:3"]["service"] == "guarantees, then priority"
    for table, column in (("packets", "arrival_s"), ("series", "time_s")):
        found = results.table(table)
        assert (
            found[column][found["class"] == "video"].max()
            <= 1.5
            <= found[column][found["class"] == "gold"].min()
        )
    assert "gold" in results.table("flows")["class"]
    assert "policy.classes.gold" in (tmp_path / "a/report.html").read_text()
    assert p4qos.run(tmp_path / "a/summary.json").summary["guarantees"] == results.summary["guarantees"]


def test_tcp_that_a_match_moves_is_owed_the_floor_of_its_new_class():
    classes = {"video": CLASSES["video"], "rest": CLASSES["rest"]}
    traffic = [
        {"kind": "tcp", "dscp": "cs1", "flows": 2, "rtt": "10ms"},
        {"kind": "poisson", "rate": "15Mbit"},
    ]
    moved = (1, {"policy.classes.video.match.dscp": "cs1"})
    for service, verdict in (("guarantees", "pass"), ("fifo", "fail")):
        document = scenario(moved, classes=classes, traffic=traffic, service=service) | {"warmup": "2s"}
        floor = p4qos.run(document).guarantee("video", "min_rate")
        assert (floor["verdict"], "of the 3 Mbit/s owed" in floor["reason"]) == (verdict, True)


def test_a_change_for_one_port_leaves_the_other_as_it_was():
    document = scenario((1.75, {"policy.ports.s2:3.link.rate": "5Mbit"})) | {"topology": "line"}
    ports = p4qos.run(document).summary["ports"]
    assert [(port["link_bps"], "link_in_force" in port) for port in ports.values()] == [
        (10e6, False),
        (7.5e6, True),
    ]
    assert all(port["utilization"] > 0.99 for port in ports.values())


@pytest.mark.kernel
@pytest.mark.parametrize("target", ["embedded", pytest.param("bmv2", marks=pytest.mark.bmv2)])
def test_a_switch_in_the_lab_takes_the_changes(target):
    gold = {"match": {"dscp": "af41"}, "min_rate": "2Mbit"}
    changes = (
        (1, {"policy.link.rate": "5Mbit"}),
        (1.5, {"policy.classes.video": None, "policy.classes.gold": gold}),
    )
    traffic = [TRAFFIC[0] | {"size": "200B"}, *TRAFFIC[1:]]
    results = p4qos.run(
        scenario(*changes, traffic=traffic) | {"duration": "2.5s"}, target=target, clock="virtual"
    )
    assert [g["verdict"] for g in results.summary["guarantees"]] == ["pass"] * 4
    assert results.guarantee("voice", "max_delay")["late_packets"] == 0
    assert sum(each["throughput_bps"] for each in results.classes.values()) == pytest.approx(6.25e6, rel=0.02)


def test_a_ceiling_holds_from_the_change_that_brings_it_to_the_one_that_lifts_it():
    key = "policy.classes.rest.max_rate"
    results = p4qos.run(scenario((1, {key: "20%"}), (2, {key: None})))
    timeline = results.table("timeline")
    rates = [
        timeline["throughput_bps"][
            (timeline["class"] == "rest") & (np.abs(timeline["time_s"] - at_s) < 0.3)
        ].mean()
        for at_s in (1.5, 2.5)
    ]
    assert results.verdict == "pass" and rates[0] == pytest.approx(2e6, rel=0.02) and rates[1] > 5e6
