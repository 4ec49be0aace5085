import csv
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main
from p4qos._runs.own_law import load_law
from support.recorded import brief_scenario, write_scenario

SHORT_QUEUE = """\
from dataclasses import replace
import p4qos

class Short(p4qos.Law):
    def __init__(self, policy, NAME=40):
        super().__init__(policy)
        self.standing = replace(self.standing, limit=NAME)
"""
BRIEF = ["duration=0.1s", "warmup=0s"]


@pytest.fixture
def on_sim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario = write_scenario(tmp_path, service="fifo")
    for name in ("room", "depth"):
        Path(f"{name}.py").write_text(SHORT_QUEUE.replace("NAME", name))
    return lambda command, *args: main([command, scenario, "--target", "sim", "--out", "o", *args])


def longest_delays_s(path):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [float(row["value"]) for row in rows if (row["class"], row["metric"]) == ("bulk", "delay_max_s")]


def test_a_sweep_reaches_a_parameter(on_sim):
    assert on_sim("sweep", "--law=room.py", "--vary=policy.law.room=5,20", "--seeds=1", "--jobs=1") == 0
    frame_s = 1024 * 8 / 10e6
    assert longest_delays_s("o/sweep.csv") == pytest.approx([5 * frame_s, 20 * frame_s], abs=frame_s)


def test_in_a_comparison_each_law_takes_its_own(on_sim, capsys):
    settings = ["--set=policy.law.room=5", "--set=policy.law.depth=20"]
    assert on_sim("compare", "--services=fifo,room.py,depth.py", *settings) == 0
    fifo, room, depth = longest_delays_s("o/compare.csv")
    assert room < 0.005 < depth < 0.02 < fifo
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "--law=room.py", "--set=policy.law.rooom=5"], "did you mean 'room'"),
        (["run", "--law=room.py", "--set=policy.ports.3.law.rooom=5"], "no parameter 'rooom'"),
        (["run", "--law=room.py", "--set=changes={at: 0.5s, set: {policy.law.x: 1}}"], "no parameter 'x'"),
        (["run", "--law=room.py", "--set=policy.law.room=wide"], "policy.law.room=wide: cannot read"),
        (["run", "--set=policy.law=room.py"], "goes with --law"),
        (["run", "--set=policy.law.room=5"], "no law of your own runs"),
        (["sweep", "--vary=policy.law.room=5,6"], "no law of your own runs"),
        (["compare", "--services=fifo,room.py", "--set=policy.law.depth=5"], "no parameter 'depth'"),
    ],
)
def test_a_parameter_that_would_do_nothing_is_refused_before_any_run(on_sim, capsys, args, message):
    assert on_sim(*args) == 2
    assert message in capsys.readouterr().err
    assert not Path("o").exists()


def test_a_law_for_control_refuses_a_misspelt_parameter_with_its_line(on_sim):
    Path("p.yaml").write_text("link: {rate: 1Mbit}\nclasses: {all: {default: true}}\nlaw:\n  rom: 5\n")
    policy = p4qos.load_policy("p.yaml")
    assert "does nothing without a law" in policy.notes[0]
    with pytest.raises(p4qos.InputError, match=r"p.yaml:4: law.rom: the law has no parameter"):
        load_law(Path("room.py"))[0](policy)


def received(*settings):
    found = {}

    def law(policy, gain=1, n: int = 2, on=False, tag="a", target_s=0.1, top_bps=None, cap_bytes=0, by=None):
        found.update(locals())
        return p4qos.Law(policy)

    p4qos.run(brief_scenario(), law=law, overrides=[*BRIEF, *(f"policy.law.{each}" for each in settings)])
    return found


@pytest.mark.parametrize(
    ("setting", "name", "value"),
    [
        ("gain=0.50", "gain", 0.5),
        ("Gain=-1e-3", "gain", -0.001),
        ("gain=5%", "gain", 0.05),
        ("n=3.0", "n", 3),
        ("on=yes", "on", True),
        ("tag=7", "tag", "7"),
        ("target=5ms", "target_s", 0.005),
        ("target_s=0.005", "target_s", 0.005),
        ("top=[1Mbit, 2Mbit]", "top_bps", [1e6, 2e6]),
        ("cap=3kB", "cap_bytes", 3000),
        ("by={voice: 1e2, bulk: last}", "by", {"voice": 100, "bulk": "last"}),
    ],
)
def test_a_value_is_read_by_the_parameters_name_and_type(setting, name, value):
    found = received(setting)[name]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["target=5"], "has no unit"),
        (["n=2.5"], "not a whole number"),
        (["gain=5ms"], "not a number"),
        (["gain=[1, 2]"], "single value"),
        (["target=5ms", "target_s=1"], "given twice"),
    ],
)
def test_a_value_that_does_not_suit_is_refused(settings, message):
    with pytest.raises(p4qos.InputError, match=message):
        received(*settings)


def test_a_parameter_without_a_default_must_be_given():
    with pytest.raises(p4qos.InputError, match="needs its parameter gain"):
        p4qos.run(brief_scenario(), law=lambda policy, gain: p4qos.Law(policy))


def test_a_law_keeps_its_state_across_a_change_only_if_it_asks():
    class Counts(p4qos.Law):
        steps = 0

        def step(self, sample):
            self.steps += 1
            counted[type(self).__name__] = self.steps
            return self.standing

    class GoesOn(Counts):
        def take_over(self, old):
            self.steps = old.steps

    counted = {}
    scenario = brief_scenario() | {"changes": [{"at": "0.5s", "set": {"policy.link.rate": "8Mbit"}}]}
    for law in (Counts, GoesOn):
        p4qos.run(scenario, law=law)
    assert counted == pytest.approx({"Counts": 25, "GoesOn": 50}, abs=2)
