"""Carries out docs/new-service.md in a copy of the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import p4qos
from support.processes import P4QOS

ROOT = Path(__file__).resolve().parents[3]
WITHOUT_P4, WITH_P4 = (ROOT / "docs/new-service.md").read_text().split("## 5. ")
# Without `site`, no editable install can take the copy's place.
PROGRAMS = {"p4qos": [sys.executable, "-S", *P4QOS[1:]], "python": [sys.executable]}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    for folder in reversed(p4qos.__path__):
        ignored = shutil.ignore_patterns("_bin", "_data")
        shutil.copytree(folder, root / "controller/p4qos", ignore=ignored, dirs_exist_ok=True)
    for name in ("p4src", "topologies"):
        shutil.copytree(ROOT / name, root / name)
    follow(WITHOUT_P4, root)
    return root


def follow(text, root):
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        first, *lines = block.splitlines()
        if language == "sh":
            for line in (first, *lines):
                run(line, root)
        elif language == "diff":
            path = root / first.split()[1]
            old, new = ("\n".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert path.read_text().count(old) == 1, old
            path.write_text(path.read_text().replace(old, new))
        else:
            path = root / first.split()[1]
            assert not path.exists()
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join(lines) + "\n")


def run(line, root):
    program, *words = shlex.split(line, comments=True)
    folders = [str(root / "controller"), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    done = subprocess.run(
        PROGRAMS[program] + words, cwd=root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == int(line.split()[-1]), done.stdout + done.stderr


def verdicts(root, name):
    summary = json.loads((root / "results" / name / "summary.json").read_text())
    return {each["kind"]: each["verdict"] for each in summary["guarantees"]}


def test_one_folder_and_no_edit_make_a_service(checkout):
    assert "```diff" not in WITHOUT_P4
    assert set(re.findall(r"^# (controller/.*)/", WITHOUT_P4, re.MULTILINE)) == {
        "controller/p4qos/_services/short_queue"
    }
    assert verdicts(checkout, "mean")["mean_delay"] == "pass"
    assert verdicts(checkout, "mean-fifo")["mean_delay"] == "fail"
    assert verdicts(checkout, "fifo")["max_delay"] == "fail"
    assert (
        verdicts(checkout, "law") == verdicts(checkout, "named") == {"max_delay": "pass", "max_loss": "fail"}
    )


@pytest.mark.p4c
def test_one_control_completes_it(checkout):
    follow(WITH_P4, checkout)
    assert verdicts(checkout, "p4") == {"max_delay": "pass", "max_loss": "pass"}
