"""Options that cancel each other are refused before anything runs, and those that combine are not."""

import shlex
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main
from p4qos._runs.compare import plan_services
from p4qos._runs.run import Request
from p4qos._runs.sweep import Sweep
from support.recorded import write_scenario

PINNED = "--set policy.ports.3.service=red"


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("law.py").write_text("import p4qos\nclass Mine(p4qos.Law): ...\n")
    return write_scenario(tmp_path)


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("sweep", "--law law.py --vary policy.service=fifo,red", "in place of the service"),
        ("sweep", "--law law.py --vary Policy.ports.s1:3.Service=fifo,red", "in place of the service"),
        ("sweep", "--law law.py --set policy.service=red", "in place of the service"),
        ("run", "--law law.py --set policy.service=red", "in place of the service"),
        ("control", "--law law.py --set service=red --dry-run", "in place of the service"),
        ("lab shell", "--law law.py --set policy.service=red", "in place of the service"),
        ("lab shell", "--topology line --set topology=dumbbell", "is cancelled by"),
        ("sweep", "--set policy.interval=5ms --vary policy.interval=1ms,2ms", "is cancelled by --vary"),
        ("sweep", "--set traffic[0].rate=1Mbit --vary traffic.*.rate=1Mbit,2Mbit", "is cancelled by --vary"),
        ("sweep", "--vary policy.interval=1ms,2ms --vary policy=ratios,abe", "is cancelled by --vary"),
        ("sweep", "--seed 1 --vary SEED=2,3", "cannot vary the seed"),
        ("run", "--seed 1 --set seed=2", "is cancelled by --seed"),
        ("sweep", "--seed 1 --set seed=2", "is cancelled by --seed"),
        ("compare", "--set policy.service=red --services fifo,pi", "is cancelled by --services"),
        ("compare", f"{PINNED} --services fifo,pi", "fifo would not run"),
        ("run", f"{PINNED} --set policy.service=fifo", "fifo would not run"),
        (
            "sweep",
            "--set policy.ports.3.link.rate=5Mbit --vary policy.link.rate=6Mbit,8Mbit",
            "changes nothing",
        ),
        ("explain", "dscp=ef dscp=af41", "is cancelled by"),
        ("explain", "dscp=ef --packet 2", "--packet chooses"),
    ],
)
def test_they_are_refused(scenario, command, options, cause, capsys):
    on_sim = ["--target=sim"] * (command in ("run", "sweep", "compare"))
    assert main([*command.split(), scenario, *shlex.split(options), *on_sim]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "options", [{"law": p4qos.Law, "overrides": "policy.service=red"}, {"seed": 1, "overrides": ["seed=2"]}]
)
def test_the_library_refuses_them_too(scenario, options):
    with pytest.raises(p4qos.InputError):
        p4qos.run(scenario, **options)


@pytest.mark.parametrize(
    ("setting", "vary"),
    [
        ("traffic.*.rate=1Mbit", "traffic.0.rate=2Mbit,3Mbit"),
        ("policy=ratios", "policy.service=fifo,red"),
        ("policy.ports.3.link.rate=5Mbit", "policy.link.buffer=20kB,30kB"),
        ("duration=1s", "policy.ports.3.link.rate=5Mbit,6Mbit"),
    ],
)
def test_a_sweep_may_refine_what_is_set(scenario, setting, vary):
    assert len(Sweep(Request(scenario, overrides=(setting,)), [vary], 1)) == 2


def test_a_seed_that_is_set_is_a_sweeps_first(scenario):
    assert main(["sweep", scenario, "--target=sim", "--set=seed=7", "--seeds=2", "--jobs=1", "--out=s"]) == 0
    runs = (p4qos.read_results(path).summary["scenario"]["seed"] for path in Path("s/runs").glob("*.json"))
    assert sorted(runs) == [7, 8]


@pytest.mark.parametrize(
    ("services", "labels"), [([], ["red", "fifo", "priority"]), (["red", "law.py"], ["red", "law"])]
)
def test_a_service_that_is_set_may_be_one_of_those_compared(scenario, services, labels):
    plans = plan_services(Request(scenario, overrides=("policy.service=red",)), services)
    assert list(plans) == labels
    assert not any(plan.warnings for plan in plans.values())


def test_of_two_settings_of_one_key_the_later_wins_with_a_warning(scenario):
    loaded = p4qos.load_scenario(scenario, ["policy.service=red", "policy.service=pi"])
    assert loaded.policy.service == "pi"
    assert loaded.notes[0].startswith("--set policy.service=red has no effect")
