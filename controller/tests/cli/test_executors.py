"""A sweep gives the same files wherever its runs are made."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main
from p4qos._runs import parcel
from support import captures
from support.recorded import brief_scenario

#: With state in its module, which no run may leave for the next.
LAW = """\
import os, random, signal
from dataclasses import replace
import p4qos

draws = random.Random(1)

class Jittery(p4qos.Law):
    def __init__(self, policy, room=40):
        super().__init__(policy)
        self.room = room

    def step(self, sample):
        if sample.time_s > 0.25 and "DIES_MIDWAY" in os.environ:
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(self.standing, limit=self.room + draws.randrange(5))
"""
VARY = {"policy.law.room": [5, 20]}
SWEEP = ["sweep", "in/scenario.json", "--law=in/law.py", "--vary=policy.law.room=5,20", "--seeds=3"]
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture
def on_one_core(tmp_path, monkeypatch):
    """The files of a sweep that needs a law, a trace, flow sizes and a capture."""
    monkeypatch.chdir(tmp_path)
    frame = captures.ethernet(captures.udp(46))
    scenario = brief_scenario("fifo") | {"duration": "0.5s", "trace": "link.txt"}
    scenario["traffic"] += [
        {"kind": "web", "arrivals": "50/s", "flow_sizes": "sizes.txt"},
        {"kind": "capture", "file": "calls.pcapng"},
    ]
    Path("in").mkdir()
    Path("in/calls.pcapng").write_bytes(captures.pcapng([(n / 100, frame, len(frame)) for n in range(50)]))
    texts = {"law.py": LAW, "link.txt": "0s 9Mbit\n0.3s 6Mbit", "sizes.txt": "900\n9000"}
    for name, text in (texts | {"scenario.json": json.dumps(scenario)}).items():
        Path("in", name).write_text(text)
    assert main([*SWEEP, "--target=sim", "--jobs=1", "--out=one"]) == 0
    return files_in("one")


def files_in(folder):
    found = {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*.*")}
    assert len(found) == 6 + 3
    return found


def sweep_on(executor, **options):
    return p4qos.sweep("in/scenario.json", VARY, seeds=3, executor=executor, **{"law": "in/law.py"} | options)


class Elsewhere(Executor):
    """Runs what it is sent while the sender's files are gone."""

    def submit(self, work, job):
        sent, future = pickle.dumps((work, job)), Future()
        Path("in").rename("gone")
        try:
            self.arrive()
            work, job = pickle.loads(sent)
            future.set_result(work(job))
        finally:
            Path("gone").rename("in")
        return future

    def arrive(self):
        pass


def test_threads_and_a_worker_without_our_files_give_the_same(on_one_core):
    with ThreadPoolExecutor(2) as threads:
        sweep_on(threads, out="threads")
    sweep_on(Elsewhere(), out="elsewhere")
    assert files_in("threads") == files_in("elsewhere") == on_one_core


def test_a_class_travels_without_its_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/laws_of_mine.py").write_text(LAW)
    monkeypatch.syspath_prepend("in")
    law = __import__("laws_of_mine").Jittery
    elsewhere = Elsewhere()
    elsewhere.arrive = lambda: sys.modules.pop("laws_of_mine")
    table = p4qos.sweep(brief_scenario(), {"policy.law.room": [5]}, seeds=1, law=law, executor=elsewhere)
    assert table["value"][table["metric"] == "delay_max_s"].max() < 0.01


def test_what_cannot_run_on_a_worker_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    lock, elsewhere = threading.Lock(), Elsewhere()
    with pytest.raises(p4qos.InputError, match="cannot be sent to a worker"):
        p4qos.sweep(brief_scenario(), {}, law=lambda policy: lock and p4qos.Law(policy), executor=elsewhere)
    elsewhere.arrive = lambda: monkeypatch.setattr(parcel, "_installed", lambda: "p4qos 0.0")
    with pytest.raises(p4qos.RunError, match=r"a worker has p4qos 0\.0"):
        p4qos.sweep(brief_scenario(), {}, executor=elsewhere)


@pytest.mark.namespaces
def test_runs_in_real_time_go_to_no_executor():
    with pytest.raises(p4qos.InputError, match="one at a time"):
        p4qos.compare(brief_scenario(), target="embedded", executor=Elsewhere())


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["sweep", "bounds", "--cluster=tcp://127.0.0.1:1"]) == 3
    assert "p4qos[cluster]" in capsys.readouterr().err


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_dask_cluster_that_loses_a_worker_midway_gives_the_same(on_one_core, tmp_path):
    (far := tmp_path / "far").mkdir()
    log = far / "scheduler.log"
    with ExitStack() as stack:

        def start(part, *words, **variables):
            command = [sys.executable, "-m", f"distributed.cli.dask_{part}", *LOOPBACK, *words]
            output = stack.enter_context((far / f"{part}.log").open("a"))
            process = subprocess.Popen(command, cwd=far, env=os.environ | variables, stderr=output)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port=0", "--scheduler-file=at.json")
        worker = (
            "worker",
            "--scheduler-file=at.json",
            "--no-nanny",
            "--nthreads=1",
            f"--local-directory={far}",
        )
        doomed, survivor = start(*worker, DIES_MIDWAY="1"), start(*worker)
        wait_until(lambda: log.read_text().count("Starting worker compute stream") == 2)
        address = json.loads((far / "at.json").read_text())["address"]
        # In a process of its own, since Dask leaves threads behind.
        command = [Path(sys.executable).with_name("p4qos"), *SWEEP, f"--cluster={address}", "--out=two"]
        subprocess.run(command, check=True, timeout=120)
        assert (doomed.wait(10), survivor.poll()) == (-signal.SIGKILL, None)
    assert files_in("two") == on_one_core
