"""lab list, start, check and grade."""

import csv
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._course.catalogue import LABS, find_lab
from p4qos._course.findings import Outcome
from p4qos._course.grades import write_grades
from support.course import checked, edit, solved, started


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def grades(number, folder, *options):
    assert main(["lab", "grade", str(number), str(folder), "--out", "marks.csv", *options]) == 0
    with Path("marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


def test_list_names_every_lab_and_what_it_needs(capsys):
    assert main(["lab", "list"]) == 0
    said = capsys.readouterr().out
    assert all(re.search(f"{lab.name} +{lab.title} .*{lab.needs}", said) for lab in LABS)


@pytest.mark.parametrize("word", ["4", "04", "lab4", "Lab-04", "ratios", "4-ratios"])
def test_a_lab_goes_by_its_number_or_its_name(word):
    assert find_lab(word).number == 4


def test_start_copies_no_solution_and_overwrites_nothing():
    assert main(["lab", "start", "1"]) == 0
    assert {path.name for path in Path("lab1").iterdir()} == {"README.md", "policy.yaml", "scenario.yaml"}
    Path("lab1/policy.yaml").write_text("mine")
    Path("lab1/scenario.yaml").unlink()
    assert main(["lab", "start", "1"]) == 0
    assert Path("lab1/policy.yaml").read_text() == "mine"
    assert Path("lab1/scenario.yaml").exists()


@pytest.mark.parametrize("number", [2, 3])
def test_the_students_handout_names_scripts_where_they_are_installed(number, tmp_path):
    handout = (started(number, tmp_path / "with space") / "README.md").read_text()
    python, script, *_ = shlex.split(re.search(r"^.*/(run|compile)\.py.*$", handout, re.MULTILINE)[0])
    assert Path(python).is_file()
    assert Path(script).is_file()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("start 10", "there is no lab '10'"),
        ("start ratio", "did you mean ratios?"),
        ("start 5 lab1", "already holds lab 1"),
        ("start 5 lab1/policy.yaml", "cannot be used as a folder"),
        ("check", "holds no lab's README.md"),
        ("check 4", "there is no law.py here or in lab4"),
        ("check 5 lab1", "holds lab 1"),
        ("check 1 nowhere", "no such folder"),
        ("grade 1 nowhere", "cannot be read"),
        ("grade 1 lab1", "is one student's folder"),
        ("grade 1 . --out nowhere/marks.csv", "cannot be written"),
        ("grade 1 . --out lab1/policy.yaml", "already exists"),
    ],
)
def test_bad_input_is_refused_with_a_fix(words, message, tmp_path, capsys):
    started(1, tmp_path / "lab1")
    assert main(["lab", *words.split()]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert "fix:" in said


def test_check_says_what_fails_with_a_hint(tmp_path, capfd, monkeypatch):
    monkeypatch.chdir(started(1, tmp_path / "lab1"))
    assert main(["lab", "check"]) == 1
    said = capfd.readouterr().out
    assert re.search(r"FAIL  voice waits at most 10 ms: \d+.* ms.*\n +hint: In one queue", said)
    assert "0 of 4 goals met" in said


def test_an_endless_law_is_stopped(tmp_path, capfd):
    folder = started(4, tmp_path / "lab4")
    edit(folder / "law.py", "import p4qos", "import p4qos, time\nwhile True: time.sleep(1)")
    status, said = checked(folder, capfd, "--time-limit", "2")
    assert status == 1
    assert "stopped after 2 s" in said


def test_a_missing_compiler_is_not_the_students_fault(tmp_path, monkeypatch, capsys):
    solved(3, tmp_path / "in/ann")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["lab", "grade", "3", "in"]) == 3
    assert "needs p4c-bm2-ss" in capsys.readouterr().err
    assert "ann,3-registers,sim,unavailable,," in Path("lab3-grades.csv").read_text()


def test_a_broken_submission_stops_nothing(tmp_path):
    law = (find_lab("4").folder / "solution/law.py").read_text()
    texts = {
        "crash": "import os, signal\nos.kill(os.getpid(), signal.SIGKILL)",
        "exit": "import os\nos._exit(0)",
        "input": "input()",
        "typo": "\n\ndef (",
        "works": f"{law}\nprint('noise')\nopen('litter', 'w')",
    }
    for name, text in texts.items():
        Path("in", name).mkdir(parents=True)
        Path("in", name, "law.py").write_text(text)
    Path("in/archive.zip").write_text("cut short")
    rows = grades(4, "in", "--time-limit", "300")
    assert [(row["status"], row["score"]) for row in rows.values()] == [("error", "0")] * 5 + [
        ("pass", "100")
    ]
    assert rows["typo"]["problems"].startswith("law.py:3: SyntaxError")
    assert not list(tmp_path.rglob("litter"))


def test_submissions_are_read_however_they_are_saved_and_names_stay_text(tmp_path):
    policy = (find_lab("6").folder / "solution/policy.yaml").read_text()
    started(6, tmp_path / "in/=1+1")
    shutil.copytree(started(1, tmp_path / "lab1"), 'in/Zoë, "Z"/lab1')
    Path('in/Zoë, "Z"/lab6').mkdir()
    Path('in/Zoë, "Z"/lab6/Policy.yml.txt').write_text(policy, encoding="utf-16", newline="\r\n")
    with zipfile.ZipFile("in/zipped.zip", "w") as archive:
        archive.writestr("lab6/policy.yaml", policy)
        archive.writestr("__MACOSX/policy.yaml", b"\0")
    Path("in/loose_17_policy.yaml").write_text(policy)
    Path("in/empty").mkdir()
    Path("in/.DS_Store").touch()
    rows = grades(6, "in", "--time-limit", "300")
    assert {name: row["score"] for name, row in rows.items()} == {
        "'=1+1": "50",
        "empty": "0",
        "loose_17_policy.yaml": "100",
        "zipped.zip": "100",
        'Zoë, "Z"': "100",
    }
    assert rows["empty"]["problems"] == "policy.yaml is missing"


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("ann\x1b[2J\x07", r"ann\x1b[2J\x07"),
        ("two\nrows\r", r"two\nrows\r"),
        ("\u202efdp.exe", r"\u202efdp.exe"),
        ("Zo\udceb", r"Zo\udceb"),
        (" =1+1", "' =1+1"),
        ("\uff1d1+1", "'\uff1d1+1"),
        ("@ann;=1+1", "'@ann;'=1+1"),
        *((name, name) for name in ("O'Neil; Ann-Marie", "山田\u3000太郎", "علی\u200cرضا", "007")),  # noqa: RUF001
    ],
)
def test_a_name_or_a_message_cannot_act_in_a_terminal_or_a_spreadsheet(name, cell):
    write_grades(find_lab("1"), {Path(name): Outcome("error", cause="\x1b[31mred")}, Path("marks.csv"))
    _, row = csv.reader(Path("marks.csv").read_text("utf-8-sig").splitlines())
    assert (row[0], row[-1]) == (cell, r"\x1b[31mred")


def test_grading_draws_other_inputs_than_the_students_check_and_can_be_repeated(tmp_path, capsys):
    edit(solved(6, tmp_path / "in/ann") / "policy.yaml", "dscp: af11", "src: 10.0.0.1")
    traffic = re.search(
        r"on other traffic \(.*?\)", grades(6, "in", "--time-limit", "300")["ann"]["problems"]
    )[0]
    seed = re.search(r"--seed (\d+)", capsys.readouterr().out)[1]
    for options, is_same in (([], False), (["--seed", seed], True)):
        assert main(["lab", "check", "in/ann", *options]) == 1
        assert (traffic in capsys.readouterr().out) == is_same
