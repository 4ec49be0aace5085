"""Each starter fails its check, and each solution passes."""

import json
import re
import shutil
import subprocess

import pytest

from p4qos._course.catalogue import LABS
from p4qos._course.examine import examine
from support.course import checked, edit, solved
from support.processes import P4QOS

EVERY_LAB = pytest.mark.parametrize("lab", LABS, ids=lambda lab: lab.slug)
ON_SIM = [
    pytest.param(lab, id=lab.slug, marks=[pytest.mark.p4c] * (lab.needs == "p4c"))
    for lab in LABS
    if not lab.has_tcp
]


@pytest.mark.parametrize("lab", ON_SIM)
def test_the_starter_fails_with_a_hint_and_the_solution_passes(lab):
    folders = [lab.folder / "starter", lab.folder / "solution"]
    outcomes = dict(examine(lab, folders, 300, jobs=2))
    starter, solution = (outcomes[folder] for folder in folders)
    assert (solution.status, solution.score) == ("pass", 100), solution
    assert starter.status == "fail", starter
    assert next(finding for finding in starter.findings if not finding.met).hint


@pytest.mark.realtime
def test_the_lab_with_tcp_is_judged_from_saved_runs_of_its_own_scenario(tmp_path, capfd):
    folder = solved(7, tmp_path / "lab7")
    assert checked(folder, capfd)[0] == 1

    def start(name, *settings):
        options = ["--target=embedded", f"--out={name}", *(f"--set=policy.{each}" for each in settings)]
        return subprocess.Popen([*P4QOS, "run", "scenario.yaml", *options], cwd=folder)

    start("mine").wait()
    baselines = {name: start(name, f"service={name}", "marking=off") for name in ("red", "pi")}
    for name in [name for name, process in baselines.items() if process.wait() == 3]:
        start(f"{name}-alone", f"service={name}", "marking=off").wait()  # two at once were too much
    status, said = checked(folder, capfd)
    assert status == 0, said

    starter, lighter = (shutil.copytree(folder, tmp_path / name) for name in ("starter", "lighter"))
    shutil.copyfile(LABS[6].folder / "starter/policy.yaml", starter / "policy.yaml")
    assert checked(starter, capfd)[0] == 1

    summary = json.loads((lighter / "mine/summary.json").read_text())
    summary["scenario"]["traffic"][0]["flows"] = 2
    (lighter / "mine/summary.json").write_text(json.dumps(summary))
    edit(lighter / "scenario.yaml", "flows: 12", "flows: 2")
    status, said = checked(lighter, capfd)
    assert status == 1
    assert "mine is not of the lab's traffic" in said


@EVERY_LAB
def test_a_handout_has_an_aim_a_time_steps_and_answered_questions(lab):
    handout = (lab.folder / "README.md").read_text()
    top, steps, questions = re.split(r"\n## Steps\n|\n## Questions\n", handout)
    assert top.startswith(f"# Lab {lab.number}: {lab.title}\n")
    assert "**Aim:**" in top
    assert f"**Time:** {lab.minutes} minutes" in top
    assert ("This lab needs p4c" in top[:120]) == (lab.needs == "p4c")
    assert re.search(r"\*\*run.*\*\*look.*\*\*change.*again", steps, re.DOTALL | re.IGNORECASE)
    numbers = re.compile(r"^\d+\.", re.MULTILINE)
    assert numbers.findall(questions) == numbers.findall((lab.folder / "solution/answers.md").read_text())
    row = f"| [{lab.number}]({lab.slug}/README.md) | {lab.title} | {lab.minutes} |"
    assert row in (lab.folder.parent / "README.md").read_text()


@EVERY_LAB
def test_a_starter_holds_only_what_the_student_changes(lab):
    for name in lab.files:
        assert (lab.folder / "starter" / name).read_text() != (lab.folder / "solution" / name).read_text()
