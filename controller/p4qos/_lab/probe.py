"""Finds out which targets this machine can run, and chooses one."""

from __future__ import annotations

import functools
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from p4qos._errors import REINSTALL, InputError, RunError
from p4qos._known_targets import AUTO, BMV2, EMBEDDED, IN_LAB, RUNNABLE, SIM, TARGETS
from p4qos._lab.sandbox import namespace_obstacle, sandboxed
from p4qos._policy.scenario import Scenario

_NAMESPACE_SETTINGS = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


class Obstacle(NamedTuple):
    cause: str
    fix: str


def choose_target(wanted: str, scenario: Scenario) -> tuple[str, str]:
    """The target to run on, and why. For "auto" it is the first that works, and "sim" if none does."""
    if wanted not in (AUTO, *RUNNABLE):
        raise InputError(f"there is no target {wanted!r}", fix=f"use auto, {', '.join(RUNNABLE)}")
    if wanted != AUTO:
        require(wanted, scenario)
        return wanted, "as asked"
    if any(source.cc == "newreno" for source in scenario.traffic):
        return SIM.name, "newreno runs only there"
    if obstacle := namespaces() or devices():
        return SIM.name, f"no real-time lab can run here: {obstacle.cause}"
    if obstacle := bmv2():
        return EMBEDDED.name, obstacle.cause
    return BMV2.name, f"{BMV2.executable} is installed"


def require(target: str, scenario: Scenario) -> None:
    """Raises, before anything starts, what would stop the scenario on this target."""
    if target not in IN_LAB:
        return
    if obstacle := namespaces() or (bmv2() if TARGETS[target].executable else None):
        raise RunError(f"the target {target} cannot run here: {obstacle.cause}", fix=obstacle.fix)
    for index, source in enumerate(scenario.traffic):
        if source.cc == "newreno":
            raise InputError(
                f"traffic.{index}: newreno is a model of ns-2's sender, and {target} runs Linux's own TCP",
                fix="use --target sim, or `cc: reno`",
            )
        if source.ipv6 and source.kind in ("tcp", "web", "green") and not has_ipv6():
            raise RunError(f"traffic.{index}: this kernel has no IPv6", fix="remove `ipv6`")
        if source.kind in ("tcp", "web") and not _has_congestion_control(source.cc):
            raise RunError(
                f"traffic.{index}: this kernel has no congestion control named {source.cc}",
                fix=f"use one of {', '.join(congestion_controls())}, or run `sudo modprobe tcp_{source.cc}`",
            )


def namespaces() -> Obstacle | None:
    cause = namespace_obstacle()
    if cause is None:
        return None
    if "not built" in cause:
        return Obstacle(cause, REINSTALL)
    as_root = f"sudo {Path(sys.executable).with_name('p4qos')} ..."
    for name, forbidding, allowing in _NAMESPACE_SETTINGS:
        if _setting(name) == forbidding:
            return Obstacle(
                f"{cause} ({name} is {forbidding})", f"{as_root}, or sudo sysctl {name}={allowing}"
            )
    return Obstacle(cause, f"{as_root}; in a container, start it with --privileged")


@functools.cache
def devices() -> Obstacle | None:
    """Builds a queue loop in a sandbox, which needs veth, HTB, the ingress qdisc, u32 and mirred."""
    command = sandboxed([sys.executable, "-P", "-m", "p4qos._lab.trial"])
    trial = subprocess.run(command, capture_output=True, text=True, check=False)
    if trial.returncode == 0:
        return None
    cause, _, fix = trial.stdout.strip().partition("\n")
    return Obstacle(cause or trial.stderr.strip().rpartition("\n")[2], fix)


def bmv2() -> Obstacle | None:
    from p4qos._lab.switch import bmv2_says, installed

    fix = "install p4lang-bmv2, or build github.com/p4lang/behavioral-model with --with-pi"
    if not installed(BMV2.name):
        return Obstacle(f"{BMV2.executable} is not installed", fix)
    if "--grpc-server-addr" not in (said := bmv2_says("--help")):
        return Obstacle(f"{BMV2.executable} does not start: {said[:200]}", f"sudo ldconfig, or {fix}")
    return None


def has_ipv6() -> bool:
    return _setting("net.ipv6.conf.default.disable_ipv6") is not None


def congestion_controls() -> list[str]:
    return (_setting("net.ipv4.tcp_available_congestion_control") or "reno").split()


def _has_congestion_control(name: str) -> bool:
    with socket.socket() as trial:
        try:
            trial.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, name.encode())
        except PermissionError:
            return True  # it is there, and root of the sandbox may use it
        except OSError:
            return False
    return True


def _setting(name: str) -> str | None:
    try:
        return Path("/proc/sys", *name.split(".")).read_text().strip()
    except OSError:
        return None
