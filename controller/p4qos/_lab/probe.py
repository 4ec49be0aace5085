"""Finds out which targets this machine can run."""

from __future__ import annotations

import functools
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from p4qos._errors import REINSTALL, InputError, RunError
from p4qos._guest import kernel
from p4qos._guest.boot import in_guest
from p4qos._known_targets import BMV2, TARGETS, Venue
from p4qos._lab.peers import needed_qdiscs
from p4qos._lab.sandbox import namespace_obstacle, sandboxed
from p4qos._linux.tc import tc_program
from p4qos._policy.scenario import Scenario

_NAMESPACE_SETTINGS = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


class Obstacle(NamedTuple):
    cause: str
    fix: str


class HostTooSlow(RunError):
    """An impatient run was given up. The cause says what showed that the machine could not keep time."""


def require(venue: Venue, scenarios: Sequence[Scenario]) -> None:
    """Raises, before anything starts, what would stop the scenarios in this lab."""
    for scenario in scenarios:
        require_traffic(venue, scenario)
    qdiscs = tuple(dict.fromkeys(kind for scenario in scenarios for kind in needed_qdiscs(scenario)))
    obstacle = guest_kernel() if venue.in_guest else namespaces()
    if qdiscs:  # the guest's kernel has them all
        obstacle = obstacle or tc() or (None if venue.in_guest else devices(qdiscs=qdiscs))
    if obstacle := obstacle or (bmv2() if TARGETS[venue.target].executable else None):
        raise RunError(f"the target {venue} cannot run here: {obstacle.cause}", fix=obstacle.fix)


def require_traffic(venue: Venue, scenario: Scenario) -> None:
    for index, source in enumerate(scenario.traffic):
        if source.cc == "newreno":
            raise InputError(
                f"traffic.{index}: newreno is a model of ns-2's sender, and {venue.target} runs Linux's TCP",
                fix="use --target sim, or `cc: reno`",
            )
        has_cc = source.kind in ("tcp", "web")
        if venue.in_guest:
            if has_cc and source.cc not in kernel.congestion_controls():
                raise RunError(
                    f"traffic.{index}: the guest's kernel has no congestion control named {source.cc}",
                    fix=f"use one of {', '.join(kernel.congestion_controls())}",
                )
        elif source.ipv6 and source.kind in ("tcp", "web", "green") and not has_ipv6():
            raise RunError(f"traffic.{index}: this kernel has no IPv6", fix="remove `ipv6`")
        elif has_cc and not _has_congestion_control(source.cc):
            raise RunError(
                f"traffic.{index}: this kernel has no congestion control named {source.cc}",
                fix=f"use one of {', '.join(congestion_controls())}, or run `sudo modprobe tcp_{source.cc}`",
            )


def guest_kernel() -> Obstacle | None:
    return None if kernel.path().is_file() else Obstacle("its kernel is not built", kernel.BUILD_FIX)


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
def devices(*, virtual: bool = False, qdiscs: tuple[str, ...] = ()) -> Obstacle | None:
    """Builds a queue loop in a sandbox, which needs veth, HTB, the ingress qdisc, u32 and mirred.

    Then it tries each of `qdiscs`.
    """
    command = sandboxed([sys.executable, "-P", "-m", "p4qos._lab.trial", *qdiscs])
    trial = subprocess.run(
        in_guest(command) if virtual else command, capture_output=True, text=True, check=False
    )
    if trial.returncode == 0:
        return None
    if virtual:
        fix = "allow ptrace, which User-Mode Linux needs; in a container, add --cap-add SYS_PTRACE"
        return Obstacle((trial.stdout + trial.stderr).strip(), fix)
    cause, _, fix = trial.stdout.strip().partition("\n")
    return Obstacle(cause or trial.stderr.strip().rpartition("\n")[2], fix)


def tc() -> Obstacle | None:
    if tc_program():
        return None
    return Obstacle("tc is not installed, which sets up Linux's own queues", "sudo apt install iproute2")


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
