"""`p4qos kernel build`, on a stand-in for Linux's source whose make targets do next to nothing."""

import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._guest import build, kernel
from p4qos._lab import checkup
from support.emulated import alive, descendants
from support.processes import eventually

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="User-Mode Linux needs x86-64")

MAKEFILE = """
mrproper:
allnoconfig:
\tgrep -v '{refused}' $(KCONFIG_ALLCONFIG) > .config
linux:
\t{link}
"""
SIZES = "arch/x86/um/user-offsets.c"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(build, "_TOOLS", {"make": "make"})
    monkeypatch.setattr(checkup, "guest", lambda: (None, "it boots"))

    def write(refused="^#", link=f"cp {SIZES} linux"):
        tree = tmp_path / "linux-6.12"
        for name, text in {
            "arch/um/Kconfig": "",
            "arch/um/kernel/time.c": "advance(TIMER_MULTIPLIER);",
            SIZES: "(HOST_FP_SIZE, 512)",
            "Makefile": MAKEFILE.format(refused=refused, link=link),
        }.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        return str(tree)

    return write


def cached():
    return list(kernel.path().parent.iterdir())


@pytest.mark.parametrize("packed", [False, True])
def test_only_the_kernel_is_kept_and_the_users_source_is_left_as_it_was(source, packed):
    tree = Path(source())
    given = shutil.make_archive(str(tree), "gztar", tree.parent, tree.name) if packed else str(tree)
    assert main(["kernel", "build", "--source", given]) == 0
    assert cached() == [kernel.path()]
    assert kernel.path().read_text() == "(HOST_FP_SIZE, 11008)"
    assert (tree / SIZES).read_text() == "(HOST_FP_SIZE, 512)" and not (tree / ".config").exists()


def test_a_failed_build_says_why_and_keeps_the_earlier_kernel(source, capsys):
    main(["kernel", "build", "--source", source()])
    assert main(["kernel", "build", "--source", source(link="echo no room for $$CFLAGS it; false")]) == 3
    assert "no room for it" in capsys.readouterr().err
    assert main(["kernel", "build", "--source", source(refused="TIME_TRAVEL")]) == 2
    assert "does not take CONFIG_UML_TIME_TRAVEL_SUPPORT=y" in capsys.readouterr().err
    assert cached() == [kernel.path()]
    assert main(["kernel", "build"]) == 0


def test_what_is_not_linux_is_refused(source, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("not an archive")
    for name, cause in {
        "absent": "no such file",
        "notes.txt": "cannot be unpacked",
        ".": "no arch/um",
    }.items():
        assert main(["kernel", "build", "--source", str(tmp_path / name)]) == 2
        assert cause in capsys.readouterr().err


def test_another_version_of_linux_is_refused(source, capsys):
    Path(tree := source(), SIZES).write_text("")
    assert main(["kernel", "build", "--source", tree]) == 2
    assert "is not that of Linux 6.12" in capsys.readouterr().err


def test_all_that_is_missing_is_named_at_once(source, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(build, "_TOOLS", {"make": "make", "absent-ld": "binutils", "absent-bc": "bc"})
    monkeypatch.setattr(build, "PACKAGED_SOURCE", tmp_path / "absent.tar.xz")
    assert main(["kernel", "build"]) == 3
    assert "sudo apt install binutils bc linux-source-6.12" in capsys.readouterr().err


def test_a_second_build_is_refused_and_ctrl_c_leaves_nothing(source, capsys):
    tree = source(link="sleep 600")
    program = "import sys, p4qos._cli, p4qos._guest.build as b; b._TOOLS = {}; sys.exit(p4qos._cli.main())"
    with subprocess.Popen([sys.executable, "-c", program, "kernel", "build", "--source", tree]) as first:
        try:
            started = eventually(lambda: "sleep" in (found := descendants(first.pid)).values() and found)
            assert main(["kernel", "build", "--source", tree]) == 3
        finally:
            first.send_signal(signal.SIGINT)
    assert "already being built" in capsys.readouterr().err
    assert first.returncode == 128 + signal.SIGINT
    eventually(lambda: not alive(started))
    assert cached() == []


def test_only_a_change_of_the_options_calls_for_a_new_kernel(monkeypatch, tmp_path):
    before, lines = kernel.path(), kernel.CONFIG.read_text().splitlines()
    monkeypatch.setattr(kernel, "CONFIG", tmp_path / "config")
    kernel.CONFIG.write_text("\n".join(["# a comment", *reversed(lines)]))
    assert kernel.path() == before
    kernel.CONFIG.write_text("\n".join([*lines, "CONFIG_TCP_CONG_VEGAS=y"]))
    assert kernel.path() != before
    assert sorted(kernel.congestion_controls()) == ["bbr", "cubic", "dctcp", "reno", "vegas"]
