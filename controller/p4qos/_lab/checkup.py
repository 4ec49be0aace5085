"""What works on this machine, and the command that mends the rest."""

from __future__ import annotations

import importlib
import os
import shutil
import subprocess
from dataclasses import dataclass

from p4qos._errors import REINSTALL, Error
from p4qos._guest import kernel
from p4qos._known_targets import BMV2, IN_LAB, ON_EXECUTOR, RUNNABLE
from p4qos._lab import probe
from p4qos._lab.priority import Urgency, hurry
from p4qos._lab.probe import Obstacle
from p4qos._lab.switch import bmv2_says
from p4qos._resources import native_program

_PROGRAMS = ("p4qos-sandbox", "mnexec", "p4qos-traffic", "p4qos-delay", "p4qos-observer", "p4qos-relay")
_SHELL_TOOLS = {"ping": "iputils-ping", "iperf3": "iperf3", "tcpdump": "tcpdump"}


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str
    fix: str
    needed_for: tuple[str, ...]  # the targets that cannot run without it


def _check(name: str, obstacle: Obstacle | None, detail: str, *needed_for: str) -> Check:
    return Check(name, obstacle is None, *(obstacle or (detail, "")), needed_for)


def checks() -> list[Check]:
    namespaces, bmv2 = probe.namespaces(), probe.bmv2()
    found = [
        _check("executor", _import("p4qos._softswitch"), "built", *ON_EXECUTOR),
        _check("P4 program", _program(), "compiled", *RUNNABLE),
        _check("lab programs", _lab_programs(), "built", *IN_LAB),
        _check(
            "Mininet", _import("mininet.net") or _tool("bash", "sudo apt install bash"), "installed", *IN_LAB
        ),
        _check("namespaces", namespaces, "as root" if os.geteuid() == 0 else "without root", *IN_LAB),
    ]
    if namespaces is None:
        found.append(
            _check("queue loop", probe.devices(), "veth, HTB, ingress, u32 and mirred work", *IN_LAB)
        )
    found.append(_check("BMv2", bmv2, "" if bmv2 else bmv2_says("--version"), BMV2.name))
    if bmv2 is None:
        found.append(_check("BMv2's build", _bmv2_build(), "its queues can be deepened over Thrift"))
    algorithms = ", ".join(probe.congestion_controls())
    p4c = _tool("p4c-bm2-ss", "install p4lang-p4c, if you want to change the P4 program")
    return [
        *found,
        _check("virtual clock", *guest()),
        _check("tc", probe.tc(), "installed"),
        _check("priority", _priority(), "real-time scheduling is permitted"),
        _check("cores", _cores(), str(len(os.sched_getaffinity(0)))),
        _check("TCP", None, algorithms),
        _check("p4c", p4c, "installed"),
        _check("shell tools", _shell_tools(), ", ".join(_SHELL_TOOLS)),
    ]


def working_targets(found: list[Check]) -> list[str]:
    """In the order in which `--target auto` tries them."""
    return [target for target in RUNNABLE if all(c.ok for c in found if target in c.needed_for)]


def guest() -> tuple[Obstacle | None, str]:
    """Boots the kernel, if it is built, and makes a queue loop in it."""
    if obstacle := probe.guest_kernel() or _lab_programs():
        return obstacle, ""
    return probe.devices(
        virtual=True
    ), f"{kernel.path()} boots, with {', '.join(kernel.congestion_controls())}"


def _import(module: str) -> Obstacle | None:
    try:
        importlib.import_module(module)
    except ImportError as error:
        return Obstacle(str(error), REINSTALL)
    return None


def _program() -> Obstacle | None:
    from p4qos._pipeline.program import load_program

    try:
        load_program()
    except Error as error:
        return Obstacle(error.cause, REINSTALL)
    return None


def _lab_programs() -> Obstacle | None:
    try:
        for name in _PROGRAMS:
            native_program(name)
    except Error as error:
        return Obstacle(error.cause, error.fix)
    return None


def _tool(name: str, fix: str) -> Obstacle | None:
    return None if shutil.which(name) else Obstacle(f"{name} is not installed", fix)


def _bmv2_build() -> Obstacle | None:
    if "--thrift-port" in bmv2_says("--help"):
        return None
    return Obstacle(
        "it has no Thrift, so it drops bursts of over 64 packets; runs count those as host loss",
        "build simple_switch_grpc with --with-thrift",
    )


def _priority() -> Obstacle | None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        if hurry(idle.pid, max(Urgency)):
            return None
    return Obstacle(
        "real-time scheduling is not permitted, so other work on this machine can disturb a run",
        f"sudo prlimit --pid $$ --rtprio={max(Urgency):d}",
    )


def _cores() -> Obstacle | None:
    if len(os.sched_getaffinity(0)) > 1:
        return None
    return Obstacle(
        "1, which the switch, the controller and the traffic must share", "keep links to a few Mbit/s"
    )


def _shell_tools() -> Obstacle | None:
    missing = [tool for tool in _SHELL_TOOLS if not shutil.which(tool)]
    packages = " ".join(_SHELL_TOOLS[tool] for tool in missing)
    return (
        Obstacle(f"`lab shell` has no {', '.join(missing)}", f"sudo apt install {packages}")
        if missing
        else None
    )
