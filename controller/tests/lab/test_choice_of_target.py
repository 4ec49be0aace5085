"""`--target auto` and `p4qos doctor`."""

import json
import shutil

import pytest

from p4qos._cli import main
from p4qos._errors import RunError
from p4qos._lab import probe
from p4qos._lab.venue import choose
from p4qos._policy.load import load_scenario

SCENARIO = load_scenario("quickstart")


@pytest.fixture
def without_bmv2(monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "simple_switch_grpc" else which(name, **more)
    )


@pytest.fixture
def without_namespaces(monkeypatch):
    monkeypatch.setattr(probe, "namespace_obstacle", lambda: "cannot make a user namespace")
    monkeypatch.setattr(probe, "_setting", {"kernel.apparmor_restrict_unprivileged_userns": "1"}.get)


@pytest.mark.bmv2
def test_auto_prefers_bmv2():
    assert choose("auto", None, [SCENARIO]).venue == ("bmv2", "real")


@pytest.mark.namespaces
def test_without_bmv2_auto_is_embedded_and_asking_for_it_is_an_error(without_bmv2):
    assert choose("auto", None, [SCENARIO])[:2] == (
        ("embedded", "real"),
        "simple_switch_grpc is not installed",
    )
    with pytest.raises(RunError, match="simple_switch_grpc is not installed"):
        choose("bmv2", None, [SCENARIO])


def test_where_namespaces_are_forbidden_auto_is_sim_and_says_why(without_namespaces):
    (target, _), reason, _ = choose("auto", None, [SCENARIO])
    assert target == "sim" and "apparmor_restrict_unprivileged_userns is 1" in reason
    with pytest.raises(RunError, match=r"sudo sysctl kernel\.apparmor_restrict_unprivileged_userns=0"):
        choose("embedded", None, [SCENARIO])


@pytest.mark.realtime
def test_doctor_agrees_with_auto_and_gives_a_fix_for_all_that_fails(without_bmv2, capsys):
    assert main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["targets"] == {"bmv2": False, "embedded": True, "sim": True}
    assert report["auto"] == "embedded"
    assert all(check["ok"] != bool(check["fix"]) for check in report["checks"])


def test_doctor_says_that_only_sim_works_without_namespaces(without_namespaces, capsys):
    assert main(["doctor"]) == 0
    shown = capsys.readouterr().out
    assert "targets that work: sim;" in shown and "fix: sudo " in shown
