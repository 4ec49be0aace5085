"""Every command in the manual is one that the command line takes, and each that can run here does.

A page's commands run in order, in a folder that holds the files which the page shows. The short form of a
run is a fraction of a second on sim, with a Poisson source in place of each that needs real time.
`pytest -v` names each command that is only parsed, with the reason.
"""

import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from p4qos._cli import app, main
from p4qos._course.handout import lab_in
from p4qos._lab.sandbox import namespace_obstacle
from p4qos._policy.load import load_scenario
from p4qos._policy.reading.files import shipped_files
from p4qos._reproduce import experiments
from support.course import solved
from support.manual import PAGES, ROOT, commands, examples, is_synopsis, save_captures, save_document

SHELL = ("sh", "bash", "console", "text", "")
COMMANDS = [command for example in examples(*SHELL) for command in commands(example)]

#: By the start of a command.
PARSED_ONLY = {
    "p4qos control": "needs a running switch",
    "p4qos loop": "changes the host's network",
    "p4qos lab shell": "waits at a prompt; tests/lab runs it",
    "p4qos lab check": "tests/course runs it",
    "p4qos lab grade": "tests/course runs it",
    "p4qos reproduce": "tests/reproduce runs it",
    "p4qos kernel build": "takes minutes; tests/guest runs it on a stand-in",
    "p4qos sweep --cluster": "needs a scheduler; tests/cli starts one",
    "p4qos bench": "tests/sim runs it",
    "p4qos margin": "tests/cli runs it",
    "p4qos --install-completion": "changes the user's shell",
    "p4qos classify policy.yaml /dev/stdin": "needs a live capture",
}


def why_not_run(command):
    line = " ".join(command.words)
    if is_synopsis(line):
        return "a synopsis"
    if command.page == "docs/new-service.md":
        return "tests/services runs the tutorial"
    if command.words[0] != "p4qos" and not command.page.startswith("docs/labs/"):
        return "a script that has tests of its own"
    return next((reason for start, reason in PARSED_ONLY.items() if line.startswith(start)), None)


def resolve(words):
    """The command that the words name, and its arguments."""
    command, arguments = app.build(), words[1:]
    while arguments and hasattr(command, "commands") and not arguments[0].startswith(("-", "[")):
        _, command, arguments = command.resolve_command(command.context_class(command), arguments)
    return command, arguments


def parse(words):
    command, arguments = resolve(words)
    return command.make_context("p4qos", list(arguments)).params


@pytest.mark.parametrize(
    "command",
    [command for command in COMMANDS if why_not_run(command)],
    ids=lambda command: f"{command} ({why_not_run(command)})",
)
def test_parsed_only(command):
    program, first, *rest = command.words
    if program != "p4qos":
        assert importlib.util.find_spec(rest[0]) if first == "-m" else (ROOT / first).is_file()
    elif is_synopsis(" ".join(command.words)) or first.startswith("-"):
        known = {name for option in resolve(command.words)[0].params for name in option.opts}
        assert set(re.findall(r"--[a-z-]+", " ".join(command.words))) <= known
    else:
        given = parse(command.words)
        if first == "reproduce" and command.page != "docs/new-service.md":  # which adds its own experiment
            assert experiments(list(given["names"] or ()))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(c.page == page and not why_not_run(c) for c in COMMANDS)]
)
def test_the_commands_of_a_page_run(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    furnish(page, tmp_path)
    for example in examples("yaml", *SHELL, pages=[page]):
        if example.language == "yaml":
            if page != "docs/new-service.md":
                save_document(example, tmp_path)
            continue
        for command in commands(example):
            if command.words[1].endswith("compile.py") and (why_not_run(command) or not has_p4c()):
                shutil.copytree(ROOT / "p4src/compiled", command.words[-1], dirs_exist_ok=True)
            elif not why_not_run(command):
                # A short run may miss a guarantee, and `doctor` may miss a target.
                allowed = (0, 1) if command.words[1] in ("run", "report", "doctor") else (0,)
                assert run(command.words) in allowed, f"{command}\n{capfd.readouterr().err}"


def has_p4c():
    return shutil.which("p4c-bm2-ss") is not None


def furnish(page, folder):
    """The files that the manual takes the reader to have. A lab's handout gets its solution."""
    if lab := lab_in((ROOT / page).parent):
        solved(lab.number, folder)
        return
    shutil.copyfile(shipped_files("policy")["quickstart"], folder / "policy.yaml")
    for example in reversed(
        examples("yaml", pages=[page])
    ):  # a command may come before the file that it names
        save_document(example, folder)
    (folder / "my_law.py").write_text(examples("python", pages=["docs/api.md"])[-1].text)
    (folder / "altq.conf").write_text(examples("altq")[0].text)
    save_captures(page, folder)


def run(words):
    if words[0] == "p4qos":
        return main([*words[1:], *short_form(words)])
    if words[1].startswith("ptf-tests") and namespace_obstacle():
        return 0
    return subprocess.run([sys.executable, ROOT / words[1], *words[2:]]).returncode


def short_form(words):
    """The options to add."""
    if words[1] not in ("run", "compare", "sweep"):
        return []
    given = parse(words)
    name = given.get("scenario") or given["what"][0]
    if Path(name).is_dir():
        return []
    settings = ["duration=0.3s", "warmup=0.1s"]
    for index, source in enumerate(load_scenario(name, given["settings"] or ()).traffic):
        late = {"start": source.start_s, "stagger": source.stagger_s}
        settings += [f"traffic.{index}.{key}=0s" for key, time_s in late.items() if time_s]
    more = ["--seeds=1", "--jobs=1"] if words[1] == "sweep" else []
    more += ["--seeds=2", "--jobs=1"] if words[1] == "compare" and given["seeds"] > 1 else []
    return ["--target=sim", *more, *(f"--set={setting}" for setting in settings)]
