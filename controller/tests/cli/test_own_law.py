from dataclasses import replace
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import p4qos
from p4qos._cli import main
from p4qos._runs.own_law import load_law
from support.recorded import brief_scenario, write_scenario

LAW = """\
from dataclasses import replace
import p4qos

class Mine(p4qos.Law):
    def step(self, sample):
        return {}
"""
VOICE_FIRST = LAW.format("replace(self.standing, queue=[0, 1], priority=[0, 1], limit=[50, 40])")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_law(source):
        Path("law.py").write_text(source)
        scenario = write_scenario(tmp_path, service="fifo")
        return main(["run", scenario, "--target", "sim", "--law", "law.py", "--out", "a"])

    return with_law


def test_the_law_steers_and_a_repeat_must_name_it_again(run, capsys):
    assert run(VOICE_FIRST) == 0
    assert main(["run", "a/summary.json"]) == 2
    assert "give that file with --law" in capsys.readouterr().err
    Path("law.py").write_text(LAW.format("self.standing"))
    assert main(["run", "a/summary.json", "--law", "law.py"]) == 1
    assert "the law is not the one" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def broken(:\n", "law.py:1: SyntaxError"),
        ("import absent_module\n", "law.py:1: ModuleNotFoundError"),
        ("from p4qos import Law\n", "defines no law"),
        (LAW.format("1") + "class Other(p4qos.Law): ...\n", "several laws: Mine, Other"),
        (LAW.format("1 / 0"), "law.py:6: ZeroDivisionError"),
        (LAW.format("None"), "is a NoneType, not a Decision"),
        (LAW.format("replace(self.standing, share_bps=[1, 2, 3])"), "share_bps is not 2 numbers"),
        (LAW.format("replace(self.standing, drop_weight=float('nan'))"), "drop_weight is negative or NaN"),
        (LAW.format("replace(self.standing, queue=[0, 2])"), "use 0 to 1"),
        (LAW.format("replace(self.standing, share_bps=float('inf'))"), "share_bps is infinite"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_in_the_law_is_bad_input(run, capsys, source, message):
    assert run(source) == 2
    assert message in capsys.readouterr().err
    assert not Path("a").exists()


def test_the_law_can_be_carried_into_a_process_that_lacks_its_file(tmp_path):
    (tmp_path / "law.py").write_text(VOICE_FIRST)
    carried = cloudpickle.dumps(load_law(tmp_path / "law.py")[0])
    (tmp_path / "law.py").unlink()
    assert p4qos.run(brief_scenario("fifo"), law=cloudpickle.loads(carried)).verdict == "pass"


def deciding(**fields):
    class Mine(p4qos.Law):
        def __init__(self, policy):
            super().__init__(policy)
            self.standing = replace(self.standing, **fields)

    return Mine


def test_one_number_for_all_will_do_in_every_field_of_a_class():
    numbers = {"queue": 0, "priority": 0, "assured_bps": 0, "share_bps": 1e6, "drop_weight": 1, "gate": 5}
    numbers |= {"reserve": 0, "limit": 40, "cap_bytes": 1e6, "deadline_s": 1, "loss_allowance": 1}
    numbers |= {"flow_limit_bps": 1e9}
    arrays = {name: np.full(2, value) for name, value in numbers.items()}
    short, full = (p4qos.run(brief_scenario("fifo"), law=deciding(**each)) for each in (numbers, arrays))
    assert short.classes == full.classes
    assert short.table("series")["backlog_packets"].max() <= 6
    assert short.summary["law"]["file"].endswith("Mine")


def test_only_the_order_of_priorities_counts():
    laws = (deciding(queue=[0, 1], priority=each) for each in ([1, 0], [100, -10]))
    near, far = (p4qos.run(brief_scenario("fifo"), law=law).classes for law in laws)
    assert near == far
    assert near["voice"]["delay_mean_s"] > near["bulk"]["delay_mean_s"]


class Dividing(p4qos.Law):
    def step(self, sample):
        return 1 / 0


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (Dividing, r"test_own_law.py:\d+: ZeroDivisionError"),
        (lambda policy: Dividing(policy), "ZeroDivisionError"),
        (deciding(gate=-1), "gate is negative"),
        (deciding(flow_limit_bps=[1, 2, 3]), "flow_limit_bps is not 2 numbers"),
        (deciding(mark_ecn=[True, False]), "mark_ecn is a list"),
        (deciding(relaxations="loss"), "relaxations is 'loss'"),
        (Dividing(p4qos.load_policy("ratios")), "not an instance"),
    ],
)
def test_a_fault_in_a_class_is_bad_input_too(law, message):
    with pytest.raises(p4qos.InputError, match=message):
        p4qos.run(brief_scenario("fifo"), law=law)
