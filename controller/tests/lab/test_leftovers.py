"""However a run ends, the machine is as it was, and another lab does not notice."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import p4qos
from p4qos._errors import RunError
from p4qos._lab.sandbox import sandboxed
from p4qos._laws.base import Law
from support.emulated import (
    Observed,
    alive,
    as_ordinary_user,
    descendants,
    document,
    observe,
    running_lab,
    start_run,
)
from support.processes import eventually

pytestmark = pytest.mark.realtime

LIGHT = {"kind": "cbr", "rate": "500kbit"}
# Those that Mininet raises by default, and those that the lab sets for its hosts.
SETTINGS = (
    "fs/file-max",
    "kernel/pty/max",
    "net/core/rmem_max",
    "net/core/netdev_max_backlog",
    "net/ipv4/neigh/default/gc_thresh1",
    "net/ipv4/tcp_rmem",
    "net/ipv4/tcp_ecn",
    "net/ipv4/tcp_congestion_control",
    "net/ipv6/conf/default/disable_ipv6",
)


def machine():
    paths = [Path("/proc/sys", name) for name in SETTINGS]
    return socket.if_nameindex(), [path.read_text() for path in paths if path.exists()]


def test_labs_run_side_by_side_and_neither_sigkill_nor_ctrl_c_leaves_anything(tmp_path):
    before = machine()
    killed, interrupted = (start_run(tmp_path / name, document(LIGHT, duration="90s")) for name in "ab")
    try:
        doomed = running_lab(killed) | running_lab(interrupted)
        assert machine() == before
        with start_run(tmp_path / "c", document(LIGHT, duration="3s")) as survivor:
            own = running_lab(survivor)
            killed.kill()
            interrupted.send_signal(signal.SIGINT)
            assert "Traceback" not in interrupted.communicate(timeout=30)[0]
            assert interrupted.returncode == 128 + signal.SIGINT
            eventually(lambda: not alive(doomed), timeout_s=10)
            output = survivor.communicate(timeout=60)[0]
    finally:
        for run in (killed, interrupted):
            run.kill()
            run.wait()
            run.stdout.close()
    assert survivor.returncode == 0, output
    summary = json.loads((tmp_path / "c/out/summary.json").read_text())
    assert summary["classes"]["c"]["throughput_bps"] == pytest.approx(500e3, rel=0.1)
    assert not alive(own)
    assert machine() == before


def test_a_law_that_fails_ends_the_run_with_its_line():
    class Faulty(Law):
        def step(self, sample):
            return self.standing if sample.offered_packets.sum() == 0 else 1 / 0

    files, others = len(list(Path("/proc/self/fd").iterdir())), descendants(os.getpid()).keys()
    with pytest.raises(RunError, match=r"test_leftovers.py:\d+: ZeroDivisionError"):
        observe(document(LIGHT, duration="90s"), law=Faulty)
    assert descendants(os.getpid()).keys() <= others
    assert len(list(Path("/proc/self/fd").iterdir())) <= files


def test_a_law_that_fails_is_bad_input_and_no_fault_of_the_host(tmp_path):
    step = "def step(self, sample): return 1 / 0 if sample.offered_packets.any() else self.standing"
    (tmp_path / "law.py").write_text(f"import p4qos\nclass Faulty(p4qos.Law):\n    {step}\n")
    with pytest.raises(p4qos.InputError, match=r"law.py:3: ZeroDivisionError"):
        p4qos.run(document(LIGHT, duration="20s"), target="embedded", law=tmp_path / "law.py")


def test_a_switch_that_dies_ends_the_run(monkeypatch):
    others = descendants(os.getpid()).keys()  # what other tests' fixtures keep running

    def kill_the_switch(self, time_s):
        for pid in descendants(os.getpid()).keys() - others:
            if b"p4qos._targets.embedded" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)

    monkeypatch.setattr(Observed, "progress", kill_the_switch)
    with pytest.raises(RunError, match="the embedded switch was killed"):
        observe(document(LIGHT, duration="90s"))
    assert descendants(os.getpid()).keys() <= others


def test_a_sandbox_has_only_loopback_and_ends_its_daemons():
    script = "setsid sleep 600 & echo ready; read line; exit 7"
    with subprocess.Popen(
        sandboxed(["bash", "-c", script]), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as box:
        box.stdout.readline()
        inside = descendants(box.pid)
        devices = Path(f"/proc/{next(iter(inside))}/net/dev").read_text()
        box.communicate(b"\n")
    assert box.returncode == 7
    assert len(inside) == 3 and not alive(inside)
    assert "lo:" in devices and "eth" not in devices


def test_a_lab_needs_no_privilege_and_no_network_tools(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "env", "stty", "grep", "true"):
        (tools / name).symlink_to(shutil.which(name))
    prefix = [*as_ordinary_user(), tools / "env", f"PATH={tools}"]
    scenario = document(LIGHT, {"kind": "tcp", "rtt": "20ms"}, rate="2Mbit", duration="1.5s")
    with start_run(tmp_path, scenario, prefix=prefix) as run:
        output = run.communicate(timeout=90)[0]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    # With no priority, other work on the machine may spoil the figures. The lab must still have worked.
    assert run.returncode in (0, 3), output
    assert summary["utilization"] > 0.5
    assert (tmp_path / "out/summary.json").stat().st_uid == os.geteuid()
