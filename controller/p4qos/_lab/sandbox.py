"""Namespaces that belong to one run, and vanish with it."""

from __future__ import annotations

import functools
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from p4qos._errors import RunError
from p4qos._linux.netlink import enter_namespace
from p4qos._resources import native_program


def sandboxed(command: Sequence[str]) -> list[str]:
    """The command line that runs `command` as root of an empty network with only a loopback device.

    Everything inside is killed when the command ends, when the launcher gets SIGTERM, and when the
    thread that started the launcher ends.
    """
    return [str(native_program("p4qos-sandbox")), *command]


@functools.cache
def namespace_obstacle() -> str | None:
    """Why this user cannot have a sandbox here, or None."""
    try:
        trial = subprocess.run(sandboxed(["true"]), capture_output=True, text=True, check=False)
    except RunError as error:
        return error.cause
    return None if trial.returncode == 0 else trial.stderr.strip() or f"exit status {trial.returncode}"


def network_of(pid: int) -> str:
    return f"/proc/{pid}/ns/net"


@contextmanager
def inside(network: str | None) -> Iterator[None]:
    """Moves this thread into the network namespace at a path. Sockets opened there stay there."""
    if network is None:
        yield
        return
    with Path("/proc/thread-self/ns/net").open("rb") as home, Path(network).open("rb") as away:
        enter_namespace(away.fileno())
        try:
            yield
        finally:
            enter_namespace(home.fileno())
