import json
import re
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._known_targets import ON_SIM
from p4qos._policy.load import load_scenario
from p4qos._reproduce import experiments, runs
from p4qos._reproduce.experiment import Trial

IDS = [
    f"{paper}{n + 1}"
    for paper, count in {"G": 4, "M": 4, "D": 7, "A": 5, "R": 26}.items()
    for n in range(count)
]
RELEASED = {
    "guarantees": "load-wave two-hops cost assured-forwarding per-packet 100g real-time",
    "marking": "as-published zero-loss regulation filter round-trips",
    "random-drop": "schedulers virtual precedences overload",
    "abe": "one-flow 15-flows one-colour green-source estimates",
    "rate-delay": "dumbbell changes with-web bounds providers both-ways voice web udp greedy decoys",
}
#: Too short, in a quick run, for a class to lose a packet or for a transfer to start.
INCOMPLETE = {"guarantees-per-packet", "rate-delay-web-load"}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reproduce(capsys, *words):
    status = main(["reproduce", *words, "--json"])
    return status, json.loads(capsys.readouterr().out)["experiments"]


def test_each_experiment_of_the_papers_is_listed_once_at_full_scale_beside_the_released_names(capsys):
    _, listed = reproduce(capsys, "--list")
    assert sorted(name for each in listed for name in each["covers"]) == sorted(IDS)
    assert {(each["scale"], each["targets"][0]) for each in listed if each["covers"]} == {("full", "sim")}
    released = {f"{paper}-{name}" for paper, names in RELEASED.items() for name in names.split()}
    assert released <= {each["name"] for each in listed}


@pytest.mark.parametrize(
    ("name", "duration_s", "link_bps", "tcp_flows", "seeds"),
    [
        ("G2", 60, 100e6, 54, 1),
        ("M1", 70, 10e6, 240, 1),
        ("M2", 70, 45e6, 62, 1),
        ("D6", 100, 10e6, 20, 1),
        ("A2", 300, 2e6, 15, 4),
        ("R1", 60, 100e6, 400, 5),
        ("R6", 60, 100e6, 500, 5),
    ],
)
def test_the_full_form_has_the_published_size_and_senders(name, duration_s, link_bps, tcp_flows, seeds):
    planned = experiments([name])[0].runs(Trial(ON_SIM, False, None))
    assert max(run.seed for run in planned) == seeds
    for document in (run.document for run in planned if run.seed == 1):
        scenario = load_scenario(document | {"traffic": list(document["traffic"].values())})
        tcp = [source for source in scenario.traffic if source.kind in ("tcp", "telnet")]
        assert (scenario.duration_s, scenario.policy.link.rate_bps) == (duration_s, link_bps)
        assert (sum(source.flows for source in tcp), {source.cc for source in tcp}) == (
            tcp_flows,
            {"newreno"},
        )


@pytest.mark.parametrize("paper", RELEASED)
def test_the_short_form_of_each_gives_every_figure_and_the_page(capsys, paper):
    status, outcomes = reproduce(capsys, paper, "--quick", "--target", "sim", "--jobs", "1")
    assert status == 0
    assert [each["name"] for each in outcomes] == [
        each.name for each in experiments([paper]) if "sim" in each.targets
    ]
    for each in outcomes:
        assert (each["target"], each["scale"], each["invalid"]) == ("sim", "reduced", [])
        assert each["rows"] and each["assumptions"]
        assert each["name"] in INCOMPLETE or [row for row in each["rows"] if "n/a" in row["ours"]] == []
    page = Path("results/reproduce/reproduce.html").read_text()
    assert page.count("<figure>") >= len([each for each in outcomes if each["covers"]]) - 1
    assert not re.search("https?:|<script", page)
    assert not Path("results/reproduce/runs").exists()


def test_an_interrupted_command_makes_only_the_runs_that_are_left(capsys, monkeypatch):
    words, made, measure = ("A3", "--quick", "--jobs", "1"), [], runs.measure
    _, whole = reproduce(capsys, *words)

    def interrupted_once(run):
        made.append(run.key)
        if len(made) == 2:
            raise KeyboardInterrupt
        return measure(run)

    monkeypatch.setattr(runs, "measure", interrupted_once)
    assert main(["reproduce", *words]) == 130
    assert "goes on from here" in capsys.readouterr().err
    assert reproduce(capsys, *words) == (0, whole)
    assert (len(made), len(set(made))) == (4, 3)


def test_two_cores_give_what_one_does(capsys):
    assert reproduce(capsys, "A3", "--quick", "--jobs", "1") == reproduce(
        capsys, "A3", "--quick", "--jobs", "2"
    )


def test_out_keeps_each_runs_files_and_overwrites_no_other_runs(capsys):
    assert main(["reproduce", "abe-one-colour", "--quick", "--out", "kept", "--jobs", "1"]) == 0
    before = Path("kept/abe-one-colour/2/summary.json").read_bytes()
    assert main(["reproduce", "abe-one-colour", "--out", "kept", "--jobs", "1"]) == 2
    assert "already holds results" in capsys.readouterr().err
    assert Path("kept/abe-one-colour/2/summary.json").read_bytes() == before


def test_assured_forwarding_orders_its_precedences_and_keeps_its_packets_in_order(capsys):
    status, (outcome,) = reproduce(capsys, "guarantees-assured-forwarding")
    assert (status, outcome["scale"]) == (0, "full")
    assert [row["met"] for row in outcome["rows"]] == [True] * 6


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
