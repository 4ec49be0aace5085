import inspect
import re
import tomllib
from pathlib import Path

import pytest

import p4qos
from support.recorded import brief_scenario

ROOT = Path(__file__).parents[3]


def test_the_public_names():
    names = "Decision Error InputError Law Policy Relaxation Results RunError Sample Scenario Table"
    names += " compare load_policy load_scenario read_results run sweep"
    assert p4qos.__all__ == names.split()
    assert [getattr(p4qos, name).__name__ for name in p4qos.__all__] == p4qos.__all__
    assert not [path for path in Path(p4qos.__file__).parent.glob("[!_.]*") if path.name != "py.typed"]


@pytest.mark.parametrize(
    ("function", "parameters"),
    [
        ("run", "scenario target seed overrides law program tofino_model packets out clock"),
        ("sweep", "scenario vary seeds target clock seed overrides law program tofino_model executor out"),
        ("compare", "scenario services seeds target clock seed overrides program executor out"),
        ("load_policy", "document overrides"),
        ("load_scenario", "document overrides seed"),
        ("read_results", "path"),
    ],
)
def test_the_public_signatures(function, parameters):
    assert list(inspect.signature(getattr(p4qos, function)).parameters) == parameters.split()


def test_the_version_is_the_packages():
    assert p4qos.__version__ == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_a_run_in_memory_writes_nothing_and_equals_one_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fresh = p4qos.run(p4qos.load_scenario(brief_scenario()), seed=3, packets=True)
    assert not list(tmp_path.iterdir())
    p4qos.run(brief_scenario(), seed=3, packets=True, out="saved")
    saved = p4qos.read_results("saved")
    assert saved.summary == fresh.summary
    for name, column in (("packets", "delay_s"), ("series", "backlog_bytes"), ("timeline", "delay_mean_s")):
        assert saved.table(name)[column] == pytest.approx(fresh.table(name)[column], abs=1e-9, nan_ok=True)


def test_the_examples_in_the_manual_work(tmp_path, monkeypatch, capsys):
    script, sweep, law = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    assert capsys.readouterr().out.startswith("fail")
    exec(sweep, {})
    assert "loss" in capsys.readouterr().out and Path("delay.pdf").read_bytes().startswith(b"%PDF")

    Path("my_law.py").write_text(law)
    short = ["duration=3s", "warmup=1s", "policy.interval=20ms"]
    results = p4qos.run("ratios", law="my_law.py", overrides=short)
    ratios = [g["measured"] / g["promised"] for g in results.summary["guarantees"] if g["kind"] == "delay"]
    assert ratios == pytest.approx([1, 1, 1], abs=0.25)
