"""What worked with release 0.1.0 still works.

That release wrote or accepted all that is in files/. A later one adds files, and never changes these.
"""

import csv
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main

ROOT = Path(__file__).parents[3]
FILES = Path(__file__).parent / "files"
#: Commands and their flags, metrics and their types, and what the documents were understood to say.
RECORDED = {path.stem: json.loads(path.read_text()) for path in FILES.glob("*.json")}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def lost(old, new, path="", *, values=True):
    """Where `new` no longer holds what `old` did. It may have more keys, or be an object with attributes."""
    if isinstance(old, dict):
        for key, value in old.items():
            try:
                found = new[key] if isinstance(new, dict) else getattr(new, key)
            except (KeyError, AttributeError):
                yield f"{path}.{key} is missing"
            else:
                yield from lost(value, found, f"{path}.{key}", values=values)
    elif isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{path}[{index}]", values=values)
    elif values and old != new:
        yield f"{path} was {old!r} and is {new!r}"


def test_a_loss_is_noticed_and_an_addition_is_not():
    old, new = {"a": [{"b": 1, "c": 2}], "d": [1]}, {"a": [{"b": 3, "e": 4}], "d": [], "f": 5}
    assert list(lost(old, new)) == [".a[0].b was 1 and is 3", ".a[0].c is missing", ".d was [1] and is []"]


@pytest.mark.parametrize("command", RECORDED["commands"])
def test_a_command_has_its_flags(command, capsys):
    assert main([*command.split()[1:], "--help"]) == 0
    shown = re.findall(r"--?[a-z][a-z-]*", capsys.readouterr().out)
    assert set(RECORDED["commands"][command].split()) <= set(shown)


def test_the_embedded_switch_starts_as_a_module():
    assert "--device-id" in python("-m", "p4qos._targets.embedded", "--help")


@pytest.mark.parametrize(("module", "page"), [("_policy", "policy.md"), ("_cli", "commands.md")])
def test_a_module_that_writes_the_manual_runs(module, page):
    written = shutil.copytree(ROOT / "docs", Path("docs")) / page
    written.write_text(written.read_text().replace("| `", "| `stale"))
    before = written.read_text().count("stale")
    python("-m", f"p4qos.{module}.reference", "docs")
    assert written.read_text().count("stale") < before


def test_every_metric_keeps_its_name_and_type():
    from p4qos._operation.metrics import FAMILIES

    now = {f"p4qos_{name}": kind for name, (kind, *_) in FAMILIES.items()}
    assert list(lost(RECORDED["metrics"], now)) == []


@pytest.mark.parametrize("name", RECORDED["checked"])
def test_check_prints_what_it_did(name, capsys):
    old = RECORDED["checked"][name]
    assert main(["check", name, "--json"]) == (0 if old["valid"] else 2)
    new = json.loads(capsys.readouterr().out)
    assert isinstance(new.get("warnings", []), list) and ("warnings" in new) == ("warnings" in old)
    assert list(lost(old | {"warnings": []}, new | {"warnings": []}, values=old["valid"])) == []


@pytest.mark.parametrize("name", RECORDED["loaded"])
def test_a_document_loads_whole_into_the_same_attributes(name):
    assert list(lost(RECORDED["loaded"][name], p4qos.load_scenario(name))) == []


def test_a_saved_run_opens_whole():
    results = p4qos.read_results("run")
    assert list(lost(json.loads(Path("run/summary.json").read_text()), results.summary)) == []
    for path in Path("run").glob("*.csv"):
        columns, *rows = csv.reader(path.read_text().splitlines())
        table = results.table(path.stem)
        assert [len(table[column]) for column in columns] == [len(rows)] * len(columns)
    assert main(["report", "run"]) in (0, 1)
    assert "voice" in Path("run/report.html").read_text()


def test_a_saved_run_keeps_a_verdict_that_would_now_differ(capsys):
    summary = json.loads(Path("run/summary.json").read_text())
    for guarantee in summary["guarantees"]:
        guarantee["verdict"] = "not_exercised"
    saved = json.dumps(summary | {"verdict": "pass"})
    (shutil.copytree("run", Path("old")) / "summary.json").write_text(saved)
    assert p4qos.read_results("old").verdict == "pass"
    assert (main(["report", "old"]), main(["compare", "old", "run", "--out", "both"])) == (0, 0)
    assert "PASS on sim" in capsys.readouterr().out
    assert Path("old/summary.json").read_text() == saved


def test_a_saved_run_is_repeated_and_gives_every_key_and_column():
    assert main(["run", "run/summary.json", "--packets", "--out", "again"]) in (0, 1)
    old, new = (p4qos.read_results(folder) for folder in ("run", "again"))
    assert list(lost(old.summary, new.summary, values=False)) == []
    for path in Path("run").glob("*.csv"):
        assert old.table(path.stem).keys() <= new.table(path.stem).keys()
    assert list(new.table("packets")["arrival_s"]) == list(old.table("packets")["arrival_s"])
    assert main(["compare", "run", "again"]) == 0


def test_a_law_file_runs():
    assert main(["run", "scenario.yaml", "--target", "sim", "--law", "law.py", "--out", "own"]) == 1
    assert p4qos.read_results("own").classes["bulk"]["loss"] == 1


def test_a_script_runs():
    runpy.run_path("script.py", run_name="__main__")


@pytest.mark.namespaces
def test_ptf_cases_run():
    assert "Ran 3 tests" in python(ROOT / "ptf-tests/run.py", "--target", "embedded", "ptf/dns.py")


@pytest.mark.p4c
def test_a_p4_program_compiles_and_keeps_a_bound():
    python(ROOT / "p4src/compile.py", "router.p4", "router")
    results = p4qos.run("quickstart-sim", program="router", overrides=["duration=1s", "warmup=0.2s"])
    assert results.guarantee("voice", "max_delay")["verdict"] == "pass"
    assert results.summary["own_program"] and results.classes["bulk"]["dropped_packets"] > 0


@pytest.mark.p4c
def test_controls_that_use_the_working_variables_and_include_any_file_compile():
    shutil.copy(ROOT / "docs/labs/3-registers/check/bench.p4", ".")
    python(ROOT / "p4src/compile.py", "bench.p4", "bench")
    assert "delay_max_us" in Path("bench/p4qos.json").read_text()
