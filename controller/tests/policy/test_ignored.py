"""A setting that the service ignores gets a warning, and what gets one has no effect."""

from dataclasses import fields
from functools import cache

import pytest

from p4qos import Decision, load_policy
from p4qos._cli import main
from p4qos._cli.control import _read_policy
from p4qos._laws import law_for
from p4qos._policy import registry
from support.recorded import write_scenario
from support.simulated import record, scenario_of

SECTIONS = {"abe": {"green": "a"}, "rate-delay": {"delay_class": "a"}, "red": {"max_p": 0.2}}
OF_A_CLASS = {"max_delay": "9ms", "max_loss": "1%", "min_rate": "3Mbit", "weight": 4}
OF_A_CLASS |= {"delay": "2x c", "loss": "2x c", "rate": "2x c", "thresholds": ["5%", "10%"]}
SETTINGS = {key: f"classes.b.{key}={value}" for key, value in OF_A_CLASS.items()} | {"relax": "relax=[loss]"}


def policy(service, *settings, **top):
    classes = {"a": {"match": {"dscp": 1}}, "b": {"match": {"dscp": 2}}, "c": {"default": True}}
    named = {"service": service, **SECTIONS} if service else {}
    return load_policy({"link": {"rate": "10Mbit"}, "classes": classes, **named, **top}, settings)


@pytest.mark.parametrize(
    ("service", "setting", "note"),
    [
        ("guarantees", SETTINGS["thresholds"], "ignores `thresholds` of 'b'; only random-drop acts on it"),
        ("red", SETTINGS["thresholds"], "ignores `thresholds`"),
        ("abe", SETTINGS["min_rate"], "it is judged all the same"),
        ("random-drop", SETTINGS["relax"], "ignores `relax`"),
        ("rate-delay", SETTINGS["max_delay"], "ignores `max_delay` of 'b'"),
        ("rate-delay", "classes.a.max_delay=5ms", None),
        ("fifo", SETTINGS["min_rate"], None),
        ("fifo", "red.max_p=0.5", "ignores the settings under `red`"),
        ("fifo", "abe.beta=2", None),
        ("abe", "red.max_p=0.5", None),
        ("linux-cake", "marking=heuristic", "ignores `marking`"),
        ("codel", "marking=heuristic", None),
        ("guarantees", "abe.beta=2", "ignores the settings under `abe`"),
        ("guarantees", "ports.3={service: abe, classes: {b: {max_loss: 1%}}}", "abe ignores `max_loss`"),
    ],
)
def test_what_is_ignored_is_named(service, setting, note):
    assert [note in each for each in policy(service, setting).notes] == ([True] if note else [])


def test_a_file_may_hold_several_services_but_should_choose_one():
    assert policy("guarantees").notes == ()
    (note,) = policy(None, abe={"green": "a"}).notes
    assert "write `service: abe`" in note


@cache
def overload():
    traffic = ({"kind": "poisson", "dscp": dscp, "rate": "8Mbit"} for dscp in range(3))
    return record(scenario_of(*traffic, duration="0.2s", policy={"interval": "10ms"})).samples["s1:3"]


def decisions(policy):
    law = law_for(policy)(policy)
    return [[getattr(each, field.name) for field in fields(Decision)] for each in map(law.step, overload())]


@pytest.mark.parametrize("service", registry.services())
def test_a_service_says_truly_what_it_ignores(service):
    plain = repr(decisions(policy(service)))
    for key, setting in SETTINGS.items():
        changed = policy(service, setting)
        if any("ignores" in note for note in changed.notes):
            assert repr(decisions(changed)) == plain, key


def test_check_run_and_control_warn_unless_the_law_is_the_users(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scenario, law = write_scenario(tmp_path, service="fifo"), tmp_path / "law.py"
    law.write_text("import p4qos\nclass Mine(p4qos.Law): ...\n")
    run = ["run", scenario, "--target=sim"]
    for words, warns in ((["check", scenario], True), (run, True), ([*run, f"--law={law}"], False)):
        assert main([*words, "--set=policy.relax=[loss]"]) != 2
        assert ("fifo ignores `relax`" in capsys.readouterr().err) == warns
    notes = [_read_policy(scenario, ["relax=[loss]"], own).policy.notes for own in (None, law)]
    assert list(map(len, notes)) == [1, 0]
