"""Every key that the manual names for summary.json is in one."""

import re

import pytest

import p4qos
from support import manual
from support.recorded import brief_scenario

SECTION = manual.text_of("docs/results.md").partition("### summary.json")[2].partition("\n#")[0]
ROWS = re.findall(r"^\| (`.*?) \| (.*) \|$", SECTION, re.MULTILINE)
#: The rows that list the keys of what they name, and the words among them that are no such keys.
LISTS = (
    "ports.PORT",
    "ports.PORT.classes.NAME",
    "ports.PORT.accounting.NAME",
    "guarantees",
    "relaxations",
    "tcp.FLOW",
)
TCP = {"kind": "tcp", "dscp": "af41", "rtt": "10ms"}


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def scenario(*traffic):
    """The bound cannot be kept beside the floor, so something fails and is relaxed."""
    document = brief_scenario("guarantees")
    document["policy"]["link"]["rate"] = "2Mbit"
    document["policy"]["classes"] = {
        "voice": {"match": {"dscp": "ef"}, "max_delay": "20ms", "max_loss": "1%"},
        "video": {"match": {"dscp": "af41"}, "min_rate": "100kbit"},
        "bulk": {"default": True, "delay": "2x video"},
    }
    fixed = [{"kind": "poisson", "dscp": dscp, "rate": "2.2Mbit"} for dscp in ("ef", "af41", 0)]
    fixed[0]["stop"] = "0.7s"
    return document | {"traffic": [*fixed, *traffic], "duration": "1.5s"}


def found_at(value, path):
    """A part in capitals stands for any name, and a list for its entries."""
    values = [value]
    for part in path.split("."):
        values = [inner for each in values for inner in (each.values() if part.isupper() else [each[part]])]
    return [entry for each in values for entry in (each if isinstance(each, list) else [each])]


def missing(summary, skipped):
    for keys, holds in ROWS:
        for path in quoted(keys):
            if path in skipped or holds.startswith("If "):
                continue
            entries = found_at(summary, path)
            if path in LISTS:
                is_in = any if "where they apply" in keys else all
                yield from (
                    f"{path}: {key}"
                    for key in quoted(holds)
                    if not entries or not is_in(key in e for e in entries)
                )


def test_on_sim():
    summary = p4qos.run(scenario(TCP), target="sim").summary
    assert len(ROWS) > 10
    on_paths = p4qos.run(
        "path-budget", overrides=["duration=7s", "policy.service=fifo", "policy.classes.bulk.weight=2"]
    ).summary
    summary["guarantees"] += on_paths["guarantees"]
    assert list(missing(summary, ("accounting", "control", "host"))) == []
    assert p4qos.run(brief_scenario()).summary["tcp"] == {}


@pytest.mark.realtime
def test_in_the_lab():
    summary = p4qos.run(scenario(TCP), target="embedded").summary
    assert list(missing(summary, ("guarantees", "relaxations"))) == []
