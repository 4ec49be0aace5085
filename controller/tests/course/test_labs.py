"""Each starter fails its check, and each solution passes."""

import re

import pytest

from p4qos._course.catalogue import LABS
from p4qos._course.examine import examine

EVERY_LAB = pytest.mark.parametrize("lab", LABS, ids=lambda lab: lab.slug)
ON_SIM = [pytest.param(lab, id=lab.slug, marks=[pytest.mark.p4c] * (lab.needs == "p4c")) for lab in LABS]


@pytest.mark.parametrize("lab", ON_SIM)
def test_the_starter_fails_with_a_hint_and_the_solution_passes(lab):
    folders = [lab.folder / "starter", lab.folder / "solution"]
    outcomes = dict(examine(lab, folders, 300, jobs=2))
    starter, solution = (outcomes[folder] for folder in folders)
    assert (solution.status, solution.score) == ("pass", 100), solution
    assert starter.status == "fail", starter
    assert next(finding for finding in starter.findings if not finding.met).hint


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
