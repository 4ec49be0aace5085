"""A command in a guest. Without the kernel, a script stands in for it."""

import os
import signal
import subprocess
import sys
import tempfile

import pytest

from p4qos._guest import kernel
from p4qos._guest.boot import in_guest
from support.emulated import alive, descendants
from support.processes import eventually

LAUNCHER = """
import subprocess
from p4qos._guest.boot import in_guest
from p4qos._lab.process import Process
with Process("the guest", in_guest(["sh", "-c", "sleep 1 && while :; do :; done"])) as guest:
    guest.popen.wait()
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch, with a space").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(script):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        kernel.path().parent.mkdir()
        kernel.path().write_text(f"#!/bin/sh\nPATH=/bin:/usr/bin\n{script}")
        kernel.path().chmod(0o755)

    return install


def test_a_kernel_that_stops_is_reported_with_its_last_words(stand_in, scratch):
    stand_in("echo ptrace is not permitted; exit 1")
    guest = subprocess.run(in_guest(["true"]), capture_output=True, text=True)
    assert (guest.returncode, guest.stderr) == (3, "the guest's kernel stopped:\nptrace is not permitted\n")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.kernel)])
def test_however_its_launcher_ends_a_guest_leaves_nothing(stand_in, scratch, real, number):
    if not real:
        stand_in("sleep 600 & sleep 600")
    with subprocess.Popen([sys.executable, "-c", LAUNCHER], stderr=subprocess.DEVNULL) as launcher:
        try:
            started = eventually(lambda: len(found := descendants(launcher.pid)) >= 4 and found)
        finally:
            launcher.send_signal(number)
    eventually(lambda: not alive(started) and not list(scratch.iterdir()), timeout_s=20)


@pytest.mark.kernel
def test_a_guest_has_no_network_and_writes_only_what_it_was_given(scratch, tmp_path):
    reading, writing = os.pipe()
    with tempfile.TemporaryFile(buffering=0) as given, os.fdopen(reading, "rb") as pipe:
        given.write(b"in and out")
        script = f"""
            cat <&{given.fileno()} >&{writing}
            ls /sys/class/net
            grep hostfs /proc/mounts | cut -d' ' -f2,4 | cut -d, -f1
            touch '{tmp_path}/written'
            touch /tmp/scratch-of-the-guest || exit
            sleep 1000
            exit 7
        """
        command = in_guest(["bash", "-c", script], [given.fileno()], [writing])
        guest = subprocess.run(command, pass_fds=[given.fileno(), writing], capture_output=True, text=True)
        os.close(writing)
        assert pipe.read() == b"in and out"
    assert (guest.returncode, guest.stdout) == (7, "lo\n/ ro\n/dev/tmp ro\n")
    assert "Read-only file system" in guest.stderr and not (tmp_path / "written").exists()
    assert not list(scratch.iterdir())
