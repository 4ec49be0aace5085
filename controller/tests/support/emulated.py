"""Short real-time runs, and ways to see what they leave on the machine."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from p4qos._lab.run import emulate
from p4qos._lab.sandbox import sandboxed
from p4qos._policy.load import load_scenario
from support.processes import P4QOS, eventually
from support.simulated import CLASSES, Recording

TARGETS = [
    pytest.param("embedded", marks=pytest.mark.realtime),
    pytest.param("bmv2", marks=[pytest.mark.realtime, pytest.mark.bmv2]),
]


class Observed(Recording):
    """Keeps the reasons why a run is invalid, where a simulation's recording would raise."""

    def __init__(self):
        super().__init__()
        self.faults = []

    def invalid(self, reason):
        self.faults.append(reason)

    def flows_of(self, source):
        return [flow for flow in self.flows if flow.source == source]


def document(*traffic, rate="10Mbit", duration="2s", warmup="0.5s", policy=(), **more):
    """FIFO at an easy interval, unless `policy` says otherwise."""
    link = {"rate": rate, "buffer": "100 packets"}
    policy = {"link": link, "service": "fifo", "interval": "20ms", "classes": CLASSES, **dict(policy)}
    return {"policy": policy, "duration": duration, "warmup": warmup, "traffic": list(traffic), **more}


def observe(scenario, target="embedded", **options):
    observed = Observed()
    emulate(load_scenario(scenario), target, observed, **options)
    return observed


def undisturbed(attempt, faults_of):
    """The first of four attempts that no stall of the host has spoiled, or else the last."""
    for _ in range(4):
        outcome = attempt()
        if not faults_of(outcome):
            break
    return outcome


def start_run(folder, scenario, target="embedded", prefix=()):
    """`p4qos run` in a process of its own, with its results in `folder`/out."""
    folder.mkdir(exist_ok=True)
    (folder / "scenario.json").write_text(json.dumps(scenario))
    command = [*prefix, *P4QOS, "run", "scenario.json", "--target", target, "--out", "out"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def as_ordinary_user():
    """A command prefix. Root only loses its rights: another user might not be able to read the checkout."""
    if os.geteuid() != 0:
        return []
    prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*prefix, *sandboxed(["true"])], capture_output=True).returncode
    ):
        pytest.skip("an ordinary user has no namespaces here")
    return prefix


def descendants(pid):
    """By process id, the name of each."""
    parents, names = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = stat.read_text().rpartition(") ")
            number, _, names[int(stat.parent.name)] = head.partition(" (")
            parents[int(number)] = int(tail.split()[1])
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return {each: names[each] for each in found[1:]}


def alive(pids):
    def is_alive(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"

    return [pid for pid in pids if is_alive(pid)]


def running_lab(run):
    """The processes of a run, once its traffic generator is among them."""

    def processes():
        assert run.poll() is None, run.stdout.read()
        found = descendants(run.pid)
        return found if "p4qos-traffic" in found.values() else None

    return eventually(processes)
