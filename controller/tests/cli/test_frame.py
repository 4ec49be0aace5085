"""What holds for every command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main, reference, terminal

MAIN = "import sys; from p4qos._cli import main; status = main(sys.argv[1:]); "


@pytest.mark.parametrize("args", [["--help"], ["run", "--help"], ["sweep", "--help"]])
def test_help_loads_no_heavy_library(args):
    script = MAIN + "print(status, {'numpy', 'pydantic', 'rich', 'matplotlib', 'finsy'} & set(sys.modules))"
    output = subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True).stdout
    assert output.startswith("Usage: p4qos")
    assert output.endswith("0 set()\n")


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"p4qos {p4qos.__version__}\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["rnu"], "Did you mean 'run'"),
        (["run"], "SCENARIO"),
        (["run", "quickstart", "--target", "ns3"], "ns3"),
        (["run", "quickstart", "--seed", "one"], "--seed"),
        (["run", "quikstart"], "quickstart"),
    ],
)
def test_a_usage_error_exits_2(args, message, capsys):
    assert main(args) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (
            p4qos.InputError("[/b]", file="p.yaml", line=3, fix="mend it"),
            2,
            "error: p.yaml:3: [/b]\n  fix: mend it",
        ),
        (ExceptionGroup("tasks", [p4qos.RunError("no switch")]), 3, "error: no switch"),
        (PermissionError(13, "Permission denied", "x"), 3, "error: x: Permission denied"),
        (ZeroDivisionError("oops"), 3, "error: internal error: ZeroDivisionError: oops"),
        (KeyboardInterrupt(), 130, ""),
        (BrokenPipeError(32, "Broken pipe"), 141, ""),
    ],
)
def test_a_failure_is_a_message_and_a_status(failure, status, message, monkeypatch, capsys):
    def fail():
        raise failure

    monkeypatch.delenv("P4QOS_DEBUG", raising=False)
    monkeypatch.setattr("p4qos._cli.run.command", fail)
    assert main(["run"]) == status
    error = capsys.readouterr().err
    assert error.startswith(message)
    assert "Traceback" not in error


def test_help_into_a_closed_pipe_is_quiet_and_is_not_a_missed_guarantee():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", MAIN + "sys.exit(status)", "--help"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("line", "offered"),
    [("p4qos sw", "sweep"), ("p4qos run --ta", "--target"), ("p4qos run quickstart-", "quickstart-sim")],
)
def test_shell_completion(line, offered, monkeypatch, capsys):
    monkeypatch.setenv("_P4QOS_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", line)
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
    assert main([]) == 0
    assert capsys.readouterr().out.split() == [offered]


def test_text_is_never_markup(capsys):
    table = terminal.table("[/a]")
    table.add_row("[red]b :smile:")
    terminal.console().print(table)
    assert capsys.readouterr().out.split()[::2] == ["[/a]", "[red]b"]


def test_the_generated_documents_are_fresh():
    docs = Path(__file__).parents[3] / "docs"
    for name, content in reference.documents().items():
        assert (docs / name).read_text() == content, f"regenerate it with: {reference.REGENERATE}"
