import json
import re

import pytest

from p4qos._cli import main
from p4qos._reproduce import experiments

ON_SIM = [each.name for each in experiments([]) if each.targets[0] == "sim"]
ON_SIM += [
    "abe-estimates",
    "rate-delay-both-ways",
    "rate-delay-web",
    "marking-round-trips",
]  # of those with TCP
NAN = re.compile(r".{0,80}(?<![a-z])nan(?!o)", re.IGNORECASE)


def reproduce(capsys, *words):
    status = main(["reproduce", *words, "--json"])
    output = capsys.readouterr().out
    # Where the host was too slow, a figure may be missing.
    assert status == 3 or NAN.findall(output) == []
    return status, json.loads(output)["experiments"]


@pytest.mark.parametrize(
    "text", ["nan %", "1.0, nan", "2 %; nan kB", "-nan", "nanx", "3-nanms", '"met": NaN']
)
def test_nan_is_found_beside_a_unit_or_another_figure(text):
    assert NAN.search(text) and not NAN.search("a nanosecond of maintenance")


@pytest.mark.parametrize("name", ON_SIM)
def test_the_short_form_gives_every_figure(capsys, name):
    status, (outcome,) = reproduce(capsys, name, "--quick", "--target", "sim")
    assert (status, outcome["target"], outcome["invalid"]) == (0, "sim", [])
    assert outcome["assumptions"]
    assert outcome["rows"]


def test_assured_forwarding_orders_its_precedences_and_keeps_its_packets_in_order(capsys):
    status, (outcome,) = reproduce(capsys, "guarantees-assured-forwarding")
    assert status == 0
    assert [row["met"] for row in outcome["rows"]] == [True] * 6


def test_the_two_hop_experiment_keeps_class_1_on_time_at_both_routers(capsys):
    status, (outcome,) = reproduce(capsys, "guarantees-two-hops", "--quick", "--target", "sim")
    assert status == 0
    assert [row["met"] for row in outcome["rows"] if "class 1 within" in row["measure"]] == [True, True]


def test_a_first_word_chooses_a_whole_paper():
    assert len(experiments(["guarantees", "guarantees-cost"])) == 7


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["guarantees-lod-wave"], "did you mean guarantees-load-wave"),
        (["guarantees-real-time", "--target", "sim"], "use --target bmv2 or embedded"),
    ],
)
def test_what_cannot_be_run_is_refused_with_a_fix(capsys, words, message):
    assert main(["reproduce", *words]) == 2
    assert message in capsys.readouterr().err
